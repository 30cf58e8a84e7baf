package replication

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// Handles fit a varint of two bytes. They are given out in rotation, so that a late datagram does
	// not find its handle taken by another entity.
	maxHandle = motion.MaxHandle
	// Changes of properties take at most this share of the node's upstream, of which it can save up so long. Beyond that
	// each neighbour gets them less often. In a crowd, most of the upstream is needed to forward.
	valueShare, crowdedValueShare = 0.55, 0.12
	valueSaving                   = 200 * time.Millisecond
)

// A meter holds one kind of traffic to a rate.
type meter struct{ paidAt seam.Time }

// debt is how long it takes until all has been paid for. It is negative while something is saved up.
func (m *meter) debt(now seam.Time) time.Duration { return m.paidAt.Sub(now) }

func (m *meter) spend(now seam.Time, bytes int, rate float64, saving time.Duration) {
	m.paidAt = max(m.paidAt, now.Add(-saving)).Add(time.Duration(float64(bytes) / rate * float64(time.Second)))
}

// A sendState is one original as it is sent to one neighbour. It records what was sent, not what is to
// be, so a congested link costs no queue: it catches up later with only the latest.
type sendState struct {
	original  *Original
	neighbour *neighbour
	handle    uint32

	wanted, sent level
	band         int
	// How far its state has been sent, and the message that has its anchor.
	position uint64
	anchored *transport.Mark
	// The serial of the last keyframe sent, and while it is unconfirmed its datagram and time.
	keyframe uint64
	datagram uint64
	sentAt   seam.Time
	// It is in its neighbour's list of those with a pose to send, with an unconfirmed one, and with changed properties.
	queued, awaited, stale bool
	// It is to become a stub because a bundle has the entity.
	rerouted bool
	standing standing
}

// reviewSend starts, changes or ends the sending of an original, and brings it up to date.
func (n *neighbour) reviewSend(now seam.Time, o *Original) {
	f, has := n.sends[o], nothing
	if f != nil {
		has = f.wanted
	}
	needs, nearest := n.levelFor(now, o, has)
	rerouted := has == full && needs != full && f.superseded(now)
	if needs == nothing {
		if f != nil {
			f.close(now, o.leaving(rerouted))
		}
		return
	}
	if f == nil {
		f = &sendState{original: o, neighbour: n, handle: o.owner.newHandle(n)}
		n.sends[o], o.sends = f, append(o.sends, f)
	}
	band := stubBand
	if needs == full {
		band = bandAt(nearest, o.reckoning.anchor.Tolerance)
	}
	// A receiver keeps the newer of two keyframes, so it cannot join a band whose own is older.
	if f.wanted = needs; f.sent != needs || o.reckoning.bands[band].serial >= f.keyframe {
		f.band = band
	}
	f.standing.distance, f.rerouted = nearest, rerouted || f.rerouted && f.sent != needs
	f.catchUp(now)
	f.queuePose(now)
}

// superseded reports whether the neighbour may still see an entity that it is no longer to be sent in full: because a bundle
// has it, or because the neighbour's stubs have lapsed.
func (f *sendState) superseded(now seam.Time) bool {
	o, n := f.original, f.neighbour
	return n.prune.covers(now, o, full) || len(n.replicas) == 0 && f.anchorSent()
}

// leaving ends a route of an entity that lives on.
func (o *Original) leaving(rerouted bool) *proto.End {
	if rerouted {
		return &proto.End{Reason: proto.End_REASON_REROUTED}
	}
	return &proto.End{Position: o.stream.Head()}
}

func (r *Replicator) newHandle(n *neighbour) uint32 {
	for handle := r.lastHandles[n.link]; ; {
		if handle = handle%maxHandle + 1; !n.handles[handle] {
			n.handles[handle], r.lastHandles[n.link] = true, handle
			return handle
		}
	}
}

// sendChanges sends the anchors of the originals that have changed, and puts their properties in line.
func (r *Replicator) sendChanges(now seam.Time) {
	for _, o := range r.changed {
		o.changed = false
		for _, f := range o.sends {
			f.catchUp(now)
		}
		for _, p := range o.publications {
			p.queue()
		}
	}
	r.changed = empty(r.changed)
}

func (f *sendState) anchorSent() bool { return f.position >= f.original.stream.Anchored() }

func (f *sendState) catchUp(now seam.Time) {
	o, n := f.original, f.neighbour
	switch placed := f.sent == f.wanted && f.anchorSent(); {
	case placed && (f.sent == stub || f.stale || f.position == o.stream.Head()):
	case placed:
		if f.stale, n.stale = true, append(n.stale, f); !n.inTurn {
			n.inTurn, o.owner.stale = true, append(o.owner.stale, n)
		}
	case n.link.Congested():
		n.behind = true
		o.owner.schedule.wake(n)
	default:
		f.sendAnchored(now)
	}
}

// sendAnchored sends a snapshot or a new anchor, with the band's keyframe.
func (f *sendState) sendAnchored(now seam.Time) {
	o := f.original
	if f.sent != f.wanted {
		f.sent, f.position = f.wanted, 0
	}
	batch := o.batchSince(now, f.position, f.band, f.sent)
	if batch.GetSnapshot() != nil {
		batch.Snapshot.Rerouted = f.rerouted && f.sent == stub
	}
	f.position, f.keyframe, f.datagram, f.anchored = batch.GetTo(), o.reckoning.bands[f.band].serial, 0, &transport.Mark{}
	f.neighbour.link.SendState(f.update(batch), f.anchored)
}

// sendValues gives the neighbours their turns at the properties that have changed, as far as the share for those goes.
func (r *Replicator) sendValues(now seam.Time) {
	rate := valueShare * float64(r.budget.Pace())
	if len(r.memberships) > 0 {
		rate = crowdedValueShare * float64(r.budget.Pace())
	}
	for range len(r.stale) {
		if r.values.debt(now) > 0 {
			break
		}
		n := r.stale[0]
		r.stale[0], r.stale = nil, r.stale[1:]
		// What waits on a link could not be replaced by a later value.
		if n.inTurn = len(n.stale) > 0 && n.valued != nil && !n.link.Written(n.valued); n.inTurn {
			r.stale = append(r.stale, n)
		} else if bytes := n.sendValues(now); bytes > 0 {
			r.values.spend(now, bytes+2*transport.PacketOverhead, rate, valueSaving) // Its acknowledgement costs a packet too.
		}
	}
	if len(r.stale) > 0 {
		r.budget.Retry(now)
	}
}

func (n *neighbour) sendValues(now seam.Time) (bytes int) {
	for _, f := range n.stale {
		if f.stale = false; f.sent == full && f.position < f.original.stream.Head() && f.anchorSent() {
			message := f.update(f.original.batchSince(now, f.position, f.band, full))
			f.position, n.valued, bytes = f.original.stream.Head(), &transport.Mark{}, bytes+proto.Size(message)
			n.link.SendProperties(message, n.valued)
		}
	}
	n.stale = empty(n.stale)
	return bytes
}

// catchUp sends a neighbour every change so far, so that what follows cannot overtake one. It
// reports false if the link is too congested to take more.
func (r *Replicator) catchUp(now seam.Time, n *neighbour) bool {
	r.sendChanges(now)
	if n.behind {
		n.behind = false
		for _, o := range r.originals {
			if f := n.sends[o]; f != nil {
				f.catchUp(now)
			}
		}
	}
	if n.link.Congested() {
		return false
	}
	n.sendValues(now)
	return true
}

func (f *sendState) update(batch *proto.Batch) *proto.Message {
	return &proto.Message{Body: &proto.Message_Update{Update: &proto.Update{Handle: f.handle, Batch: batch}}}
}

// close ends the sending, and tells the neighbour. The end of the entity itself follows all that was done before it.
func (f *sendState) close(now seam.Time, end *proto.End) {
	o, n := f.original, f.neighbour
	if f.sent == stub {
		n.link.Send(seam.Updates, f.update(&proto.Batch{End: &proto.End{}}))
	} else if f.sent == full {
		batch := &proto.Batch{}
		if end.GetReason() >= proto.End_REASON_DESPAWNED {
			if n.sendValues(now); f.position < o.stream.Head() {
				batch = o.batchSince(now, f.position, f.band, full)
			}
		}
		n.link.Send(seam.Updates, f.update(o.cut(now, batch, nil, end)[0]))
	}
	f.detach()
}

func (f *sendState) detach() {
	o, n := f.original, f.neighbour
	o.sends = slices.DeleteFunc(o.sends, func(other *sendState) bool { return other == f })
	delete(n.sends, o)
	delete(n.handles, f.handle)
	f.wanted, f.sent, f.datagram = nothing, nothing, 0
}
