package facade

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/priority"
)

const (
	defaultCellSize   = 1000
	defaultUpstream   = 125_000
	defaultDownstream = 1_250_000
	// With less upstream, a node's first link fails before it has seen anyone. A founder with less cannot answer a handshake in time.
	leastUpstream, leastFounderUpstream = 900, 700
	// playableUpstream gives a first view in about a second.
	playableUpstream = 6000
	// A handshake takes a round trip and is given up after 3 s.
	longestLag = time.Second
)

// Unlimited as Config.Upstream sets no ceiling. The node starts at 1 Mbit/s, and finds out how much more its line carries.
const Unlimited = priority.NoCeiling

// Config says which world to join, and how. Only World is required.
type Config struct {
	// World names the world. Peers of different worlds never meet.
	World string
	// Version is the game's own. A peer with another is refused, unless each of the two finds the other's Compatible.
	Version string
	// Compatible says which other versions this one plays with; see Versions. It must be quick, and must not call the node.
	// Give all versions of one family the same rule, since two peers that refuse each other may meet in a world that admits
	// both. Nil: only the same Version.
	Compatible func(version string) bool
	// Seeds are peers to join through, each a host:port, the URL of a peer list, or a multiaddr. Any
	// node that can be dialled will do, and one that answers is enough. None: start the world.
	Seeds []string
	// Listen is the host:port to listen on, for UDP and TCP. Empty: every interface, a free port.
	// A node that listens on loopback talks only to loopback.
	Listen string
	// Key is the node's identity; see LoadOrCreateKey. Nil: a fresh one. Two running nodes must not
	// share a key.
	Key ed25519.PrivateKey
	// Authority makes the world a closed one. It is the public key that "throng operator init" prints, and part of the
	// world's identity. Empty: anyone may join.
	Authority string
	// Ticket is that authority's word that the peer with this Key may join. See package operator.
	Ticket string
	// BanFile is where a node of a closed world keeps the bans, so that it admits no banned peer after a restart. Give one
	// to any node that others join through; an operator's is operator.BanFile. It is made if it is missing, and Join
	// fails if it is damaged or cannot be made. Empty: the node learns the bans from its peers.
	BanFile string
	// Operators are the peers that may answer this node's requests, and whose static entities it shows. In a closed world, none
	// means any whose ticket has the role "operator". In an open world anyone can claim to be one, so name them here or in each Request.
	Operators []PeerID
	// CellSize is the edge of the cubes that the world is divided into, and the largest interest. About
	// four times the usual interest serves best. The founder sets it (0: 1,000). Others leave it at 0 to
	// adopt it, and a conflict is an error. A sphere as large as a cell touches some thirty of them, each with a server to talk to,
	// and a cell a hundred times the interest puts too many players on one server.
	CellSize float64
	// Upstream is the most that the node sends in any second, in wire bytes (0: 125,000; or Unlimited). It finds out by
	// itself if its line carries less. What is near and its own goes first. Upstream is at least 900, or 700 with no
	// Seeds, and play needs about 6,000. Under 18,750 a node does no work for others, unless it has founded the world. The ceiling
	// leaves out TCP's repeats, DNS and what stays on the LAN, and under 3,200 one large packet may exceed it.
	//
	// Downstream is what it asks its peers to keep within together (0: 1,250,000, which grows with an Unlimited upstream).
	Upstream, Downstream int
	// DeclineServing keeps the node from serving cells, regions and the DHT and from relaying or forwarding
	// for others, as on a metered connection. A founder cannot decline.
	DeclineServing bool

	// AcceptGifts lets other peers hand this node entities that it has not claimed; see Entity.Give.
	AcceptGifts bool
	// Guard refuses what other peers' entities cannot do.
	Guard Guard

	// RelayOnly sends all the node's traffic through one of its Seeds, so that no other peer learns its
	// address. It costs a detour and the seed's bandwidth, and the node cannot play while no seed is up.
	// A copy of a peer list does not count as one.
	RelayOnly bool
	// PortMapping asks the router, by UPnP or NAT-PMP, to forward the node's port until Close.
	PortMapping bool
	// LAN announces the node on its local network, and joins those of its world that it finds there. With
	// no Seeds, it founds the world only if it finds none within 1.5 s.
	LAN bool
	// PeerFile is where the node remembers peers of this world, so that it gets in next time even if every
	// seed is down. With no Seeds, it founds the world only if none of them answers within 3 s. The file is made if it
	// is missing. Empty: none. Package sim ignores it.
	PeerFile string
	// CacheFile is where the node keeps operators' static entities from Close until its next start, so that it fetches only
	// what has changed. It grows to 64 MiB at most, and may be deleted. Empty: the node remembers them only while it runs.
	CacheFile string
	// TLS lets a seed offer its peer list and its tunnel over HTTPS too, on the same port.
	TLS *TLSConfig
	// AcceptPages lets web pages reach the node directly, on the port that it has. Without it they meet the node through a relay.
	// The program must import package gateway/pages, which brings in WebRTC.
	AcceptPages bool
	// PageOrigins are sites such as "https://game.example.org" whose pages may join through the node from its own machine or
	// network, or through a reverse proxy there. Pages that come from the internet always may, and so may those of local sites.
	PageOrigins []string
	// PublicRanges are private address ranges that stand for the internet, as in a test network.
	PublicRanges []netip.Prefix

	// Lag worsens a real network on purpose. Package sim ignores it.
	Lag Lag
	// Logger hears what the node does. It must not call the node. Nil: silent.
	Logger *slog.Logger
}

// Lag is added to each packet that a node sends, so that a developer can feel a game on a poor
// connection. Give it to both ends for a round trip of twice the delay.
type Lag struct {
	// Each packet is held for Delay, give or take up to Jitter. Delay is at most a second.
	Delay, Jitter time.Duration
	// Loss is the share of packets dropped, from 0 to less than 1.
	Loss float64
}

func (c *Config) check() error {
	least := leastUpstream
	if len(c.Seeds) == 0 {
		least = leastFounderUpstream
	}
	switch {
	case c.World == "":
		return fmt.Errorf("%w: Config.World is empty; name the world to join or start", ErrInvalid)
	case c.Key != nil && (len(c.Key) != ed25519.PrivateKeySize || !bytes.Equal(c.Key, ed25519.NewKeyFromSeed(c.Key.Seed()))):
		return fmt.Errorf("%w: Config.Key is not an Ed25519 private key", ErrInvalid)
	case c.BanFile != "" && c.Authority == "":
		return fmt.Errorf("%w: Config.BanFile needs Config.Authority, since only a closed world has bans", ErrInvalid)
	case c.CellSize != 0 && !geom.Between(c.CellSize, limits.MinCellSize, limits.MaxCellSize):
		return fmt.Errorf("%w: Config.CellSize is %g, and must be 0 or from %g to %g", ErrInvalid, c.CellSize, limits.MinCellSize, limits.MaxCellSize)
	case c.Upstream < 0 || c.Downstream < 0:
		return fmt.Errorf("%w: Config.Upstream is %d and Config.Downstream %d, and neither may be negative", ErrInvalid, c.Upstream, c.Downstream)
	case c.Upstream != 0 && c.Upstream < least:
		return fmt.Errorf("%w: Config.Upstream is %d bytes a second; a node needs at least %d to connect, and about %d to play",
			ErrInvalid, c.Upstream, least, playableUpstream)
	case c.DeclineServing && len(c.Seeds) == 0:
		return fmt.Errorf("%w: Config.DeclineServing needs Config.Seeds, since a founder must serve", ErrInvalid)
	case c.RelayOnly && (len(c.Seeds) == 0 || c.LAN || c.PortMapping):
		return fmt.Errorf("%w: Config.RelayOnly needs Config.Seeds to hide behind, and neither LAN nor PortMapping", ErrInvalid)
	case c.TLS != nil && !hasCertificate(c.TLS):
		return fmt.Errorf("%w: Config.TLS has no certificate", ErrInvalid)
	case slices.ContainsFunc(c.PublicRanges, func(p netip.Prefix) bool { return !p.IsValid() }):
		return fmt.Errorf("%w: Config.PublicRanges has one that is not valid", ErrInvalid)
	case c.Lag.Delay > longestLag || c.Lag.Jitter < 0 || c.Lag.Jitter > c.Lag.Delay || !(c.Lag.Loss >= 0 && c.Lag.Loss < 1):
		return fmt.Errorf("%w: Config.Lag is %+v, and needs 0 <= Jitter <= Delay <= %v and 0 <= Loss < 1", ErrInvalid, c.Lag, longestLag)
	}
	for _, seed := range c.Seeds {
		if err := checkSeed(seed); err != nil {
			return fmt.Errorf("in Config.Seeds: %w", err)
		}
	}
	if err := property.CheckName("Config.World", c.World); err != nil {
		return err
	}
	return property.CheckName("Config.Version", c.Version)
}

func (c *Config) logger() *slog.Logger {
	if c.Logger == nil {
		return slog.New(slog.DiscardHandler)
	}
	return c.Logger
}
