package transport

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
)

// With one observer, a node cannot see that its router is symmetric. It takes that for the cause when punches with so many
// peers have failed and none has worked, and then tries one this often in case it is wrong.
const tellingFailures, trialEvery = 3, 10 * time.Second

// A punchRecord is how a node's punches have gone since it came to its address.
type punchRecord struct {
	failures  []ident.PeerID
	succeeded bool
	trialAt   seam.Time
}

func (r *punchRecord) failed(link *Link) {
	if len(r.failures) < tellingFailures && link.contact != nil && link.contact.Reach == contact.Filtered && !slices.Contains(r.failures, link.peer) {
		r.failures = append(r.failures, link.peer)
	}
}

// Punched reports whether a punch of the node's has worked.
func (ls *Links) Punched() bool { return ls.calls.record.succeeded }

// Unpunched reports whether the node's punches fail as those from behind a symmetric router do.
func (ls *Links) Unpunched() bool {
	return !ls.calls.record.succeeded && len(ls.calls.record.failures) == tellingFailures
}
