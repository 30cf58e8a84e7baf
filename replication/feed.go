package replication

import (
	"slices"

	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// Handles fit a varint of two bytes. They are given out in rotation, so that a late datagram does
// not find its handle taken by another entity.
const maxHandle = 1<<14 - 1

// A feed is one original as it is sent to one neighbour. It records what was sent, not what is to
// be, so a congested link costs no queue: the feed catches up later with only the latest.
type feed struct {
	original  *Original
	neighbour *neighbour
	handle    uint32

	wanted, sent level
	band         int
	anchor       uint64
	properties   *property.Set

	// The serial of the last keyframe sent, and while it is unconfirmed its datagram and time.
	keyframe uint64
	datagram uint64
	sentAt   seam.Time
	// The feed is in its neighbour's list of the queued, and of the unconfirmed.
	queued, awaited bool
	standing        standing
}

type encodedDiff struct {
	from, to *property.Set
	change   []byte
	sequence uint64
}

// reviewFeed starts, changes or ends the feed of an original, and brings it up to date.
func (n *neighbour) reviewFeed(now seam.Time, o *Original) {
	f, has := n.feeds[o], nothing
	if f != nil {
		has = f.wanted
	}
	needs, nearest := n.levelFor(o, has)
	if needs == nothing {
		if f != nil {
			f.close(now, &proto.Removal{})
		}
		return
	}
	if f == nil {
		f = &feed{original: o, neighbour: n, handle: n.newHandle()}
		n.feeds[o], o.feeds = f, append(o.feeds, f)
	}
	band := outlineBand
	if needs == full {
		band = bandAt(nearest, o.reckoning.anchor.Tolerance)
	}
	// A receiver keeps the newer of two keyframes, so it cannot join a band whose own is older.
	if f.wanted = needs; f.sent != needs || o.reckoning.bands[band].serial >= f.keyframe {
		f.band = band
	}
	f.standing.distance = nearest
	f.catchUp(now)
	f.queuePose(now)
}

func (n *neighbour) newHandle() uint32 {
	for {
		if n.lastHandle = n.lastHandle%maxHandle + 1; !n.handles[n.lastHandle] {
			n.handles[n.lastHandle] = true
			return n.lastHandle
		}
	}
}

// sendChanges sends what is reliable of every original that has changed.
func (r *Replicator) sendChanges(now seam.Time) {
	for _, o := range r.changed {
		o.changed = false
		for _, f := range o.feeds {
			f.catchUp(now)
		}
	}
	r.changed = empty(r.changed)
}

// catchUp sends a neighbour every change so far, so that what follows cannot overtake one. It
// reports false if the link is too congested to take more.
func (r *Replicator) catchUp(now seam.Time, n *neighbour) bool {
	r.sendChanges(now)
	if n.behind {
		n.behind = false
		for _, o := range r.originals {
			if f := n.feeds[o]; f != nil {
				f.catchUp(now)
			}
		}
	}
	return !n.link.Congested()
}

func (f *feed) catchUp(now seam.Time) {
	o := f.original
	switch {
	case f.sent == f.wanted && f.anchor == o.reckoning.anchors && (f.sent == outline || f.properties == o.properties):
	case f.neighbour.link.Congested():
		f.neighbour.behind = true
	case f.sent != f.wanted:
		f.sendSpawn(now)
	default:
		if f.anchor != o.reckoning.anchors {
			anchor, at := f.takeAnchor(now)
			f.send(o.encode(&proto.Change{Body: &proto.Change_Anchor{Anchor: anchor}}), at)
		}
		if f.sent == full {
			f.sendProperties(now)
		}
	}
}

func (f *feed) sendSpawn(now seam.Time) {
	o := f.original
	anchor, at := f.takeAnchor(now)
	spawn := &proto.Spawn{
		Id: &proto.Spawn_Counter{Counter: o.id.Counter}, Outline: f.wanted == outline, Hidden: o.presence.Hidden,
		Radius: o.presence.Radius, Tolerance: o.reckoning.anchor.Tolerance, Anchor: anchor, Arriving: o.presence.Arriving(now),
	}
	if f.sent, f.properties = f.wanted, nil; f.sent == full {
		spawn.Kind, spawn.Properties, f.properties = o.kind, encodeProperties(o.properties.Since(nil)), o.properties
	}
	f.send(o.encode(&proto.Change{Body: &proto.Change_Spawn{Spawn: spawn}}), at)
}

// takeAnchor describes the anchor and the band's keyframe, and counts them as sent.
func (f *feed) takeAnchor(now seam.Time) (*proto.Anchor, seam.Time) {
	o := f.original
	k, frame := &o.reckoning, &o.reckoning.bands[f.band]
	f.anchor, f.keyframe, f.datagram = k.anchors, frame.serial, 0
	anchor := &proto.Anchor{
		Scene: o.presence.Scene, Interest: o.presence.Interest,
		Origin: proto.VecOf(k.anchor.Origin), Teleports: k.teleports, Pose: frame.packed.Bytes(),
	}
	if k.resting && k.sequence == 0 && k.rest.Rotation != frame.state.Rotation {
		anchor.Rotation = proto.QuatOf(k.rest.Rotation)
	}
	return anchor, max(frame.state.At, now.Add(-oldestPose))
}

func (f *feed) sendProperties(now seam.Time) {
	o, diff := f.original, &f.original.lastDiff
	if f.properties == o.properties {
		return
	}
	if diff.from != f.properties || diff.to != o.properties || diff.sequence != o.sequence {
		changed := &proto.Properties{Changed: encodeProperties(o.properties.Since(f.properties))}
		change := o.encode(&proto.Change{Body: &proto.Change_Properties{Properties: changed}})
		*diff = encodedDiff{from: f.properties, to: o.properties, change: change, sequence: o.sequence}
	}
	f.properties = o.properties
	f.send(diff.change, now)
}

func encodeProperties(entries []property.Entry) []*proto.Property {
	encoded := make([]*proto.Property, len(entries))
	for i, entry := range entries {
		encoded[i] = &proto.Property{Name: entry.Name, Value: entry.Value, Deleted: entry.Value == nil}
	}
	return encoded
}

func (f *feed) update(change []byte, at seam.Time) *proto.Message {
	return &proto.Message{Body: &proto.Message_Update{Update: &proto.Update{Handle: f.handle, Change: change, ClockMs: transport.Clock(at)}}}
}

func (f *feed) send(change []byte, at seam.Time) {
	f.neighbour.link.Send(seam.Updates, f.update(change, at))
}

// close ends the feed, and tells the neighbour.
func (f *feed) close(now seam.Time, removal *proto.Removal) {
	if f.sent != nothing {
		f.send(f.original.encode(&proto.Change{Body: &proto.Change_Removal{Removal: removal}}), now)
		f.neighbour.link.Urge(now)
	}
	f.detach()
}

func (f *feed) detach() {
	o, n := f.original, f.neighbour
	o.feeds = slices.DeleteFunc(o.feeds, func(other *feed) bool { return other == f })
	delete(n.feeds, o)
	delete(n.handles, f.handle)
	f.wanted, f.sent, f.datagram = nothing, nothing, 0
}
