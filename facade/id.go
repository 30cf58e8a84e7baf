package facade

import (
	"fmt"

	"github.com/throng/throng/internal/ident"
)

// A PeerID names a peer: it is its Ed25519 public key. As text it is 52 letters and digits.
type PeerID [32]byte

// ParsePeerID reads what PeerID.String wrote.
func ParsePeerID(text string) (PeerID, error) {
	peer, err := ident.ParsePeer(text)
	if err != nil {
		return PeerID{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return PeerID(peer), nil
}

func (p PeerID) String() string { return ident.PeerID(p).String() }

// MarshalText implements encoding.TextMarshaler.
func (p PeerID) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *PeerID) UnmarshalText(text []byte) error {
	parsed, err := ParsePeerID(string(text))
	if err == nil {
		*p = parsed
	}
	return err
}

// MarshalBinary returns the 32 bytes of the key, and no error.
func (p PeerID) MarshalBinary() ([]byte, error) { return p[:], nil }

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (p *PeerID) UnmarshalBinary(data []byte) error {
	peer, ok := ident.PeerFromBytes(data)
	if !ok {
		return fmt.Errorf("%w: a peer id has %d bytes, not %d", ErrInvalid, len(p), len(data))
	}
	*p = PeerID(peer)
	return nil
}

func peersOf(ids []ident.PeerID) (peers []PeerID) {
	for _, id := range ids {
		peers = append(peers, PeerID(id))
	}
	return peers
}

func identsOf(peers []PeerID) []ident.PeerID {
	ids := make([]ident.PeerID, len(peers))
	for i, peer := range peers {
		ids[i] = ident.PeerID(peer)
	}
	return ids
}

// An EntityID names an entity on every peer, and is never used for another. It is comparable, and its
// zero value names none.
type EntityID struct{ id ident.EntityID }

// ParseEntityID reads what EntityID.String wrote.
func ParseEntityID(text string) (EntityID, error) {
	id, err := ident.ParseEntity(text)
	if err != nil {
		return EntityID{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return EntityID{id}, nil
}

func (e EntityID) String() string { return e.id.String() }

// MarshalText implements encoding.TextMarshaler.
func (e EntityID) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (e *EntityID) UnmarshalText(text []byte) error {
	parsed, err := ParseEntityID(string(text))
	if err == nil {
		*e = parsed
	}
	return err
}

// MarshalBinary returns 48 bytes, and no error.
func (e EntityID) MarshalBinary() ([]byte, error) { return e.id.Bytes(), nil }

// AppendBinary implements encoding.BinaryAppender.
func (e EntityID) AppendBinary(b []byte) ([]byte, error) { return e.id.Append(b), nil }

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (e *EntityID) UnmarshalBinary(data []byte) error {
	id, ok := ident.EntityFromBytes(data)
	if !ok {
		return fmt.Errorf("%w: an entity id has %d bytes, not %d", ErrInvalid, ident.EntitySize, len(data))
	}
	e.id = id
	return nil
}
