package sim

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/story"
)

const (
	storyFrame = 100 * time.Millisecond
	// Players join this far apart, so that a story tests the tiers and not one seed's uplink.
	storyJoinPause = 200 * time.Millisecond
	storyHealing   = 15 * time.Second
	storyBody      = 1
	goldenAngle    = 2.399963
)

// A scriptedWorld is a world that a script acts on.
type scriptedWorld struct {
	t       *testing.T
	line    string
	printed []string

	network *Network
	now     time.Duration
	nodes   []*facade.Node // Those that still run.
	servers []*facade.Node
	players []*player
	groups  []string
	// The smaller side of a partition, and until when the two need not see each other.
	apart      []*facade.Node
	apartUntil time.Duration

	watched  tally
	departed tally
	fellBack map[*player]bool
}

type player struct {
	group, scene string
	node         *facade.Node
	entity       *facade.Entity
	interest     float64
	at, goal     geom.Vec
	speed        float64
	// From when it must see and be seen.
	dueAt time.Duration
}

func (s *scriptedWorld) must(err error) {
	if err != nil {
		s.t.Fatalf("%s: %v", s.line, err)
	}
}

func (s *scriptedWorld) open(c command) {
	var tuning harness.Tuning
	for tuning.Tier < inspect.Tiers && tuning.Tier.String() != c.text("tier", "auto") {
		tuning.Tier++
	}
	s.network = newNetwork(NetworkConfig{Seed: story.Seed(s.t), Delay: 50 * time.Millisecond, Jitter: 10 * time.Millisecond}, tuning)
	s.joinServers(int(c.option("servers", "3")))
	s.advance(3 * time.Second)
}

func (s *scriptedWorld) addServers(c command) { s.joinServers(int(c.number(c.subject()))) }

func (s *scriptedWorld) joinServers(count int) {
	for range count {
		s.servers = append(s.servers, s.join(true))
	}
}

func (s *scriptedWorld) join(serves bool) *facade.Node {
	s.advance(storyJoinPause)
	node, err := s.network.Join(facade.Config{World: "story", CellSize: 1000, DeclineServing: !serves})
	s.must(err)
	s.nodes = append(s.nodes, node)
	return node
}

// spawn lays a group out evenly over a disc, each player on a node of its own.
func (s *scriptedWorld) spawn(c command) {
	s.groups = append(s.groups, c.subject())
	count := c.option("count", "1")
	for i := 0.0; i < count; i++ {
		sin, cos := math.Sincos(i * goldenAngle)
		at := geom.Vec(c.point("at")).Add(geom.Vec{X: cos, Y: sin}.Scale(c.option("spread", "20") * math.Sqrt(i/count)))
		node := s.join(c.text("serves", "yes") == "yes")
		p := &player{group: c.subject(), scene: c.text("scene", ""), node: node, interest: c.option("interest", "100"), at: at, goal: at}
		s.enter(p, c.duration(c.text("within", "3s")))
	}
}

func (s *scriptedWorld) enter(p *player, within time.Duration) {
	entity, err := p.node.Spawn(facade.EntityConfig{
		Scene: p.scene, Radius: storyBody, Interest: p.interest, Pose: facade.Pose{Position: facade.Vec(p.at)},
	})
	s.must(err)
	p.entity, p.dueAt, s.players = entity, s.now+within, append(s.players, p)
}

func (s *scriptedWorld) escort(c command) {
	for _, p := range s.group(c.subject()) {
		for range int(c.option("count", "1")) {
			follower := *p
			s.enter(&follower, time.Second)
		}
	}
}

func (s *scriptedWorld) group(name string) []*player {
	return slices.DeleteFunc(slices.Clone(s.players), func(p *player) bool { return p.group != name })
}

func (s *scriptedWorld) walk(c command) {
	for _, p := range s.group(c.subject()) {
		p.goal, p.speed = p.at.Add(geom.Vec(c.point("by"))), c.option("speed", "10")
	}
}

func (s *scriptedWorld) run(c command) { s.advance(c.duration(c.subject())) }

func (s *scriptedWorld) crash(c command) { s.stop(c.subject(), s.network.Crash) }

func (s *scriptedWorld) leave(c command) {
	s.stop(c.subject(), func(node *facade.Node) { s.must(node.Close()) })
}

func (s *scriptedWorld) stop(whom string, how func(*facade.Node)) {
	stopped := 0
	for _, node := range slices.Clone(s.nodes) {
		state := Inspect(node)
		if whom == "manager" && len(state.Regions) > 0 ||
			whom == "server" && slices.ContainsFunc(state.Cells, func(c Cell) bool { return !c.Copy }) ||
			slices.ContainsFunc(s.group(whom), func(p *player) bool { return p.node == node }) {
			how(node)
			s.departed.add(node)
			s.nodes = slices.DeleteFunc(s.nodes, func(other *facade.Node) bool { return other == node })
			s.players = slices.DeleteFunc(s.players, func(p *player) bool { return p.node == node })
			stopped++
		}
	}
	s.print("%d gone", stopped)
}

func (s *scriptedWorld) partition(c command) {
	s.apart, s.apartUntil = nil, math.MaxInt64
	for _, p := range s.group(c.subject()) {
		s.apart = append(s.apart, p.node)
	}
	for i := 0; i < len(s.servers); i += 2 {
		s.apart = append(s.apart, s.servers[i])
	}
	s.network.Partition(s.apart...)
}

func (s *scriptedWorld) heal(command) {
	s.network.Heal()
	s.apartUntil = s.now + storyHealing
}

func (s *scriptedWorld) advance(d time.Duration) {
	for end := s.now + d; s.now < end; {
		for _, p := range s.players {
			step := p.goal.Sub(p.at).Clamp(p.speed * storyFrame.Seconds())
			s.must(p.entity.Move(facade.Pose{Position: facade.Vec(p.at), Velocity: facade.Vec(step.Scale(1 / storyFrame.Seconds()))}))
			p.at = p.at.Add(step)
		}
		s.network.Advance(storyFrame)
		s.now += storyFrame
		for _, node := range s.nodes {
			node.Poll()
		}
		for _, p := range s.players {
			s.checkView(p)
			if s.fellBack != nil && p.tier() == "cell" {
				s.fellBack[p] = true
			}
		}
	}
}

func (s *scriptedWorld) checkView(p *player) {
	for _, other := range s.players {
		if p.interest == 0 || other.node == p.node || other.scene != p.scene || s.now < max(p.dueAt, other.dueAt) ||
			!p.at.Near(other.at, p.interest+storyBody) ||
			s.now < s.apartUntil && slices.Contains(s.apart, p.node) != slices.Contains(s.apart, other.node) {
			continue
		}
		if _, listed := p.node.Replica(other.entity.ID()); !listed {
			s.t.Fatalf("%s: at %v, one of %s (%s) at %.0f misses one of %s (%s) at %.0f",
				s.line, s.now, p.group, p.tier(), p.at, other.group, other.tier(), other.at)
		}
	}
}

func (p *player) tier() string { return Inspect(p.node).Tiers[p.entity.ID()] }
