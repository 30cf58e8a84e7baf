package ownership

import (
	"cmp"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/transport"
)

// A party is a peer that a hand-over needs a link to.
type party struct {
	peer ident.PeerID
	// Nil if it is not known.
	contact *contact.Contact
	// Not nil once it has been Open. It is then kept until the party is dismissed.
	link     *transport.Link
	search   *overlay.Search
	soughtAt seam.Time
	// The present step has been sent on that link.
	told bool
}

// reach reports whether the party's link is open, or that a search for the peer has failed. It then searches again.
func (f *Manager) reach(now seam.Time, p *party) (open, lost bool) {
	if p.link != nil {
		return p.link.Open(), false
	}
	if link := f.links.Find(p.peer); link != nil && link.Open() {
		p.link, p.contact = link, link.Contact()
		link.Keep()
		return true, false
	}
	lost = p.search != nil && p.search.Ended()
	if p.search == nil || lost && now.Sub(p.soughtAt) >= searchPause {
		if p.contact = cmp.Or(p.contact, f.replicator.KnownContact(p.peer)); p.contact != nil {
			f.links.To(p.contact).Check()
		}
		if search := f.directory.Reach(now, p.peer); search != nil {
			p.search, p.soughtAt = search, now
		}
	}
	return false, lost && (p.contact == nil || f.links.Find(p.peer) == nil)
}

// lose takes the end of a link, and reports whether that was the party's.
func (p *party) lose(link *transport.Link) bool {
	if p.link != link {
		return false
	}
	p.link, p.search, p.told = nil, nil, false
	return true
}

func (p *party) dismiss() {
	if p.link != nil {
		p.link.Release()
	}
}
