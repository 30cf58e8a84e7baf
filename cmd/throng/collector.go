package main

import (
	"os"
	"runtime/debug"
)

// realRunGCPercent trades memory for time: a hundred hosts then take about 1.4 GB.
const realRunGCPercent = 400

// collectSeldom is for runs on real sockets. Their hosts share one heap, so each collection stalls all of them at
// once, which on two cores shows in the measures as error that no player's machine would have.
func collectSeldom() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(realRunGCPercent)
	}
}
