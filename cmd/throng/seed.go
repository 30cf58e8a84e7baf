package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/daemon"
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/worldfile"
	"github.com/throng/throng/operator"
)

// seedFlags are those of the seed command.
type seedFlags struct {
	joinFlags
	certFile, certKeyFile string
	admin                 adminFlags
	logFormat             string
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
	flags.Float64Var(&f.config.CellSize, "cell-size", 0, "cell `size` of a world that this seed founds (default 1000)")
	flags.IntVar(&f.config.Upstream, "upstream", 0, "`bytes` a second that it may send, mostly for others (default 125000, which is 1 Mbit/s)")
	flags.IntVar(&f.config.Downstream, "downstream", 0, "`bytes` a second that it may be sent (default 1250000, or --upstream if that is more)")
	flags.BoolVar(&f.config.LAN, "lan", false, "announce the seed on the LAN, and join the world there if it runs already")
	flags.StringVar(&f.config.PeerFile, "peer-file", "", "`file` in which to remember peers, to find the world again after a restart")
	flags.StringVar(&f.certFile, "tls-cert", "", "PEM `file` of a certificate, to speak HTTPS as well on the TCP port")
	flags.StringVar(&f.certKeyFile, "tls-key", "", "PEM `file` of that certificate's key")
	flags.StringVar(&f.admin.addr, "admin", "", "`host:port` for metrics, health and status, such as "+worldfile.DefaultAdmin+"; loopback unless there is a token")
	f.admin.addToken(command)
	flags.StringVar(&f.logFormat, "log-format", "text", "`format` of the log: text or json")
	return command
}

func (f *seedFlags) check() error {
	const bandwidth = "%s %d: give bytes a second, at least %d, such as 12500000 for 100 Mbit/s"
	switch c := &f.config; {
	case c.CellSize != 0 && !geom.Between(c.CellSize, limits.MinCellSize, limits.MaxCellSize):
		return invalid("--cell-size %g: give one from %g to %g", c.CellSize, limits.MinCellSize, limits.MaxCellSize)
	case c.Upstream != 0 && c.Upstream < worldfile.LeastBandwidth:
		return invalid(bandwidth, "--upstream", c.Upstream, worldfile.LeastBandwidth)
	case c.Downstream != 0 && c.Downstream < worldfile.LeastBandwidth:
		return invalid(bandwidth, "--downstream", c.Downstream, worldfile.LeastBandwidth)
	case (f.certFile == "") != (f.certKeyFile == ""):
		return invalid("certificate: give both --tls-cert and --tls-key")
	case f.logFormat != "text" && f.logFormat != "json":
		return invalid("--log-format %.40q: choose text or json", f.logFormat)
	}
	return nil
}

func (f *seedFlags) nodeConfig(log *slog.Logger) (config facade.Config, err error) {
	if err := f.check(); err != nil {
		return config, err
	}
	config, port, err := f.resolve()
	if err != nil {
		return config, err
	}
	config.Logger, config.Downstream = log, daemon.Downstream(&config)
	// Seeds on a free port get no default key, because they would all share it.
	if config.TLS, err = daemon.TLS(f.certFile, f.certKeyFile, log); err != nil || config.Key != nil || port == 0 {
		return config, err
	}
	if f.keyFile, err = defaultKeyFile(config.World, port); err == nil {
		config.Key, err = facade.LoadOrCreateKey(f.keyFile)
	}
	return config, err
}

func runSeed(command *cobra.Command, f *seedFlags) (err error) {
	log := daemon.NewLogger(command.ErrOrStderr(), f.logFormat, slog.LevelInfo)
	config, err := f.nodeConfig(log)
	if err != nil {
		return err
	}
	token, err := f.admin.token()
	if err != nil {
		return err
	}
	node, err := facade.Join(command.Context(), config)
	if errors.Is(err, context.Canceled) {
		log.Info("stopped while joining")
		return nil
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Close()) }()
	adminAddr := "none"
	if f.admin.addr != "" {
		admin, err := operator.ServeAdmin(node, nil, operator.AdminConfig{Listen: f.admin.addr, Token: token, Logger: log})
		if err != nil {
			return err
		}
		defer func() { _ = admin.Close() }() // Nothing depends on its last answers.
		adminAddr = admin.Addr()
	}
	log.Info("seeding", "world", config.World, "addr", node.Addr(), "peer", node.ID().String(), "admin", adminAddr, "key_file", cmp.Or(f.keyFile, "none"))
	if _, err := fmt.Fprintln(command.OutOrStdout(), node.Addr()); err != nil {
		return err
	}
	defer log.Info("leaving")
	return (&daemon.Attendant{Node: node, Log: log, TicketFile: f.ticketFile}).Attend(command.Context())
}
