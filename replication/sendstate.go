package replication

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// Handles fit a varint of two bytes. They are given out in rotation, so that a late datagram does
	// not find its handle taken by another entity.
	maxHandle = motion.MaxHandle
	// Changes of properties take what upstream is left, up to this share, of which the node can save up so long. Beyond that
	// each neighbour gets them less often. They are sure of the second share, and in a crowd get only the third.
	valueShare, leastValueShare, crowdedValueShare = 0.6, 0.3, 0.06
	valueSaving                                    = 200 * time.Millisecond
)

// A sendState is one original as it is sent to one neighbour. It records what was sent, not what is to
// be, so a congested link costs no queue: it catches up later with only the latest.
type sendState struct {
	original  *Original
	neighbour *neighbour
	handle    uint32

	wanted, sent level
	band         int
	// How far its state has been sent, and the message that has its anchor.
	position  uint64
	teleports uint32
	anchored  *transport.Mark
	// How many reliable events there had been when it was last sent a snapshot. While it is sent in full, it gets all the later.
	eventsBefore uint64
	// The serial of the last keyframe sent, and while it is unconfirmed its datagram and time.
	keyframe uint64
	datagram uint64
	sentAt   seam.Time
	// The serial of the last that has been sent twice.
	repeated uint64
	// The private properties that have been sent, and their revision.
	private  property.Privates
	revision uint64
	// The neighbour has asked for the poses of a rider.
	lacksParent bool
	// It is in its neighbour's list of those with a pose to send, with an unconfirmed one, and with changed properties.
	queued, awaited, stale bool
	ranking                ranking
}

// reviewSend starts, changes or ends the sending of an original, and brings it up to date.
func (n *neighbour) reviewSend(now seam.Time, o *Original) {
	has := nothing
	if f := n.sends[o]; f != nil {
		has = f.wanted
	}
	n.reviewSendFrom(now, o, has)
}

// reviewSendFrom is reviewSend for a neighbour that has so much of the original, by whichever route.
func (n *neighbour) reviewSendFrom(now seam.Time, o *Original, has level) {
	f := n.sends[o]
	needs, nearest := n.levelFor(now, o, has)
	if needs == nothing {
		if f != nil {
			f.close(now, o.leaving(f.teleports != o.reckoning.teleports))
		}
		return
	}
	if f == nil {
		f = &sendState{original: o, neighbour: n, handle: o.owner.newHandle(n)}
		n.sends[o], n.handles[f.handle], o.sends = f, f, append(o.sends, f)
	}
	band := stubBand
	if needs == full {
		band = bandAt(nearest, o.reckoning.anchor.Tolerance)
	}
	// A receiver keeps the newer of two keyframes, so it cannot join a band whose own is older.
	if f.wanted = needs; f.sent != needs || o.reckoning.bands[band].serial >= f.keyframe {
		f.band = band
	}
	f.ranking.distance = nearest
	f.catchUp(now)
	f.queuePose(now)
}

// leaving ends a route of an entity that lives on. Unless it has left, its receiver judges by where it is.
func (o *Original) leaving(left bool) *proto.End {
	if left {
		return &proto.End{Reason: proto.End_REASON_LEFT, Position: o.stream.Head()}
	}
	return &proto.End{}
}

func (r *Replicator) newHandle(n *neighbour) uint32 {
	for handle := r.lastHandles[n.link]; ; {
		if handle = handle%maxHandle + 1; n.handles[handle] == nil {
			r.lastHandles[n.link] = handle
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

// current reports whether the neighbour has been sent all the state.
func (f *sendState) current() bool {
	return f.position == f.original.stream.Head() && f.revision == f.original.revision
}

// nextBatch returns what the neighbour has yet to be sent, and counts that as sent.
func (f *sendState) nextBatch(now seam.Time) *proto.Batch {
	batch := f.original.batchSince(now, f.position, f.band, f.sent)
	if f.sent == full {
		f.addPrivate(batch)
	}
	f.position = batch.GetTo()
	return batch
}

func (f *sendState) catchUp(now seam.Time) {
	o, n := f.original, f.neighbour
	switch placed := f.sent == f.wanted && f.anchorSent(); {
	case placed && (f.sent == stub || f.stale || f.current()):
	case placed:
		if f.stale, n.stale = true, append(n.stale, f); !n.inTurn {
			n.inTurn, o.owner.stale = true, append(o.owner.stale, n)
		}
	case !n.link.Open():
		// A call may take seconds, and what waited in the link would be out of date. The hello brings a review.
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
		f.interrupt(now)
		f.sent, f.position, f.eventsBefore = f.wanted, 0, o.stream.Emitted()
	}
	batch := f.nextBatch(now)
	f.teleports = o.reckoning.teleports
	f.keyframe, f.datagram, f.anchored = o.reckoning.bands[f.band].serial, 0, &transport.Mark{}
	f.neighbour.link.SendState(f.update(batch), f.anchored)
}

// sendValues gives the neighbours their turns at the properties that have changed, as far as the share for those goes.
func (r *Replicator) sendValues(now seam.Time) {
	pace := float64(r.budget.Pace())
	most, least := valueShare*pace, leastValueShare*pace
	if len(r.memberships) > 0 && len(r.forwarded.marks) > r.nearCount()/2 {
		most, least = crowdedValueShare*pace, crowdedValueShare*pace
	}
	left := r.budget.Left(now)
	for range len(r.stale) {
		if r.leastValues.Debt(now) > 0 && (left <= 0 || r.values.Debt(now) > 0) {
			break
		}
		n := r.stale[0]
		r.stale[0], r.stale = nil, r.stale[1:]
		// What waits on a link could not be replaced by a later value.
		if n.inTurn = len(n.stale) > 0 && n.valued != nil && !n.link.Written(n.valued); n.inTurn {
			r.stale = append(r.stale, n)
		} else if bytes := n.sendValues(now); bytes > 0 {
			bytes += 2 * transport.PacketOverhead // Its acknowledgement costs a packet too.
			r.values.Spend(now, bytes, most, valueSaving)
			if left -= bytes; r.leastValues.Debt(now) <= 0 {
				r.leastValues.Spend(now, bytes, least, valueSaving)
			} else {
				r.budget.Yields(bytes)
			}
		}
	}
	if len(r.stale) > 0 {
		r.budget.Retry(now)
	}
}

func (n *neighbour) sendValues(now seam.Time) (bytes int) {
	for _, f := range n.stale {
		if f.stale = false; f.sent == full && !f.current() && f.anchorSent() {
			batch := f.nextBatch(now)
			if batch.GetFrom() == batch.GetTo() && len(batch.GetPrivate()) == 0 {
				continue // What has changed is for others.
			}
			message := f.update(batch)
			n.valued, bytes = &transport.Mark{}, bytes+proto.Size(message)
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
	batch, last := &proto.Batch{}, end.GetReason() >= proto.End_REASON_DESPAWNED
	if f.sent == full && last {
		if n.sendValues(now); !f.current() {
			batch = f.nextBatch(now)
		}
	}
	switch {
	case f.sent == stub && (o.presence.Hidden || end.GetReason() != proto.End_REASON_DESPAWNED):
		n.link.Send(seam.Updates, f.update(&proto.Batch{End: &proto.End{}}))
	case f.sent != nothing:
		n.link.Send(seam.Updates, f.update(o.cut(now, batch, nil, end)[0]))
	}
	f.detach(now)
}

// interrupt precedes the end of a whole route. The neighbour may go on listing the entity, and ask for what it has missed.
func (f *sendState) interrupt(now seam.Time) {
	if f.sent == full {
		f.original.share(now)
	}
}

func (f *sendState) detach(now seam.Time) {
	o, n := f.original, f.neighbour
	f.interrupt(now)
	o.sends = slices.DeleteFunc(o.sends, func(other *sendState) bool { return other == f })
	delete(n.sends, o)
	delete(n.handles, f.handle)
	f.wanted, f.sent, f.datagram = nothing, nothing, 0
}
