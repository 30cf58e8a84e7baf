package facade_test

import (
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

func TestExplainNamesTheCause(t *testing.T) {
	s := newStage(t)
	a, alice, b, bob := s.pair()
	dead, lost := s.player(900, 0)
	heir := s.heir(2000, 0)
	gone, given := b.spawn(facade.EntityConfig{}), b.spawn(facade.EntityConfig{Scene: "attic"})
	s.must(gone.Despawn())
	s.must(given.Give(heir.ID()))
	s.run(5 * time.Second)
	s.network.Crash(dead.Node)
	want := func(g *game, e *facade.Entity, cause facade.Cause) {
		t.Helper()
		g.events = nil
		s.must(g.Explain(e.ID()))
		s.within(13*time.Second, "an answer", func() bool { return len(eventsOf[facade.Explained](g)) > 0 })
		if got := eventsOf[facade.Explained](g)[0]; got.ID != e.ID() || got.Cause != cause {
			t.Errorf("the cause is %q, and not %q", got.Cause, cause)
		}
	}
	want(a, bob, facade.CauseListed)
	want(a, alice, facade.CauseOwn)
	want(s.seed, bob, facade.CauseNoInterest)
	want(a, b.spawn(facade.EntityConfig{Scene: "cellar"}), facade.CauseOtherScene)
	want(a, given, facade.CauseOtherScene)
	want(a, heir.entity, facade.CauseTooFar)
	want(a, b.spawn(facade.EntityConfig{Hidden: true}), facade.CauseHidden)
	want(a, gone, facade.CauseNoSuchEntity)
	want(b, gone, facade.CauseNoSuchEntity)
	want(a, lost, facade.CauseUnreachable)

	a.stalled = true
	unpolled := b.spawn(facade.EntityConfig{})
	s.run(time.Second)
	a.stalled = false
	want(a, unpolled, facade.CauseNotPolled)
	s.refused(a.Explain(facade.EntityID{}), facade.ErrInvalid)
}
