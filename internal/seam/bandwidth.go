package seam

import (
	"time"
)

const (
	// SpentEvery is a little under the core's tick.
	SpentEvery = 80 * time.Millisecond
	// LongWait is what a packet must have waited at the gate to count in Traffic.Delayed.
	LongWait = 100 * time.Millisecond
	// LargestPacket bounds what any driver brings to the gate at once, in wire bytes.
	LargestPacket = 1600
)

// Gate puts a token bucket before all the node's sockets, so that no second holds more than Rate and Burst
// together. A packet that finds too few tokens waits, or is dropped if more than Queue bytes then would.
// Until the first Gate, all pass.
type Gate struct{ Rate, Burst, Queue int }

// Spent includes what the core cannot count: the DHT, peer lists and the headers of tunnels. It comes
// before Poll when the core's Deadline has come, at most every SpentEvery, from the first Gate on.
type Spent struct {
	// Total is Traffic.Sent, Lent its class Forwarding, and Received is as in Traffic.
	Total, Lent, Received uint64
	// Waiting is the bytes at the gate, and LongestWait that of any which passed since the last Spent.
	Waiting     int
	LongestWait time.Duration
}

func (Gate) output() {}
func (Spent) input() {}
