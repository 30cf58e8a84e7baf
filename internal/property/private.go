package property

import (
	"fmt"
	"slices"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
)

// A Private is a property that only some peers are sent. It never changes.
type Private struct {
	Entry
	Audience []ident.PeerID
}

// Privates is an entity's, or changes to them. It never changes.
type Privates []*Private

// Get returns nil for a name that is not among them.
func (ps Privates) Get(name string) *Private {
	if i := slices.IndexFunc(ps, func(p *Private) bool { return p.Name == name }); i >= 0 {
		return ps[i]
	}
	return nil
}

// For returns those that a peer may have.
func (ps Privates) For(peer ident.PeerID) Privates {
	return slices.DeleteFunc(slices.Clone(ps), func(p *Private) bool { return !slices.Contains(p.Audience, peer) })
}

// With returns them after some changes.
func (ps Privates) With(changes ...*Private) (Privates, error) {
	if len(changes) > 2*limits.Properties {
		return nil, errTooMany(len(changes))
	}
	next, peers := slices.Clone(ps), 0
	for _, change := range changes {
		if len(change.Audience) > limits.Audience {
			return nil, fmt.Errorf("%w: property %.40q is for %d peers, and the limit is %d", failure.ErrTooLarge, change.Name, len(change.Audience), limits.Audience)
		}
		if next = slices.DeleteFunc(next, func(p *Private) bool { return p.Name == change.Name }); change.Value != nil {
			next = append(next, change)
		}
	}
	for _, p := range next {
		peers += len(p.Audience)
	}
	if peers > limits.Audiences {
		return nil, fmt.Errorf("%w: the entity's private properties would name %d peers in all, and the limit is %d", failure.ErrTooLarge, peers, limits.Audiences)
	}
	_, err := new(Set).With(next.entries()...)
	return next, err
}

// Since returns the changes that make them out of some earlier ones.
func (ps Privates) Since(old Privates) (changes Privates) {
	for _, p := range old {
		if ps.Get(p.Name) == nil {
			changes = append(changes, &Private{Entry: Entry{Name: p.Name}})
		}
	}
	for _, p := range ps {
		if !slices.Contains(old, p) {
			changes = append(changes, p)
		}
	}
	return changes
}

// Footprint is about the memory that they take.
func (ps Privates) Footprint() (size int) {
	for _, p := range ps {
		size += 2*perEntry + len(p.Name) + len(p.Value) + len(p.Audience)*len(ident.PeerID{})
	}
	return size
}

func (ps Privates) entries() (entries []Entry) {
	for _, p := range ps {
		entries = append(entries, p.Entry)
	}
	return entries
}
