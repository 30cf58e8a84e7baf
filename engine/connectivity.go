package engine

import (
	"net/netip"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/transport"
)

const (
	// Looking for a peer to ask for a dial-back goes through every link.
	observerEvery = 500 * time.Millisecond
	// A node behind a router asks its relays this often where they see it, so that their words can still be compared.
	sightEvery = 12 * time.Second
	lendEvery  = time.Second
)

// connectivity holds the timers by which the engine joins what nat finds out to what transport does about it.
type connectivity struct {
	stunServers                         []netip.AddrPort
	observerSoughtAt, sightedAt, lentAt seam.Time
	lastObserver                        ident.PeerID
	// Something has happened that may call for another relay or contact.
	reviewDue bool
	// The oldest addressing that introductions of the node may give.
	introducedAt contact.Addressing
}

func (e *Engine) listen(now seam.Time, in seam.Listening) {
	lost, moved := e.reachability.Listening(in.Addrs)
	if e.links.Readdress(now, lost); moved && e.discovery.Joined() && !e.discovery.Founder() {
		e.tunnel.Doubt(now)
	}
	e.advertise(now)
}

func (e *Engine) tendConnectivity(now seam.Time) {
	e.tunnel.Tick(now)
	e.askForDialBack(now)
	e.askWhereSeen(now)
	e.reviewConnectivity(now)
}

func (e *Engine) reviewConnectivity(now seam.Time) {
	e.reviewDue = false
	relaying := e.willing && e.reachability.Reachable()
	if relaying != e.links.Relaying() || now.Sub(e.lentAt) >= lendEvery {
		e.lentAt = now
		rate := 0
		if relaying {
			rate = e.budget.Relayable(now, len(e.replicator.Originals()) > 0)
		}
		e.links.Lend(now, rate)
	}
	e.reachability.Unpunched(e.links.Unpunched())
	e.links.KeepRelays(now, e.reachability.NeedsRelay() && !e.discovery.Founder(), e.overlay.Sample)
	e.advertise(now)
}

func (e *Engine) advertise(now seam.Time) {
	where := e.reachability.Addressing()
	where.Addrs, where.Relays = where.Addrs[:min(len(where.Addrs), limits.Addrs)], e.links.Relays()
	if where.Equal(e.node.Contact.Addressing) {
		return
	}
	e.node.Advertise(where)
	e.overlay.Readvertised()
	e.links.Announce(now)
	if where.Outdates(e.introducedAt) {
		e.introducedAt, e.placementDue = where, true
		e.interest.Renew()
	}
}

// sight takes a peer's word on the node's own address. Only that of a relay counts.
func (e *Engine) sight(now seam.Time, link *transport.Link) {
	if e.reviewDue = true; link.Relays() {
		e.reachability.Seen(now, link.Remote(), link.Observed())
	}
}

func (e *Engine) receive(now seam.Time, in seam.Received) {
	if e.links.Received(now, in) || in.Carrier != seam.Socket {
		return
	}
	if answer, ok := e.reachability.Probed(now, in); ok {
		e.tunnel.HeardSTUN(now, answer.By)
	}
}

// askForDialBack asks the peer that was heard last, which is the likeliest to answer. It takes another than the
// last time if it can, so that one that never answers does not get every attempt.
func (e *Engine) askForDialBack(now seam.Time) {
	if now.Sub(e.observerSoughtAt) < observerEvery || e.node.Web == contact.Page {
		return
	}
	e.observerSoughtAt = now
	if !e.links.ObservedAt(func(addr netip.AddrPort) bool { return e.reachability.Wants(now, addr) }) {
		return
	}
	var observer *transport.Link
	for _, link := range e.links.All() {
		better := observer == nil || observer.Peer() == e.lastObserver || link.HeardAt() > observer.HeardAt() && link.Peer() != e.lastObserver
		if better && link.Open() && e.reachability.Wants(now, link.Observed()) {
			observer = link
		}
	}
	if observer != nil {
		e.lastObserver = observer.Peer()
		e.reachability.Ask(now, observer)
	}
}

// askWhereSeen asks by IPv4 where it can, since that is where routers translate.
func (e *Engine) askWhereSeen(now seam.Time) {
	if now.Sub(e.sightedAt) < sightEvery {
		return
	}
	servers := slices.Clone(e.stunServers)
	for _, relay := range e.links.Relays() {
		addrs := transport.Dialable(e.node.Local, relay.Addrs)
		if i := slices.IndexFunc(addrs, func(a netip.AddrPort) bool { return a.Addr().Is4() }); len(addrs) > 0 && !e.node.Tunnelled {
			servers = append(servers, addrs[max(i, 0)])
		}
	}
	for _, server := range servers {
		e.sightedAt = now
		e.reachability.RequestBinding(now, server)
	}
}

// tunnelRouter does what the tunnel needs of the other parts.
type tunnelRouter struct{ *Engine }

func (r tunnelRouter) TestSTUN(now seam.Time, server netip.AddrPort) {
	r.reachability.RequestBinding(now, server)
}

func (r tunnelRouter) TestLinks() {
	for _, server := range r.overlay.Sample(limits.ObserversAtOnce) {
		r.links.To(server).Check()
	}
}

func (r tunnelRouter) Moved(now seam.Time) {
	r.reachability.Moved()
	r.links.Readdress(now, func(netip.AddrPort) bool { return true })
	r.advertise(now)
	r.discovery.Redial(now)
}

// Connectivity describes how the node is joined to its world.
func (e *Engine) Connectivity() inspect.Connectivity {
	c := e.reachability.Describe()
	if e.tunnel.Blocked() {
		c.NAT = inspect.NoUDP
	}
	c.Tunnel, c.Relaying = e.tunnel.Server(), e.links.Relaying()
	for _, relay := range e.links.Relays() {
		c.Relays = append(c.Relays, relay.Peer)
	}
	return c
}

// Links describes those that are open, and says whether the direct ones go through the node's tunnel.
func (e *Engine) Links() (open []inspect.Link, tunnelled bool) {
	for _, link := range e.links.All() {
		if link.Open() {
			open = append(open, link.Describe())
		}
	}
	return open, e.node.Tunnelled
}

// OpenLinks counts them.
func (e *Engine) OpenLinks() int {
	open, _ := e.links.Count()
	return open
}
