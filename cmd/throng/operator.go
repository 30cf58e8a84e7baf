package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/newfile"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/operator"
	"github.com/throng/throng/operator/daemon"
	"github.com/throng/throng/operator/worldfile"
)

func operatorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "operator",
		Short: "Run a world: tickets, bans, a store, monitoring and backups",
		Example: `  throng operator init --world meadow
  throng operator run
  throng operator ticket $(throng operator id ann.key) --name Ann > ann.ticket`,
		Args: cobra.ArbitraryArgs,
		RunE: needsCommand("init, run or status"),
	}
	command.PersistentFlags().String("config", worldfile.Name, "the operator's settings `file`")
	command.AddCommand(initCommand(), runCommand(), idCommand(), ticketCommand(), banCommand(), unbanCommand(), bansCommand(),
		statusCommand(), backupCommand(), restoreCommand(), repairCommand(), newStoreCommand(), moveCommand())
	return command
}

func configPath(command *cobra.Command) string { return command.Flag("config").Value.String() }

// withSettings hands a command the path of a settings file that exists.
func withSettings(body func(command *cobra.Command, path string, args []string) error) func(*cobra.Command, []string) error {
	return work(func(command *cobra.Command, args []string) error {
		path := configPath(command)
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return invalid("settings: there is no %s; name the file with --config, or make one with \"throng operator init\"", path)
		}
		return body(command, path, args)
	})
}

func initCommand() *cobra.Command {
	var world, listen, admin string
	command := &cobra.Command{
		Use:   "init --world W",
		Short: "Make a closed world's keys and settings",
		Long: `Make a closed world's keys and settings: throng.toml, and beside it authority.key, operator.key and admin.token.

It overwrites nothing, and uses keys that are there already.`,
		Args: cobra.NoArgs,
		RunE: work(func(command *cobra.Command, _ []string) error {
			switch {
			case world == "":
				return invalid("world: give its name with --world")
			case !worldfile.IsHostPort(listen):
				return invalid("--listen %.80q: write host:port, or :4700 for every interface", listen)
			case !worldfile.IsHostPort(admin) || !worldfile.IsLoopback(admin):
				return invalid("--admin %.80q: write a loopback host:port, such as %s", admin, worldfile.DefaultAdmin)
			}
			if err := property.CheckName("--world", world); err != nil {
				return err
			}
			return initWorld(command, world, listen, admin)
		}),
	}
	command.Flags().StringVar(&world, "world", "", "the world's `name` (required)")
	command.Flags().StringVar(&listen, "listen", worldfile.DefaultListen, "`host:port` for players")
	command.Flags().StringVar(&admin, "admin", worldfile.DefaultAdmin, "loopback `host:port` for the admin routes")
	return command
}

func initWorld(command *cobra.Command, world, listen, admin string) error {
	path := configPath(command)
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists, and is never overwritten; give another world a folder of its own", path)
	}
	authorityFile := filepath.Join(filepath.Dir(path), worldfile.AuthorityKeyName)
	authorityKey, err := facade.LoadOrCreateKey(authorityFile)
	if err != nil {
		return err
	}
	keyFile := filepath.Join(filepath.Dir(path), worldfile.KeyName)
	if _, err = facade.LoadOrCreateKey(keyFile); err != nil {
		return err
	}
	if _, err = daemon.LoadOrCreateToken(filepath.Join(filepath.Dir(path), worldfile.TokenName)); err != nil {
		return err
	}
	authority := facade.PeerIDOf(authorityKey).String()
	if err := newfile.Write(path, worldfile.Text(world, authority, listen, admin)); err != nil {
		return err
	}
	_, err = fmt.Fprintf(command.OutOrStdout(), `The settings are in %s.
Keep %s and %s secret, and keep copies: they are in no backup.

A game joins with its player's key and ticket, and with:

	World:     %q,
	Authority: %q,

Start the world with "throng operator run".
`, printable(path), printable(authorityFile), printable(keyFile), world, authority)
	return err
}

func runCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "run",
		Short: "Run the operator that throng.toml describes",
		Long: `Run the operator that throng.toml describes. It prints its address once it is up.

It lets players in, keeps the bans, and puts the store's entities in the world. Services and tasks are
Go code, so a studio that has them runs its own program, with operator.LoadSettings.

With a store in PostgreSQL, it stands by while another process is the same operator.`,
		Args: cobra.NoArgs,
		RunE: withSettings(func(command *cobra.Command, path string, _ []string) error {
			settings, err := operator.LoadSettings(path, command.ErrOrStderr())
			if err != nil {
				return err
			}
			settings.OnStart = func(o *operator.Operator) {
				_, _ = fmt.Fprintln(command.OutOrStdout(), o.Node().Addr()) // It is in the log too.
			}
			return settings.Run(command.Context())
		}),
	}
}
