// Package virtual is the driver that runs many cores in virtual time.
//
// It carries the cores' packets byte for byte. It models only what lies outside a core: wires, queues, NATs, TCP and
// go-libp2p-kad-dht. The same seed and calls give the same run.
//
// A host's seam.Driver methods are safe from any goroutine. So are a Network's.
//
// It leaves out processor time, IPv6, TLS, port mapping, double NAT and neighbours behind one router. It imports only
// package cores and the top folder internal, and knows a core by the seam.
package virtual

import (
	"encoding/binary"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// A Network is a set of hosts, the paths among them and the true time.
type Network struct {
	advancing sync.Mutex // Held for a whole Advance, so that two of them add up.
	mu        sync.Mutex // Taken before any node's lock, and never after one.

	now       instant
	sharedNow atomic.Int64 // A copy of now, for the goroutines that read a clock.
	woken     wakeList
	agenda    agenda
	// The hosts of the present window, and whether they are being run. Only they may then be written, each by itself.
	due                []*Host
	parallel, inWindow bool

	seed uint64
	// New hosts draw from this, so that traffic does not change who the next one is.
	hostRandom *rand.Rand
	path       Path
	// The most by which any link's jitter has exceeded its delay.
	earliness time.Duration
	mischief  Mischief
	cuts      int
	hosts     []*Host
	// Of those, the ones that run a core.
	started              uint64
	sockets              map[addrKey]*socket
	lastAddress, lastLAN int
}

// New returns an empty network in which every packet takes path.
func New(seed uint64, path Path) (*Network, error) {
	if err := path.check(); err != nil {
		return nil, err
	}
	return &Network{
		hostRandom: rand.New(rand.NewPCG(seed, 1)),
		seed:       seed,
		path:       path,
		sockets:    map[addrKey]*socket{},
	}, nil
}

// Elapsed returns the true time since the network began.
func (n *Network) Elapsed() time.Duration { return time.Duration(n.sharedNow.Load()) }

// A Boot makes the core that a new host will run.
type Boot func(harness.Host) (harness.Hosted, error)

// Start runs a core at a fresh address. It has heard Listening by the time Start returns.
func (n *Network) Start(link Link, boot Boot) (*Host, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	h, err := n.newHost(link, boot)
	if err != nil {
		return nil, err
	}
	h.listen(n.socketBehind(link.NAT, n.newSocket()))
	return h, nil
}

// Restart crashes old, if it still runs, and runs a new core at its address, behind the same link,
// router and partitions. Boot decides whether the key is the same too.
func (n *Network) Restart(old *Host, boot Boot) (*Host, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	h, err := n.newHost(old.link, boot)
	if err != nil {
		return nil, err
	}
	old.halt()
	if successor := old.socket.host; successor != nil {
		successor.halt()
		// What is on its way goes to the address, whoever has it by then.
		for _, e := range successor.events {
			if _, ok := e.action.(*packet); ok {
				h.expect(e)
			}
		}
		successor.events = nil
	}
	h.sides, h.onWebPort = old.sides, old.onWebPort
	h.listen(old.socket)
	return h, nil
}

func (n *Network) newHost(link Link, boot Boot) (*Host, error) {
	if err := link.check(); err != nil {
		return nil, err
	}
	random := n.hostRandom
	h := &Host{
		network:     n,
		startedAt:   n.now,
		tunnels:     map[seam.Carrier]*tunnelEnd{},
		lastCarrier: seam.OwnTunnel,
		dht:         dht{conns: map[ident.PeerID]*dhtConn{}, vetting: map[ident.PeerID][]*vetting{}},
	}
	n.started++
	h.number(n.started)
	h.setLink(link)
	h.coreTimer = h.newTimer(func() { h.coreDue = true })
	h.gateTimer = h.newTimer(h.releaseGate)

	uptime := time.Second + time.Duration(random.Int64N(int64(maxUptime)))
	h.clock.drift = maxDrift * (2*random.Float64() - 1)
	epoch := wallStart.Add(n.now.sub(0) - uptime + within(random, maxWallError))
	h.clock.start(seam.Time(uptime), n.now, epoch)
	given := harness.Host{Driver: h, Epoch: epoch}
	for i := 0; i < len(given.Entropy); i += 8 {
		binary.LittleEndian.PutUint64(given.Entropy[i:], random.Uint64())
	}

	hosted, err := boot(given)
	if err != nil {
		return nil, err
	}
	h.core, h.peer = hosted.Core, hosted.Peer
	h.table.self = h.peer.Position()
	n.hosts = append(n.hosts, h)
	return h, nil
}

// number gives a host its own source of chance, and its rank among events of one instant.
func (h *Host) number(number uint64) {
	h.order = number << countBits
	h.source.Seed(h.network.seed, h.order)
	h.random = *rand.New(&h.source)
}

func (h *Host) setLink(link Link) {
	h.link, h.network.earliness = link, max(h.network.earliness, link.Jitter-link.Delay)
}

// within draws uniformly from ±bound.
func within(random *rand.Rand, bound time.Duration) time.Duration {
	if bound == 0 {
		return 0
	}
	return time.Duration(random.Int64N(2*int64(bound)+1)) - bound
}
