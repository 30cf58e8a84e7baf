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
