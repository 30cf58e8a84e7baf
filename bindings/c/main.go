// Command c is Throng's C library, which throng.h describes. "go run ./bindings/release" builds it.
//
// It imports only facade and sim, and holds no rule of its own. Each export runs inside call, and reads its arguments with
// helpers that panic if they are bad, before it changes anything.
package main

// #include "exports.h"
import "C"

import "runtime"

func main() {}

//export throng_measure_usage
func throng_measure_usage(usage *C.throng_usage) C.throng_status {
	return call(func() error {
		need(usage, "usage")
		// The second collection frees what the first took from the pools.
		runtime.GC()
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		*usage = C.throng_usage{
			handles: C.uint64_t(handles.count()), blocks: C.count_blocks(), goroutines: C.uint64_t(runtime.NumGoroutine()), heap: C.uint64_t(memory.HeapAlloc),
		}
		return nil
	})
}
