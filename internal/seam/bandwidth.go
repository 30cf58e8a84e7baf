package seam

import (
	"time"
)

const (
	// SpentEvery is a little under the core's tick.
	SpentEvery = 80 * time.Millisecond
	// LongWait is what a packet must have waited at the gate to count in Traffic.Delayed.
	LongWait = 100 * time.Millisecond
	// LargestPacket bounds what either driver brings to the gate at once, in wire bytes.
	LargestPacket = 1600
)

// Gate puts a token bucket before all the node's sockets, so that no second holds more than Rate and Burst
// together. A packet that finds too few tokens waits, or is dropped if more than Queue bytes then would.
// Until the first Gate, all pass.
type Gate struct{ Rate, Burst, Queue int }

// Spent includes what the core cannot count: repeats, handshakes, the DHT and what is carried for others. It comes
// before Poll when the core's Deadline has come, at most every SpentEvery, from the first Accept on.
type Spent struct {
	// Total is Traffic.Sent, Lent its class Forwarding, and the others are as in Traffic.
	Total, Lent, Dropped, Received uint64
	// Waiting is the bytes at the gate, and LongestWait that of any which passed since the last Spent.
	Waiting     int
	LongestWait time.Duration
	// Paths is valid only until Handle returns.
	Paths []Path
}

// A Path is what QUIC has measured on a connection that is in use. Circuits have none.
type Path struct {
	Conn ConnID
	// The last round trip, and the average of the last eight or so.
	Latest, Smoothed time.Duration
	// Packets since the connection's last Path. Lost includes the times that it had to probe for an acknowledgement.
	Sent, Lost int
}

// PathEvery is the least time between the Paths of one connection among so many. A node thus handles about 50
// a second, however many links it has.
func PathEvery(connections int) time.Duration {
	return min(max(time.Duration(connections)*20*time.Millisecond, 200*time.Millisecond), 4*time.Second)
}

func (Gate) output() {}
func (Spent) input() {}
