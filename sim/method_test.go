package sim_test

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

type fakePeer struct {
	step func()
	sees iter.Seq2[sim.Addr, facade.Vec]
}

func (p fakePeer) Step(*facade.Pose) {
	if p.step != nil {
		p.step()
	}
}
func (fakePeer) Publish([]byte)                          {}
func (fakePeer) Receive(sim.Addr, []byte)                {}
func (p fakePeer) Sees() iter.Seq2[sim.Addr, facade.Vec] { return p.sees }

func playMethod(t *testing.T, start func(*sim.Machine) sim.Peer) (result sim.Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return sim.Run(t.Context(), sim.RunConfig{Scenario: "walk", Peers: 3, Seed: 9, Duration: 20 * time.Second, Method: sim.Method{Name: "mine", Start: start}})
}

func TestMethodThatSeesNothingIsMeasuredWithoutThrongsParts(t *testing.T) {
	var seed uint64
	result, err := playMethod(t, func(m *sim.Machine) sim.Peer { seed = m.Seed(); return fakePeer{} })
	if err != nil || seed != 9 || result.Value("up_mean") != 0 || !math.IsNaN(result.Value("interest_busiest")) {
		t.Errorf("with the seed %d: %v, %v", seed, result.Measures, err)
	}
}

func TestMistakesInAMethodAreNamed(t *testing.T) {
	if _, err := playMethod(t, func(*sim.Machine) sim.Peer { return nil }); !errors.Is(err, facade.ErrInvalid) {
		t.Errorf("with no peer: %v", err)
	}
	for want, start := range map[string]func(*sim.Machine) sim.Peer{
		"no such machine": func(m *sim.Machine) sim.Peer { return fakePeer{step: func() { m.Send(99, nil) }} },
		"at most":         func(m *sim.Machine) sim.Peer { return fakePeer{step: func() { m.Send(0, make([]byte, 2<<20)) }} },
		"no place": func(*sim.Machine) sim.Peer {
			return fakePeer{sees: maps.All(map[sim.Addr]facade.Vec{1: {X: math.NaN()}})}
		},
	} {
		if _, err := playMethod(t, start); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
