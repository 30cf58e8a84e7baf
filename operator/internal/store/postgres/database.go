// Package postgres is an operator's store in PostgreSQL. Several operators share three tables, each under its peer id.
//
// One process at a time holds a store's lease, and every commit names the holder. So the database
// itself refuses a process that has been replaced, however long that has slept.
//
// A server that fails over must replicate synchronously, or it loses commits that were acknowledged. Each connection has
// settings of its own, so a pool that shares connections between transactions will not do. Of Throng it imports only package
// store and internal/failure.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/operator/internal/store"
)

const (
	// For the lease, a commit, a read and backups.
	connections    = 6
	connectTimeout = 3 * time.Second
)

// The lease has a table of its own, since a long commit holds the store's row.
const schema = `
SELECT pg_advisory_xact_lock(hashtext('throng'));
CREATE TABLE IF NOT EXISTS throng_stores (
	id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, operator text NOT NULL UNIQUE, format integer NOT NULL,
	holder text NOT NULL DEFAULT '', commits bigint NOT NULL DEFAULT 0);
CREATE TABLE IF NOT EXISTS throng_leases (
	store integer PRIMARY KEY REFERENCES throng_stores ON DELETE CASCADE, holder text NOT NULL DEFAULT '', beats bigint NOT NULL DEFAULT 0);
CREATE TABLE IF NOT EXISTS throng_records (
	store integer, part text COLLATE "C", key bytea, value bytea NOT NULL, PRIMARY KEY (store, part, key))`

// An answer must not go out before its commit is on disk, whatever the server's default. Every query goes by the primary key,
// and a plan that was made while the table was small must not outlast that.
const session = `
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
SET default_transaction_isolation = 'read committed'; SET lock_timeout = '5s'; SET jit = off;
SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off`

// Named reports whether a store's location is a database.
func Named(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

var anyURL = regexp.MustCompile(`(?i)^[[:alpha:]][[:alnum:]+.:-]+:/|^postgres(ql)?:|^(host|dbname|user|password)\s*=`)

// CheckLocation refuses one that is meant as a database, and would be taken for a file.
func CheckLocation(location string) error {
	if location == "" || !Named(location) && anyURL.MatchString(strings.TrimSpace(location)) {
		return errors.New("name a file, or a database as postgres://user@host:port/database")
	}
	return nil
}

// Redact leaves all that could be a secret out of a database's location.
func Redact(location string) string {
	parsed, err := url.Parse(location)
	if err != nil || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
		return "postgres://…"
	}
	return parsed.Scheme + "://" + parsed.Host + parsed.Path
}

// A Database is one operator's place in a database, which may have no store yet.
type Database struct {
	pool     *pgxpool.Pool
	operator string
	// The name of this process as a holder, and of its connections.
	holder string
}

// Dial connects only once there is something to ask.
func Dial(location, operator string) (*Database, error) {
	config, err := pgxpool.ParseConfig(location)
	if err != nil || Redact(location) == "postgres://…" {
		// The parser's own message may quote a password.
		return nil, fmt.Errorf("%w: the store's URL cannot be read, or names a certificate that cannot; write postgres://user:password@host:port/database, with %%40 for an @, %%2F for a / and %%23 for a # in the password", failure.ErrInvalid)
	}
	d := &Database{operator: operator, holder: newHolder()}
	config.MaxConns, config.ConnConfig.RuntimeParams["application_name"] = connections, d.holder
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, session)
		return err
	}
	d.pool, err = pgxpool.NewWithConfig(context.Background(), config)
	return d, err
}

// Close ends the connections.
func (d *Database) Close() { d.pool.Close() }

// explain marks the errors that pass by themselves.
func (d *Database) explain(err error) error {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case refused && !passing(refusal.Code):
		return refusal
	case refused:
		err = refusal
	}
	d.pool.Reset() // The other connections have probably ended too.
	return fmt.Errorf("%w (%s)", store.ErrUnavailable, strings.Join(strings.Fields(err.Error()), " "))
}

// passing is for a lost connection, a server that is starting, stopping, full of clients or read-only, and a lock.
func passing(code string) bool {
	return strings.HasPrefix(code, "08") || strings.HasPrefix(code, "57") || strings.HasPrefix(code, "40") || code == "53300" || code == "25006" || code == "55P03"
}

// A state is a store's rows beside its records.
type state struct {
	id     int32
	holder string
	beats  int64
}

// ErrNoStore means that the database has no store of this operator's.
var ErrNoStore = errors.New("the database has none of this operator's")

func (d *Database) find(ctx context.Context, in querier) (s state, err error) {
	var format int
	err = in.QueryRow(ctx, `SELECT id, format, l.holder, beats FROM throng_stores JOIN throng_leases l ON store = id WHERE operator = $1`, d.operator).
		Scan(&s.id, &format, &s.holder, &s.beats)
	const undefinedTable = "42P01"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); errors.Is(err, pgx.ErrNoRows) || ok && refusal.Code == undefinedTable {
		return s, ErrNoStore
	}
	if err == nil && format > store.Format {
		return s, fmt.Errorf("%w: it has format %d, and this program reads up to %d; use a newer Throng", failure.ErrVersion, format, store.Format)
	}
	return s, d.explain(err)
}
