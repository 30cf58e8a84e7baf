package virtual

import (
	"fmt"
	"slices"
	"time"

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

// A tcpLabel says what a TCP packet is.
type tcpLabel struct {
	step tcpStep
	part uint16 // Of the response.
}

// An exchange is one HTTP request and its response. The client's timer stands for both ends'.
type exchange struct {
	host      *Host
	server    *socket
	serve     func(server *Host, client *socket) []byte
	done      func([]byte, error)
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

// startExchange calls serve at the server for the body of the response, and done at the client.
func (h *Host) startExchange(server *socket, timeout time.Duration, serve func(server *Host, client *socket) []byte, done func([]byte, error)) *exchange {
	x := &exchange{host: h, server: server, serve: serve, done: done, backoff: synTimeout}
	x.retry = h.newTimer(func() {
		x.backoff *= 2
		x.ask()
	})
	x.giveUp = h.newTimer(func() {
		x.cancel()
		done(nil, unreachable(fmt.Sprintf("no answer from %v within %v", server.addr, timeout)))
	})
	x.giveUp.setAfter(timeout)
	x.ask()
	return x
}

func (x *exchange) send(from *Host, to *socket, label tcpLabel, size int) {
	p := from.packetTo(to, httpPacket, size)
	p.exchange, p.label, p.tcp = x, label, true
	from.transmit(p)
}

func (x *exchange) ask() {
	if x.connected {
		x.send(x.host, x.server, tcpLabel{step: request}, tcpOverhead+httpRequestSize)
	} else {
		x.send(x.host, x.server, tcpLabel{step: syn}, synSize)
	}
	x.retry.setAfter(x.backoff)
}

func (x *exchange) askAfresh() {
	x.backoff = x.roundTrip + minTCPTimeout
	x.ask()
}

func (x *exchange) receive(h *Host, p *packet) {
	if x.over || h.state != running || x.host.state != running {
		return
	}
	switch p.label.step {
	case syn:
		x.send(h, p.source, tcpLabel{step: synAck}, synSize)
	case synAck:
		if !x.connected {
			x.connected, x.roundTrip = true, 2*h.network.now.sub(p.sentAt)
			x.send(h, x.server, tcpLabel{step: tcpControl}, tcpOverhead)
			x.askAfresh()
		}
	case request:
		x.respond(h, p.source)
	case response:
		x.partArrived(int(p.label.part))
	case tcpControl:
	}
}

// responseSize stops just past what the client would read.
func (x *exchange) responseSize() int { return httpHeaderSize + min(len(x.body), seam.MaxPeerList+1) }

func (x *exchange) respond(server *Host, client *socket) {
	if x.arrived == nil {
		x.body = x.serve(server, client)
		x.arrived = make([]bool, (x.responseSize()+tcpSegment-1)/tcpSegment)
		x.send(server, client, tcpLabel{step: tcpControl}, tcpOverhead)
	}
	x.awaited = 0
	for part, arrived := range x.arrived {
		if !arrived && x.awaited < tcpWindow {
			x.awaited++
			size := min(tcpSegment, x.responseSize()-part*tcpSegment)
			x.send(server, client, tcpLabel{step: response, part: uint16(part)}, tcpOverhead+size)
		}
	}
}

func (x *exchange) partArrived(part int) {
	if x.arrived[part] {
		return
	}
	x.arrived[part] = true
	x.awaited--
	x.send(x.host, x.server, tcpLabel{step: tcpControl}, tcpOverhead)
	switch {
	case !slices.Contains(x.arrived, false):
		x.send(x.host, x.server, tcpLabel{step: tcpControl}, tcpOverhead)
		x.cancel()
		x.done(x.body, nil)
	case x.awaited == 0:
		x.askAfresh()
	default:
		x.retry.setAfter(x.backoff)
	}
}

func (x *exchange) cancel() {
	x.over = true
	x.retry.stop()
	x.giveUp.stop()
}
