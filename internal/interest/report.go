package interest

import (
	"time"

	"github.com/throng/throng/internal/contact"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/internal/self"
	"github.com/throng/throng/proto"
)

// With the largest contacts, this many introductions still fit a frame.
const introductionsPerReport = 48

// CallingTime is how long a newcomer is left to dial its neighbours before they dial it. If they all
// did so at once, their handshakes would hold up its first view.
const CallingTime = 2 * time.Second

// An Introduction names another peer's subscription.
type Introduction struct {
	ID      ID
	Contact *contact.Contact
	Number  uint64
	Bounds  Bounds
	// Calling says that its peer is about to dial this one.
	Calling bool
}

// Proto converts an introduction for the wire.
func (i *Introduction) Proto() *proto.Introduction {
	return &proto.Introduction{Contact: i.Contact.Signed, Number: i.Number, Bounds: i.Bounds.Proto(), Calling: i.Calling}
}

// ReadIntroduction reports false for one that is malformed or forged.
func ReadIntroduction(node *self.Node, m *proto.Introduction) (Introduction, bool) {
	bounds, boundsOK := ReadBounds(m.GetBounds(), node.CellSize)
	theirs, contactOK := node.Contacts.Open(m.GetContact())
	if !boundsOK || !contactOK {
		return Introduction{}, false
	}
	return Introduction{ID: IDOf(theirs, m.GetNumber()), Contact: theirs, Number: m.GetNumber(), Bounds: bounds, Calling: m.GetCalling()}, true
}

// Reports writes a client's changes as one report or more. The caller completes them.
func (t *Table) Reports(now seam.Time, e *Entry) []*proto.Report {
	added, removed := t.Changes(e)
	last := &proto.Report{Number: e.Number}
	reports := []*proto.Report{last}
	for _, other := range added {
		if len(last.GetAdded()) == introductionsPerReport {
			last = &proto.Report{Number: e.Number}
			reports = append(reports, last)
		}
		introduction := other.Introduction
		introduction.Calling = other.since > e.since && now.Sub(other.since) < CallingTime && !Large(other.Number)
		last.Added = append(last.Added, introduction.Proto())
	}
	for _, id := range removed {
		last.Removed = append(last.Removed, uint64(id))
	}
	return reports
}

// A Sink hears which peers each of the node's subscriptions has been introduced to. Several sources
// may name the same one, and each Met is undone by its own Parted.
type Sink interface {
	Met(subscription uint64, with *Introduction)
	Parted(subscription uint64, from *Introduction)
}

// Known is what one server has told one subscription.
type Known struct {
	introductions ordered.Map[ID, *Introduction]
}

// Apply takes a report from a peer.
func (k *Known) Apply(node *self.Node, from ident.PeerID, report *proto.Report, sink Sink) {
	var old Known
	if report.GetWhole() {
		old, *k = *k, Known{}
	}
	for _, id := range report.GetRemoved() {
		if gone := k.introductions.Get(ID(id)); gone != nil {
			k.introductions.Delete(gone.ID)
			sink.Parted(report.GetNumber(), gone)
		}
	}
	for _, m := range report.GetAdded() {
		switch met, ok := ReadIntroduction(node, m); {
		case !ok || k.introductions.Len() >= limits.Introductions:
			node.Reject(from, "bad introduction, or too many")
		case met.Contact.Peer != node.Peer && !k.introductions.Has(met.ID):
			k.introductions.Set(met.ID, &met)
			sink.Met(report.GetNumber(), &met)
		}
	}
	// The old go last, so that those named again are never without an introduction.
	old.Clear(report.GetNumber(), sink)
}

// Borrow takes in what another source has told the same subscription.
func (k *Known) Borrow(from *Known, subscription uint64, sink Sink) {
	for id, met := range from.introductions.All() {
		if !k.introductions.Has(id) && k.introductions.Len() < limits.Introductions {
			k.introductions.Set(id, met)
			sink.Met(subscription, met)
		}
	}
}

// IDs lists what is known, for a server to report the changes to.
func (k *Known) IDs() []uint64 {
	ids := make([]uint64, 0, k.introductions.Len())
	for id := range k.introductions.All() {
		ids = append(ids, uint64(id))
	}
	return ids
}

// Clear forgets everything.
func (k *Known) Clear(subscription uint64, sink Sink) {
	for _, gone := range k.introductions.All() {
		sink.Parted(subscription, gone)
	}
	*k = Known{}
}
