package transport

import (
	"time"

	"github.com/throng/throng/internal/contact"
	"github.com/throng/throng/internal/seam"
)

const (
	// A peer is taken to remember a contact for this long. It is less than a link stays warm, so a peer
	// that has restarted behind a dormant link is never sent an abridged one.
	abridgeFor = 20 * time.Second
	// So many are remembered for one link, and then they are all sent whole again.
	abridgedContacts = 256
)

// Abridge returns a contact as it should go to the peer: whole at first, and for a while after as its
// fingerprint. That is for hints and copies, which are repeated often and can be missed.
func (l *Link) Abridge(now seam.Time, c *contact.Contact) []byte {
	if l.abridged == nil || len(l.abridged) >= abridgedContacts || now.Sub(l.abridgedSince) >= abridgeFor {
		l.abridged, l.abridgedSince = map[contact.Fingerprint]bool{}, now
	}
	fingerprint := c.Fingerprint()
	if l.abridged[fingerprint] {
		return fingerprint[:]
	}
	l.abridged[fingerprint] = true
	return c.Signed
}
