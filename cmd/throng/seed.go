package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/throng/throng/facade"
)

const (
	defaultPort = "4700"
	// statusEvery shows that a seed is alive without filling a log that is kept for months.
	statusEvery = time.Minute
)

func seedCommand() *cobra.Command {
	var config facade.Config
	var keyFile string
	command := &cobra.Command{
		Use:   "seed --world W",
		Short: "Run a headless peer that others join through",
		Long: `Run a headless peer that others join through. With no --join, it founds the world.

It prints its address once it is up. Its port must be open for both UDP and TCP. It keeps its
identity across restarts in a key file: by default one for each world and port, in the user's
configuration folder. With port 0 and no --key, it takes a fresh identity.`,
		Example: `  throng seed --world meadow
  throng seed --world meadow --listen :4701 --join seed.example.org:4700`,
		Args: cobra.NoArgs,
		RunE: work(func(command *cobra.Command, _ []string) error { return runSeed(command, config, keyFile) }),
	}
	flags := command.Flags()
	flags.StringVar(&config.World, "world", "", "the world's `name` (required)")
	flags.StringVar(&config.Listen, "listen", ":"+defaultPort, "`host:port` to listen on; with no host, every interface")
	flags.StringArrayVar(&config.Seeds, "join", nil, "`address` of a peer of the running world; may be repeated")
	flags.StringVar(&keyFile, "key", "", "`file` that holds the seed's key; made if it is missing")
	flags.Float64Var(&config.CellSize, "cell-size", 0, "cell `size` of a world that this seed founds (default 1000)")
	flags.StringVar(&config.Version, "game-version", "", "the game's `version`; peers with another are refused")
	return command
}

func runSeed(command *cobra.Command, config facade.Config, keyFile string) error {
	if config.World == "" {
		return invalid("world: give its name with --world")
	}
	config.Listen = withPort(config.Listen)
	port, err := portOf(config.Listen)
	if err != nil {
		return err
	}
	for i, seed := range config.Seeds {
		config.Seeds[i] = withPort(seed)
	}
	if config.Key, keyFile, err = seedKey(keyFile, config.World, port); err != nil {
		return err
	}
	// This handler quotes whatever is not plain text.
	log := slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
	config.Logger = log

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
	for {
		select {
		case <-ctx.Done():
			return
		case <-status.C:
			stats := node.Stats()
			log.Info("status", "links", stats.Links, "bytes_sent", stats.BytesSent, "bytes_received", stats.BytesReceived, "rejected", stats.Rejected)
		case <-node.Pending():
			node.Poll() // The node logs its own changes of status, and no other event concerns a seed.
		}
	}
}

// withPort gives a bare host the default port, and leaves URLs and multiaddrs as they are.
func withPort(addr string) string {
	if ip, err := netip.ParseAddr(strings.Trim(addr, "[]")); err == nil {
		return net.JoinHostPort(ip.String(), defaultPort)
	}
	// A bare number is more likely a port with its colon forgotten than a host.
	if _, err := strconv.Atoi(addr); err == nil || strings.ContainsAny(addr, ":/") {
		return addr
	}
	return net.JoinHostPort(addr, defaultPort)
}

func portOf(listen string) (uint16, error) {
	_, text, splitErr := net.SplitHostPort(listen)
	port, parseErr := strconv.ParseUint(text, 10, 16)
	if splitErr != nil || parseErr != nil {
		return 0, invalid("--listen %.80q: write host:port, such as 127.0.0.1:4700, or :4700 for every interface", listen)
	}
	return uint16(port), nil
}
