package property

import "github.com/throng/throng/proto"

// Encode converts changes for the wire.
func Encode(entries []Entry) []*proto.Property {
	encoded := make([]*proto.Property, len(entries))
	for i, entry := range entries {
		encoded[i] = &proto.Property{Name: entry.Name, Value: entry.Value, Deleted: entry.Value == nil}
	}
	return encoded
}

// Decode undoes Encode. With checks what it returns.
func Decode(changes []*proto.Property) []Entry {
	entries := make([]Entry, len(changes))
	for i, change := range changes {
		entries[i] = Entry{Name: change.GetName(), Value: change.GetValue()}
		if change.GetDeleted() {
			entries[i].Value = nil
		} else if entries[i].Value == nil {
			entries[i].Value = []byte{}
		}
	}
	return entries
}
