// Package gate is the token bucket and the queue that stand before a node's sockets. All drivers use it, so that they hold back
// and drop the same packets. It imports only from internal.
package gate

import (
	"time"

	"github.com/throng/throng/internal/seam"
)

// A Gate lets packets pass in the order of their coming. The zero value lets all pass at once.
type Gate[Packet any] struct {
	rate, burst, tokens float64
	filledAt            seam.Time
	waiting, room       int
	queue               []held[Packet]
	longestWait         time.Duration
}

type held[Packet any] struct {
	packet Packet
	size   int
	since  seam.Time
}

// Set changes the limits. Only the first call fills the bucket.
func (g *Gate[Packet]) Set(now seam.Time, limits seam.Gate) {
	if g.fill(now); g.rate == 0 {
		g.tokens = float64(limits.Burst)
	}
	g.rate, g.burst, g.room = float64(limits.Rate), float64(limits.Burst), limits.Queue
}

// Pass takes so many bytes if they may go at once.
func (g *Gate[Packet]) Pass(now seam.Time, size int) bool {
	if g.rate == 0 {
		return true
	}
	if g.fill(now); g.waiting > 0 || g.tokens < float64(size) {
		return false
	}
	g.tokens -= float64(size)
	return true
}

// HasRoom reports whether a packet that could not Pass may wait. If not, it is to be dropped.
func (g *Gate[Packet]) HasRoom(size int) bool { return g.waiting+size <= g.room }

// Hold queues a packet that could not Pass.
func (g *Gate[Packet]) Hold(now seam.Time, packet Packet, size int) {
	g.queue = append(g.queue, held[Packet]{packet, size, now})
	g.waiting += size
}

// Release returns the next packet if its time has come, and whether it has waited for over seam.LongWait.
func (g *Gate[Packet]) Release(now seam.Time) (packet Packet, late, ok bool) {
	if g.waiting == 0 || g.NextIn(now) > 0 {
		return packet, false, false
	}
	first := g.queue[0]
	g.queue[0] = held[Packet]{}
	g.queue, g.waiting, g.tokens = g.queue[1:], g.waiting-first.size, g.tokens-float64(first.size)
	g.longestWait = max(g.longestWait, now.Sub(first.since))
	return first.packet, now.Sub(first.since) > seam.LongWait, true
}

// NextIn is how long the first packet has still to wait. There must be one. If it is larger than the bucket, it
// goes once that is full.
func (g *Gate[Packet]) NextIn(now seam.Time) time.Duration {
	return g.timeFor(now, min(float64(g.queue[0].size), g.burst))
}

// EmptyIn is how long the last packet has still to wait.
func (g *Gate[Packet]) EmptyIn(now seam.Time) time.Duration {
	if g.waiting == 0 {
		return 0
	}
	return g.timeFor(now, float64(g.waiting))
}

// Waiting is the bytes in the queue.
func (g *Gate[Packet]) Waiting() int { return g.waiting }

// TakeLongestWait returns that of the packets released since the last call.
func (g *Gate[Packet]) TakeLongestWait() time.Duration {
	wait := g.longestWait
	g.longestWait = 0
	return wait
}

func (g *Gate[Packet]) timeFor(now seam.Time, tokens float64) time.Duration {
	if g.fill(now); g.tokens >= tokens || g.rate == 0 {
		return 0
	}
	return time.Duration((tokens-g.tokens)/g.rate*float64(time.Second)) + time.Microsecond
}

func (g *Gate[Packet]) fill(now seam.Time) {
	g.tokens, g.filledAt = min(g.tokens+g.rate*float64(now-g.filledAt)/float64(time.Second), g.burst), now
}
