package overlay

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	_ "github.com/throng/throng/internal/seeded"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/testwire"
	"github.com/throng/throng/proto"
)

func TestAnswersMatchBruteForce(t *testing.T) {
	var contacts []*contact.Contact
	for i := range 14 {
		contacts = append(contacts, testwire.Node(1+i, 0).Contact)
	}
	rapid.Check(t, func(t *rapid.T) {
		p := newWorld().join(testwire.Node(0, 0), rapid.Bool().Draw(t, "serving"), nil)
		dead := map[*contact.Contact]bool{}
		if p.Node.Serving {
			dead[p.Node.Contact] = false
		}
		for range 40 {
			c := rapid.SampledFrom(contacts).Draw(t, "server")
			switch _, known := dead[c]; rapid.IntRange(0, 3).Draw(t, "step") {
			case 0:
				if p.Suspect(p.Now(), c.Peer); known {
					dead[c] = true
				}
			case 1:
				p.drop(c.Peer)
				delete(dead, c)
			default:
				if p.hear(c); !known {
					dead[c] = false
				}
			}
			key := keyNumbered(rapid.IntRange(0, 3).Draw(t, "key"))
			var all, want []*contact.Contact
			for c := range dead {
				all = append(all, c)
			}
			slices.SortFunc(all, func(a, b *contact.Contact) int {
				return cmp.Compare(a.Peer.Position().Distance(key.Position()), b.Peer.Position().Distance(key.Position()))
			})
			var passedOver []uint64
			for _, c := range all {
				if !dead[c] && len(want) < Holders {
					want = append(want, c)
				} else if len(want) == 0 {
					passedOver = append(passedOver, uint64(c.Peer.Position()))
				}
			}
			if !slices.EqualFunc(p.Servers(p.Now(), key), want, func(a, b *contact.Contact) bool { return a.Peer == b.Peer }) {
				t.Fatal("the servers are not the closest that live")
			}
			if got := p.PassedOver(p.Now(), key); !slices.Equal(got, passedOver) {
				t.Fatalf("passed over %v, want %v", got, passedOver)
			}
		}
	})
}

func TestServingWaitsForWarmUpUnlessNobodyElseServes(t *testing.T) {
	w := newWorld()
	founder := w.join(testwire.Node(0, 0), true, nil)
	patient, unwilling := w.join(testwire.Node(1, 0), true, founder), w.join(testwire.Node(2, 0), false, founder)
	if w.Advance(warmUp/shortageHaste - time.Second); !founder.Node.Serving || patient.Node.Serving {
		t.Fatal("only the founder should serve yet")
	}
	if w.Advance(warmUpSpread + 2*time.Second); !patient.Node.Serving || unwilling.Node.Serving || !founder.roster.Has(patient.Node.Peer) {
		t.Fatal("the willing peer should serve by now, and have said so")
	}

	w = newWorld()
	last := w.join(testwire.Node(1, 0), true, w.join(testwire.Node(0, 0), false, nil))
	if w.Advance(2 * lastResortAfter); !last.Node.Serving {
		t.Fatal("nobody serves")
	}
}

func TestServerThatWasCutOffIsFoundAgain(t *testing.T) {
	for _, absence := range []time.Duration{20 * time.Second, rememberDeadFor + time.Minute} {
		w := newWorld()
		founder := w.join(testwire.Node(0, 0), true, nil)
		p := w.join(testwire.Node(1, 0), false, founder)
		w.Advance(time.Second)
		founder.Cut = true
		p.links.To(founder.Node.Contact).Check()
		if w.Advance(absence); !p.Suspected(founder.Node.Peer) || len(p.Sample(3)) != 1 {
			t.Fatalf("after %v the only server should be suspected, and remembered", absence)
		}
		founder.Cut = false
		p.Reconsider(p.Now())
		p.PassedOver(p.Now(), keyNumbered(0))
		if w.Advance(time.Second); len(p.Servers(p.Now(), keyNumbered(0))) != 1 {
			t.Fatalf("after %v the server was not revived", absence)
		}
	}
}

func TestFloodOfHintsSparesServersInUse(t *testing.T) {
	w := newWorld()
	founder := w.join(testwire.Node(0, 0), true, nil)
	p := w.join(testwire.Node(1, 0), false, founder)
	w.Advance(time.Second)
	for i := range limits.Roster + 10 {
		p.hear(testwire.Node(2+i, 0).Contact)
	}
	if p.roster.Len() != limits.Roster || !p.roster.Has(founder.Node.Peer) {
		t.Fatalf("the roster holds %d, or has lost the linked server", p.roster.Len())
	}
}

func TestFloodOfQuestionsNeitherBlocksNorCostsMuch(t *testing.T) {
	w := newWorld()
	founder := w.join(testwire.Node(0, 0), true, nil)
	for i := range 30 {
		w.join(testwire.Node(10+i, 0), true, founder)
	}
	w.Advance(warmUp + warmUpSpread + 5*time.Second)
	// Only a server that is the closest to keys which its own walk has not covered can be made to look any up.
	p := w.peers[slices.IndexFunc(w.peers, func(p *peer) bool {
		for i := range 1000 {
			if a := p.answer(p.Now(), keyNumbered(i)); a.servers[0].Peer == p.Node.Peer && !p.surveyed(a.position) {
				return true
			}
		}
		return false
	})]
	asker := w.join(testwire.Node(2, 0), false, founder)
	before := p.lookups
	for i := range 2 * (limits.CachedKeys + 100) {
		key := keyNumbered(i / 2)
		if asker.send(p, &proto.Message{Body: &proto.Message_Locate{Locate: &proto.Locate{Key: key[:]}}}); i%100 == 0 {
			w.Advance(100 * time.Millisecond)
		}
	}
	if made := p.lookups - before; p.answers.Len() > limits.CachedKeys || made == 0 || made > othersBurst+4 {
		t.Errorf("%d keys are cached, and %d lookups were made", p.answers.Len(), made)
	}
	own := keyNumbered(-1)
	p.Prefetch(p.Now(), own, asker.Node.Peer)
	if w.Advance(time.Second); !p.Prefetch(p.Now(), own, asker.Node.Peer) {
		t.Error("the node is still waiting for a hint of its own")
	}
}

func TestEveryNewServerOfAKeyMeetsTheNextClosest(t *testing.T) {
	w := newWorld()
	founder := w.join(testwire.Node(0, 0), true, nil)
	for i := range 80 {
		p := w.join(testwire.Node(10+i, 0), true, founder)
		p.serverRole.warm = true
		w.Advance(time.Second)
	}
	for i := range 200 {
		key := keyNumbered(i)
		closest := w.closest(key.Position(), 2)
		closest[0].refreshedJustNow()
		closest[0].Confirm(closest[0].Now(), key)
		if w.Advance(time.Second); !closest[1].roster.Has(closest[0].Node.Peer) {
			t.Fatalf("the server of key %d is unknown to the next closest", i)
		}
	}
}

// refreshedJustNow rules out the lookup that every server makes in time.
func (p *peer) refreshedJustNow() { p.serverRole.refreshedAt = p.Now() }

func TestServerThatSaidGoodbyeIsTriedOnlyInANewRun(t *testing.T) {
	w := newWorld()
	founder := w.join(testwire.Node(0, 0), true, nil)
	p := w.join(testwire.Node(1, 0), false, founder)
	w.Advance(time.Second)
	founder.links.Leave(founder.Now())
	w.Advance(testwire.Step)
	founder.Crashed = true
	w.Advance(time.Second)
	p.links.To(founder.Node.Contact).Check() // As a stale introduction would.
	w.Advance(10 * time.Second)
	if p.hear(founder.Node.Contact); !p.Suspected(founder.Node.Peer) || len(p.Sample(1)) != 0 {
		t.Fatal("the incarnation that left is still worth trying")
	}
	if p.hear(testwire.Node(0, 1).Contact); p.Suspected(founder.Node.Peer) {
		t.Fatal("its next incarnation is taken for dead")
	}
}

func TestTheMoreServersThereAreTheLongerANewcomerWaits(t *testing.T) {
	last := serverRole{turn: 1}
	if few, some, many := last.wait(Holders), last.wait(4*Holders), last.wait(1000); few != warmUp+warmUpSpread || some < 8*few || many != warmUp+longestSpread {
		t.Errorf("it waits %v, %v and %v", few, some, many)
	}
}
