package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/throng/throng/facade"
	_ "github.com/throng/throng/gateway/pages" // A seed takes web pages.
	"github.com/throng/throng/operator"
	"github.com/throng/throng/operator/daemon"
	"github.com/throng/throng/operator/worldfile"
)

// seedFlags are those of the seed command.
type seedFlags struct {
	peerFlags
	certificateFlags
	acme      acmeFlags
	noPages   bool
	origins   []string
	admin     adminFlags
	logFormat string
}

func seedCommand() *cobra.Command {
	var f seedFlags
	command := &cobra.Command{
		Use:   "seed --world W",
		Short: "Run a headless peer that others join through",
		Long: `Run a headless peer that others join through. With no --join, it founds the world.

It prints its address once it is up. Its port must be open for both UDP and TCP. It keeps its
identity across restarts in a key file: by default one for each world and port, in the user's
configuration folder. With port 0 and no --key, it takes a fresh identity. In a closed world it
keeps the bans in a file beside its key.

It relays for players behind NATs, and tunnels for those with no UDP, with as much as its line
carries unless --upstream sets a ceiling. On port 443 it also lets in those who have only a web proxy.

It takes web pages as peers on the same port. A page from HTTPS needs a certificate, which --acme gets.`,
		Example: `  throng seed --world meadow
  throng seed --world meadow --listen :4701 --join seed.example.org:4700
  throng seed --world meadow --listen :443 --upstream 12500000 --tls-cert cert.pem --tls-key key.pem
  throng seed --world meadow --listen :443 --acme seed.example.org`,
		Args: cobra.NoArgs,
		RunE: work(func(command *cobra.Command, _ []string) error { return runSeed(command, &f) }),
	}
	f.unlimited = true
	f.peerFlags.add(command, ":"+defaultPort)
	f.certificateFlags.add(command, "the TCP port as well")
	flags := command.Flags()
	flags.StringVar(&f.admin.addr, "admin", "", "`host:port` for metrics, health and status, such as "+worldfile.DefaultAdmin+"; loopback unless there is a token")
	f.admin.addToken(command)
	f.acme.add(command)
	flags.BoolVar(&f.noPages, "no-pages", false, "take no web pages")
	flags.StringArrayVar(&f.origins, "origin", nil, "`URL` of a site whose pages may join from this machine or network, or through a reverse proxy there; may be repeated")
	flags.StringVar(&f.logFormat, "log-format", "text", "`format` of the log: text or json")
	return command
}

func (f *seedFlags) nodeConfig(log *slog.Logger) (config facade.Config, err error) {
	if f.logFormat != "text" && f.logFormat != "json" {
		return config, invalid("--log-format %.40q: choose text or json", f.logFormat)
	}
	if config, err = f.resolvePeer(log); err != nil {
		return config, err
	}
	config.AcceptPages, config.PageOrigins = !f.noPages, f.origins
	if config.TLS, err = f.tlsConfig(log); err == nil && f.acme.name != "" {
		config.TLS, err = f.acme.tlsConfig(config.TLS != nil, f.port, log)
	}
	// Seeds on a free port get no default key, because they would all share it.
	if err != nil || config.Key != nil || f.port == 0 {
		return config, err
	}
	if f.keyFile, err = defaultKeyFile(config.World, f.port); err == nil {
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
	switch {
	case errors.Is(err, context.Canceled):
		log.Info("stopped while joining")
		return nil
	case errors.Is(err, facade.ErrFailed) && config.BanFile != "":
		return fmt.Errorf("%w; name one that can be written with --ban-file", err)
	case err != nil:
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
	if f.acme.name != "" {
		go f.acme.prime(config.TLS, log)
	}
	defer log.Info("leaving")
	return (&daemon.Monitor{Node: node, Log: log, TicketFile: f.ticketFile}).Run(command.Context())
}
