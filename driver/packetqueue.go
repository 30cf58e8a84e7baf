package driver

import (
	"sync"
	"time"

	"github.com/throng/throng/internal/seam"
)

const (
	// maxQueuedPackets holds a newcomer's handshakes with a crowd, in about 300 kB at worst.
	maxQueuedPackets = 256
	// maxPacketAge is when the core has long given a packet up, and a pose is of no more use.
	maxPacketAge = time.Second
)

// A packetQueue holds what waits for a tunnel. It never makes a sender wait: it drops the oldest packets. It has one reader.
type packetQueue struct {
	pushed chan struct{}

	mu      sync.Mutex
	waiting []queuedPacket
}

type queuedPacket struct {
	data  []byte
	class seam.Class
	since time.Time
}

func newPacketQueue() *packetQueue { return &packetQueue{pushed: make(chan struct{}, 1)} }

func (q *packetQueue) push(data []byte, class seam.Class) {
	q.mu.Lock()
	if len(q.waiting) == maxQueuedPackets {
		q.dropFirst()
	}
	q.waiting = append(q.waiting, queuedPacket{data, class, time.Now()})
	q.mu.Unlock()
	select {
	case q.pushed <- struct{}{}:
	default:
	}
}

func (q *packetQueue) dropFirst() {
	q.waiting[0] = queuedPacket{}
	q.waiting = q.waiting[1:]
}

func (q *packetQueue) empty() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting) == 0
}

// take makes a message of the first packets, and charges each to its class. It is empty if none waits.
func (q *packetQueue) take(counter *trafficCounter) (message []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for now := time.Now(); len(q.waiting) > 0; q.dropFirst() {
		next := q.waiting[0]
		if now.Sub(next.since) > maxPacketAge {
			continue
		}
		size := recordHeader + len(next.data)
		if len(message)+size > maxTunnelMessage {
			break
		}
		message = appendRecord(message, next.data)
		counter.charge(next.class, size)
	}
	return message
}
