package transport

import (
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// Heard returns when a peer was last heard and its round trip, or zeros if there is no link. One that is too busy
// to take a call has shown that it lives, and counts as heard until it is dialled again.
func (ls *Links) Heard(peer ident.PeerID) (seam.Time, time.Duration) {
	if link := ls.Find(peer); link != nil {
		return max(link.HeardAt(), link.call.dialAt), link.RoundTrip()
	}
	return 0, 0
}
