package main

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p"
	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pubsubpb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	libp2pquic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"

	"github.com/throng/throng/sim/internal/course"
	"github.com/throng/throng/sim/internal/scenario"
)

const (
	reviewTopicsEvery = 250 * time.Millisecond
	// A peer subscribes this long before it could see into a cell: a heartbeat to graft, and then a keyframe's life.
	subscribeAhead = 3 * time.Second
	// It stays this long after it has no need to, since gossipsub will not graft a peer soon after it has left.
	stayFor = 3 * time.Second
	// An item's handle and time tell it from all others.
	shortIDSize = 6
)

// gossipsubSetup is a way to use gossipsub with a topic per cell.
type gossipsubSetup struct {
	tuned bool
	// cell is the side of a cell, in interests.
	cell float64
	// links is how many of a topic's members a peer keeps links to.
	links int
}

type gossipsub struct {
	gossipsubSetup
	ctx      context.Context
	stop     context.CancelFunc
	interest float64
	deliver  func(int, []byte)
	random   *rand.Rand
	peers    []gossipPeer
	// members is what the peers are told for free.
	members map[cell][]int
	names   map[cell]string
}

type cell [3]int

type gossipPeer struct {
	host     host.Host
	pubsub   *pubsub.PubSub
	sent     atomic.Uint64
	topics   map[cell]*topic
	home     cell
	reviewAt time.Duration
	// dialed holds those whom it has called, or been called by.
	dialed map[int]bool
}

type topic struct {
	*pubsub.Topic
	subscription *pubsub.Subscription // Nil while the peer is no member.
	neededAt     time.Duration
}

func (s gossipsubSetup) start(ctx context.Context, script *scenario.Script, deliver func(int, []byte)) (rival, error) {
	g := &gossipsub{
		gossipsubSetup: s, interest: script.Entity.Interest, deliver: deliver, random: scenario.Random(seed, "members", 0),
		peers: make([]gossipPeer, 1+len(script.Actors)), members: map[cell][]int{}, names: map[cell]string{},
	}
	g.ctx, g.stop = context.WithCancel(ctx)
	for number := 1; number < len(g.peers); number++ {
		if err := g.peers[number].start(g.ctx, s.options()); err != nil {
			g.close()
			return nil, err
		}
	}
	return g, nil
}

func (s gossipsubSetup) options() []pubsub.Option {
	if !s.tuned {
		return nil
	}
	params := pubsub.DefaultGossipSubParams()
	params.D, params.Dlo, params.Dhi, params.Dlazy, params.Dscore, params.Dout = 3, 2, 4, 3, 2, 0
	return []pubsub.Option{
		pubsub.WithGossipSubParams(params), pubsub.WithMessageSignaturePolicy(pubsub.StrictNoSign), pubsub.WithNoAuthor(),
		pubsub.WithMessageIdFn(func(m *pubsubpb.Message) string { return string(m.Data[:min(len(m.Data), shortIDSize)]) }),
	}
}

func (p *gossipPeer) start(ctx context.Context, options []pubsub.Option) (err error) {
	p.topics, p.dialed, p.reviewAt = map[cell]*topic{}, map[int]bool{}, -scenario.LeadInRest
	listen := func(string, *net.UDPAddr) (net.PacketConn, error) { return listenCounted(&p.sent) }
	p.host, err = libp2p.New(
		libp2p.Transport(libp2pquic.NewTransport), libp2p.ListenAddrStrings("/ip4/127.0.0.1/udp/0/quic-v1"),
		libp2p.QUICReuse(quicreuse.NewConnManager, quicreuse.OverrideListenUDP(listen)),
		// The default would limit the connections from one address, and all peers have the same.
		libp2p.ResourceManager(&network.NullResourceManager{}), libp2p.DisableRelay(), libp2p.DisableMetrics(),
	)
	if err == nil {
		p.pubsub, err = pubsub.NewGossipSub(ctx, p.host, options...)
	}
	return err
}

func (g *gossipsub) side() float64 { return g.cell * g.interest }

func (g *gossipsub) cellOf(at course.Vec) cell {
	index := func(x float64) int { return int(math.Round(x / g.side())) }
	return cell{index(at.X), index(at.Y), index(at.Z)}
}

// cellsAbout returns those that a sphere touches.
func (g *gossipsub) cellsAbout(centre course.Vec, radius float64) (cells []cell) {
	corner := course.Vec{X: radius, Y: radius, Z: radius}
	low, high := g.cellOf(centre.Sub(corner)), g.cellOf(centre.Add(corner))
	gap := func(index int, x float64) float64 { return max(0, math.Abs(float64(index)*g.side()-x)-g.side()/2) }
	for x := low[0]; x <= high[0]; x++ {
		for y := low[1]; y <= high[1]; y++ {
			for z := low[2]; z <= high[2]; z++ {
				if math.Hypot(math.Hypot(gap(x, centre.X), gap(y, centre.Y)), gap(z, centre.Z)) <= radius {
					cells = append(cells, cell{x, y, z})
				}
			}
		}
	}
	return cells
}

func (g *gossipsub) place(number int, now time.Duration, state course.State) (resend bool, err error) {
	p, home := &g.peers[number], g.cellOf(state.Position)
	if resend, p.home = home != p.home, home; !resend && now < p.reviewAt {
		return false, nil
	}
	p.reviewAt = now + reviewTopicsEvery
	ahead := state.Position.Add(state.Velocity.Scale(subscribeAhead.Seconds()))
	for _, c := range slices.Concat(g.cellsAbout(state.Position, listedTo*g.interest), g.cellsAbout(ahead, g.interest)) {
		if err := g.need(number, c, now); err != nil {
			return false, err
		}
	}
	for c, t := range p.topics {
		if now-t.neededAt >= stayFor {
			g.unsubscribe(number, c)
		}
	}
	return resend, nil
}

func (g *gossipsub) need(number int, c cell, now time.Duration) (err error) {
	p := &g.peers[number]
	t := p.topics[c]
	if t == nil {
		t, g.names[c] = &topic{}, cmp.Or(g.names[c], strconv.FormatInt(int64(len(g.names)), 36))
		if t.Topic, err = p.pubsub.Join(g.names[c]); err != nil {
			return err
		}
		p.topics[c] = t
	}
	if t.neededAt = now; t.subscription == nil {
		if t.subscription, err = t.Subscribe(); err != nil {
			return err
		}
		go g.listen(number, t.subscription)
		g.members[c] = append(g.members[c], number)
	}
	g.findMembers(number, c)
	return nil
}

func (g *gossipsub) listen(number int, subscription *pubsub.Subscription) {
	for {
		message, err := subscription.Next(g.ctx)
		if err != nil {
			return
		}
		g.deliver(number, message.Data)
	}
}

func (g *gossipsub) unsubscribe(number int, c cell) {
	if t := g.peers[number].topics[c]; t.subscription != nil {
		t.subscription.Cancel()
		t.subscription, g.members[c] = nil, slices.DeleteFunc(g.members[c], func(member int) bool { return member == number })
	}
}

// findMembers keeps links to enough of those who came earlier, so that a topic's members never fall apart.
func (g *gossipsub) findMembers(number int, c cell) {
	p, members := &g.peers[number], g.members[c]
	earlier := members[:slices.Index(members, number)]
	strangers := slices.DeleteFunc(slices.Clone(earlier), func(member int) bool { return p.dialed[member] })
	for wanted := g.links - len(earlier) + len(strangers); wanted > 0 && len(strangers) > 0; wanted-- {
		i := g.random.IntN(len(strangers))
		other := &g.peers[strangers[i]]
		p.dialed[strangers[i]], other.dialed[number] = true, true
		strangers = slices.Delete(strangers, i, i+1)
		// A dial that fails shows in the awareness.
		go func() { _ = p.host.Connect(g.ctx, peer.AddrInfo{ID: other.host.ID(), Addrs: other.host.Addrs()}) }()
	}
}

func (g *gossipsub) send(number int, payload []byte) error {
	p := &g.peers[number]
	return p.topics[p.home].Publish(g.ctx, payload)
}

func (g *gossipsub) remove(number int) {
	for c := range g.peers[number].topics {
		g.unsubscribe(number, c)
	}
}

func (g *gossipsub) sent(number int) uint64 { return g.peers[number].sent.Load() }

func (g *gossipsub) close() {
	g.stop()
	for i := range g.peers {
		if h := g.peers[i].host; h != nil {
			_ = h.Close()
		}
	}
}
