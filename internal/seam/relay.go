package seam

import (
	"time"

	"github.com/throng/throng/internal/ident"
)

// What both drivers keep to when they carry for others, or are carried.
const (
	// CircuitTimeout bounds a Circuit and a Reserve.
	CircuitTimeout = 3 * time.Second
	// ReservationTime is how long a relay keeps a reservation that is not renewed.
	ReservationTime = time.Hour
	// TunnelTimeout bounds the opening of a tunnel.
	TunnelTimeout = 4 * time.Second
	// TunnelSilence ends a tunnel whose server has sent nothing, not even the heartbeat that it owes
	// every second.
	TunnelSilence = 4 * time.Second
	// TunnelGather is the pause after a write to a tunnel that has left nothing waiting. The headers
	// and acknowledgements of a write cost more than most packets in it, and a busy server pays for them all.
	TunnelGather = 25 * time.Millisecond
	// CarriedEvery is the pace of Carried.
	CarriedEvery = time.Second

	// MaxCircuits bounds those that a relay carries, and MaxCircuitsPerPeer those that run over one
	// connection, at either of its ends.
	MaxCircuits        = 2048
	MaxCircuitsPerPeer = 256
	// MaxReservations bounds the peers that can be reached through one relay.
	MaxReservations = 1024
	// MaxTunnels bounds those that one node serves.
	MaxTunnels = 256
)

// Circuit opens a connection to a peer that has a reservation at the relay on the other end of Via. It is
// encrypted from end to end. It ends in Connected or CircuitFailed, whatever other connections there are.
// Via need not have been admitted yet: the relay holds the request until it has admitted its own end.
type Circuit struct {
	Peer ident.PeerID
	Via  ConnID
}

// CircuitFailed ends a Circuit that gave no connection, even if Via has been hung up since.
type CircuitFailed struct {
	Peer ident.PeerID
	Via  ConnID
	Err  error
}

// Reserve asks the relay on the other end of Via to let others reach this node through it, until
// ReservationTime has passed or the two have no connection left. It ends in Reserved.
type Reserve struct{ Via ConnID }

// Reserved ends a Reserve.
type Reserved struct {
	Via ConnID
	Err error
}

// Carry sets how many wire bytes a second the node may send for others, in circuits and tunnels together.
// Beyond that, circuits wait and tunnels drop packets. Zero, as at the start, refuses new reservations,
// circuits and tunnels, and ends the circuits and tunnels that there are.
type Carry struct{ Rate int }

// Carried comes every CarriedEvery while the node carries any circuit or tunnel.
type Carried struct {
	// Bytes were sent for others since the last Carried, as Carry counts them.
	Bytes int
	// Conns are the connections that circuits run over, in ascending order.
	Conns []ConnID
}

// Tunnel opens a WebSocket to a node, which is named as in Fetch, and closes any earlier one. It ends in
// Tunnelled. The server gives the tunnel a UDP port of its own, where only replies come in: the node can dial
// through it, but not be dialled. The server passes only packets for itself until it has admitted a connection
// that came through the tunnel.
//
// Once a tunnel has opened, all dials leave from the node's tunnel, those under way included, and get
// nowhere while there is none. That lasts until a Tunnel with no Seed, which has no outcome.
type Tunnel struct{ Seed string }

// Tunnelled says that the latest Tunnel has opened, or with Err that it has failed or has ended since.
// The connections that went through it go silent.
type Tunnelled struct {
	Seed string
	Err  error
}

func (Circuit) output() {}
func (Reserve) output() {}
func (Carry) output()   {}
func (Tunnel) output()  {}

func (CircuitFailed) input() {}
func (Reserved) input()      {}
func (Carried) input()       {}
func (Tunnelled) input()     {}
