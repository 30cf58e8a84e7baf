package facade_test

import (
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

func TestLeavesGetACrowdInANamedSceneFromTheirRelay(t *testing.T) {
	s := newStage(t)
	var c crowd
	for i := range 30 {
		g := s.joinAs(facade.Config{World: s.seed.world, Seeds: []string{s.seed.Addr()}, Upstream: modestUpstream})
		nat := sim.PortRestricted
		if i%10 == 9 {
			nat = sim.Symmetric
		}
		s.network.SetLink(g.Node, sim.LinkConfig{NAT: nat})
		c = append(c, person{g, g.spawn(facade.EntityConfig{Scene: "plaza", Pose: plaza(i), Interest: 100})})
		s.run(300 * time.Millisecond)
	}
	s.within(time.Minute, "all list all, through bundles", func() bool { return c.bundled() && c.acquainted() })
	for _, g := range s.games {
		if rejected := g.Stats().Rejected; rejected > 0 {
			t.Errorf("%v has rejected %d messages", g.ID(), rejected)
		}
	}
}
