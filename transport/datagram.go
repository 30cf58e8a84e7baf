package transport

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport/reliable"
)

const (
	// MaxPayload is the room in one datagram.
	MaxPayload = reliable.MaxDatagram
	// NoHandle starts a datagram that holds one message. Any other is poses, each of which starts with its entity's handle.
	NoHandle = 0

	// A message that has waited this long for upstream is dropped, as by a full router.
	datagramPatience = 300 * time.Millisecond
	// Once this many of the node's datagrams of poses have arrived in a row, losses are too rare to pay for learning of them soon.
	cleanRun = 100
)

// datagrams holds a link's unreliable traffic until it is flushed.
type datagrams struct {
	// Poses have had their turn already, and messages wait for theirs.
	poses  []poseDatagram
	posted []posted
	// The last number given out.
	numbered uint64
	// What the next packet of datagrams is charged to.
	kind Kind
}

type poseDatagram struct {
	data   []byte
	number uint64
	urgent bool
}

type posted struct {
	data  []byte
	class seam.Class
	// When it first could not go. Zero: it has not been tried.
	heldAt seam.Time
}

// PostPose copies a pose into the next datagram of a link that is Open, and returns that datagram's number. It returns zero, and
// drops the pose, if too many are waiting. The loss of an urgent one is known after one round trip, which costs a packet.
func (l *Link) PostPose(pose []byte, urgent bool) uint64 {
	d := &l.datagrams
	if last := len(d.poses) - 1; last < 0 || len(d.poses[last].data)+len(pose) > MaxPayload {
		if len(d.poses) >= l.wire.DatagramRoom() {
			return 0
		}
		d.numbered++
		d.poses = append(d.poses, poseDatagram{number: d.numbered})
	}
	last := &d.poses[len(d.poses)-1]
	last.data, last.urgent = append(last.data, pose...), last.urgent || urgent
	l.markBusy()
	return last.number
}

// PostMessage queues an unreliable message that fits a datagram, or drops it if too many are waiting.
func (l *Link) PostMessage(class seam.Class, message *proto.Message) {
	if d := &l.datagrams; len(d.posted) < limits.WaitingDatagrams {
		d.posted = append(d.posted, posted{data: append([]byte{NoHandle}, proto.Encode(message)...), class: class})
		l.markBusy()
	}
}

func (l *Link) writePoses(now seam.Time) {
	d := &l.datagrams
	for _, next := range d.poses {
		d.kind, l.classes[reliable.Datagrams] = Poses, seam.Updates
		_ = l.wire.Post(now, next.data, next.number, next.urgent) // PostPose has seen to the size and the room.
	}
	clear(d.poses)
	d.poses = d.poses[:0]
}

// writePosted gives the wire the oldest messages while there is room.
func (l *Link) writePosted(now seam.Time, room int) {
	d, taken := &l.datagrams, 0
	for ; taken < len(d.posted) && room > 0 && l.wire.DatagramRoom() > len(d.poses); taken++ {
		next := d.posted[taken]
		room, d.kind, l.classes[reliable.Datagrams] = room-len(next.data), kindOf(next.class), next.class
		_ = l.wire.Post(now, next.data, 0, false) // One that does not fit is lost.
	}
	d.posted = slices.Delete(d.posted, 0, taken)
}

func (d *datagrams) dropStale(now seam.Time) {
	d.posted = slices.DeleteFunc(d.posted, func(p posted) bool { return p.heldAt != 0 && now.Sub(p.heldAt) > datagramPatience })
	for i := len(d.posted) - 1; i >= 0 && d.posted[i].heldAt == 0; i-- {
		d.posted[i].heldAt = now
	}
}

func (ls *Links) readDatagram(now seam.Time, link *Link, sentAt seam.Time, data []byte) {
	if len(data) > 0 && data[0] != NoHandle {
		ls.listener.Poses(now, link, sentAt, data)
		return
	}
	message := &proto.Message{}
	if len(data) == 0 || !proto.Decode(data[1:], message) {
		ls.node.Reject(link.peer, "malformed datagram")
		return
	}
	switch body := message.GetBody().(type) {
	case *proto.Message_Signal:
		ls.readSignal(now, link, body.Signal)
	case *proto.Message_Invitation:
		ls.readInvitation(now, link, body.Invitation)
	case *proto.Message_Whereabouts:
		ls.readWhereabouts(link, body.Whereabouts)
	case *proto.Message_RouteRequest:
		ls.readRouteRequest(now, link, body.RouteRequest)
	case *proto.Message_Route:
		ls.readRoute(now, link, body.Route)
	default:
		ls.listener.Posted(now, link, message)
	}
}

// Clean reports whether the node's datagrams are hardly ever lost.
func (ls *Links) Clean() bool { return ls.arrivedInRow >= cleanRun }

func (ls *Links) readReceipt(now seam.Time, link *Link, number uint64, arrived bool) {
	if ls.arrivedInRow++; !arrived {
		ls.arrivedInRow = 0
	}
	ls.listener.Receipt(now, link, number, arrived)
}
