package virtual

import (
	"fmt"
	"maps"
	"net/netip"
	"time"
)

const (
	// flowTimeout is how long Linux remembers a UDP flow that has had no reply.
	flowTimeout = 30 * time.Second
	// fewFlows is the size below which a router's table is not worth sweeping.
	fewFlows = 64
)

// A NAT is a kind of router between a host and the network.
type NAT uint8

// The kinds of NAT. Public is none at all.
const (
	Public NAT = iota
	FullCone
	PortRestricted
	Symmetric
	NoUDP
	ProxyOnly
	NATs // How many there are.
)

// A behaviour keeps what a router does to packets that leave apart from what it lets in.
type behaviour struct {
	name string
	// portPerDestination is the mapping. Without it, all UDP leaves from one outside port.
	portPerDestination bool
	// repliesOnly is the filtering: nothing comes in unless the host has lately sent to its source.
	repliesOnly bool
	dropsUDP    bool
	// webOnly passes TCP only to a host on the web's port, as an HTTP proxy does.
	webOnly bool
}

var behaviours = [NATs]behaviour{
	Public:         {name: "public"},
	FullCone:       {name: "fullcone"},
	PortRestricted: {name: "portrestricted", repliesOnly: true},
	Symmetric:      {name: "symmetric", repliesOnly: true, portPerDestination: true},
	NoUDP:          {name: "noudp", repliesOnly: true, dropsUDP: true},
	ProxyOnly:      {name: "proxy", repliesOnly: true, dropsUDP: true, webOnly: true},
}

func (k NAT) String() string {
	if k >= NATs {
		return fmt.Sprintf("NAT(%d)", uint8(k))
	}
	return behaviours[k].name
}

// A router has one host behind it, and one address on the network.
type router struct {
	kind   NAT
	inside *socket // Nil once the router has given up its address.
	// front is the outside port that matches the inside one. All TCP is taken to use it.
	front   *socket
	flows   map[addrKey]*flow // By destination.
	sweepAt int
	// How many ports it has opened beside that.
	ports int
}

// A flow is what a router remembers of the UDP that went to one address and port.
type flow struct {
	outside *socket
	expires instant
}

// putBehindRouter puts inside behind a new router, in the place of any that it had.
func putBehindRouter(inside, front *socket, kind NAT) {
	if old := inside.wayOut; old != nil {
		old.inside = nil
	}
	r := &router{kind: kind, inside: inside, front: front, flows: map[addrKey]*flow{}, sweepAt: fewFlows}
	inside.wayOut, front.wayIn = r, r
}

// letOut gives a packet its outside source, or reports false if it may not leave.
func (r *router) letOut(p *packet) bool {
	does := &behaviours[r.kind]
	p.source = r.front
	switch {
	case p.tcp != nil:
		to := p.destination.listener()
		return !does.webOnly || to != nil && to.onWebPort
	case does.dropsUDP:
		return false
	case does.repliesOnly && !p.fresh:
		p.source = r.flowTo(keyOf(p.destination.addr)).outside
	}
	return true
}

func (r *router) flowTo(destination addrKey) *flow {
	now, f := r.inside.host.now(), r.flows[destination]
	if f == nil || now > f.expires {
		r.sweep(now)
		f = &flow{outside: r.front}
		if behaviours[r.kind].portPerDestination {
			r.ports++
			f.outside = &socket{addr: netip.AddrPortFrom(r.front.addr.Addr(), uint16(firstSparePort+r.ports%sparePorts)), wayIn: r}
		}
		r.flows[destination] = f
	}
	f.expires = now.add(flowTimeout)
	return f
}

// sweep frees the flows that have expired. Their order makes no difference.
func (r *router) sweep(now instant) {
	if len(r.flows) >= r.sweepAt {
		maps.DeleteFunc(r.flows, func(_ addrKey, f *flow) bool { return now > f.expires })
		r.sweepAt = max(fewFlows, 2*len(r.flows))
	}
}

// letIn gives a packet its inside destination, or reports false if it is filtered out.
func (r *router) letIn(p *packet) bool {
	outside := p.destination
	p.destination = r.inside
	switch {
	case !behaviours[r.kind].repliesOnly:
		return true
	case p.tcp != nil:
		// With no SYN let in, any other segment belongs to a connection that the host opened.
		return p.reset || p.tcp.other != nil
	}
	f := r.flows[keyOf(p.source.addr)]
	return !p.fresh && f != nil && f.outside.addr == outside.addr && r.inside.host.now() <= f.expires
}
