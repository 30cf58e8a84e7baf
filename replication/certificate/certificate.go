// Package certificate signs and checks the proof that a peer owns an entity which it did not spawn. It is an engine part, not
// public API. It imports only peer, proto and internal.
//
// Each owner signs the hand-over to the next, so no third peer is needed. A proof keeps only the creator's certificate and
// the last few.
package certificate

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"slices"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
)

// No chain is truly this many hand-overs ahead of another. A thief could otherwise take the last epoch, and leave none for an heir.
const longestLead = 1 << 24

// A Chain never changes.
type Chain struct {
	Entity ident.EntityID
	// Generation rises each time that an operator takes a persistent entity back, and Epoch with each hand-over since.
	Generation, Epoch uint64
	// Lent says that the entity goes back to its creator unless the owner keeps renewing a lease.
	Lent bool
	// Lasting says that heirs take the entity over from an owner that seems to have gone.
	Lasting bool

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

// Inherited reports whether the owner has taken the entity over under a will.
func (c *Chain) Inherited() bool {
	return len(c.certificates) > 0 && len(c.certificates[len(c.certificates)-1].GetHeirs()) > 0
}

// Extend is for the owner. It returns the heir's chain.
func (c *Chain) Extend(node *self.Node, heir ident.PeerID, lent bool) *Chain {
	last := &proto.Certificate{Giver: node.Peer[:], Heir: heir[:]}
	next := c.followedBy(last)
	next.Lent = lent
	last.Signature = ed25519.Sign(node.Key, next.transcript(node, next.Epoch, last))
	return next
}

// SignWill is for the owner of a lasting entity.
func (c *Chain) SignWill(node *self.Node, will *proto.Will) {
	will.Signature = ed25519.Sign(node.Key, c.transcript(node, c.Epoch+1, &proto.Certificate{Heirs: will.GetHeirs(), Serial: will.GetSerial()}))
}

// Inherit returns the node's own chain under a will of this one's owner, or nil if that gives it none.
func (c *Chain) Inherit(node *self.Node, will *proto.Will) *Chain {
	owner := c.Owner()
	next := c.followedBy(&proto.Certificate{Giver: owner[:], Heir: node.Peer[:], Signature: will.GetSignature(), Heirs: will.GetHeirs(), Serial: will.GetSerial()})
	next.Lasting = true
	return Read(node, next.Proto(), node.Peer)
}

func (c *Chain) followedBy(last *proto.Certificate) *Chain {
	next := *c
	next.Epoch, next.certificates = c.Epoch+1, append(slices.Clone(c.certificates), last)
	if len(next.certificates) > limits.Certificates {
		next.certificates = slices.Delete(next.certificates, 1, 2)
	}
	return &next
}

func (c *Chain) transcript(node *self.Node, epoch uint64, of *proto.Certificate) []byte {
	return proto.CertificateTranscript(node.World, c.Proto(), epoch, of)
}

// Rank is a peer's place among the heirs of a will, or -1.
func Rank(heirs [][]byte, peer []byte) int {
	return slices.IndexFunc(heirs, func(heir []byte) bool { return bytes.Equal(heir, peer) })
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
	case c.Lasting && c.Generation == known.Generation && c.outranks(known):
		return Proven
	case c.Generation > known.Generation && (known.Lent || known.Epoch == 0):
		known = &Chain{Entity: c.Entity}
	case c.Generation != known.Generation || c.Epoch <= known.Epoch:
		return Refuted
	}
	switch steps, kept := c.Epoch-known.Epoch, uint64(len(c.certificates)); {
	case steps == 0:
		return Proven
	case !known.LeadsTo(c.Epoch):
		return Unlinked
	case ident.PeerID(c.certificates[kept-steps].GetGiver()) != known.Owner():
		return Refuted
	}
	return Proven
}

// LeadsTo reports whether the chain of a later epoch still has all the certificates since this one. The first, which it always
// keeps, leads to the others only if none between them has been dropped.
func (c *Chain) LeadsTo(epoch uint64) bool {
	return epoch <= limits.Certificates || epoch < c.Epoch+limits.Certificates
}

// outranks orders all the chains of a lasting entity, which may have forked: by epoch, and then a gift before a will, a later
// will before an earlier, and its heirs in turn. Nothing proves that an owner has gone, so an heir that cheats can take over at any time.
func (c *Chain) outranks(other *Chain) bool {
	if c.Epoch != other.Epoch || c.Epoch == 0 {
		return c.Epoch > other.Epoch && c.Epoch-other.Epoch <= longestLead
	}
	a, b := c.certificates[len(c.certificates)-1], other.certificates[len(other.certificates)-1]
	return cmp.Or(
		cmp.Compare(min(len(b.GetHeirs()), 1), min(len(a.GetHeirs()), 1)), cmp.Compare(a.GetSerial(), b.GetSerial()),
		cmp.Compare(Rank(b.GetHeirs(), b.GetHeir()), Rank(a.GetHeirs(), a.GetHeir())), bytes.Compare(a.GetHeir(), b.GetHeir()),
	) > 0
}

// Proto converts the chain for the wire.
func (c *Chain) Proto() *proto.Chain {
	return &proto.Chain{Entity: c.Entity.Bytes(), Generation: c.Generation, Epoch: c.Epoch, Lent: c.Lent, Lasting: c.Lasting, Certificates: c.certificates}
}

// Read returns nil unless a chain is well signed, and ends with a peer.
func Read(node *self.Node, m *proto.Chain, owner ident.PeerID) *Chain {
	entity, ok := ident.EntityFromBytes(m.GetEntity())
	c := &Chain{Entity: entity, Generation: m.GetGeneration(), Epoch: m.GetEpoch(), Lent: m.GetLent(), Lasting: m.GetLasting(), certificates: m.GetCertificates()}
	if !ok || entity.Creator == (ident.PeerID{}) || uint64(len(c.certificates)) != min(c.Epoch, limits.Certificates) || c.Lent && (c.Epoch == 0 || c.Lasting) {
		return nil
	}
	holder, heldAt := entity.Creator, uint64(0)
	for i, each := range c.certificates {
		giver, isGiver := ident.PeerFromBytes(each.GetGiver())
		heir, isHeir := ident.PeerFromBytes(each.GetHeir())
		epoch := c.epochOf(i)
		if !isGiver || !isHeir || epoch == heldAt+1 && giver != holder || !c.mayHave(each) || !node.Verify(giver, c.transcript(node, epoch, each), each.GetSignature()) {
			return nil
		}
		holder, heldAt = heir, epoch
	}
	if holder != owner {
		return nil
	}
	return c
}

// mayHave reports whether a certificate is a plain one, or a will of a lasting entity that names its heir.
func (c *Chain) mayHave(m *proto.Certificate) bool {
	if len(m.GetHeirs()) == 0 {
		return m.GetSerial() == 0
	}
	return c.Lasting && ValidHeirs(m.GetHeirs()) && Rank(m.GetHeirs(), m.GetHeir()) >= 0
}

// ValidHeirs reports whether those of a will are in range.
func ValidHeirs(heirs [][]byte) bool {
	return len(heirs) <= limits.Heirs && !slices.ContainsFunc(heirs, func(heir []byte) bool { return len(heir) != len(ident.PeerID{}) })
}
