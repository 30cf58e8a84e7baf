package overlay

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// Each round asks the key's servers afresh, since the peer may only just have registered.
	searchRound = 1500 * time.Millisecond
	// A search is given up after this long.
	searchTimeout = 8 * time.Second
)

// A Search looks for one peer. It goes on until the peer answers, because a record may be stale.
type Search struct {
	peer      ident.PeerID
	key       ident.Key
	startedAt seam.Time
	roundAt   seam.Time
	asked     []ident.PeerID
	ended     bool
}

// Ended reports whether the link has opened, or the search has failed. Each caller asks its own search, since another
// may start the next one for the same peer at once.
func (s *Search) Ended() bool { return s.ended }

// Reach starts to look for a peer and to open a link to it. It returns nil if too many searches are under way.
func (d *Directory) Reach(now seam.Time, peer ident.PeerID) *Search {
	if s := d.searches.Get(peer); s != nil {
		return s
	}
	if d.searches.Len() >= limits.Searches {
		return nil
	}
	s := &Search{peer: peer, key: d.keyOf(peer), startedAt: now, roundAt: now}
	d.searches.Set(peer, s)
	if known := d.overlay.roster.Get(peer); known != nil && known.deadSince == 0 {
		d.overlay.links.To(known.contact).Check()
	}
	d.pursue(now, s)
	return s
}

func (d *Directory) pursue(now seam.Time, s *Search) {
	o := d.overlay
	if o.links.Opened(s.peer) || now.Sub(s.startedAt) >= searchTimeout {
		s.ended = true
		d.searches.Delete(s.peer)
		return
	}
	if now.Sub(s.roundAt) >= searchRound {
		s.roundAt, s.asked = now, nil
		o.lookUpIfStale(now, s.key, o.answer(now, s.key), searchTimeout)
	}
	if !o.Prefetch(now, s.key, ident.PeerID{}) {
		return
	}
	if held := d.records.Get(s.peer); held != nil && len(s.asked) == 0 {
		o.links.To(held.contact).Check()
	}
	servers := o.Servers(now, s.key)
	// A peer that has only just joined may be known to its seed alone.
	if entry := o.links.Find(o.entry); entry != nil && entry.Open() {
		servers = append(slices.Clip(servers), entry.Contact())
	}
	for _, server := range servers {
		if slices.Contains(s.asked, server.Peer) {
			continue
		}
		s.asked = append(s.asked, server.Peer)
		if server.Peer != o.node.Peer {
			o.links.To(server).Send(seam.DHT, &proto.Message{Body: &proto.Message_Find{Find: &proto.Find{Peer: s.peer[:]}}})
		}
	}
}

func (d *Directory) answerFind(now seam.Time, link *transport.Link, find *proto.Find) {
	peer, ok := ident.PeerFromBytes(find.GetPeer())
	if !ok {
		d.overlay.node.Reject(link.Peer(), "malformed peer id")
		return
	}
	if find.GetWatch() {
		d.addWatcher(now, peer, link.Contact())
	}
	listing := &proto.Listing{Peer: peer[:]}
	if known := d.lookUpLocally(peer); known != nil {
		listing.Contact = known.Signed
	} else {
		listing.Servers = d.overlay.Hints(now, d.overlay.Servers(now, d.keyOf(peer)))
	}
	link.Send(seam.DHT, &proto.Message{Body: &proto.Message_Listing{Listing: listing}})
}

func (d *Directory) lookUpLocally(peer ident.PeerID) *contact.Contact {
	if link := d.overlay.links.Find(peer); link != nil && link.Open() {
		return link.Contact()
	}
	if held := d.records.Get(peer); held != nil {
		return held.contact
	}
	return nil
}

func (d *Directory) readListing(now seam.Time, link *transport.Link, listing *proto.Listing) {
	o := d.overlay
	peer, ok := ident.PeerFromBytes(listing.GetPeer())
	if !ok {
		o.node.Reject(link.Peer(), "malformed peer id")
		return
	}
	s := d.searches.Get(peer)
	if s == nil && !d.watches.Has(peer) {
		return
	}
	if len(listing.GetContact()) == 0 {
		if o.Learn(now, link.Peer(), listing.GetServers()); s != nil {
			d.pursue(now, s)
		}
		return
	}
	found, ok := o.node.Contacts.Open(listing.GetContact())
	if !ok || found.Peer != peer {
		o.node.Reject(link.Peer(), "listing without a good contact")
		return
	}
	o.links.To(found).Check()
}
