//go:build !race

package main

import (
	"bytes"
	"math"
	"os"
	"runtime/debug"
	"syscall"
)

// adviseHugePages has the next size bytes of the heap backed by huge pages, where the kernel gives them only to
// those who ask. The runtime never does, but it reuses the addresses of a freed block, and they keep the advice.
// The block is not touched, so it takes no memory.
func adviseHugePages(size int64) {
	mode, err := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	if err != nil || !bytes.Contains(mode, []byte("[madvise]")) || size > math.MaxInt/2 || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	// The runtime would die of a refusal, so the kernel is asked first, with room to spare.
	trial, err := syscall.Mmap(-1, 0, int(size+size/4), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil || syscall.Munmap(trial) != nil {
		return
	}
	_ = syscall.Madvise(make([]byte, size), syscall.MADV_HUGEPAGE) // Without it the run is only slower.
	debug.FreeOSMemory()
}
