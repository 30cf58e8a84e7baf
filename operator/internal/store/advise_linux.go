package store

import "syscall"

// unmapPages lets go of the pages that reading has mapped. They stay in the system's cache, and no longer count as the process's.
func unmapPages(mapping uintptr, size int64) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, mapping, uintptr(size), syscall.MADV_DONTNEED) // It is only advice.
}

// readAhead has the system start to read a part of the mapping, and does not wait for that.
func readAhead(start uintptr, size uint64) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, uintptr(size), syscall.MADV_WILLNEED) // It is only advice.
}
