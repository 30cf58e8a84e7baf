package facade_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/story"
	"github.com/throng/throng/operator"
	"github.com/throng/throng/sim"
)

func keyOf(name string) ed25519.PrivateKey {
	seed := sha256.Sum256([]byte(name))
	return ed25519.NewKeyFromSeed(seed[:])
}

// A studio signs for one closed world.
type studio struct {
	*operator.Authority
	t     *testing.T
	world string
}

func newStudio(t *testing.T, world string, rules operator.Rules) studio {
	t.Helper()
	authority, err := operator.NewAuthority(world, keyOf("authority"), rules)
	if err != nil {
		t.Fatal(err)
	}
	return studio{authority, t, world}
}

// admit returns the configuration of a peer whose key follows from its name.
func (s studio) admit(name, role string, expires time.Time) facade.Config {
	s.t.Helper()
	ticket, err := s.Issue(facade.Holder{Peer: facade.PeerIDOf(keyOf(name)), Name: name, Role: role, Expires: expires})
	if err != nil {
		s.t.Fatal(err)
	}
	return facade.Config{World: s.world, Key: keyOf(name), Authority: s.PublicKey(), Ticket: ticket}
}

// A closedStage is a stage whose seed is an operator.
type closedStage struct {
	*stage
	studio   studio
	operator *operator.Operator
	store    string
}

func newClosedStage(t *testing.T, rules operator.Rules) *closedStage {
	t.Parallel()
	network := sim.NewNetwork(sim.NetworkConfig{Seed: story.Seed(t), Delay: 50 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.01})
	s := &closedStage{stage: &stage{TB: t, network: network}, studio: newStudio(t, "test", rules), store: filepath.Join(t.TempDir(), "store")}
	s.startOperator()
	return s
}

func (s *closedStage) startOperator(seeds ...string) {
	config := s.pass("operator", facade.RoleOperator)
	config.Seeds = seeds
	s.seed = s.joinAs(config)
	s.operator = s.attach(s.seed, operator.Config{Store: s.store})
}

func (s *stage) attach(g *game, config operator.Config) *operator.Operator {
	s.Helper()
	attached, err := operator.Attach(g.Node, config)
	s.must(err)
	s.Cleanup(func() { s.must(attached.Close()) })
	return attached
}

func (s *closedStage) pass(name, role string) facade.Config {
	return s.studio.admit(name, role, s.network.Now().Add(24*time.Hour))
}

func (s *closedStage) guest(name string, pose facade.Pose) person {
	return s.person(s.pass(name, ""), pose)
}

func (s *closedStage) guests(size int, upstream int, place func(i int) facade.Pose) (c crowd) {
	for i := range size {
		config := s.pass(fmt.Sprint("guest ", i), "")
		config.Upstream = upstream
		c = append(c, s.person(config, place(i)))
		s.run(300 * time.Millisecond)
	}
	return c
}

// status is the last that the game has been told.
func (g *game) status() (last facade.StatusChanged) {
	if all := eventsOf[facade.StatusChanged](g); len(all) > 0 {
		last = all[len(all)-1]
	}
	return last
}
