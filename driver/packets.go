package driver

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"slices"

	"github.com/throng/throng/driver/keep"
	"github.com/throng/throng/internal/seam"
)

// sortPacket gives a packet from the socket to the core or to QUIC. It may not keep data.
func (d *Driver) sortPacket(data []byte, from netip.AddrPort) {
	d.counter.received.Add(uint64(udpCost(len(data), from)))
	switch {
	case len(data) == 0, d.channels != nil && d.channels.Take(data, from):
	case data[0] >= seam.FirstQUICByte:
		if h := d.dht.Load(); h != nil && h.serving.Load() {
			h.socket.deliver(data, from)
		}
	case len(data) <= seam.MaxPacket:
		d.offer(event{input: seam.Received{Carrier: seam.Socket, From: from, Data: slices.Clone(data)}})
	}
}

func (p *loop) send(out seam.Send) {
	if out.Class == seam.Forwarding || out.Carrier > seam.OwnTunnel {
		p.config.showCarried(out.Data)
	}
	switch out.Carrier {
	case seam.Socket:
		if p.channels != nil && p.channels.Send(out.Data, out.To) {
			p.counter.charge(out.Class, len(out.Data))
		} else {
			p.sendUDP(out)
		}
	case seam.OwnTunnel:
		if p.tunnel != nil && p.tunnel.open {
			p.sendInTunnel(p.tunnel.queue, out)
		}
	default:
		if t := p.tunnelServer.find(out.Carrier); t != nil {
			p.sendInTunnel(t.queue, out)
		}
	}
}

// sendInTunnel leaves the gate to the tunnel's TCP connection.
func (d *Driver) sendInTunnel(queue *packetQueue, out seam.Send) {
	if len(out.Data) > 0 && len(out.Data) <= seam.MaxPacket {
		d.lag.do(func() { queue.push(out.Data, out.Class) })
	}
}

// sendUDP may keep the data. A packet that cannot be sent is lost, since a full buffer, a change of network or a firewall's
// reload soon passes.
func (d *Driver) sendUDP(out seam.Send) {
	if err := d.permitSocket(out.To); err != nil {
		d.tellUnsent(out.To, err)
		return
	}
	switch cost := udpCost(len(out.Data), out.To); {
	case !d.gate.pass(cost, out.Class):
		d.gate.hold(cost, out.Class, func() { d.lag.do(func() { d.writeUDP(out) }) })
	case d.lag != nil:
		d.lag.do(func() { d.writeUDP(out) })
	default:
		d.writeUDP(out) // The usual way, which allocates nothing.
	}
}

func (d *Driver) writeUDP(out seam.Send) {
	if err := d.socket.write(out.Data, unmap(out.To), int(out.HopLimit)); err != nil {
		d.tellUnsent(out.To, cmp.Or(keep.SystemCause(err), err))
	}
}

func (d *Driver) tellUnsent(to netip.AddrPort, err error) {
	now, last := d.Now(), d.unsentAt.Load()
	if now.Sub(seam.Time(last)) >= seam.UnsentEvery && d.unsentAt.CompareAndSwap(last, int64(now)) {
		d.offer(event{input: seam.Unsent{To: to, Err: err}})
	}
}

// probe has no outcome: to the core, one that cannot be sent is one that did not arrive.
func (d *Driver) probe(order seam.Probe) {
	if d.permitSocket(order.To) != nil {
		return
	}
	write := func() {
		d.lag.do(func() {
			if err := d.writeFromFreshSocket(order); err != nil {
				d.config.Logger.Debug("probe not sent", "to", order.To, "err", err)
			}
		})
	}
	if cost := udpCost(len(order.Data), order.To); d.gate.pass(cost, seam.Links) {
		write()
	} else {
		d.gate.hold(cost, seam.Links, write)
	}
}

func (d *Driver) writeFromFreshSocket(order seam.Probe) error {
	fresh, err := listenPacket(d.config, netip.AddrPortFrom(d.local.Addr(), 0))
	if err != nil {
		return err
	}
	_, err = fresh.WriteTo(order.Data, net.UDPAddrFromAddrPort(unmap(order.To)))
	return errors.Join(err, fresh.Close())
}
