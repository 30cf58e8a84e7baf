//go:build !linux || race

package main

// Only Linux takes such advice, and the race detector would shadow the whole block.
func adviseHugePages(int64) {}
