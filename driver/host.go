package driver

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/transport"
	blankhost "github.com/libp2p/go-libp2p/p2p/host/blank"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	libp2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
	libp2pquic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	"github.com/multiformats/go-multiaddr"
	"github.com/quic-go/quic-go"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// maxEarlyRoutes bounds what is kept for a DHT that has not started. It is more than a routing table holds.
const maxEarlyRoutes = 256

// A dhtHost is libp2p and QUIC, which a node starts when it first serves. It has no connection manager and no identify.
type dhtHost struct {
	driver   *Driver
	serving  atomic.Bool
	socket   *quicSocket
	endpoint *endpoint
	book     *addressBook
	swarm    *swarm.Swarm
	kademlia *kademlia
	leases   sync.Map // From each network.Conn to the timer that closes it.
}

func (p *loop) serve(on bool) {
	h := p.dht.Load()
	if h == nil && on {
		var err error
		if h, err = p.startDHT(); err != nil {
			p.config.Logger.Error("cannot start the DHT", "err", err)
			return
		}
		p.dht.Store(h)
		for id, addrs := range p.routes {
			h.kademlia.route(peerIDOf(id), addrs)
		}
		p.routes = nil
	}
	if h != nil && h.serving.Swap(on) && !on {
		for _, conn := range h.swarm.Conns() {
			h.renew(conn, 0)
		}
	}
}

func (p *loop) route(order seam.Route) {
	if h := p.dht.Load(); h != nil {
		h.kademlia.route(peerIDOf(order.Peer), order.Addrs)
	} else if delete(p.routes, order.Peer); len(order.Addrs) > 0 && len(p.routes) < maxEarlyRoutes {
		p.routes[order.Peer] = order.Addrs
	}
}

func (p *loop) lookUp(order seam.Lookup) {
	h := p.dht.Load()
	p.tasks.Go(func() {
		found := seam.Found{Key: order.Key}
		if h != nil {
			found = h.kademlia.lookUp(order)
		}
		p.post(event{input: found})
	})
}

// startDHT leaves its parts for the driver to close, even if it fails.
func (d *Driver) startDHT() (*dhtHost, error) {
	key, err := crypto.UnmarshalEd25519PrivateKey(d.config.Key)
	if err != nil {
		return nil, fmt.Errorf("read the key: %w", err)
	}
	self := peerIDOf(ident.PeerOf(d.config.Key))
	h := &dhtHost{driver: d, socket: newQUICSocket(d)}
	if h.book, err = newAddressBook(self, key); err != nil {
		return nil, fmt.Errorf("make the peerstore: %w", err)
	}
	h.endpoint = newEndpoint(h.socket, d.config.Key)
	d.parts = append(d.parts, h.book, h.endpoint)

	quicTransport, err := d.newQUICTransport(key, h.endpoint)
	if err != nil {
		return nil, fmt.Errorf("start QUIC: %w", err)
	}
	bus := eventbus.NewBus()
	h.swarm, err = swarm.NewSwarm(self, h.book, bus,
		// A run of dead peers says nothing about the network, and must not stop the next dial.
		swarm.WithUDPBlackHoleSuccessCounter(nil),
		swarm.WithIPv6BlackHoleSuccessCounter(nil),
	)
	if err != nil {
		return nil, fmt.Errorf("make the swarm: %w", err)
	}
	d.parts = append(d.parts, h.swarm)
	if err := h.swarm.AddTransport(dhtTransport{quicTransport, h}); err != nil {
		return nil, fmt.Errorf("add QUIC to the swarm: %w", err)
	}
	h.swarm.Notify(&network.NotifyBundle{ConnectedF: h.connected, DisconnectedF: h.disconnected})

	blank := blankhost.NewBlankHost(h.swarm, blankhost.WithEventBus(bus))
	h.swarm.SetStreamHandler(func(stream network.Stream) { negotiate(blank, stream) })
	if h.kademlia, err = newKademlia(h, blank); err != nil {
		return nil, fmt.Errorf("start Kademlia: %w", err)
	}
	d.parts = append(d.parts, h.kademlia.dht)

	// The address at which the endpoint was lent.
	if err := h.swarm.Listen(multiaddrOf(netip.AddrPortFrom(netip.IPv4Unspecified(), d.local.Port()))); err != nil {
		return nil, fmt.Errorf("listen on %s (QUIC): %w", d.local, err)
	}
	return h, nil
}

func (d *Driver) newQUICTransport(key crypto.PrivKey, e *endpoint) (transport.Transport, error) {
	// These keys are for sockets that reuse would open itself, and it opens none.
	reuse, err := quicreuse.NewConnManager(quic.StatelessResetKey{}, quic.TokenGeneratorKey{})
	if err != nil {
		return nil, err
	}
	d.parts = append(d.parts, reuse)
	if err := e.lendTo(reuse); err != nil {
		return nil, err
	}
	return libp2pquic.NewTransport(key, reuse, nil, nil, nil, libp2pquic.WithTLSIdentityOption(libp2ptls.WithCertTemplate(timelessCertificate())))
}

// timelessCertificate is valid whatever a peer's clock says. Dates prove nothing here: a node signs its own
// certificate, and is known by the key that vouches for it.
func timelessCertificate() *x509.Certificate {
	return &x509.Certificate{
		Subject: pkix.Name{SerialNumber: "1"}, // It names the issuer too, which may not be empty.
		// Before the dates to which clocks fall back: 1601 on Windows, and 1970.
		NotBefore: time.Date(1600, time.January, 1, 0, 0, 0, 0, time.UTC),
		// RFC 5280's date for no expiry.
		NotAfter: time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC),
	}
}

// negotiate hands a peer's stream to its handler, with a deadline. The blank host's own would wait for ever.
func negotiate(h host.Host, stream network.Stream) {
	_ = stream.SetDeadline(time.Now().Add(seam.LookupStepTimeout))
	name, handle, err := h.Mux().Negotiate(stream)
	if err == nil {
		err = handle(name, stream)
	}
	if err != nil {
		_ = stream.Reset()
	}
}

// A dhtTransport gives the swarm a dhtListener.
type dhtTransport struct {
	transport.Transport
	host *dhtHost
}

func (t dhtTransport) Listen(at multiaddr.Multiaddr) (transport.Listener, error) {
	listener, err := t.Transport.Listen(at)
	if err != nil {
		return nil, err
	}
	return &dhtListener{listener, t.host}, nil
}

type dhtListener struct {
	transport.Listener
	host *dhtHost
}

// Multiaddr gives the true address, by which the swarm tells a dial to itself.
func (l *dhtListener) Multiaddr() multiaddr.Multiaddr { return multiaddrOf(l.host.driver.local) }

func (l *dhtListener) Accept() (transport.CapableConn, error) {
	defer l.host.endpoint.accepted.taken()
	return l.Listener.Accept()
}
