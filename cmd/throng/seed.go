package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/limits"
)

const (
	// statusEvery shows that a seed is alive without filling a log that is kept for months.
	statusEvery = time.Minute
	// The seed's own network is looked at this often, and logged when it has changed.
	networkEvery = time.Second
	// A smaller figure was meant in other units.
	leastUpstream = 16_000
	// The default of facade.Config.
	homeDownstream = 1_250_000
)

// seedFlags are those of the seed command.
type seedFlags struct {
	joinFlags
	certificate
	keyFile string
}

func seedCommand() *cobra.Command {
	var f seedFlags
	command := &cobra.Command{
		Use:   "seed --world W",
		Short: "Run a headless peer that others join through",
		Long: `Run a headless peer that others join through. With no --join, it founds the world.

It prints its address once it is up. Its port must be open for both UDP and TCP. It keeps its
identity across restarts in a key file: by default one for each world and port, in the user's
configuration folder. With port 0 and no --key, it takes a fresh identity.

It relays for players behind NATs, and tunnels for those with no UDP, within --upstream. On port 443
it also lets in those who have only a web proxy.`,
		Example: `  throng seed --world meadow
  throng seed --world meadow --listen :4701 --join seed.example.org:4700
  throng seed --world meadow --listen :443 --upstream 12500000 --tls-cert cert.pem --tls-key key.pem`,
		Args: cobra.NoArgs,
		RunE: work(func(command *cobra.Command, _ []string) error { return runSeed(command, &f) }),
	}
	f.add(command, ":"+defaultPort)
	flags := command.Flags()
	flags.StringVar(&f.keyFile, "key", "", "`file` that holds the seed's key; made if it is missing")
	flags.Float64Var(&f.config.CellSize, "cell-size", 0, "cell `size` of a world that this seed founds (default 1000)")
	flags.IntVar(&f.config.Upstream, "upstream", 0, "`bytes` a second that it may send, mostly for others (default 125000, which is 1 Mbit/s)")
	flags.IntVar(&f.config.Downstream, "downstream", 0, "`bytes` a second that it may be sent (default 1250000, or --upstream if that is more)")
	flags.BoolVar(&f.config.LAN, "lan", false, "announce the seed on the LAN, and join the world there if it runs already")
	flags.StringVar(&f.config.PeerFile, "peer-file", "", "`file` in which to remember peers, to find the world again after a restart")
	flags.StringVar(&f.certFile, "tls-cert", "", "PEM `file` of a certificate, to speak HTTPS as well on the TCP port")
	flags.StringVar(&f.certKeyFile, "tls-key", "", "PEM `file` of that certificate's key")
	return command
}

func runSeed(command *cobra.Command, f *seedFlags) error {
	config, port, err := f.resolve()
	switch {
	case err != nil:
		return err
	case config.CellSize != 0 && !geom.Between(config.CellSize, limits.MinCellSize, limits.MaxCellSize):
		return invalid("--cell-size %g: give one from %g to %g", config.CellSize, limits.MinCellSize, limits.MaxCellSize)
	case config.Upstream != 0 && config.Upstream < leastUpstream:
		return invalid("--upstream %d: give bytes a second, at least %d, such as 12500000 for 100 Mbit/s", config.Upstream, leastUpstream)
	case config.Downstream != 0 && config.Downstream < leastUpstream:
		return invalid("--downstream %d: give bytes a second, at least %d, such as 12500000 for 100 Mbit/s", config.Downstream, leastUpstream)
	case config.Downstream == 0:
		config.Downstream = max(config.Upstream, homeDownstream) // What it relays has to come in first.
	}
	// This handler quotes whatever is not plain text.
	log := slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
	config.Logger, f.log = log, log
	if config.TLS, err = f.tlsConfig(); err != nil {
		return err
	}
	var keyFile string
	if config.Key, keyFile, err = seedKey(f.keyFile, config.World, port); err != nil {
		return err
	}

	ctx := command.Context()
	node, err := facade.Join(ctx, config)
	if err != nil {
		if errors.Is(err, context.Canceled) {
			log.Info("stopped while joining")
			return nil
		}
		return err
	}
	log.Info("seeding", "world", config.World, "addr", node.Addr(), "peer", node.ID().String(), "key_file", cmp.Or(keyFile, "none"))
	if _, err = fmt.Fprintln(command.OutOrStdout(), node.Addr()); err == nil {
		attend(ctx, node, log)
	}
	log.Info("leaving")
	return errors.Join(err, node.Close())
}

// attend polls the node and logs how it is doing, until ctx is done.
func attend(ctx context.Context, node *facade.Node, log *slog.Logger) {
	status := time.NewTicker(statusEvery)
	defer status.Stop()
	network := time.NewTicker(networkEvery)
	defer network.Stop()
	var logged facade.Connectivity
	for {
		select {
		case <-network.C:
			if c := node.Connectivity(); c.NAT != facade.NATUnknown && (c.NAT != logged.NAT || c.Addr.Addr() != logged.Addr.Addr()) {
				logged = c
				if log.Info("network", "nat", c.NAT, "outside_addr", c.Addr); c.NAT != facade.NoNAT && c.NAT != facade.FullCone {
					log.Warn("players cannot dial this seed; open its port for UDP and TCP")
				}
			}
		case <-ctx.Done():
			return
		case <-status.C:
			stats := node.Stats()
			log.Info("status", "links", stats.Links, "bytes_sent", stats.BytesSent, "bytes_received", stats.BytesReceived,
				"bytes_relayed", stats.BytesRelayed, "rejected", stats.Rejected)
		case <-node.Pending():
			node.Poll() // The node logs its own changes of status, and no other event concerns a seed.
		}
	}
}
