package discovery

import (
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
)

// PublishedByDuplicate reports whether a list is the own one of another incarnation of the node's key. The two cannot
// have a link, so there may be no other way to learn of it.
func (d *Discovery) PublishedByDuplicate(in seam.Fetched) bool {
	list, err := parseList(d.node.WorldName, in.Body)
	if !in.Fresh {
		return false
	}
	if list.Closed != nil {
		return list.Closed.Peer == d.node.Peer.String() && list.Closed.Incarnation != d.node.Incarnation
	}
	if err != nil || len(list.Peers) == 0 {
		return false
	}
	listed, ok := contact.Peek(list.Peers[0])
	return ok && listed.Peer == d.node.Peer && listed.Incarnation != d.node.Incarnation
}
