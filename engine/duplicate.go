package engine

import (
	"fmt"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

var errKeyInUse = fmt.Errorf("%w: another node runs in this world with the same key, and was there first; stop it, or use another key", failure.ErrKeyInUse)

func (e *Engine) hearOfDuplicate(now seam.Time, link *transport.Link, report *proto.Duplicate) {
	if e.duplicates.Hear(now, link, report) {
		e.ousted = errKeyInUse
	} else if len(report.GetClaims()) > 0 || report.GetDisplaced() {
		e.directory.Renew(now) // The other may have taken the node's record.
	}
}

func (e *Engine) tendDuplicates(now seam.Time) {
	e.duplicates.Tick(now, e.discovery.Online())
	e.requests.Confirm(now, e.discovery.Founder() || e.succeeds, !e.discovery.Online() || e.checkingAddr != "" || e.duplicates.Doubtful(now) && !e.succeeds)
}

// A Term is what an operator's store says of others with its key.
type Term struct {
	// LastAddr is where it last served.
	LastAddr string
	// Succeeds says that the store has shut the last one out.
	Succeeds bool
	// Lapsed, unless nil, reports whether the store may have shut this one out.
	Lapsed func() bool
}

// ServeRequests has the node take requests, as soon as it knows that no other with its key does. It also looks for one at
// the address where it last served, if that is another: a copy that founds a world of its own meets no peer that could tell it.
func (e *Engine) ServeRequests(now seam.Time, term Term) {
	if e.duplicates.Lapsed, e.succeeds = term.Lapsed, term.Succeeds; !term.Succeeds && term.LastAddr != "" && term.LastAddr != e.Addr().String() {
		e.checkingAddr = term.LastAddr
		e.node.Out.Push(seam.Fetch{Seed: term.LastAddr})
	}
	e.requests.Open(now)
	e.tendDuplicates(now)
}

func (e *Engine) fetched(now seam.Time, in seam.Fetched) {
	if in.Seed != e.checkingAddr {
		e.discovery.Fetched(now, in)
	} else if e.checkingAddr = ""; e.discovery.PublishedByDuplicate(in) {
		e.ousted = fmt.Errorf("%w: the operator that this store is of still runs at %s; stop it first", failure.ErrKeyInUse, in.Seed)
	}
}

// GiveWay has the node leave, since its operator's store has gone to another with the same key.
func (e *Engine) GiveWay(now seam.Time, why error) {
	e.ousted = why
	e.giveWay(now)
}

// giveWay leaves the world if another node with the same key has turned out to be there. The driver runs on until the game closes the node.
func (e *Engine) giveWay(now seam.Time) {
	if e.ousted == nil {
		return
	}
	e.node.Log.Error("leaving", "world", e.node.WorldName, "error", e.ousted)
	e.sayGoodbye(now)
	e.node.Out.Push(seam.Serve{})
	e.replicator.View().Status(false, e.ousted)
	e.onStatus(false, e.ousted)
}

// Ousted says why the node has left its world unasked. Nil: it has not.
func (e *Engine) Ousted() error { return e.ousted }
