package driver

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/throng/throng/internal/seam"
)

// tunnels are the lifetime of a node's own tunnels and of those that it serves. They outlast the loop, whose last packets go
// through them.
type tunnels struct {
	ctx    context.Context
	cancel context.CancelFunc

	mu      sync.Mutex // Keeps a tunnel from beginning while Close waits.
	running sync.WaitGroup
}

func newTunnels() *tunnels {
	t := &tunnels{}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	return t
}

// begin reports false once the node is closing. Otherwise Close waits for running.Done.
func (t *tunnels) begin() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return false
	}
	t.running.Add(1)
	return true
}

func (t *tunnels) Close() error {
	t.mu.Lock()
	t.cancel()
	t.mu.Unlock()
	t.running.Wait()
	return nil
}

// An ownTunnel is one seam.Tunnel at the client.
type ownTunnel struct {
	queue  *packetQueue
	giveUp context.CancelFunc
	open   bool // The loop's: what the core has been told.
}

func (p *loop) openTunnel(seed string) {
	if p.tunnel != nil {
		p.tunnel.giveUp()
		p.tunnel = nil
	}
	if seed == "" {
		p.tunnelled.Store(false)
		return
	}
	ctx, giveUp := context.WithCancel(p.tunnels.ctx)
	t := &ownTunnel{queue: newPacketQueue(), giveUp: giveUp}
	p.tunnel = t
	p.tunnels.running.Go(func() {
		defer giveUp()
		p.post(event{tunnel: t, input: seam.Tunnelled{Seed: seed, Err: p.runTunnel(ctx, t, seed)}})
	})
}

// runTunnel returns why the tunnel has failed or ended.
func (d *Driver) runTunnel(ctx context.Context, t *ownTunnel, seed string) error {
	socket, err := d.dialTunnel(ctx, seed)
	if err != nil {
		return err
	}
	d.post(event{tunnel: t, input: seam.Tunnelled{Seed: seed}})
	wire := tunnelWire{socket: socket, queue: t.queue, counter: &d.counter, heartbeat: clientHeartbeat, silence: seam.TunnelSilence}
	return explainTunnelEnd(wire.run(ctx, func(packet []byte) {
		d.offer(event{tunnel: t, input: seam.Received{Carrier: seam.OwnTunnel, Data: packet}})
	}))
}

func explainTunnelEnd(err error) error {
	switch {
	case isTimeout(err):
		return fmt.Errorf("the tunnel's server has sent nothing for %v", seam.TunnelSilence)
	case errors.Is(err, errMalformedRecord):
		return errors.New("the tunnel's server sent something other than packets")
	}
	return errors.New("the tunnel was closed by its server or on the way there")
}
