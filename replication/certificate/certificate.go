// Package certificate signs and checks the proof that a peer owns an entity which it did not spawn. It is an engine part, not
// public API.
//
// Each owner signs the hand-over to the next, so no third peer is needed. A proof keeps only the creator's certificate and
// the last few.
package certificate

import (
	"crypto/ed25519"
	"slices"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
)

// A Chain never changes.
type Chain struct {
	Entity ident.EntityID
	// Generation rises each time that an operator takes a persistent entity back, and Epoch with each hand-over since.
	Generation, Epoch uint64
	// Lent says that the entity goes back to its creator unless the owner keeps renewing a lease.
	Lent bool

	certificates []*proto.Certificate
}

// Owner is the peer that the chain ends with.
func (c *Chain) Owner() ident.PeerID {
	if len(c.certificates) == 0 {
		return c.Entity.Creator
	}
	return ident.PeerID(c.certificates[len(c.certificates)-1].GetHeir())
}

// Giver is the peer that has signed the last hand-over, or zero.
func (c *Chain) Giver() (giver ident.PeerID) {
	if len(c.certificates) > 0 {
		giver = ident.PeerID(c.certificates[len(c.certificates)-1].GetGiver())
	}
	return giver
}

// Extend is for the owner. It returns the heir's chain.
func (c *Chain) Extend(node *self.Node, heir ident.PeerID, lent bool) *Chain {
	next := &Chain{Entity: c.Entity, Generation: c.Generation, Epoch: c.Epoch + 1, Lent: lent}
	signature := ed25519.Sign(node.Key, next.transcript(node, next.Epoch, heir))
	next.certificates = append(slices.Clone(c.certificates), &proto.Certificate{Giver: node.Peer[:], Heir: heir[:], Signature: signature})
	if len(next.certificates) > limits.Certificates {
		next.certificates = slices.Delete(next.certificates, 1, 2)
	}
	return next
}

func (c *Chain) transcript(node *self.Node, epoch uint64, heir ident.PeerID) []byte {
	return proto.CertificateTranscript(node.World, c.Entity, c.Generation, epoch, c.Lent, heir)
}

// epochOf is that of the hand-over that one of the certificates is for.
func (c *Chain) epochOf(index int) uint64 {
	if index == 0 {
		return 1
	}
	return c.Epoch - uint64(len(c.certificates)-1-index)
}

// A Verdict says how one chain stands to another of the same entity.
type Verdict uint8

// The verdicts.
const (
	Refuted  Verdict = iota // It is no later, or it contradicts the other.
	Unlinked                // It is later by more hand-overs than it keeps certificates of, so it could be made up.
	Proven
)

// After judges the chain by one that is known to have held.
func (c *Chain) After(known *Chain) Verdict {
	switch {
	case c.Generation > known.Generation && (known.Lent || known.Epoch == 0):
		known = &Chain{Entity: c.Entity}
	case c.Generation != known.Generation || c.Epoch <= known.Epoch:
		return Refuted
	}
	// The first certificate leads to the others only if none between them has been dropped.
	switch steps, kept := c.Epoch-known.Epoch, uint64(len(c.certificates)); {
	case steps == 0:
		return Proven
	case steps > kept || steps == kept && known.Epoch != 0:
		return Unlinked
	case ident.PeerID(c.certificates[kept-steps].GetGiver()) != known.Owner():
		return Refuted
	}
	return Proven
}

// Proto converts the chain for the wire.
func (c *Chain) Proto() *proto.Chain {
	return &proto.Chain{Entity: c.Entity.Bytes(), Generation: c.Generation, Epoch: c.Epoch, Lent: c.Lent, Certificates: c.certificates}
}

// Read returns nil unless a chain is well signed, and ends with a peer.
func Read(node *self.Node, m *proto.Chain, owner ident.PeerID) *Chain {
	entity, ok := ident.EntityFromBytes(m.GetEntity())
	c := &Chain{Entity: entity, Generation: m.GetGeneration(), Epoch: m.GetEpoch(), Lent: m.GetLent(), certificates: m.GetCertificates()}
	if !ok || entity.Creator == (ident.PeerID{}) || uint64(len(c.certificates)) != min(c.Epoch, limits.Certificates) || c.Lent && c.Epoch == 0 {
		return nil
	}
	holder, heldAt := entity.Creator, uint64(0)
	for i, each := range c.certificates {
		giver, isGiver := ident.PeerFromBytes(each.GetGiver())
		heir, isHeir := ident.PeerFromBytes(each.GetHeir())
		epoch := c.epochOf(i)
		if !isGiver || !isHeir || epoch == heldAt+1 && giver != holder || !node.Verify(giver, c.transcript(node, epoch, heir), each.GetSignature()) {
			return nil
		}
		holder, heldAt = heir, epoch
	}
	if holder != owner {
		return nil
	}
	return c
}
