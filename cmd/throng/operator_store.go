package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
	"github.com/throng/throng/operator/daemon"
	"github.com/throng/throng/operator/worldfile"
)

// withStore hands body the store in the settings, or the one that is named, as for a program that has no settings. It prints
// the lines that body returns.
func withStore(body func(location, settings string) ([]string, error)) func(*cobra.Command, []string) error {
	run := func(command *cobra.Command, location, settings string) error {
		lines, err := body(location, settings)
		if err == nil {
			_, err = fmt.Fprintln(command.OutOrStdout(), printable(strings.Join(lines, "\n")))
		}
		return err
	}
	return func(command *cobra.Command, args []string) error {
		if len(args) > 0 {
			return work(func(*cobra.Command, []string) error { return run(command, args[0], "") })(command, args)
		}
		return withSettings(func(_ *cobra.Command, path string, _ []string) error {
			file, err := worldfile.Read(path)
			if err != nil {
				return err
			}
			return run(command, file.Files.Store, path)
		})(command, nil)
	}
}

func moveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "move STORE",
		Short: "Move a stopped operator's store to a file or a database, and check it",
		Long: `Move a stopped operator's store from where the settings say to a file or a database. Stop its standbys first.

Every record is read back and compared. Nothing is overwritten or deleted: the old store is kept under another name.`,
		Example: `  throng operator move postgres://throng@db.example.org/meadow
  throng operator move world.store`,
		Args: oneArgument("file or postgres:// URL"),
		RunE: withSettings(func(command *cobra.Command, path string, args []string) error {
			file, err := worldfile.Read(path)
			if err != nil {
				return err
			}
			key, err := daemon.ReadKey(file.Files.Key)
			if err != nil {
				return err
			}
			moved, err := operator.Move(file.Files.Store, args[0], facade.PeerIDOf(key))
			if err != nil {
				return err
			}
			if operator.BanFile(file.Files.Store) == "" {
				moved.Old += ", in the table throng_stores"
			}
			_, err = fmt.Fprintf(command.OutOrStdout(), "%s has all %d records. The old store is kept as %s.\nTo run on the new one, name it as \"store\" in %s.\n",
				printable(operator.StoreName(args[0])), moved.Records, printable(moved.Old), printable(path))
			return err
		}),
	}
}

func newStoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "new-store [STORE]",
		Short: "Make an empty store, to start a world afresh",
		Long: `Make an empty store, to start a world afresh: the one in the settings, or else the file that is named.

An operator that has had a store does not start without one. Stop it and move its store away first.`,
		Args: cobra.MaximumNArgs(1),
		RunE: withStore(func(location, settings string) ([]string, error) {
			if settings == "" {
				return []string{location + " is new and empty."}, operator.NewStore(location)
			}
			name, err := operator.NewStoreFor(settings)
			return []string{name + " is new and empty."}, err
		}),
	}
}

func repairCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "repair [STORE]",
		Short: "Mend a store with a torn meta page, and say what was lost",
		Long: `Mend a store with a torn meta page, as a power cut can leave: the one in the settings, or else the file that is named.

That may undo its last write, whose changes are then listed. For any other damage, restore a backup.`,
		Args: cobra.MaximumNArgs(1),
		RunE: withStore(func(path, _ string) ([]string, error) {
			repaired, lost, err := operator.Repair(path)
			switch {
			case !repaired:
				return []string{path + " is whole, and has been left as it is."}, err
			case len(lost) == 0:
				return []string{path + " is repaired. Nothing was lost."}, err
			}
			return append([]string{path + " is repaired. Its last write is lost, which had changed:"}, lost...), err
		}),
	}
}
