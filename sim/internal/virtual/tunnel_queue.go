package virtual

import (
	"slices"
	"time"
)

// The real driver's bounds on the packets that wait at either end of a tunnel.
const (
	maxQueuedPackets = 128
	maxPacketAge     = time.Second
)

// A tunnelQueue holds the packets of one direction of a tunnel until the carrier can pay for them.
// It drops the oldest.
type tunnelQueue struct {
	carrier *carrier
	pass    func(*packet)
	waiting []parcel
	held    bool // Nothing may leave yet.
	inReady bool
}

func (q *tunnelQueue) push(p *packet) {
	if len(q.waiting) == maxQueuedPackets {
		q.carrier.host.network.recycle(q.pop().packet)
	}
	q.waiting = append(q.waiting, parcel{p, q.carrier.host.network.now})
	q.askForTurn()
}

func (q *tunnelQueue) pop() parcel {
	first := q.waiting[0]
	q.waiting = slices.Delete(q.waiting, 0, 1)
	return first
}

func (q *tunnelQueue) release() {
	q.held = false
	q.askForTurn()
}

func (q *tunnelQueue) askForTurn() {
	if !q.inReady && !q.held && len(q.waiting) > 0 {
		q.inReady = true
		q.carrier.ready = append(q.carrier.ready, q)
	}
}

// carryTurn passes on about one full packet's worth.
func (q *tunnelQueue) carryTurn() {
	n := q.carrier.host.network
	for size := 0; len(q.waiting) > 0 && (size == 0 || size+q.waiting[0].packet.size <= tcpSegment); {
		if next := q.pop(); n.now.sub(next.queuedAt) > maxPacketAge {
			n.recycle(next.packet)
		} else {
			size += next.packet.size
			q.pass(next.packet)
		}
	}
	q.inReady = false
	q.askForTurn()
}
