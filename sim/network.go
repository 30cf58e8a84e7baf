package sim

import (
	"cmp"
	"fmt"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/sim/internal/virtual"
	"github.com/throng/throng/sim/internal/virtual/hosting"
)

// NetworkConfig describes the path between any two nodes. The zero value is a perfect network.
type NetworkConfig struct {
	Seed uint64
	// A packet takes Delay ± Jitter one way, uniformly, but never less than no time.
	Delay, Jitter time.Duration
	// Loss is the share of packets lost, from 0 to 1.
	Loss float64
}

// LinkConfig describes one node's connection to the network.
type LinkConfig struct {
	// Delay, Jitter and Loss add to the network's, in both directions.
	Delay, Jitter time.Duration
	Loss          float64
	// Upstream and Downstream are wire bytes a second. 0 is the rate that the node joined with:
	// 125,000 up and 1,250,000 down, or its Config's if that is more.
	Upstream, Downstream int
	// Queue is the longest that a packet waits for the uplink, beyond which it is dropped. 0 is 250 ms.
	Queue time.Duration
	// NAT is the kind of router that the node is behind.
	NAT NAT
}

// A Network runs nodes in virtual time. It is safe from any goroutine, but a run repeats only if
// the calls on it and on its nodes come in the same order, between calls of Advance.
//
// Its methods panic on a value out of range and on a node of another network, since a test that
// went on would measure something else than it says.
type Network struct {
	network *virtual.Network
	fleet   *hosting.Fleet
}

// NewNetwork returns a network with no nodes. It panics if config is out of range.
func NewNetwork(config NetworkConfig) *Network { return newNetwork(config, harness.Tuning{}) }

func newNetwork(config NetworkConfig, tuning harness.Tuning) *Network {
	network, err := virtual.New(config.Seed, virtual.Path{Delay: config.Delay, Jitter: config.Jitter, Loss: config.Loss})
	panicIfInvalid("NewNetwork", err)
	return &Network{network: network, fleet: hosting.New(network, config.Seed, tuning)}
}

// Join returns at once; the node connects as time advances. Seeds and Listen are not needed: the
// first node of a world founds it, and later ones join through those that still run. A node of another World, or of a
// Version that the founder does not play with, founds a world of its own beside it. Each node's clock has its own offset and
// drift. What it logs bears the time of Now.
func (w *Network) Join(config facade.Config) (*facade.Node, error) {
	member, err := w.fleet.Join(config)
	return member.Node, err
}

// Advance runs the network and all its nodes for d of virtual time.
func (w *Network) Advance(d time.Duration) { w.network.Advance(d) }

// Now is the true time, which starts in 2020. Each node's own clock is within about a minute of it.
func (w *Network) Now() time.Time { return w.network.Wall() }

// Crash stops a node for good, with no goodbye. Calls on it reach nobody.
func (w *Network) Crash(n *facade.Node) { w.network.Crash(w.memberOf(n).Host) }

// Freeze stops a node for the next d, as a laptop's sleep does, and drops the packets that come for
// it. The seed decides whether Node.Now runs on or stands still: real machines do either. Its wall
// clock runs on.
func (w *Network) Freeze(n *facade.Node, d time.Duration) { w.network.Freeze(w.memberOf(n).Host, d) }

// StepWallClock sets the date and time of a node's machine forward or back by d, as a user or a time
// server does. Tickets, bans and an operator's tasks go by that clock. Node.Now does not.
func (w *Network) StepWallClock(n *facade.Node, d time.Duration) {
	w.network.StepWallClock(w.memberOf(n).Host, d)
}

// Readdress gives a node a new address, as from Wi-Fi to cellular.
func (w *Network) Readdress(n *facade.Node) { w.network.Readdress(w.memberOf(n).Host) }

// Rebind gives the router of a node behind a NAT a new address, as a provider may, and the node is
// told nothing. A public node has no router, and stays as it is.
func (w *Network) Rebind(n *facade.Node) { w.network.Rebind(w.memberOf(n).Host) }

// Partition cuts these nodes off from all the rest, until Heal. Each call makes one more side.
func (w *Network) Partition(side ...*facade.Node) {
	hosts := make([]*virtual.Host, len(side))
	for i, n := range side {
		hosts[i] = w.memberOf(n).Host
	}
	w.network.Partition(virtual.BothWays, hosts...)
}

// Heal ends every partition.
func (w *Network) Heal() { w.network.Heal() }

// SetLoss replaces NetworkConfig.Loss.
func (w *Network) SetLoss(loss float64) { panicIfInvalid("SetLoss", w.network.SetLoss(loss)) }

// SetLink replaces one node's delay, loss, bandwidth and NAT. The zero LinkConfig restores them.
// Another kind of NAT is a change of address, which costs no time if it comes straight after Join.
func (w *Network) SetLink(n *facade.Node, link LinkConfig) {
	member := w.memberOf(n)
	panicIfInvalid("SetLink", w.network.SetLink(member.Host, virtual.Link{
		Path:       virtual.Path{Delay: link.Delay, Jitter: link.Jitter, Loss: link.Loss},
		Upstream:   cmp.Or(link.Upstream, member.Link.Upstream),
		Downstream: cmp.Or(link.Downstream, member.Link.Downstream),
		Queue:      link.Queue,
		NAT:        virtual.NAT(link.NAT),
	}))
}

func (w *Network) memberOf(n *facade.Node) hosting.Member {
	member, ok := w.fleet.Member(n)
	if !ok {
		panic("sim: the node did not come from this Network's Join")
	}
	return member
}

func panicIfInvalid(call string, err error) {
	if err != nil {
		panic(fmt.Errorf("sim: %s: %w", call, err))
	}
}
