package proto

import "github.com/throng/throng/internal/ident"

// ContactTranscript is what a peer signs to vouch for an encoded Contact.
func ContactTranscript(world ident.WorldID, contact []byte) []byte {
	return ident.Transcript("contact", world[:], contact)
}

// ClaimTranscript is what a peer signs to vouch for an encoded Claim.
func ClaimTranscript(world ident.WorldID, claim []byte) []byte {
	return ident.Transcript("claim", world[:], claim)
}

// TicketTranscript is what an authority signs to vouch for an encoded Ticket, which names its world.
func TicketTranscript(ticket []byte) []byte { return ident.Transcript("ticket", ticket) }

// BanTranscript is what an authority signs to vouch for an encoded Ban.
func BanTranscript(world ident.WorldID, ban []byte) []byte {
	return ident.Transcript("ban", world[:], ban)
}

// BatchTranscript is what an owner signs so that a third peer can pass on an encoded Batch.
func BatchTranscript(world ident.WorldID, stream ident.EntityID, batch []byte) []byte {
	return ident.Transcript("batch", world[:], stream.Bytes(), batch)
}

// BundleTranscript is what a forwarder signs to vouch for the digest of a bundle's state.
func BundleTranscript(world ident.WorldID, digest []byte) []byte {
	return ident.Transcript("bundle", world[:], digest)
}

// CertificateTranscript is what an owner signs to make a peer the next at some epoch, or with a will one of several.
func CertificateTranscript(world ident.WorldID, chain *Chain, epoch uint64, c *Certificate) []byte {
	purpose, heirs := "gift", [][]byte{c.GetHeir()}
	switch {
	case chain.GetLent():
		purpose = "loan"
	case len(c.GetHeirs()) > 0:
		purpose, heirs = "will", append([][]byte{ident.Uint64(c.GetSerial())}, c.GetHeirs()...)
	case chain.GetLasting():
		purpose = "lasting gift"
	}
	return ident.Transcript(purpose, append([][]byte{world[:], chain.GetEntity(), ident.Uint64(chain.GetGeneration()), ident.Uint64(epoch)}, heirs...)...)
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
