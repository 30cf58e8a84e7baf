//go:build !linux

package store

func unmapPages(uintptr, int64) {}

func readAhead(uintptr, uint64) {}
