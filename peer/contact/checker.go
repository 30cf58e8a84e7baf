package contact

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/recent"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// A contact is remembered for at least this long after it has last come, and at most twice that.
const ageEvery = 3 * time.Minute

// Verify checks an Ed25519 signature.
type Verify func(signer ident.PeerID, message, signature []byte) bool

// Ed25519 is the Verify of every node outside a simulator.
func Ed25519(signer ident.PeerID, message, signature []byte) bool {
	return ed25519.Verify(signer[:], message, signature)
}

// A Checker opens the signed contacts of one world. The same ones come again and again, and a
// signature costs as much as a hundred lookups, so it remembers the recent ones.
type Checker struct {
	world  ident.WorldID
	verify Verify
	// By a hash, which spares a copy of each.
	known  recent.Map[[sha256.Size]byte, *Contact]
	agedAt seam.Time
}

// NewChecker returns a checker that remembers nothing yet.
func NewChecker(world ident.WorldID, verify Verify) *Checker {
	return &Checker{world: world, verify: verify}
}

// Open reports false if signed is malformed, forged or of another world.
func (c *Checker) Open(signed []byte) (*Contact, bool) {
	name := sha256.Sum256(signed)
	opened, ok := c.known.Get(name)
	if !ok {
		if opened, ok = c.check(signed); !ok {
			return nil, false
		}
	}
	c.known.Set(name, opened, limits.CheckedContacts)
	return opened, true
}

// Tick forgets the contacts that have not come for a while, so that memory follows the peers that there are now.
func (c *Checker) Tick(now seam.Time) {
	if now.Sub(c.agedAt) >= ageEvery {
		c.agedAt = now
		c.known.Age()
	}
}

func (c *Checker) check(signed []byte) (*Contact, bool) {
	if len(signed) <= ed25519.SignatureSize || len(signed) > limits.Contact {
		return nil, false
	}
	signature, body := signed[:ed25519.SignatureSize], signed[ed25519.SignatureSize:]
	var message proto.Contact
	if !proto.Decode(body, &message) {
		return nil, false
	}
	where, fits := decodeAddressing(&message)
	peer, ok := ident.PeerFromBytes(message.GetKey())
	// The zero id stands for nobody, and is a weak key for which anyone can sign.
	if !fits || !ok || peer == (ident.PeerID{}) || !c.verify(peer, proto.ContactTranscript(c.world, body), signature) {
		return nil, false
	}
	return &Contact{Peer: peer, Incarnation: ident.Incarnation(message.GetIncarnation()), Sequence: message.GetSequence(), Addressing: where, Signed: bytes.Clone(signed)}, true
}
