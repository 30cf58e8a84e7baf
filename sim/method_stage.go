package sim

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/netip"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/sim/internal/measure"
	"github.com/throng/throng/sim/internal/play"
	"github.com/throng/throng/sim/internal/scenario"
	"github.com/throng/throng/sim/internal/virtual"
)

const serverRate = 125_000_000

// A methodStage is the virtual network with the peers of another method than Throng.
type methodStage struct {
	*virtualStage
	method Method
	world  World
	began  time.Time
	seed   uint64
	// By Addr. That of a machine that has yet to join is zero.
	addrs []netip.AddrPort
}

func newMethodStage(p *prepared) *methodStage {
	s := &methodStage{virtualStage: newVirtualStage(p), method: p.Method, world: worldOf(p.script), seed: p.Seed}
	s.began, s.addrs = s.network.Now(), make([]netip.AddrPort, 1+len(p.script.Actors))
	return s
}

func worldOf(script *scenario.Script) World {
	kind, far := script.Entity, math.Inf(1)
	w := World{
		Range: kind.Interest + kind.Radius, Tolerance: cmp.Or(kind.Tolerance, motion.DefaultTolerance),
		Interval: time.Duration(float64(time.Second) / cmp.Or(kind.MaxRate, motion.DefaultMaxRate)),
		Min:      facade.Vec{X: far, Y: far, Z: far}, Max: facade.Vec{X: -far, Y: -far, Z: -far},
	}
	for _, actor := range script.Actors {
		for _, waypoint := range actor.Path.Waypoints() {
			at := waypoint.Position
			w.Min = facade.Vec{X: min(w.Min.X, at.X), Y: min(w.Min.Y, at.Y), Z: min(w.Min.Z, at.Z)}
			w.Max = facade.Vec{X: max(w.Max.X, at.X), Y: max(w.Max.Y, at.Y), Z: max(w.Max.Z, at.Z)}
		}
	}
	return w
}

func (s *methodStage) entityOf(addr Addr) int {
	if addr <= SeedAddr || int(addr) >= len(s.addrs) {
		return measure.Unknown
	}
	return int(addr)
}

func (s *methodStage) Join(_ context.Context, number int, _ facade.Config, given play.Link, done func(play.Node, error)) {
	link := linkOf(given)
	if link.NAT > virtual.Symmetric {
		link.NAT = virtual.Symmetric // Its messages stand for TCP, which gets out from there.
	}
	m := &Machine{stage: s, observed: map[int]netip.AddrPort{}}
	host, err := s.network.network.Start(link, func(harness.Host) (harness.Hosted, error) { return harness.Hosted{Core: machineCore{m}}, nil })
	if err != nil {
		done(nil, err)
		return
	}
	s.addrs[number], _ = host.Outside()
	m.ends.Own, m.ends.Write, m.host = number, m.write, host
	m.ends.Deliver = func(from int, message []byte) {
		if !m.left {
			m.peer.Receive(Addr(from), message)
		}
	}
	if m.peer = s.method.Start(m); m.peer == nil {
		done(nil, fmt.Errorf("%w method %.40q: its Start returns no Peer for machine %d", facade.ErrInvalid, s.method.Name, number))
		return
	}
	done(machineNode{m}, nil)
}

func (s *methodStage) Leave(node play.Node) {
	m := node.(machineNode)
	m.peer.Step(nil)
	m.left = true
	_ = m.host.Close() // It never fails.
}

func (s *methodStage) Crash(node play.Node) { s.network.network.Crash(node.(machineNode).host) }

func (s *methodStage) Cut(side []play.Node) {
	hosts := make([]*virtual.Host, len(side))
	for i, node := range side {
		hosts[i] = node.(machineNode).host
	}
	s.network.network.Partition(virtual.BothWays, hosts...)
}
