// Package pgtest gives tests a place in the PostgreSQL server that .ci/postgres starts. It imports nothing of Throng's.
package pgtest

import (
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

var server = os.Getenv("THRONG_POSTGRES")

// Available reports whether there is a server.
func Available() bool { return server != "" }

// URL names an empty schema, or skips the test.
func URL(tb testing.TB) string {
	tb.Helper()
	if !Available() {
		tb.Skip("it needs a server: run it under .ci/postgres")
	}
	schema := "test_" + strings.ToLower(rand.Text())
	Exec(tb, server, "CREATE SCHEMA "+schema)
	return server + "&search_path=" + schema
}

// Store is the location of a new store: in the server if there is one, and else a file.
func Store(tb testing.TB) string {
	tb.Helper()
	if Available() {
		return URL(tb)
	}
	return filepath.Join(tb.TempDir(), "world.db")
}

// Exec runs statements.
func Exec(tb testing.TB, url, sql string) {
	tb.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err == nil {
		_, err = conn.Exec(ctx, sql)
		_ = conn.Close(ctx) // The statements have had their answer.
	}
	if err != nil {
		tb.Fatal(err)
	}
}

// Control runs pg_ctl on the server, which all tests share. So a test that calls it must not be parallel.
func Control(tb testing.TB, args ...string) {
	tb.Helper()
	words := append(strings.Fields(os.Getenv("THRONG_PG_CTL")), args...)
	if said, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
		tb.Fatalf("pg_ctl %v: %v\n%s", args, err, said)
	}
}
