// Package ticket reads and writes what a closed world's authority signs, and judges who may enter.
//
// It is an engine part, not public API. It imports only contact, proto and internal.
package ticket

import (
	"crypto/ed25519"
	"fmt"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/proto"
)

// Operator is the one role that means something to the engine.
const Operator = "operator"

// Rules are how a closed world is run. They are in every ticket, so a peer knows them before it has met anyone.
type Rules struct {
	OperatorsServe  bool
	OperatorsNeeded int
}

// Restrict reports whether the world cannot start without an operator.
func (r Rules) Restrict() bool { return r != Rules{} }

// A Ticket never changes. Reading one does not check its signature.
type Ticket struct {
	World      ident.WorldID
	Peer       ident.PeerID
	Name, Role string
	// Expires is in seconds since 1970.
	Expires int64
	Rules
	// Signed is the ticket as it travels.
	Signed []byte
}

// Operates may be called on nil.
func (t *Ticket) Operates() bool { return t != nil && t.Role == Operator }

// Sign returns a ticket as it travels.
func (t *Ticket) Sign(authority ed25519.PrivateKey) []byte {
	body := proto.Encode(&proto.Ticket{
		World: t.World[:], Peer: t.Peer[:], Name: t.Name, Role: t.Role, Expires: t.Expires,
		OperatorsServe: t.OperatorsServe, OperatorsNeeded: uint32(t.OperatorsNeeded),
	})
	return append(ed25519.Sign(authority, proto.TicketTranscript(body)), body...)
}

// Read returns nil for bytes that are no ticket.
func Read(signed []byte) *Ticket {
	var m proto.Ticket
	if len(signed) <= ed25519.SignatureSize || len(signed) > limits.Ticket || !proto.Decode(signed[ed25519.SignatureSize:], &m) {
		return nil
	}
	peer, ok := ident.PeerFromBytes(m.GetPeer())
	if !ok || len(m.GetWorld()) != len(ident.WorldID{}) || m.GetOperatorsNeeded() > limits.OperatorsNeeded {
		return nil
	}
	return &Ticket{
		World: ident.WorldID(m.GetWorld()), Peer: peer, Name: m.GetName(), Role: m.GetRole(), Expires: m.GetExpires(),
		Rules: Rules{OperatorsServe: m.GetOperatorsServe(), OperatorsNeeded: int(m.GetOperatorsNeeded())}, Signed: signed,
	}
}

// Parse reads a ticket's text.
func Parse(text string) (*Ticket, error) {
	signed, err := fromText(ticketPrefix, text)
	if err != nil {
		return nil, err
	}
	t := Read(signed)
	if t == nil {
		return nil, fmt.Errorf("%w: the ticket is damaged or cut short", failure.ErrInvalid)
	}
	return t, nil
}

// Text is a signed ticket as people and login services pass it on.
func Text(signed []byte) string { return toText(ticketPrefix, signed) }
