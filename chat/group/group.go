package group

import (
	"errors"
	"fmt"

	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

var (
	errLeft      = fmt.Errorf("%w: the node has left the group", failure.ErrClosed)
	errMalformed = errors.New("group message out of range")
	errForged    = errors.New("broadcast without its author's signature, or the group's seal")
	errNoProof   = errors.New("no proof of the group's secret")
)

// A Group is the node's membership of one.
type Group struct {
	*Groups
	Name     string
	keys     keys
	joinedAt seam.Time
	left     bool

	table table
	// When the table last changed, and until when some members are not greeted.
	changedAt seam.Time
	shunned   ordered.Map[ident.PeerID, seam.Time]
	boardTask *overlay.BoardTask

	speech

	streams ordered.Map[uint64, *stream]
	// The next to show of each stream that has made room for another, so that nothing is shown twice.
	retired ordered.Map[uint64, uint64]
	authors talk.Speakers[talk.Meter]
	bytes   int
	// When a broadcast last came, and when the streams were last gone through.
	activeAt, sweptAt seam.Time
	// Some stream waits for a missing broadcast.
	gapped     bool
	gossipedAt seam.Time
	gossips    int

	stats Stats
}

// Stats is what a member has counted.
type Stats struct {
	// Links counts those in the table now, and those that are being opened.
	Links int
	// Heard counts others' broadcasts, and Copies each time that one came.
	Heard, Copies uint64
}

func newGroup(now seam.Time, gs *Groups, name string, keys keys) *Group {
	g := &Group{Groups: gs, Name: name, keys: keys, joinedAt: now, changedAt: now}
	g.resumeSpeech()
	g.table.own = keys.position(gs.node.Peer)
	g.tendBoardTask(now)
	return g
}

// Stats returns the counts.
func (g *Group) Stats() Stats {
	stats := g.stats
	stats.Links = len(g.table.neighbours)
	return stats
}

// Leave goes behind what the node has said.
func (g *Group) Leave(now seam.Time) error {
	if g.left {
		return errLeft
	}
	for len(g.table.neighbours) > 0 {
		g.dismiss(now, g.table.neighbours[0])
	}
	g.boardTask.Withdraw(now)
	g.byTag.Delete(g.keys.tag())
	g.suspendSpeech()
	g.left, g.streams, g.retired = true, ordered.Map[uint64, *stream]{}, ordered.Map[uint64, uint64]{}
	return nil
}

func (g *Group) read(now seam.Time, link *transport.Link, message *proto.GroupMessage) error {
	n := g.table.find(link)
	admitted := n != nil && n.admitted
	switch body := message.GetBody().(type) {
	case *proto.GroupMessage_Greeting:
		return g.readGreeting(now, link, body.Greeting)
	case *proto.GroupMessage_Greeted:
		return g.readGreeted(now, link, body.Greeted)
	case *proto.GroupMessage_Broadcast:
		// It may have crossed a parting, and speaks for itself.
		return g.readBroadcast(now, body.Broadcast)
	case *proto.GroupMessage_Parting:
		if n != nil {
			g.forget(now, n)
			g.shun(now, link.Peer())
		}
	case *proto.GroupMessage_Gossip:
		if admitted {
			return g.readGossip(now, n, body.Gossip)
		} else if n == nil {
			part(link, g.keys.tag())
		}
	case *proto.GroupMessage_Fetch:
		if admitted {
			g.readFetch(now, link, body.Fetch)
		}
	}
	return nil
}

// send fills in the group.
func (g *Group) send(link *transport.Link, class seam.Class, message *proto.GroupMessage) {
	message.Group = g.keys.tag()
	send(link, class, message)
}
