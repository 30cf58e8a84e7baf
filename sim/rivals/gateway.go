package rivals

import (
	"cmp"
	"slices"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/sim"
)

// A gateway is the seed of a mesh. The papers' peers start with their true neighbours, so it names those who have joined
// nearest to a newcomer's place. It names the latest too, since they are the likeliest to be there still.
type gateway struct {
	host
	bodiless
	count  int
	joined ordered.Map[sim.Addr, *sighting]
}

func gatewayOf(count int) func(*sim.Machine) sim.Peer {
	return func(m *sim.Machine) sim.Peer { return &gateway{host: hostOn(m), count: count} }
}

func (*gateway) Step(*facade.Pose) {}

func (g *gateway) Receive(from sim.Addr, message []byte) {
	if g.joined.Delete(from); message[0] != msgJoin {
		return
	}
	newcomer := g.read(message[1:])
	var all []*sighting
	for _, s := range g.joined.All() {
		all = append(all, s)
	}
	const latest = 2
	rest := all[:max(len(all)-latest, 0)]
	slices.SortStableFunc(rest, func(a, b *sighting) int {
		return cmp.Compare(a.position.Distance(newcomer.position), b.position.Distance(newcomer.position))
	})
	g.sendAny(from, g.message(msgJoin, slices.Concat(rest[:min(len(rest), g.count)], all[len(rest):])...))
	newcomer.velocity = facade.Vec{} // It has turned long before anyone asks.
	g.joined.Set(from, &newcomer)
}
