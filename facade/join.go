package facade

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/throng/throng/discovery"
	"github.com/throng/throng/engine"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
)

// Join enters a world, or with no seeds starts one. It returns once a peer has let the node in, or
// within 10 s with an error that says why none did. The context bounds Join alone: the node runs until
// Close.
func Join(ctx context.Context, config Config) (*Node, error) {
	if err := cmp.Or(config.check(), ctx.Err()); err != nil {
		return nil, err
	}
	options := harness.OptionsOf(ctx)
	if options.Host == nil {
		return joinOnSockets(ctx, config, options)
	}
	node, err := newNode(config, *options.Host, options, nil)
	if err != nil {
		return nil, err
	}
	node.virtual = true
	return node, nil
}

func joinOnSockets(ctx context.Context, config Config, options harness.Options) (*Node, error) {
	remembered, err := config.readPeerFile()
	if err != nil {
		return nil, err
	}
	world, err := config.world()
	if err != nil {
		return nil, err
	}
	var host harness.Host
	_, _ = rand.Read(host.Entropy[:]) // It never fails.
	config.Key = config.identity(host.Entropy)
	sockets, err := listen(&config, world, &options.Tuning)
	if err != nil {
		return nil, err
	}
	host.Driver, host.Epoch = sockets, sockets.Epoch()
	node, err := newNode(config, host, options, remembered)
	if err != nil {
		return nil, errors.Join(err, sockets.Close())
	}
	sockets.Run(core{node})
	select {
	case err = <-node.joined:
	case <-ctx.Done():
		err = fmt.Errorf("joining world %q: %w", config.World, ctx.Err())
	}
	if err != nil {
		return nil, errors.Join(err, node.Close())
	}
	return node, nil
}

// identity returns the configured key, or one drawn from the node's entropy.
func (c *Config) identity(entropy [32]byte) ed25519.PrivateKey {
	if c.Key != nil {
		return slices.Clone(c.Key)
	}
	seed := ident.Hash("identity", entropy[:])
	return ed25519.NewKeyFromSeed(seed[:])
}

// newNode makes a node from a config that has been checked.
func newNode(config Config, host harness.Host, options harness.Options, remembered []byte) (*Node, error) {
	n := &Node{
		driver: host.Driver, epoch: host.Epoch, worldCellSize: cmp.Or(host.CellSize, defaultCellSize),
		joined: make(chan error, 1), pending: make(chan struct{}, 1),
	}
	n.handle = harness.NewHandle(internals{n})
	settings := self.Settings{
		WorldName: config.World, GameVersion: config.Version, Compatible: config.Compatible, Key: config.identity(host.Entropy),
		CellSize: config.CellSize, Entropy: ident.Hash("random", host.Entropy[:]), Verify: contact.Ed25519, Log: config.logger(),
		Public: slices.Clone(config.PublicRanges), Web: config.web(),
	}
	if len(config.Seeds) == 0 && !config.LAN && remembered == nil {
		settings.CellSize = cmp.Or(config.CellSize, defaultCellSize)
	}
	if settings.Ciphers = options.Tuning.Ciphers; options.Tuning.Verify != nil {
		settings.Verify = options.Tuning.Verify
	}
	var err error
	if settings.Access, err = config.accessControl(settings.Verify, host.Epoch); err != nil {
		return nil, err
	}
	n.engine = engine.New(engine.Config{
		Guard: config.Guard.forEngine(), AcceptGifts: config.AcceptGifts, Operators: identsOf(config.Operators),
		Settings: settings, Upstream: cmp.Or(config.Upstream, defaultUpstream), Downstream: cmp.Or(config.Downstream, defaultDownstream),
		Symmetric: config.Upstream >= Unlimited && config.Downstream == 0,
		Willing:   !config.DeclineServing && !config.RelayOnly, RelayOnly: config.RelayOnly,
		Discovery: discovery.Config{
			Seeds: slices.Clone(config.Seeds), LAN: config.LAN, Unlisted: config.RelayOnly, CellSize: defaultCellSize,
			Remember: config.PeerFile != "", Remembered: remembered,
		},
		Tier: options.Tuning.Tier, Neighbours: cmp.Or(options.Tuning.Neighbours, mostNeighbours), STUNServers: options.Tuning.STUNServers,
		OnStatus: func(_ bool, cause error) {
			select {
			case n.joined <- cause:
			default:
			}
		},
	})
	if config.CacheFile != "" {
		if err := n.readCache(config.CacheFile, config.logger()); err != nil {
			return nil, err
		}
	}
	// The bans come after this, since a founder that has banned itself must start in order to be unbanned.
	if settings.Access != nil && len(config.Seeds) == 0 {
		if err := checkFounder(n, settings.Access); err != nil {
			return nil, err
		}
	}
	return n, n.startWithBans(&config, options.Bans)
}
