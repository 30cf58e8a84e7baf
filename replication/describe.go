package replication

import (
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/log"
	"github.com/throng/throng/transport"
)

// batchSince returns what has changed of the entity's state after a position, with the pose of one band. From zero it is a snapshot.
func (o *Original) batchSince(now seam.Time, position uint64, band int, detail level) *proto.Batch {
	batch := &proto.Batch{From: position, To: o.stream.Head()}
	if detail == full {
		batch = o.stream.Since(position)
	}
	if detail == full && position < o.will.position {
		batch.Will = o.will.message
	}
	if position < o.stream.Anchored() {
		batch.Anchor, batch.ClockMs = o.describeAnchor(now, band), transport.Clock(now)
	}
	if position != 0 {
		return batch
	}
	p := &o.presence
	m := &proto.Snapshot{Stream: o.id.Counter, Stub: detail == stub, Hidden: p.Hidden, Radius: p.Radius, Tolerance: o.reckoning.anchor.Tolerance, Arriving: p.Arriving(now)}
	if batch.Snapshot = m; detail == full {
		if m.Kind = o.kind; o.ID() != o.id {
			m.Chain = o.chain.Proto()
		}
	}
	return batch
}

func (o *Original) describeAnchor(now seam.Time, band int) *proto.Anchor {
	k, frame := &o.reckoning, &o.reckoning.bands[band]
	anchor := &proto.Anchor{
		Position: o.stream.Anchored(), Scene: o.presence.Scene, Interest: o.presence.Interest, Room: uint32(o.crowding.room),
		Origin: proto.VecOf(k.anchor.Origin), Teleports: k.teleports, Pose: frame.packed.Bytes(), AgeMs: log.Millis(transport.OnClock(now).Sub(frame.state.At)),
	}
	if o.seated() {
		anchor.Seat = EncodeSeat(&o.ride.Seat)
	}
	if k.resting && k.sequence == 0 && k.rest.Rotation != frame.state.Rotation {
		anchor.Rotation = proto.QuatOf(k.rest.Rotation)
	}
	return anchor
}

// cut adds events and an end, which may be nil, to a batch, and to as many more as it takes for each to fit a message.
func (o *Original) cut(now seam.Time, batch *proto.Batch, events []*log.Event, end *proto.End) []*proto.Batch {
	batches := []*proto.Batch{batch}
	for events = log.Fill(now, batch, events); len(events) > 0; events = log.Fill(now, batch, events) {
		batch = &proto.Batch{}
		batches = append(batches, batch)
	}
	if batch.End = end; end != nil {
		batch.Emitted = o.stream.Emitted()
	}
	for _, each := range batches {
		each.ClockMs = transport.Clock(now)
	}
	return batches
}

func (k *keyframe) appendItem(to []byte, now seam.Time, handle uint32) []byte {
	return motion.AppendItem(to, handle, transport.OnClock(now).Sub(k.state.At), k.packed.Bytes())
}
