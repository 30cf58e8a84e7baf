package transport

import (
	"cmp"
	"fmt"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/peer/ticket"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport/session"
)

// noteOf says all that a node tells one of another world or protocol.
func noteOf(node *self.Node) session.Note {
	if node.Access != nil {
		return session.Note{proto.Version, closedWorld}
	}
	return session.Note{proto.Version, openWorld}
}

// The second byte of a note.
const (
	openWorld = iota
	closedWorld
)

func (ls *Links) explainMismatch(note session.Note) error {
	switch closed := ls.node.Access != nil; {
	case note[0] != proto.Version:
		return fmt.Errorf("%w: it speaks Throng protocol %d, and this node %d", failure.ErrVersion, note[0], proto.Version)
	case note[1] == closedWorld && closed:
		return ticket.Explain(proto.Refusal_REFUSAL_OTHER_WORLD)
	case note[1] == closedWorld:
		return ticket.Explain(proto.Refusal_REFUSAL_NO_TICKET)
	case closed:
		return fmt.Errorf("%w: it is in an open world, and this node has been given an authority", failure.ErrWorld)
	}
	return fmt.Errorf("%w: it is not in world %q", failure.ErrWorld, ls.node.WorldName)
}

// explainRefusal believes a peer of a closed world that shows no ticket only on the node's own.
func (ls *Links) explainRefusal(now seam.Time, link *Link, encoded []byte) error {
	var answer proto.Hello
	if !proto.Decode(encoded, &answer) {
		ls.node.Reject(link.peer, "malformed refusal")
	}
	if why := ticket.Explain(answer.GetRefusal()); why != nil {
		return why
	}
	if access := ls.node.Access; access != nil {
		if _, why := access.Check(now, link.peer, answer.GetCredential()); why != proto.Refusal_REFUSAL_NONE {
			return access.Blame(why)
		}
	}
	why := ls.compareTerms(&answer)
	if version := answer.GetGameVersion(); why == nil && version != ls.node.GameVersion {
		return fmt.Errorf("%w: it runs game version %.40q, and does not play with this node's %q", failure.ErrVersion, version, ls.node.GameVersion)
	}
	return cmp.Or(why, fmt.Errorf("%w: it refused this node", failure.ErrUnreachable))
}
