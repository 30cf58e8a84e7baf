package replication

import (
	"slices"

	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/view"
	"github.com/throng/throng/transport"
)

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
		number = n.link.PostPose(item, f.band != stubBand && frame.correction > f.keyframe && frame.sharp)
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
	case *proto.Message_Room:
		r.chat.Datagram(now, link, body.Room)
	case nil: // Of a later version.
	default:
		r.node.Reject(link.Peer(), "message that must be reliable")
	}
}
