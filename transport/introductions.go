package transport

import (
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/recent"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
)

// A pair that could not punch and found its relays full does not punch again for this long, which doubles each time. Its signals
// would only add to the load of a peer that is short already.
const (
	firstBackoff     = 5 * time.Second
	backoffDoublings = 3
)

// An introduction is remembered for at least this long.
const introductionAge = 10 * time.Minute

// introductions are what a node remembers of the way to the peers that it has lately been told of.
type introductions struct {
	known  recent.Map[ident.PeerID, introduction]
	agedAt seam.Time
}

type introduction struct {
	introducer ident.PeerID
	// The contact that could not be punched to, how often, and until when it is not tried.
	failed       *contact.Contact
	failures     int
	backoffUntil seam.Time
}

func (is *introductions) get(peer ident.PeerID) introduction {
	known, _ := is.known.Get(peer)
	return known
}

func (is *introductions) set(peer ident.PeerID, known introduction) {
	is.known.Set(peer, known, limits.Introducers)
}

func (is *introductions) expire(now seam.Time) {
	if now.Sub(is.agedAt) >= introductionAge {
		is.agedAt = now
		is.known.Age()
	}
}

func (cs *calls) noteIntroductions(from *Link, message *proto.Message) {
	for signed := range message.ThirdPartyContacts() {
		if peer, ok := contact.Claimed(*signed); ok && peer != from.peer {
			cs.introductions.introduce(peer, from.peer)
		}
	}
}

func (is *introductions) introduce(peer, by ident.PeerID) {
	known := is.get(peer)
	known.introducer = by
	is.set(peer, known)
}

func (is *introductions) introducerOf(peer ident.PeerID) ident.PeerID { return is.get(peer).introducer }

func (is *introductions) backOff(now seam.Time, link *Link) {
	if known := is.get(link.peer); !is.backsOff(now, link) {
		known.failed, known.backoffUntil = link.contact, now.Add(firstBackoff<<min(known.failures, backoffDoublings))
		known.failures++
		is.set(link.peer, known)
	}
}

func (is *introductions) backsOff(now seam.Time, link *Link) bool {
	known := is.get(link.peer)
	return now < known.backoffUntil && known.failed == link.contact
}
