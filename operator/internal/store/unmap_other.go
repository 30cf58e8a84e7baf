//go:build !linux

package store

func unmapPages(uintptr, int64) {}
