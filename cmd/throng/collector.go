package main

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// runGCPercent trades memory for time: a hundred real hosts then take about 1.4 GB.
	runGCPercent = 400
	// A virtual run may take this many bytes beyond what it holds, or a third as much again. With less it would do little but collect.
	virtualRunRoom   = 1_500_000_000
	hugeHeap         = 5_000_000_000
	reviewLimitEvery = time.Second
)

// collectSeldom matters most on real sockets. Those hosts share one heap, so each collection stalls all of them at
// once, which on two cores shows in the measures as error that no player's machine would have.
func collectSeldom() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(runGCPercent)
	}
}

// prepareVirtualHeap suits the process's memory to a run that waits for little else than cache misses.
var prepareVirtualHeap = sync.OnceFunc(func() {
	adviseHugePages(hugeHeap)
	if os.Getenv("GOMEMLIMIT") == "" {
		go limitMemory()
	}
})

func limitMemory() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for range time.Tick(reviewLimitEvery) {
		metrics.Read(live)
		held := int64(live[0].Value.Uint64())
		debug.SetMemoryLimit(held + max(virtualRunRoom, held/3))
	}
}
