package facade_test

import (
	"math"
	"slices"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

// With this upstream an entity is crowded above 20 neighbours, and its four nearest are direct.
const modestUpstream = 24_000

// A person is a game with one entity.
type person struct {
	*game
	entity *facade.Entity
}

type crowd []person

func (s *stage) person(config facade.Config, pose facade.Pose) person {
	config.World, config.Seeds = s.seed.world, []string{s.seed.Addr()}
	g := s.joinAs(config)
	return person{g, g.spawn(facade.EntityConfig{Pose: pose, Interest: 100})}
}

// gather joins modest peers one after another.
func (s *stage) gather(size int, place func(i int) facade.Pose) (c crowd) {
	for i := range size {
		c = append(c, s.person(facade.Config{Upstream: modestUpstream}, place(i)))
		s.run(300 * time.Millisecond)
	}
	return c
}

// plaza spreads people evenly round the origin. The first 40 are within 26 units of it.
func plaza(i int) facade.Pose {
	const goldenAngle = 2.39996
	sin, cos := math.Sincos(goldenAngle * float64(i))
	radius := 4 * math.Sqrt(float64(i)+0.5)
	return at(radius*cos, radius*sin)
}

// crowd is 30 in a plaza, who have met and have dropped the links that they no longer need.
func (s *stage) crowd() crowd {
	s.Helper()
	c := s.gather(30, plaza)
	s.settle(c)
	return c
}

// settle ends by forgetting the events so far.
func (s *stage) settle(c crowd) {
	s.Helper()
	s.within(30*time.Second, "all list all, through bundles", func() bool { return c.bundled() && c.acquainted() })
	// Each peer that starts to serve draws a few links for the directory, and they start over minutes.
	s.within(3*time.Minute, "most links are closed", func() bool { return c.meanLinks() <= len(c)/3 })
	c.forget()
}

func (c crowd) forget() {
	for _, p := range c {
		p.events = nil
	}
}

func (c crowd) acquainted() bool {
	return !slices.ContainsFunc(c, func(p person) bool { return !p.listsAll(c) })
}

func (c crowd) bundled() bool {
	return !slices.ContainsFunc(c, func(p person) bool { return p.forwarder() == facade.PeerID{} })
}

func (c crowd) meanLinks() int {
	sum := 0
	for _, p := range c {
		sum += p.Stats().Links
	}
	return sum / len(c)
}

// pick returns the last of the crowd that fits, who stands furthest out.
func (s *stage) pick(c crowd, what string, fits func(person) bool) person {
	s.Helper()
	for _, p := range slices.Backward(c) {
		if fits(p) {
			return p
		}
	}
	s.Fatalf("nobody in the crowd %s", what)
	return person{}
}

// mill has each of the crowd circle near where it stands.
func (c crowd) mill() {
	for _, p := range c {
		centre := p.entity.Replica().Pose.Position
		p.drive(p.entity, func(seconds float64) facade.Pose {
			pose := stroll(seconds)
			pose.Position.X, pose.Position.Y = pose.Position.X+centre.X, pose.Position.Y+centre.Y
			return pose
		})
	}
}

// stroll goes round a circle through the origin at 1.5 units a second.
func stroll(seconds float64) facade.Pose {
	sin, cos := math.Sincos(seconds / 2)
	return facade.Pose{Position: facade.Vec{X: 3*cos - 3, Y: 3 * sin}, Velocity: facade.Vec{X: -1.5 * sin, Y: 1.5 * cos}}
}

func (c crowd) without(p person) crowd {
	return slices.DeleteFunc(slices.Clone(c), func(other person) bool { return other == p })
}

func (p person) listsAll(c crowd) bool {
	return !slices.ContainsFunc(c, func(other person) bool { return other != p && !p.lists(other.entity) })
}

func (g *game) bundles() []sim.Bundle { return sim.Inspect(g.Node).Bundles }

// forwarder is that of one of the game's entities, or zero.
func (g *game) forwarder() facade.PeerID {
	for _, b := range g.bundles() {
		if b.Own > 0 {
			return b.Forwarder
		}
	}
	return facade.PeerID{}
}

func (g *game) forwards() bool {
	return slices.ContainsFunc(g.bundles(), func(b sim.Bundle) bool { return b.Forwarder == g.ID() })
}

func (g *game) linked(other *game) bool { return g.linkTo(other.ID()).Peer == other.ID() }

// wantNoFlicker fails if one of the crowd has lost sight of another.
func (s *stage) wantNoFlicker(c crowd) {
	s.Helper()
	for i, p := range c {
		for _, event := range eventsOf[facade.Vanished](p.game) {
			if j := slices.IndexFunc(c, func(other person) bool { return other.entity.ID() == event.Replica.ID }); j >= 0 {
				s.Errorf("%d lost sight of %d: %v", i, j, event.Reason)
			}
		}
	}
}

func (g *game) passesOn() bool {
	return slices.ContainsFunc(g.bundles(), func(b sim.Bundle) bool { return b.Listeners > 0 })
}

func (s *stage) forwarderOf(p person) *game {
	return s.games[slices.IndexFunc(s.games, func(g *game) bool { return g.ID() == p.forwarder() })]
}

// crash returns the rest of the crowd.
func (s *stage) crash(c crowd, gone *game) crowd {
	s.network.Crash(gone.Node)
	return slices.DeleteFunc(slices.Clone(c), func(p person) bool { return p.game == gone })
}
