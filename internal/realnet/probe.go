package realnet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/throng/throng/internal/seam"
)

// maxProbe is the largest packet that quic-go reads from a socket.
const maxProbe = 1452

// receiveProbes passes on the packets that come to the QUIC socket and are not QUIC.
func (d *Driver) receiveProbes() error {
	// quic-go drops them until its first read, so make one that returns at once.
	ended, cancel := context.WithCancel(d.ctx)
	cancel()
	if _, _, err := d.endpoint.ReadNonQUICPacket(ended, nil); err != nil && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("cannot use the socket on %s: %w", d.local, err)
	}
	d.tasks.Go(func() {
		packet := make([]byte, maxProbe)
		for {
			n, from, err := d.endpoint.ReadNonQUICPacket(d.ctx, packet)
			if err != nil {
				return
			}
			d.post(event{input: seam.Probed{From: addrPortOf(from), Data: slices.Clone(packet[:n])}})
		}
	})
	return nil
}

// probe has no outcome: to the core, one that cannot be sent is one that did not arrive.
func (d *Driver) probe(order seam.Probe) {
	if err := d.sendProbe(order); err != nil {
		d.config.Logger.Debug("probe not sent", "to", order.To, "err", err)
	}
}

func (d *Driver) sendProbe(order seam.Probe) error {
	if err := d.permitUDP(order.To); err != nil {
		return err
	}
	to := net.UDPAddrFromAddrPort(unmap(order.To))
	d.meter.sent.Add(udpCost(len(order.Data), 1, to))
	if delay, lost := d.config.Lag.draw(); lost || !pause(d.ctx, delay) {
		return nil
	}
	socket, err := listenPacket(d.config, netip.AddrPortFrom(d.local.Addr(), 0))
	if err != nil {
		return err
	}
	_, err = socket.WriteTo(order.Data, to)
	return errors.Join(err, socket.Close())
}
