package room

import (
	"time"

	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// Unreliable messages from one member: four in each frame, at 60 frames a second.
var asidePace = talk.Pace{Interval: 4 * time.Millisecond, Burst: 512}

// sendAside sends to one member, or with nil to all, the node included.
func (r *Room) sendAside(to *member, name string, data []byte) {
	aside := &proto.Aside{Name: name, Data: data, ToAll: to == nil}
	message := &proto.Message{Body: &proto.Message_Room{Room: &proto.RoomMessage{Room: r.tag(), Body: &proto.RoomMessage_Aside{Aside: aside}}}}
	for _, m := range r.members {
		switch {
		case to != nil && m != to:
		case m == r.own:
			r.notify(talk.Notice{Kind: talk.RoomData, Peer: r.node.Peer, Name: name, Data: data, ToAll: to == nil})
		case !m.out():
			r.linkTo(m).PostMessage(seam.Chat, message)
		}
	}
}

// Aside takes a message from a datagram.
func (rs *Rooms) Aside(now seam.Time, link *transport.Link, message *proto.RoomMessage) {
	r, aside := rs.byTag.Get(message.GetRoom()), message.GetAside()
	if r == nil || aside == nil {
		return
	}
	switch m := r.memberAt(link); {
	case m == nil || m.unannounced:
	case len(aside.GetName()) > limits.Name || len(aside.GetData()) > limits.Unreliable || !m.asides.Take(now, asidePace, 0):
		rs.node.Reject(link.Peer(), "aside too large, or too many")
	default:
		r.notify(talk.Notice{Kind: talk.RoomData, Peer: link.Peer(), Name: aside.GetName(), Data: aside.GetData(), ToAll: aside.GetToAll()})
	}
}
