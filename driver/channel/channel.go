package channel

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pion/dtls/v3"
	"github.com/pion/dtls/v3/pkg/protocol/recordlayer"
	"github.com/pion/logging"
	"github.com/pion/sctp"
	"github.com/pion/transport/v4/packetio"
	"golang.org/x/time/rate"

	"github.com/throng/throng/internal/seam"
)

const (
	// mostWaiting bounds what a channel holds, on its way in and on its way out. The core repeats what matters.
	mostWaiting = 64 << 10
	// No message needs more than two pieces, but a page could send many that never make one.
	mostPieces = 256
	// The last packets of a channel, with a goodbye among them, have this long to leave.
	longestDrain = 20 * time.Millisecond
)

var (
	silent         = &logging.DefaultLoggerFactory{Writer: io.Discard}
	ownCertificate = sync.OnceValue(certificate)
)

type channel struct {
	remote netip.AddrPort
	conn   *pageConn
	ctx    context.Context
	end    context.CancelFunc
	expiry *time.Timer
	// Nil until it is open.
	stream atomic.Pointer[sctp.Stream]
	// The core has renewed its lease.
	admitted atomic.Bool
	budget   *rate.Limiter
}

func newChannel(remote netip.AddrPort, write func([]byte)) *channel {
	c := &channel{remote: remote, conn: &pageConn{Buffer: packetio.NewBuffer(), remote: net.UDPAddrFromAddrPort(remote), write: write}}
	c.conn.SetLimitSize(mostWaiting)
	c.budget = rate.NewLimiter(pageRate, pageRate)
	c.ctx, c.end = context.WithCancel(context.Background())
	c.expiry = time.AfterFunc(handshakeTimeout, c.end)
	return c
}

// run returns when the channel has failed or ended. Nobody needs the reason: the core finds another way, or gives its link up.
func (c *channel) run(lease time.Duration, deliver func([]byte)) {
	defer c.expiry.Stop()
	defer c.end()
	// The cookie of DTLS proves the page's address. A browser asks for SRTP although it has no media.
	secure, err := dtls.ServerWithOptions(c.conn, c.conn.remote, dtls.WithCertificates(ownCertificate()), dtls.WithLoggerFactory(silent),
		dtls.WithSRTPProtectionProfiles(dtls.SRTP_AEAD_AES_128_GCM, dtls.SRTP_AES128_CM_HMAC_SHA1_80))
	if err != nil {
		return
	}
	defer func() { _ = secure.Close() }()
	context.AfterFunc(c.ctx, func() { time.AfterFunc(longestDrain, func() { _ = secure.Close() }) })
	if secure.HandshakeContext(c.ctx) != nil {
		return
	}
	association, err := sctp.ServerWithOptions(sctp.WithNetConn(secure), sctp.WithLoggerFactory(silent), sctp.WithMaxReceiveBufferSize(mostWaiting),
		sctp.WithMaxReassemblyQueueEntries(mostPieces))
	if err != nil {
		return
	}
	defer func() { _ = association.Close() }()
	stream, err := association.OpenStream(0, sctp.PayloadTypeWebRTCBinary)
	if err != nil {
		return
	}
	stream.SetReliabilityParams(true, sctp.ReliabilityTypeRexmit, 0)
	c.expiry.Reset(lease)
	c.stream.Store(stream)
	for buffer := make([]byte, seam.MaxPacket); ; {
		size, err := stream.Read(buffer)
		if err != nil {
			return
		}
		deliver(slices.Clone(buffer[:size]))
	}
}

// take passes only sealed records to an open channel, since anyone could forge a plain alert that ends it.
func (c *channel) take(packet []byte) {
	if c.stream.Load() == nil || isSealed(packet) {
		c.conn.push(packet)
	}
}

func isSealed(packet []byte) bool {
	records, err := recordlayer.UnpackDatagram(packet)
	return err == nil && !slices.ContainsFunc(records, func(record []byte) bool {
		var header recordlayer.Header
		return header.Unmarshal(record) != nil || header.Epoch == 0
	})
}

func (c *channel) send(packet []byte) (open bool) {
	stream := c.stream.Load()
	if stream != nil && stream.BufferedAmount() < mostWaiting {
		_, _ = stream.WriteSCTP(packet, sctp.PayloadTypeWebRTCBinary) // One that fails is lost.
	}
	return stream != nil
}

// A pageConn is the part of the node's socket that one page talks to.
type pageConn struct {
	*packetio.Buffer
	remote *net.UDPAddr
	write  func([]byte)
}

func (c *pageConn) push(packet []byte) { _, _ = c.Write(packet) } // A full buffer drops it.

func (c *pageConn) ReadFrom(packet []byte) (int, net.Addr, error) {
	size, err := c.Read(packet)
	if errors.Is(err, io.EOF) {
		err = net.ErrClosed
	}
	return size, c.remote, err
}

func (c *pageConn) WriteTo(packet []byte, _ net.Addr) (int, error) {
	c.write(packet)
	return len(packet), nil
}

func (c *pageConn) LocalAddr() net.Addr              { return new(net.UDPAddr) }
func (c *pageConn) SetDeadline(at time.Time) error   { return c.SetReadDeadline(at) }
func (c *pageConn) SetWriteDeadline(time.Time) error { return nil }
