package driver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/libp2p/go-netroute"

	"github.com/throng/throng/internal/scope"
	"github.com/throng/throng/internal/seam"
)

const (
	// mappingLease is short so that the mapping of a node that crashed soon goes.
	mappingLease = 10 * time.Minute
	// renewEvery is far within the lease, because renewing is also how the node learns that the router has
	// restarted or has a new address.
	renewEvery = 30 * time.Second
	// A mapping is lost once renewTries renewals in a row have failed, renewRetry apart.
	renewTries = 3
	renewRetry = time.Second
	// A router that grants nothing is asked again ever more seldom.
	firstMappingRetry = 2 * time.Second
	lastMappingRetry  = 5 * time.Minute
	// releaseTimeout fits into Close, after the goodbyes have been sent and a request under way has ended.
	releaseTimeout = 400 * time.Millisecond
)

// A router forwards one outside port to the node's socket, by one protocol. The package that go-libp2p
// has for this cannot be interrupted, and never gives a NAT-PMP mapping back.
type router interface {
	outsideIP(ctx context.Context) (netip.Addr, error)
	// forward makes the mapping, or renews it on the same port if it can.
	forward(ctx context.Context) (port uint16, lease time.Duration, err error)
	release(ctx context.Context) error
}

// A portMapper keeps a mapping of the UDP port at whichever router it finds. It speaks NAT-PMP and UPnP, and not PCP.
type portMapper struct {
	// finders are tried in order.
	finders []func(context.Context) (router, error)
	public  scope.Ranges
	report  func(netip.AddrPort)
	log     *slog.Logger
}

// mappableAttachments leaves out IPv6, whose addresses come and go without concerning a NAT.
func (d *Driver) mappableAttachments() []attachment {
	return slices.DeleteFunc(d.attachments(), func(a attachment) bool { return !a.prefix.Addr().Is4() })
}

// mapPort keeps the node's port forwarded until ctx ends.
func (d *Driver) mapPort(ctx context.Context, attached []attachment) {
	atGateway := func(find func(context.Context, netip.Addr, netip.AddrPort) (router, error)) func(context.Context) (router, error) {
		return func(ctx context.Context) (router, error) {
			gateway, inside, err := d.defaultGateway(attached)
			if err != nil {
				return nil, err
			}
			return find(ctx, gateway, inside)
		}
	}
	mapper := portMapper{
		// NAT-PMP goes first because it is done, or refused, in one round trip.
		finders: []func(context.Context) (router, error){atGateway(findNATPMP), atGateway(findUPnP)},
		public:  d.config.Public,
		report:  func(addr netip.AddrPort) { d.post(event{input: seam.Mapped{Addr: addr}}) },
		log:     d.config.Logger,
	}
	mapper.run(ctx)
}

// defaultGateway returns the only device that is ever asked, and the socket's address on its network.
func (d *Driver) defaultGateway(attached []attachment) (gateway netip.Addr, inside netip.AddrPort, err error) {
	routes, err := netroute.New()
	if err != nil {
		return gateway, inside, fmt.Errorf("cannot read the routes: %w", err)
	}
	// Nothing is sent there. The address is one kept for examples, so only the default route leads to it.
	_, next, _, err := routes.Route(net.IPv4(203, 0, 113, 1))
	if err != nil {
		return gateway, inside, fmt.Errorf("no default route: %w", err)
	}
	gateway, _ = netip.AddrFromSlice(next.To4())
	for _, each := range attached {
		inside = netip.AddrPortFrom(each.prefix.Addr(), d.local.Port())
		if each.hasHost(gateway) && d.config.Public.Of(inside) == scope.Private {
			return gateway, inside, nil
		}
	}
	return gateway, inside, errors.New("the node shares no private network with its default gateway")
}

func (m *portMapper) run(ctx context.Context) {
	for wait := firstMappingRetry; ; wait = min(2*wait, lastMappingRetry) {
		for _, find := range m.finders {
			r, err := find(ctx)
			if err == nil {
				var held bool
				if held, err = m.hold(ctx, r); held {
					wait = firstMappingRetry
				}
			}
			if ctx.Err() != nil {
				return
			}
			m.log.Debug("no port mapping", "err", err)
		}
		if !pause(ctx, wait) {
			return
		}
	}
}

// hold keeps a mapping until it is lost or ctx ends, and reports whether there ever was one.
func (m *portMapper) hold(ctx context.Context, r router) (bool, error) {
	mapped, lease, err := m.request(ctx, r)
	if err != nil {
		return false, err
	}
	m.report(mapped)
	defer m.release(ctx, r)
	for failures := 0; failures < renewTries; {
		wait := max(min(lease/2, renewEvery), renewRetry)
		if !pause(ctx, wait) {
			return true, ctx.Err()
		}
		var addr netip.AddrPort
		if addr, lease, err = m.request(ctx, r); err != nil {
			failures++
			continue
		}
		if failures = 0; addr != mapped {
			mapped = addr
			m.report(mapped)
		}
	}
	return true, err
}

// request gives a lease of zero if it fails.
func (m *portMapper) request(ctx context.Context, r router) (netip.AddrPort, time.Duration, error) {
	ip, err := r.outsideIP(ctx)
	if err != nil {
		return netip.AddrPort{}, 0, err
	}
	if !ip.Is4() || !ip.IsGlobalUnicast() || m.public.Of(netip.AddrPortFrom(ip, 0)) != scope.Public {
		return netip.AddrPort{}, 0, fmt.Errorf("the router's own address, %s, is not public, so a mapping would not help", ip)
	}
	port, lease, err := r.forward(ctx)
	if err != nil {
		return netip.AddrPort{}, 0, err
	}
	if port == 0 || lease == 0 {
		return netip.AddrPort{}, 0, errors.New("the router granted an empty mapping")
	}
	return netip.AddrPortFrom(ip, port), lease, nil
}

func (m *portMapper) release(ctx context.Context, r router) {
	m.report(netip.AddrPort{})
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	if err := r.release(ctx); err != nil {
		m.log.Debug("port mapping not removed", "err", err)
	}
}
