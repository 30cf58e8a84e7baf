package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/throng/throng/operator"
)

// An operator copies all of its store before it answers.
const backupTimeout = 30 * time.Minute

func backupCommand() *cobra.Command {
	admin := adminFlags{timeout: backupTimeout}
	command := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy a running operator's store to a new file",
		Long: `Copy a running operator's store to a new file, and check the copy.

A backup holds no key, and opens only with the operator's. A stopped operator's store can be copied like any file.`,
		Args: oneArgument("file to write"),
		RunE: work(func(command *cobra.Command, args []string) error {
			path := args[0]
			if path == "-" {
				return invalid("file: name one, since a backup is checked before it is kept")
			}
			if _, err := os.Lstat(path); err == nil {
				return fmt.Errorf("%s exists, and is never overwritten", path)
			}
			return admin.call(command, http.MethodGet, "/backup", "", func(body io.Reader) error {
				size, err := saveBackup(body, path)
				if err != nil {
					return fmt.Errorf("no backup was written to %s: %w", path, err)
				}
				_, err = fmt.Fprintf(command.OutOrStdout(), "%s: %d bytes\n", printable(path), size)
				return err
			})
		}),
	}
	admin.add(command)
	return command
}

// saveBackup restores what it has received, so that no backup is kept that could not be.
func saveBackup(from io.Reader, path string) (int64, error) {
	received, err := os.CreateTemp(filepath.Dir(path), ".backup-*")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.Remove(received.Name()) }()
	size, err := io.Copy(received, from)
	if err = errors.Join(err, received.Close()); err != nil {
		return 0, err
	}
	return size, operator.Restore(received.Name(), path)
}

func restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Make the operator's store from a backup",
		Long:  "Make the operator's store from a backup, having checked all of it. Stop the operator and move its store away first.\n\nA backup of another world, authority or operator is refused.",
		Args:  oneArgument("backup"),
		RunE: withSettings(func(command *cobra.Command, path string, args []string) error {
			store, err := operator.RestoreFor(args[0], path)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(command.OutOrStdout(), "%s is restored.\n", printable(store))
			return err
		}),
	}
}
