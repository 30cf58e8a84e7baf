package sim_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/story"
	"github.com/throng/throng/sim"
)

// A meadow is one world in which everybody stands within sight of everybody.
type meadow struct {
	*sim.Network
	t *testing.T
}

func newMeadow(t *testing.T) meadow {
	return meadow{sim.NewNetwork(sim.NetworkConfig{Seed: story.Seed(t), Delay: 50 * time.Millisecond, Jitter: 10 * time.Millisecond}), t}
}

func (m meadow) enter(config facade.Config) *facade.Node {
	m.t.Helper()
	config.World = "meadow"
	node, err := m.Join(config)
	if err == nil {
		_, err = node.Spawn(facade.EntityConfig{Interest: 10})
	}
	if err != nil {
		m.t.Fatal(err)
	}
	return node
}

func (m meadow) expectAfter(d time.Duration, node *facade.Node, want int) {
	m.t.Helper()
	m.Advance(d)
	node.Poll()
	got := 0
	for range node.Replicas() {
		got++
	}
	if got != want {
		m.t.Fatalf("the node lists %d replicas, want %d", got, want)
	}
}

func TestNewcomerGetsInWithoutTheFounder(t *testing.T) {
	m := newMeadow(t)
	founder := m.enter(facade.Config{})
	m.enter(facade.Config{Version: "refused", Seeds: []string{founder.Addr()}})
	second, third := m.enter(facade.Config{}), m.enter(facade.Config{})
	m.expectAfter(20*time.Second, third, 2)
	m.Crash(founder)
	if err := second.Close(); err != nil {
		t.Fatal(err)
	}
	m.expectAfter(time.Second, third, 1)
	m.expectAfter(20*time.Second, m.enter(facade.Config{}), 1)
}

func TestDesertedWorldIsFoundedAgain(t *testing.T) {
	m := newMeadow(t)
	m.Crash(m.enter(facade.Config{CellSize: 20}))
	founder := m.enter(facade.Config{CellSize: 50})
	m.expectAfter(3*time.Second, m.enter(facade.Config{Seeds: []string{founder.Addr()}}), 1)
}

func TestSpawnKnowsTheFoundersCellSizeAtOnce(t *testing.T) {
	m := newMeadow(t)
	m.enter(facade.Config{CellSize: 20})
	if _, err := m.enter(facade.Config{}).Spawn(facade.EntityConfig{Interest: 21}); err == nil {
		t.Error("an interest wider than a cell was taken")
	}
}

func TestFaultsPartNodesUntilTheyAreUndone(t *testing.T) {
	for name, fault := range map[string]func(meadow, *facade.Node) (undo func()){
		"Partition": func(m meadow, n *facade.Node) func() {
			m.Partition(n)
			return m.Heal
		},
		"SetLoss": func(m meadow, _ *facade.Node) func() {
			m.SetLoss(1)
			return func() { m.SetLoss(0) }
		},
		"SetLink": func(m meadow, n *facade.Node) func() {
			m.SetLink(n, sim.LinkConfig{Loss: 1})
			return func() { m.SetLink(n, sim.LinkConfig{}) }
		},
		"Freeze and Readdress": func(m meadow, n *facade.Node) func() {
			m.Freeze(n, 11*time.Second)
			return func() { m.Readdress(n) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMeadow(t)
			watcher, other := m.enter(facade.Config{}), m.enter(facade.Config{})
			m.expectAfter(3*time.Second, watcher, 1)
			undo := fault(m, other)
			m.expectAfter(10*time.Second, watcher, 0)
			undo()
			m.expectAfter(15*time.Second, watcher, 1)
		})
	}
}

func TestCallsOnAStoppedNodeReachNobody(t *testing.T) {
	m := newMeadow(t)
	watcher, crashed, frozen := m.enter(facade.Config{}), m.enter(facade.Config{}), m.enter(facade.Config{})
	m.expectAfter(3*time.Second, watcher, 2)
	m.Crash(crashed)
	m.Freeze(frozen, time.Minute)
	for _, node := range []*facade.Node{crashed, frozen} {
		_, err := node.Spawn(facade.EntityConfig{})
		m.Advance(time.Second)
		if err := errors.Join(err, node.Close()); err != nil {
			t.Error(err)
		}
		m.Readdress(node)
	}
	m.expectAfter(time.Second, watcher, 2)
}

func TestWrongUseOfANetworkIsNamed(t *testing.T) {
	m := newMeadow(t)
	node := m.enter(facade.Config{})
	if _, err := m.Join(facade.Config{}); !errors.Is(err, facade.ErrInvalid) {
		t.Errorf("joining no world gave %v", err)
	}
	for want, call := range map[string]func(){
		"Loss is 5":         func() { sim.NewNetwork(sim.NetworkConfig{Loss: 5}) },
		"Loss is -1":        func() { m.SetLoss(-1) },
		"Upstream is -1":    func() { m.SetLink(node, sim.LinkConfig{Upstream: -1}) },
		"advance by -1s":    func() { m.Advance(-time.Second) },
		"for -1s":           func() { m.Freeze(node, -time.Second) },
		"did not come from": func() { newMeadow(t).Crash(node) },
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("panicked with %q, want %q in it", got, want)
				}
			}()
			call()
		}()
	}
}

func TestWorldsAndVersionsShareANetwork(t *testing.T) {
	m := newMeadow(t)
	var last []*facade.Node
	for range 2 {
		desert, err := m.Join(facade.Config{World: "desert"})
		if err == nil {
			_, err = desert.Spawn(facade.EntityConfig{Interest: 10})
		}
		if err != nil {
			t.Fatal(err)
		}
		last = []*facade.Node{desert, m.enter(facade.Config{Version: "1"}), m.enter(facade.Config{Version: "2", CellSize: 50})}
	}
	for _, node := range last {
		m.expectAfter(3*time.Second, node, 1)
	}
}

func TestLogsBearVirtualTime(t *testing.T) {
	m := newMeadow(t)
	m.enter(facade.Config{})
	m.Advance(time.Hour)
	var log strings.Builder
	m.enter(facade.Config{Logger: slog.New(slog.NewTextHandler(&log, nil)).With("player", "ann")})
	if m.Advance(time.Second); !strings.HasPrefix(log.String(), "time=2020-01-01T01:00:00.") || !strings.Contains(log.String(), "player=ann") {
		t.Errorf("the log is %q", log.String())
	}
}
