// Package harness lets the simulator, the operator and tests make and examine nodes in ways that games cannot. Games cannot
// import it, so it adds nothing to the API of package facade. It imports only from internal.
package harness

import (
	"context"
	"crypto/ecdh"
	"net"
	"net/netip"
	"time"

	"github.com/flynn/noise"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/seam"
)

// Tuning holds the settings that only experiments change.
type Tuning struct {
	// Tier forces a tier of interest management on every entity.
	Tier inspect.Tier
	// Neighbours, if not zero, is the most that an entity has before it is crowded, so that a small world can have bundles.
	Neighbours int
	// STUNServers are asked where they see the node, beside its relays.
	STUNServers []netip.AddrPort
	// Verify replaces ed25519.Verify, so that a simulator can check each signature once.
	Verify func(signer ident.PeerID, message, signature []byte) bool
	// Ciphers replaces those of sessions, on a virtual network.
	Ciphers func(static *ecdh.PrivateKey) noise.CipherSuite
	// ListenPacket replaces the UDP sockets of a real node, which then opens no TCP port.
	ListenPacket func(addr netip.AddrPort) (net.PacketConn, error)
	// Lag replaces facade.Config.Lag with one that may change. A loss of 1 is a crash. It is called from many goroutines.
	Lag func() Lag
	// Carried is shown all that a real node relays or tunnels, as that node could read it. It is called from many goroutines.
	Carried func(data []byte)
}

// Lag is facade.Lag.
type Lag struct {
	Delay, Jitter time.Duration
	Loss          float64
}

// A Host is what a driver gives to a node that it will run.
type Host struct {
	Driver seam.Driver
	// Epoch is where facade.Node.Now counts from: the wall clock at seam.Time zero, as it stood at the start.
	Epoch time.Time
	// Entropy is the source of all the node's randomness, its key included if Config has none.
	Entropy [32]byte
	// CellSize is the world's, if known. It lets Spawn refuse at once what it would refuse after
	// a real Join. The core learns the size from its peers.
	CellSize float64
}

// A Hosted node waits for its driver's first input.
type Hosted struct {
	Peer ident.PeerID
	Core seam.Core // Safe beside the game's calls on Node.
}

// Options change what facade.Join does.
type Options struct {
	Tuning Tuning
	// Host, if not nil, runs the node in place of real sockets. Join then returns at once.
	Host *Host
	// Bans are signed ones that the node knows before it admits anyone.
	Bans [][]byte
}

type optionsKey struct{}

// With returns a context that carries options to facade.Join.
func With(ctx context.Context, options Options) context.Context {
	return context.WithValue(ctx, optionsKey{}, options)
}

// Tuned is With for a real node.
func Tuned(ctx context.Context, tuning Tuning) context.Context {
	return With(ctx, Options{Tuning: tuning})
}

// OptionsOf returns zero options for a game's context.
func OptionsOf(ctx context.Context) Options {
	options, _ := ctx.Value(optionsKey{}).(Options)
	return options
}
