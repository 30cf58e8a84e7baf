package static

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/view"
	"github.com/throng/throng/transport"
)

// A keeper's name spreads over the links that there are. A node passes on only one that has answered it, so a made-up name
// goes no further than one link, and a world with no keeper pays nothing.

const (
	// A keeper that cannot be reached is called again after a pause, which doubles up to 32 s.
	callPause, mostDoublings = 500 * time.Millisecond, 6
	// One whose link has been replaced has this long to answer before its entities vanish, as any owner has.
	answerTime = 7 * time.Second
	// A node tells all its links of at most one keeper in this time.
	floodPause = 500 * time.Millisecond
)

// A source is a keeper as a follower knows it.
type source struct {
	contact *contact.Contact
	// Nil between calls, and for the node's own keeper.
	link     *transport.Link
	failures int
	callAt   seam.Time
	// The first Follow on this link, or zero, and whether the keeper has answered since.
	startedIn uint64
	answering bool
	// Whether the node has yet to tell its links of it, and which incarnation it has last told them of.
	untold bool
	told   ident.Incarnation
	// When its entities vanish unless it answers. Zero: they do not.
	expiresAt seam.Time
	floor     uint64

	tiles ordered.Map[Key, *tile]
	bytes int
	// What the next Follow says, and the tiles that have been asked for and are not yet whole, oldest first.
	dropped []Key
	unasked ordered.Map[Key, *tile]
	awaited ordered.Map[Key, *tile]
}

func (f *Follower) readKeepers(now seam.Time, link *transport.Link, m *proto.Keepers) {
	for _, signed := range m.GetContacts()[:min(len(m.GetContacts()), limits.Keepers)] {
		theirs, ok := f.node.Contacts.Open(signed)
		if !ok {
			f.node.Reject(link.Peer(), "keeper that is none")
			return
		}
		if theirs.Peer != f.node.Peer && (len(f.trusted) == 0 || slices.Contains(f.trusted, theirs.Peer)) && !f.node.Access.Bars(now, theirs.Peer) {
			f.hear(now, theirs)
		}
	}
}

func (f *Follower) hear(now seam.Time, theirs *contact.Contact) {
	s := f.sources.Get(theirs.Peer)
	switch {
	case s == nil && (theirs.Peer == f.node.Peer || f.makeRoom()):
		s = &source{contact: theirs}
		f.sources.Set(theirs.Peer, s)
		for _, p := range f.places.All() {
			f.follow(s, p)
		}
		f.tend(now, s, f.viewpoints.Len() > 0)
	case s == nil:
	case theirs.Replaces(s.contact):
		if s.contact, s.callAt = theirs, 0; s.link != nil {
			f.links.To(theirs) // The link tries the new whereabouts too.
		}
	}
}

// makeRoom gives up a keeper that has failed, if there are too many.
func (f *Follower) makeRoom() bool {
	for _, s := range f.sources.All() {
		if f.sources.Len() >= limits.Keepers && s.failures > 0 {
			f.forget(s, view.OwnerLost)
		}
	}
	return f.sources.Len() < limits.Keepers
}

func (f *Follower) tend(now seam.Time, s *source, wanted bool) {
	own := s.contact.Peer == f.node.Peer
	if s.link == nil && !own && wanted && now >= s.callAt {
		s.link = f.links.To(s.contact)
		s.link.Keep()
	}
	switch {
	case s.startedIn != 0 || now < s.callAt || !own && (s.link == nil || !s.link.Open()):
	case !own && f.node.Access != nil && !s.link.Ticket().Operates():
		f.forget(s, view.OwnerLost)
	default:
		f.start(now, s)
	}
	if s.expiresAt != 0 && now >= s.expiresAt {
		f.hideAll(s, view.OwnerLost)
	}
	if s.untold && s.answering && now >= f.floodAt {
		s.untold, s.told, f.floodAt = false, s.contact.Incarnation, now.Add(floodPause)
		f.flood(followerClass, s.contact)
	}
}

func (f *Follower) flood(class seam.Class, keeper *contact.Contact) {
	for peer, link := range f.links.All() {
		if link.Open() && !link.Congested() && peer != keeper.Peer {
			link.Send(class, &proto.Message{Body: &proto.Message_Keepers{Keepers: &proto.Keepers{Contacts: [][]byte{keeper.Signed}}}})
		}
	}
}

// Described takes a peer's hello, and tells it of the keepers.
func (f *Follower) Described(now seam.Time, link *transport.Link) {
	if s := f.sources.Get(link.Peer()); s != nil {
		s.contact, s.callAt = link.Contact(), 0
		f.tend(now, s, f.viewpoints.Len() > 0)
	}
	var known [][]byte
	for peer, s := range f.sources.All() {
		if peer == f.node.Peer {
			known = append(known, f.node.Contact.Signed)
		} else if s.answering && peer != link.Peer() {
			known = append(known, s.contact.Signed)
		}
	}
	if len(known) > 0 && link.OpenedAt() == now {
		link.Send(followerClass, &proto.Message{Body: &proto.Message_Keepers{Keepers: &proto.Keepers{Contacts: known}}})
	}
}

// Ended takes the end of a link.
func (f *Follower) Ended(now seam.Time, link *transport.Link, why transport.Ending) {
	if f.own != nil {
		f.own.ended(link)
	}
	s := f.sources.Get(link.Peer())
	if s == nil || s.link != link {
		return
	}
	s.stop()
	switch s.link = nil; {
	case why == transport.Left:
		f.forget(s, view.OwnerLeft)
	case why == transport.Failed:
		f.fail(now, s)
	case s.expiresAt == 0:
		s.expiresAt = now.Add(answerTime)
	}
}

// readClosed takes a peer's word that it is no keeper. One that has just restarted is about to be one again.
func (f *Follower) readClosed(now seam.Time, s *source) {
	switch {
	case s.answering:
		f.forget(s, view.Despawned)
	case now < s.expiresAt:
		s.stop()
		s.callAt = now.Add(callPause)
	default:
		f.forget(s, view.OwnerLost)
	}
}

func (s *source) stop() {
	s.startedIn, s.answering = 0, false
	for _, t := range s.tiles.All() {
		t.current, t.whole = false, false
	}
}

func (f *Follower) fail(now seam.Time, s *source) {
	s.failures, s.callAt = s.failures+1, now.Add(callPause<<min(s.failures, mostDoublings))
	f.hideAll(s, view.OwnerLost)
}

// down reports whether the keeper cannot be reached, and so is not waited for.
func (s *source) down() bool { return s.failures > 0 && (s.link == nil || !s.link.Open()) }

// forget leaves what the node has of a keeper in the cache.
func (f *Follower) forget(s *source, why view.Reason) {
	f.hideAll(s, why)
	for key := range s.tiles.All() {
		f.unfollow(s, key)
	}
	if s.link != nil {
		s.link.Release()
	}
	f.sources.Delete(s.contact.Peer)
}
