package virtual

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/seam"
)

// Sizes in bytes, and times, of Linux's TCP under Go's HTTP.
const (
	tcpOverhead     = 20 + 32
	synSize         = tcpOverhead + 8
	tcpSegment      = 1448
	httpRequestSize = 120
	httpHeaderSize  = 120
	// tcpWindow is how many segments a server sends in one round trip. Here it does not grow.
	tcpWindow     = 10
	synTimeout    = time.Second
	minTCPTimeout = 200 * time.Millisecond
)

type tcpStep uint8

const (
	syn tcpStep = iota
	synAck
	request // Also the ACK that asks for more, or again.
	response
	tcpControl // An ACK or a FIN, which costs bytes and changes nothing.
)

// A fetchLeg says what a TCP packet is.
type fetchLeg struct {
	step tcpStep
	part uint16 // Of the response.
}

// A fetch is one HTTP request for a peer list. The client's timer stands for both ends'.
type fetch struct {
	host      *Host
	seed      string
	server    *socket
	connected bool
	over      bool
	roundTrip time.Duration
	backoff   time.Duration
	retry     timer
	giveUp    timer

	body    []byte
	arrived []bool // For each part of the response. Nil until the server has had the request.
	awaited int    // How many parts of the last window have not arrived.
}

func (h *Host) startFetch(seed string) {
	addr, err := netip.ParseAddrPort(seed)
	if err != nil {
		h.tell(seam.Fetched{Seed: seed, Err: fmt.Errorf("%w: on the virtual network a seed is what Node.Addr returns, not %q", failure.ErrInvalid, seed)})
		return
	}
	f := &fetch{host: h, seed: seed, server: h.network.socketAt(addr), backoff: synTimeout}
	f.retry = h.newTimer(func() {
		f.backoff *= 2
		f.ask()
	})
	f.giveUp = h.newTimer(func() {
		f.end(fmt.Errorf("%w: no answer from %s within %v", failure.ErrUnreachable, seed, seam.FetchTimeout))
	})
	f.giveUp.setAfter(seam.FetchTimeout)
	f.ask()
}

func (f *fetch) send(from *Host, to *socket, leg fetchLeg, size int) {
	p := from.packetTo(to, tcpPacket, size)
	p.fetch, p.leg = f, leg
	from.transmit(p)
}

func (f *fetch) ask() {
	if f.connected {
		f.send(f.host, f.server, fetchLeg{step: request}, tcpOverhead+httpRequestSize)
	} else {
		f.send(f.host, f.server, fetchLeg{step: syn}, synSize)
	}
	f.retry.setAfter(f.backoff)
}

func (f *fetch) askAfresh() {
	f.backoff = f.roundTrip + minTCPTimeout
	f.ask()
}

func (f *fetch) receive(h *Host, p *packet) {
	if f.over || h.state != running || f.host.state != running {
		return
	}
	switch p.leg.step {
	case syn:
		f.send(h, p.source, fetchLeg{step: synAck}, synSize)
	case synAck:
		if !f.connected {
			f.connected, f.roundTrip = true, 2*h.network.now.sub(p.sentAt)
			f.send(h, f.server, fetchLeg{step: tcpControl}, tcpOverhead)
			f.askAfresh()
		}
	case request:
		f.respond(h, p.source)
	case response:
		f.partArrived(int(p.leg.part))
	case tcpControl:
	}
}

// responseSize stops just past what the client would read.
func (f *fetch) responseSize() int { return httpHeaderSize + min(len(f.body), seam.MaxPeerList+1) }

func (f *fetch) respond(server *Host, client *socket) {
	if f.arrived == nil {
		f.body = server.peerList
		f.arrived = make([]bool, (f.responseSize()+tcpSegment-1)/tcpSegment)
		f.send(server, client, fetchLeg{step: tcpControl}, tcpOverhead)
	}
	f.awaited = 0
	for part, arrived := range f.arrived {
		if !arrived && f.awaited < tcpWindow {
			f.awaited++
			size := min(tcpSegment, f.responseSize()-part*tcpSegment)
			f.send(server, client, fetchLeg{step: response, part: uint16(part)}, tcpOverhead+size)
		}
	}
}

func (f *fetch) partArrived(part int) {
	if f.arrived[part] {
		return
	}
	f.arrived[part] = true
	f.awaited--
	f.send(f.host, f.server, fetchLeg{step: tcpControl}, tcpOverhead)
	switch {
	case !slices.Contains(f.arrived, false):
		f.send(f.host, f.server, fetchLeg{step: tcpControl}, tcpOverhead)
		f.end(f.checkBody())
	case f.awaited == 0:
		f.askAfresh()
	default:
		f.retry.setAfter(f.backoff)
	}
}

func (f *fetch) checkBody() error {
	switch {
	case len(f.body) == 0:
		return fmt.Errorf("%w: %s has no peer list yet", failure.ErrUnreachable, f.seed)
	case len(f.body) > seam.MaxPeerList:
		return fmt.Errorf("%w: the peer list of %s is over %d bytes", failure.ErrTooLarge, f.seed, seam.MaxPeerList)
	}
	return nil
}

func (f *fetch) end(err error) {
	f.over = true
	f.retry.stop()
	f.giveUp.stop()
	if err != nil {
		f.host.tell(seam.Fetched{Seed: f.seed, Err: err})
		return
	}
	f.host.tell(seam.Fetched{Seed: f.seed, Body: f.body, Fresh: true, Addrs: []netip.AddrPort{f.server.addr}})
}
