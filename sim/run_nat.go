package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim/internal/scenario"
	"github.com/throng/throng/sim/internal/virtual"
)

// A natMix gives the percentage of players behind each kind.
type natMix [virtual.NATs]int

var homeMix = natMix{Public: 10, PortRestricted: 65, Symmetric: 20, ProxyOnly: 5}

// A natDealer deals kinds from a shuffled deck with a card for each of a scenario's peers, so that every
// seed has the same shares. Those who come to replace others get theirs from another such deck.
type natDealer struct {
	deck   []NAT
	dealt  int
	random *rand.Rand
}

// natDealer returns nil if all players are public.
func (c RunConfig) natDealer(peers int) (*natDealer, error) {
	var mix natMix
	for kind := range virtual.NATs {
		if c.NAT == kind.String() {
			mix[kind] = 100
		}
	}
	switch {
	case c.NAT == "" || mix[Public] > 0:
		return nil, nil
	case c.NAT == "home":
		mix = homeMix
	case mix == natMix{}:
		return nil, fmt.Errorf("%w NAT %.40q: give public, home, fullcone, portrestricted, symmetric, noudp or proxy", facade.ErrInvalid, c.NAT)
	}
	if c.Real {
		return nil, fmt.Errorf("%w NAT %q on the real network: loopback has no routers, so use the virtual one", facade.ErrInvalid, c.NAT)
	}
	return &natDealer{deck: mix.deck(peers), random: scenario.Random(c.Seed, "nats", 0)}, nil
}

// deck gives each card to the kind that is furthest short of its share.
func (m natMix) deck(size int) []NAT {
	owed := m
	for kind := range owed {
		owed[kind] *= size
	}
	deck := make([]NAT, size)
	for i := range deck {
		deck[i] = NAT(slices.Index(owed[:], slices.Max(owed[:])))
		owed[deck[i]] -= 100
	}
	return deck
}

func (d *natDealer) deal() NAT {
	next := d.dealt % len(d.deck)
	if next == 0 {
		d.random.Shuffle(len(d.deck), func(i, j int) { d.deck[i], d.deck[j] = d.deck[j], d.deck[i] })
	}
	d.dealt++
	return d.deck[next]
}
