package transport

import (
	"math"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
)

// PacketOverhead is what the wire adds to the core's bytes: the headers of IP, UDP and QUIC, and the seal.
const PacketOverhead = 56

// A Kind is what a Pacer tells traffic apart by. An earlier one is more pressing.
type Kind uint8

// The kinds.
const (
	Poses      Kind = iota
	Messages        // The node's own spawns, properties, events and messages, and its status.
	Service         // Interest management and the overlay.
	Forwarding      // What it passes on for others.
	// Upkeep is hellos, acknowledgements, pings and goodbyes. It never waits, so its number is that of the kinds that do.
	Upkeep
)

// A Pacer decides when links dial and send.
type Pacer interface {
	// Dial says whether one may start beside some that are under way.
	Dial(now seam.Time, underWay int) bool
	// Offer says that a link has something of a kind to send. The pacer calls TakeTurn, at once and then for as
	// long as that asks for another.
	Offer(now seam.Time, link *Link, kind Kind)
	// Sent charges wire bytes.
	Sent(now seam.Time, kind Kind, class seam.Class, bytes int)
}

// Pace has all that is dialled or sent wait for its turn.
func (ls *Links) Pace(pacer Pacer) { ls.pacer = pacer }

func kindOf(class seam.Class) Kind {
	switch class {
	case seam.Forwarding:
		return Forwarding
	case seam.Interest, seam.DHT:
		return Service
	}
	return Messages
}

func wireSize(data []byte) int { return len(data) + PacketOverhead*(1+len(data)/seam.MaxDatagram) }

// write sends what cannot wait, and offers the rest.
func (ls *Links) write(now seam.Time, link *Link) {
	d, s := &link.datagrams, &link.stream
	// A pose is of no use before the spawn that it follows, so that goes with it if it is small.
	if d.posed && s.waiting[Messages] > 0 && link.Waiting() <= leastPiece {
		link.writeFrames(now, Messages, 2*leastPiece)
	}
	if link.Open() && d.posed {
		link.writePoses(now)
	}
	switch kind, waits := link.pending(); {
	case !waits:
	case ls.pacer == nil:
		link.TakeTurn(now, kind, math.MaxInt)
	case link.inLine&(1<<kind) == 0:
		ls.pacer.Offer(now, link, kind)
	}
	if link.Open() {
		link.writeUpkeep(now)
	}
}

// pending returns the most pressing kind that waits. Messages stay in order, so all those before one take on its kind.
func (l *Link) pending() (kind Kind, waits bool) {
	if l.conn == nil || l.ended {
		return Upkeep, false
	}
	for kind = Messages; kind < Upkeep && l.stream.waiting[kind] == 0; {
		kind++
	}
	if waiting := l.datagrams.waiting; len(waiting) > 0 && l.conn.admitted {
		kind = min(kind, kindOf(waiting[0].class))
	}
	return kind, kind < Upkeep
}

// TakeTurn sends about so many bytes, as far as the peer's allowance goes, and reports whether more of that kind waits.
// With any room at all it sends a packet's worth.
func (l *Link) TakeTurn(now seam.Time, kind Kind, room int) (again bool) {
	if present, _ := l.pending(); present == kind && room > 0 {
		l.send(now, kind, min(room, l.Allowed(now, kind)))
	}
	next, waits := l.pending()
	if l.inLine &^= 1 << kind; next == kind {
		l.inLine |= 1 << kind
	} else if waits {
		l.markBusy()
	}
	return next == kind
}

// send lets datagrams follow the messages that were queued with them, unless those would take the whole turn.
func (l *Link) send(now seam.Time, kind Kind, room int) {
	switch {
	case room <= 0:
	case !l.Open() || len(l.datagrams.waiting) == 0:
		l.writeFrames(now, kind, room)
	case l.Waiting() <= room/2:
		l.writeDatagrams(now, kind, max(l.writeFrames(now, kind, room), 1))
	default:
		l.writeDatagrams(now, kind, room/2+1)
		l.writeFrames(now, kind, room/2+1)
	}
}

// HoldsUpdate reports whether the next message in line is an update of the node's own.
func (l *Link) HoldsUpdate() bool {
	s := &l.stream
	return s.written < len(s.unacknowledged) && s.unacknowledged[s.written].class == seam.Updates
}

// emit hands bytes to the driver, and returns what they cost.
func (ls *Links) emit(now seam.Time, kind Kind, out seam.Send) int {
	size := wireSize(out.Data)
	if ls.node.Out.Push(out); ls.pacer != nil {
		ls.pacer.Sent(now, kind, out.Class, size)
	}
	return size
}

func (l *Link) emit(now seam.Time, kind Kind, out seam.Send) int {
	out.Conn = l.conn.id
	size := l.owner.emit(now, kind, out)
	l.allowance.spend(kind, size)
	l.stir()
	l.stream.owedBytes, l.stream.owedSince, l.usedAt = 0, 0, now
	return size
}

// swamped reports whether the link is to be cut for what it holds. A peer that allows too little for the node's own
// messages would otherwise hold up those to everyone.
func (l *Link) swamped() bool {
	s, allowed := &l.stream, l.allowance.rate*stuckAfter.Seconds()
	return s.backlog > limits.HardBacklog || allowed > 0 && s.backlog >= limits.Backlog && float64(s.waiting[Messages]) > max(allowed, limits.Backlog/2)
}
