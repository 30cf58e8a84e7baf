package seam

import "time"

// What all drivers keep to in tunnels.
const (
	// TunnelTimeout bounds the opening of a tunnel.
	TunnelTimeout = 4 * time.Second
	// TunnelSilence ends a tunnel whose server has sent nothing, not even the heartbeat that it owes
	// every second.
	TunnelSilence = 4 * time.Second
	// TunnelGather is the pause after a write to a tunnel that has left nothing waiting. The headers
	// and acknowledgements of a write cost more than most packets in it, and a busy server pays for them all.
	TunnelGather = 25 * time.Millisecond
	// TunnelLease is how long a server keeps a tunnel after its opening, or the last KeepTunnel.
	TunnelLease = 10 * time.Second
	// MaxTunnels bounds those that one node serves.
	MaxTunnels = 256
)

// Tunnel opens a WebSocket to a node, which is named as in Fetch, and closes any earlier one. It ends in Tunnelled. A tunnel
// carries packets between the two cores, and to nobody else. One with no Seed only closes, and has no outcome.
type Tunnel struct{ Seed string }

// Tunnelled says that the latest Tunnel has opened, or with Err that it has failed or has ended since. While none is open,
// packets for OwnTunnel are lost.
type Tunnelled struct {
	Seed string
	Err  error
}

// ServeTunnels starts to take others' tunnels, or stops and ends those that there are. It is off at the start.
type ServeTunnels struct{ On bool }

// KeepTunnel renews the lease of a tunnel that the node serves, since an admitted peer uses it.
type KeepTunnel struct{ Carrier Carrier }

func (Tunnel) output()       {}
func (ServeTunnels) output() {}
func (KeepTunnel) output()   {}
func (Tunnelled) input()     {}
