package replication

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/view"
	"github.com/throng/throng/transport"
)

// A collision is sent to near watchers again after this long. To learn of its loss would take a round trip, by when even a game that
// draws the past would have drawn the entity inside the floor.
const repeatAfter = 25 * time.Millisecond

// A repeat is a keyframe that is to be sent once more.
type repeat struct {
	send   *sendState
	serial uint64
	at     seam.Time
}

// Deadline is when Flush has something to do that is due before the next tick.
func (r *Replicator) Deadline() seam.Time {
	if len(r.repeats) == 0 {
		return seam.Never
	}
	return r.repeats[0].at
}

func (r *Replicator) queueRepeats(now seam.Time) {
	for r.Deadline() <= now {
		if f := r.repeats[0].send; f.keyframe == r.repeats[0].serial && f.datagram != 0 {
			f.keyframe = 0
			f.queuePose(now)
		}
		r.repeats[0], r.repeats = repeat{}, r.repeats[1:]
	}
}

// urgent reports whether the loss of a keyframe must be known after one round trip. It may have the keyframe repeated instead.
func (f *sendState) urgent(now seam.Time, frame *band) bool {
	switch r := f.original.owner; {
	case f.band == stubBand || frame.correction <= f.keyframe || f.repeated == frame.serial:
		return false
	case f.band > 0:
		return frame.sharp && !r.links.Clean()
	case frame.collided && !r.budget.Short(now):
		f.repeated, r.repeats = frame.serial, append(r.repeats, repeat{f, frame.serial, now.Add(repeatAfter)})
		return false
	}
	return frame.sharp
}

// sendPose posts the band's keyframe if the neighbour has not been sent it, and returns its size. One
// that cannot go now is queued again at the next tick.
func (f *sendState) sendPose(now seam.Time) int {
	k, n := &f.original.reckoning, f.neighbour
	frame := &k.bands[f.band]
	if frame.serial <= f.keyframe || f.sent == nothing || !f.anchorSent() {
		return 0
	}
	if !n.link.Open() {
		return 0 // The next hello has it queued again.
	}
	var buffer [motion.MaxItem]byte
	var number uint64
	item := frame.appendItem(buffer[:0], now, f.handle)
	if n.link.Written(f.anchored) {
		number = n.link.PostPose(item, f.urgent(now, frame))
	}
	if number == 0 {
		f.original.owner.schedule.wake(n)
		return 0
	}
	f.keyframe, f.datagram, f.sentAt = frame.serial, number, now
	if !f.awaited {
		f.awaited, n.unconfirmed = true, append(n.unconfirmed, f)
	}
	return len(item)
}

// Receipt confirms the poses of a datagram, or repeats them. One that may have overtaken its anchor was of no use.
func (r *Replicator) Receipt(now seam.Time, link *transport.Link, number uint64, arrived bool) {
	n := r.neighbours.Get(link.Peer())
	if n == nil || n.link != link {
		return
	}
	n.unconfirmed = slices.DeleteFunc(n.unconfirmed, func(f *sendState) bool {
		if f.datagram == number {
			if f.datagram = 0; !arrived || !link.Delivered(f.anchored) {
				f.keyframe = 0
				f.queuePose(now)
			}
		}
		f.awaited = f.datagram != 0
		return !f.awaited
	})
}

// Poses takes a datagram of them.
func (r *Replicator) Poses(now seam.Time, link *transport.Link, sentAt seam.Time, poses []byte) {
	n := r.neighbours.Get(link.Peer())
	for len(poses) > 0 {
		item, size := motion.ReadItem(poses)
		if size == 0 || item.Handle == transport.NoHandle || item.Handle > maxHandle {
			r.node.Reject(link.Peer(), "malformed pose")
			return
		}
		if poses = poses[size:]; n != nil {
			r.readPose(now, n.byHandle[item.Handle], &item, sentAt)
		}
	}
}

// readPose drops a pose that has overtaken its entity, which is then nil, or its anchor.
func (r *Replicator) readPose(now seam.Time, t *replica, item *motion.Item, sentAt seam.Time) {
	if t == nil {
		return
	}
	expected, source := t.PositionAt(now), view.FromOwner
	if t.stub {
		source = view.FromStub
	}
	if t.Follow(now, &item.Pose, sentAt.Add(-item.Age), source) {
		r.node.Counters.Poses++
		r.posed(now, t, expected)
	}
}

// Posted takes an unreliable message.
func (r *Replicator) Posted(now seam.Time, link *transport.Link, message *proto.Message) {
	switch body := message.GetBody().(type) {
	case *proto.Message_Update:
		r.readUpdate(now, link, body.Update, false)
	case *proto.Message_Direct:
		r.readDirect(now, link, body.Direct, false)
	case nil: // Of a later version.
	default:
		r.node.Reject(link.Peer(), "message that must be reliable")
	}
}
