// Package driver runs a core on real sockets.
//
// It reads the node's UDP socket, and gives each packet to the core or to QUIC, on which libp2p runs the DHT. One goroutine,
// the loop, calls the core. Whatever may block runs on another goroutine and posts its outcome to the loop.
//
// It is an engine part, not public API. It knows a core only through the seam, and imports only keep, proto and internal.
package driver

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/origin"
	"github.com/throng/throng/internal/scope"
	"github.com/throng/throng/internal/seam"
)

// Config describes one node's place on the network.
type Config struct {
	World ident.WorldID
	Key   ed25519.PrivateKey
	// Listen is host:port. Empty: every interface, a free port.
	Listen string
	Lag    Lag
	// ChangingLag, if not nil, is asked in place of Lag for each packet, from many goroutines.
	ChangingLag func() Lag
	// TLS, if set, lets the TCP port speak HTTPS beside plain HTTP.
	TLS *tls.Config
	// PeerFile is where seam.Remember stores its list. Empty: nowhere.
	PeerFile string
	// PortMapping asks the router to forward a port, and LAN announces the node there and looks for others.
	PortMapping, LAN bool
	Public           scope.Ranges
	// Pages makes the node take web pages, with those of Origins wherever they are; see takesPage.
	Pages   bool
	Origins origin.List
	// ListenPacket replaces the UDP sockets, those of probes too. The node then uses neither TCP
	// nor DNS, so its seeds must be multiaddrs.
	ListenPacket func(addr netip.AddrPort) (net.PacketConn, error)
	// Carried, if not nil, is shown what the node forwards and what passes the tunnels that it serves, so that a test can
	// play an eavesdropper.
	Carried func(data []byte)
	// Logger is never nil.
	Logger *slog.Logger
}

func (c *Config) showCarried(data []byte) {
	if c.Carried != nil {
		c.Carried(data)
	}
}

// clockStart is the first reading of a node's clock, because seam.Time zero means "not yet".
const clockStart = time.Second

// A Driver runs one core. It implements seam.Driver.
type Driver struct {
	config     Config
	epoch      time.Time
	local      netip.AddrPort // As bound, so perhaps unspecified.
	interfaces func() ([]netip.Addr, error)
	proxies    proxies
	roots      *x509.CertPool // Nil, which means the system's, but for tests.

	counter      trafficCounter
	gate         *socketGate
	lag          *lagLine // Nil unless the node lags.
	socket       *socket
	unsentAt     atomic.Int64            // The seam.Time of the last Unsent.
	dht          atomic.Pointer[dhtHost] // Nil until the node first serves.
	verdicts     verdicts
	channels     Channels // Nil unless the node takes pages.
	tunnels      *tunnels
	tunnelServer *tunnelServer
	tunnelled    atomic.Bool // From the opening of a tunnel until the core wants none.
	peerList     atomic.Pointer[[]byte]
	peerFile     peerFile

	inbox   chan event
	wake    chan struct{}
	closing chan struct{} // Closed to ask the loop for its last rounds.
	stopped chan struct{} // Closed once nobody reads the inbox.

	ctx    context.Context // Ends after the loop.
	cancel context.CancelFunc
	tasks  sync.WaitGroup
	parts  []io.Closer // In the order of their making.

	claim sync.Once // Taken by Run, or by a Close that comes first.
	close func() error
}

var _ seam.Driver = (*Driver)(nil)

// Listen binds the node's sockets. Packets wait for Run.
func Listen(config Config) (*Driver, error) {
	if len(config.Key) != ed25519.PrivateKeySize {
		return nil, fmt.Errorf("%w key: it has %d bytes, and an Ed25519 private key has %d",
			failure.ErrInvalid, len(config.Key), ed25519.PrivateKeySize)
	}
	if config.Pages && NewChannels == nil {
		return nil, errNoChannels
	}
	if err := config.Lag.check(); err != nil {
		return nil, err
	}
	d := &Driver{
		config:     config,
		epoch:      time.Now().Add(-clockStart),
		interfaces: interfaceAddrs,
		proxies:    proxiesFromEnvironment(),
		tunnels:    newTunnels(),
		inbox:      make(chan event, inboxSize),
		wake:       make(chan struct{}, 1),
		closing:    make(chan struct{}),
		stopped:    make(chan struct{}),
	}
	d.ctx, d.cancel = context.WithCancel(context.Background())
	d.gate = newSocketGate(&d.counter, d.Now)
	d.tunnelServer = newTunnelServer(d)
	d.close = sync.OnceValue(d.shutDown)
	if err := d.assemble(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Driver) assemble() error {
	udp, tcp, err := bind(d.config)
	if err != nil {
		return err
	}
	d.local = addrPortOf(udp.LocalAddr())
	d.socket = newSocket(udp)
	d.parts = append(d.parts, d.socket, d.gate, d.tunnels)
	if d.config.lags() {
		d.lag = newLagLine(d.config.lagNow)
		d.parts = append(d.parts, d.lag)
	}
	if d.config.Pages {
		d.channels = NewChannels(d.writeForChannel, d.deliverFromChannel)
		d.parts = append(d.parts, d.channels)
	}
	d.tasks.Go(func() { d.socket.receive(d.sortPacket) })
	if tcp != nil {
		d.serveWeb(tcp)
	}
	return nil
}

// Run hands core its first input, starts the loop and returns. It does nothing after an earlier
// Run or Close.
func (d *Driver) Run(core seam.Core) {
	d.claim.Do(func() {
		addrs := d.listeningAddrs()
		core.Handle(d.Now(), seam.Listening{Addrs: addrs})
		if d.local.Addr().IsUnspecified() {
			d.tasks.Go(func() { d.watchInterfaces(addrs) })
		}
		d.startLocalServices()
		d.tasks.Go(newLoop(d, core).run)
	})
}

// Epoch returns the instant of seam.Time zero, with the monotonic reading that Now counts from.
func (d *Driver) Epoch() time.Time { return d.epoch }

// WallEpoch implements seam.Driver.
func (d *Driver) WallEpoch() time.Time {
	now := time.Now()
	return now.Round(0).Add(-now.Sub(d.epoch))
}

// Now reads the node's monotonic clock.
func (d *Driver) Now() seam.Time { return seam.Time(time.Since(d.epoch)) }

// Wake makes the loop poll the core.
func (d *Driver) Wake() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// Traffic returns what has passed through the node's sockets.
func (d *Driver) Traffic() seam.Traffic { return d.counter.read() }

// Close implements seam.Driver. It may be called again, but not by the core.
func (d *Driver) Close() error { return d.close() }

func (d *Driver) shutDown() error {
	d.claim.Do(func() { close(d.stopped) })
	close(d.closing)
	<-d.stopped

	d.cancel()
	var errs []error
	for _, part := range slices.Backward(d.parts) {
		errs = append(errs, part.Close())
	}
	d.tasks.Wait()
	return errors.Join(errs...)
}

// pause reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
