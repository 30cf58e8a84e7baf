package proto

import "github.com/throng/throng/internal/ident"

// ContactTranscript is what a peer signs to vouch for an encoded Contact.
func ContactTranscript(world ident.WorldID, contact []byte) []byte {
	return ident.Transcript("contact", world[:], contact)
}

// ChangeTranscript is what an owner signs so that a third peer can pass on an encoded Change.
func ChangeTranscript(world ident.WorldID, entity ident.EntityID, epoch uint64, change []byte) []byte {
	return ident.Transcript("change", world[:], entity.Bytes(), ident.Uint64(epoch), change)
}

// GrantTranscript is what a custodian signs to make a peer an entity's owner for an epoch.
func GrantTranscript(world ident.WorldID, entity ident.EntityID, epoch uint64, owner ident.PeerID) []byte {
	return ident.Transcript("grant", world[:], entity.Bytes(), ident.Uint64(epoch), owner[:])
}

// StatementTranscript is what a member of a group signs to vouch for an encoded Statement.
func StatementTranscript(group ident.Key, statement []byte) []byte {
	return ident.Transcript("statement", group[:], statement)
}

// NoteTranscript is what a member of a room signs so that the host can pass on a Note.
func NoteTranscript(room ident.Key, n *Note) []byte {
	return ident.Transcript("note", room[:], ident.Uint64(uint64(n.GetFrom())), ident.Uint64(uint64(n.GetTo())),
		ident.Uint64(n.GetNumber()), ident.Uint64(n.GetAfter()), []byte(n.GetName()), n.GetData())
}
