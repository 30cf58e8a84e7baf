package proto

import (
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/property"
)

// PropertiesOf converts changes for the wire.
func PropertiesOf(entries []property.Entry) []*Property {
	encoded := make([]*Property, len(entries))
	for i, entry := range entries {
		encoded[i] = &Property{Name: entry.Name, Value: entry.Value, Deleted: entry.Value == nil}
	}
	return encoded
}

// Entries undoes PropertiesOf. property.Set.With checks what it returns.
func Entries(changes []*Property) []property.Entry {
	entries := make([]property.Entry, len(changes))
	for i, change := range changes {
		entries[i] = property.Entry{Name: change.GetName(), Value: change.GetValue()}
		if change.GetDeleted() {
			entries[i].Value = nil
		} else if entries[i].Value == nil {
			entries[i].Value = []byte{}
		}
	}
	return entries
}

// PrivateOf converts changes of private properties for the wire.
func PrivateOf(changes property.Privates) (encoded []*Property) {
	for _, p := range changes {
		m := PropertiesOf([]property.Entry{p.Entry})[0]
		for i := range p.Audience {
			m.Audience = append(m.Audience, p.Audience[i][:])
		}
		encoded = append(encoded, m)
	}
	return encoded
}

// Privates undoes PrivateOf, and leaves out what is no peer's id. property.Privates.With checks the rest.
func Privates(encoded []*Property) (changes property.Privates) {
	for i, entry := range Entries(encoded) {
		p := &property.Private{Entry: entry}
		for _, each := range encoded[i].GetAudience() {
			if peer, ok := ident.PeerFromBytes(each); ok {
				p.Audience = append(p.Audience, peer)
			}
		}
		changes = append(changes, p)
	}
	return changes
}
