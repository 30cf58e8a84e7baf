package replication

import (
	"bytes"
	"slices"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// privacy is an original's private properties. They never enter its log, which third peers pass on. Each peer of an audience
// is sent its own on its link, with the batches.
type privacy struct {
	private property.Privates
	// Counts their changes.
	revision uint64
	// The peers that they are for, and those that have yet to be told that none is any more.
	audience []ident.PeerID
}

// Set changes a property, or with a nil value deletes it. One that was private is then for all.
func (o *Original) Set(now seam.Time, name string, value []byte) error {
	change := property.Entry{Name: name, Value: value}
	if err := property.CheckName("a property's name", name); err != nil || o.properties.Holds(change) && o.private.Get(name) == nil {
		return err
	}
	change.Value = bytes.Clone(value)
	return o.change(now, change, &property.Private{Entry: property.Entry{Name: name}})
}

// SetFor is Set for a value that only some peers are sent.
func (o *Original) SetFor(now seam.Time, peers []ident.PeerID, name string, value []byte) error {
	peers = slices.Compact(slices.SortedFunc(slices.Values(peers), func(a, b ident.PeerID) int { return bytes.Compare(a[:], b[:]) }))
	change := property.Entry{Name: name, Value: bytes.Clone(value)}
	if old := o.private.Get(name); old != nil && slices.Equal(old.Audience, peers) && o.allProperties.Holds(change) {
		return nil
	}
	return o.change(now, property.Entry{Name: name}, &property.Private{Entry: change, Audience: peers})
}

// change gives one name its public and its private value, of which one is nil.
func (o *Original) change(now seam.Time, public property.Entry, private *property.Private) error {
	all, err := o.allProperties.With(public)
	if err == nil && private.Value != nil {
		all, err = all.With(private.Entry)
	}
	if err != nil {
		return err
	}
	if private.Value != nil || o.private.Get(private.Name) != nil {
		next, err := o.private.With(private)
		if err != nil {
			return err
		}
		o.setPrivate(next)
		o.markChanged()
		o.owner.schedule.wakeAll()
	}
	if o.allProperties = all; len(o.private) > 0 {
		all, _ = o.properties.With(public) // It is a part of those that have been found to fit.
	}
	if !o.properties.Holds(public) {
		o.set(now, all, public)
	}
	return nil
}

// SetAll replaces the properties of an entity that has no private ones.
func (o *Original) SetAll(now seam.Time, properties *property.Set) {
	if changes := properties.Since(o.properties); len(changes) > 0 {
		o.allProperties = properties
		o.set(now, properties, changes...)
	}
}

func (o *Original) set(now seam.Time, properties *property.Set, changes ...property.Entry) {
	o.properties = properties
	o.stream.Set(now, changes...)
	o.markChanged()
}

// Properties are all the entity's, the private ones too.
func (o *Original) Properties() *property.Set { return o.allProperties }

func (o *Original) setPrivate(private property.Privates) {
	o.private, o.allProperties, o.revision = private, o.properties.Beside(private), o.revision+1
	for _, p := range private {
		o.audience = slices.DeleteFunc(o.audience, func(peer ident.PeerID) bool { return slices.Contains(p.Audience, peer) })
		o.audience = append(o.audience, p.Audience...)
	}
	o.audience = o.audience[max(len(o.audience)-limits.Audiences, 0):]
}

// addPrivate gives a batch the private changes that its receiver has yet to be sent.
func (f *sendState) addPrivate(batch *proto.Batch) {
	o, peer := f.original, f.neighbour.contact.Peer
	if batch.GetSnapshot() != nil {
		f.private = nil
	} else if f.revision == o.revision {
		return
	}
	theirs := o.private.For(peer)
	batch.Private, f.private, f.revision = proto.PrivateOf(theirs.Since(f.private)), theirs, o.revision
	if len(theirs) == 0 {
		o.audience = slices.DeleteFunc(o.audience, func(other ident.PeerID) bool { return other == peer })
	}
}

// privateAfter returns a replica's private properties after a batch from its owner.
func privateAfter(before property.Privates, batch *proto.Batch) (property.Privates, error) {
	if batch.GetSnapshot() != nil {
		before = nil
	}
	if len(batch.GetPrivate()) == 0 {
		return before, nil
	}
	return before.With(proto.Privates(batch.GetPrivate())...)
}
