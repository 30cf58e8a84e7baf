package arbitration

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/transport"
)

// An operator that has failed is called again after this long.
const callPause = 500 * time.Millisecond

// operators are those that a node has read of on their board.
type operators struct {
	node  *self.Node
	links *transport.Links
	board *overlay.Board
	// Those that have failed come last.
	known []*operator
	// Nil unless a request is looking for one.
	boardTask *overlay.BoardTask
}

type operator struct {
	contact *contact.Contact
	callAt  seam.Time
}

func (o *operators) watch(on bool) {
	if !on {
		o.boardTask.Close()
		o.boardTask = nil
	} else if o.boardTask == nil {
		o.boardTask = o.board.Run(&overlay.BoardTask{Key: boardKey(o.node), Wanted: limits.ReadPostings, Servers: overlay.Holders, Heard: o.hear})
	}
}

// complete reports whether the board has just been read.
func (o *operators) complete() bool { return o.boardTask != nil && o.boardTask.Answered() }

func (o *operators) hear(now seam.Time, postings []overlay.Posting) {
	for _, p := range postings {
		if i := o.find(p.Contact.Peer); i >= 0 {
			if known := o.known[i]; p.Contact.Replaces(known.contact) {
				known.contact = p.Contact
			}
			continue
		}
		// In a closed world the note is the operator's ticket. In an open one anyone may post, and Requests.trusts decides.
		if access := o.node.Access; access != nil {
			if shown, _ := access.Check(now, p.Contact.Peer, p.Note); !shown.Operates() {
				continue
			}
		}
		if p.Contact.Peer != o.node.Peer {
			o.known = slices.Insert(o.known[:min(len(o.known), limits.Operators-1)], 0, &operator{contact: p.Contact})
		}
	}
}

func (o *operators) find(peer ident.PeerID) int {
	return slices.IndexFunc(o.known, func(known *operator) bool { return known.contact.Peer == peer })
}

// call returns the open link of a wanted operator, or else starts to open one. It reports whether it knows any.
func (o *operators) call(now seam.Time, wanted func(ident.PeerID) bool) (open *transport.Link, found bool) {
	// Always the first, so that a peer does not hop between operators while none fails or comes.
	i := slices.IndexFunc(o.known, func(known *operator) bool { return wanted(known.contact.Peer) })
	if i < 0 {
		return nil, false
	}
	known := o.known[i]
	link := o.links.Find(known.contact.Peer)
	switch {
	case now < known.callAt:
	case link != nil && link.Open() && (o.node.Access == nil || link.Ticket().Operates()):
		return link, true
	case link != nil && link.Open():
		o.known = slices.Delete(o.known, i, i+1)
	default:
		o.links.To(known.contact).Check()
	}
	return nil, true
}

func (o *operators) lose(now seam.Time, peer ident.PeerID) {
	if i := o.find(peer); i >= 0 {
		lost := o.known[i]
		lost.callAt, o.known = now.Add(callPause), append(slices.Delete(o.known, i, i+1), lost)
	}
}
