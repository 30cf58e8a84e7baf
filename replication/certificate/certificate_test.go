package certificate_test

import (
	"testing"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/peer/testwire"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/certificate"
)

func nodes(count int) (all []*self.Node) {
	for i := range count {
		node := testwire.Node(i, 0)
		node.Verify = contact.Ed25519
		all = append(all, node)
	}
	return all
}

// passAlong returns the chain of each of some peers, of whom the first has created the entity.
func passAlong(peers []*self.Node, generation uint64) []*certificate.Chain {
	chains := []*certificate.Chain{{Entity: ident.EntityID{Creator: peers[0].Peer, Counter: 1}, Generation: generation}}
	for i, heir := range peers[1:] {
		chains = append(chains, chains[i].Extend(peers[i], heir.Peer, generation > 0))
	}
	return chains
}

func TestChainStaysShortAndProvesItsOwner(t *testing.T) {
	peers := nodes(20)
	for i, chain := range passAlong(peers, 0) {
		m := chain.Proto()
		if certificate.Read(peers[0], m, peers[i].Peer) == nil || certificate.Read(peers[0], m, peers[(i+1)%20].Peer) != nil || len(m.GetCertificates()) > limits.Certificates {
			t.Errorf("after %d hand-overs it is %v", i, m)
		}
	}
}

func TestLaterChainIsProvenOnlyIfNoStepIsMissing(t *testing.T) {
	chains := passAlong(nodes(12), 0)
	for known := range chains {
		for later, chain := range chains {
			want := certificate.Unlinked
			if later <= known {
				want = certificate.Refuted
			} else if later-known < limits.Certificates || later == limits.Certificates {
				want = certificate.Proven
			}
			if got := chain.After(chains[known]); got != want {
				t.Errorf("epoch %d after %d is %d, want %d", later, known, got, want)
			}
		}
	}
}

func TestOnlyAnOperatorTakesBackAndOnlyALoan(t *testing.T) {
	peers := nodes(3)
	given, lent, back := passAlong(peers, 0), passAlong(peers, 1), passAlong(peers, 2)
	if back[0].After(lent[2]) != certificate.Proven || back[1].After(lent[2]) != certificate.Proven || lent[2].After(back[0]) != certificate.Refuted {
		t.Error("a later generation does not beat a loan")
	}
	if back[0].After(given[1]) != certificate.Refuted {
		t.Error("the creator has taken a gift back")
	}
}

func TestStrangerCannotExtendAChain(t *testing.T) {
	peers := nodes(3)
	for _, chain := range passAlong(peers[:2], 0) {
		if certificate.Read(peers[0], chain.Extend(peers[2], peers[2].Peer, false).Proto(), peers[2].Peer) != nil {
			t.Errorf("it was taken at epoch %d", chain.Epoch)
		}
	}
}

func TestForksOfALastingEntityHaveOneOrder(t *testing.T) {
	peers := nodes(5)
	first := &certificate.Chain{Entity: ident.EntityID{Creator: peers[0].Peer, Counter: 1}, Lasting: true}
	will := func(serial uint64, heirs ...*self.Node) *proto.Will {
		m := &proto.Will{Serial: serial}
		for _, heir := range heirs {
			m.Heirs = append(m.Heirs, heir.Peer[:])
		}
		first.SignWill(peers[0], m)
		return m
	}
	early, late := will(1, peers[1], peers[2]), will(2, peers[3], peers[1])
	least := first.Inherit(peers[2], early)
	rising := []*certificate.Chain{
		first, least, first.Inherit(peers[1], early), first.Inherit(peers[1], late), first.Inherit(peers[3], late),
		first.Extend(peers[0], peers[4].Peer, false), least.Extend(peers[2], peers[0].Peer, false),
	}
	for i, a := range rising {
		for j, b := range rising {
			if proven := a.After(b) == certificate.Proven; proven != (i > j) {
				t.Errorf("chain %d after %d is proven: %v", i, j, proven)
			}
		}
	}

	late.Heirs[0], late.Heirs[1] = late.Heirs[1], late.Heirs[0]
	plain := passAlong(peers[:2], 0)[1].Proto()
	plain.Lasting = true
	if first.Inherit(peers[4], early) != nil || first.Inherit(peers[1], late) != nil || certificate.Read(peers[0], plain, peers[1].Peer) != nil {
		t.Error("a peer has named itself an heir, moved up, or made an entity lasting")
	}
}
