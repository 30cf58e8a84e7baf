package postgres

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/throng/throng/operator/internal/store"
)

// A Store is a store.Store for as long as this process holds it.
type Store struct {
	records
	// Succeeds says that the last holder was seen to use this same database, and so is no copy that runs on.
	Succeeds bool

	lease lease
	size  atomic.Int64

	// Each backup holds a connection, and the lease must always find one.
	backingUp  sync.Mutex
	committing sync.Mutex
	// The number of the last commit that is known to be there, and of the last that was tried.
	committed, attempts int64
}

// The fence lets through only the holder. Its numbers keep a commit that was given up from landing after a later one, and
// find a database that has lost a commit, as after a restore.
const fence = `UPDATE throng_stores SET commits = $3 WHERE id = $1 AND holder = $2 AND commits >= $4 AND commits < $3`

// This follows in the same transaction. As a statement of its own, it sees all that the fence has waited for.
const change = `
WITH passed AS (
	SELECT id FROM throng_stores WHERE id = $1 AND holder = $2 AND commits = $3
), deleted AS (
	DELETE FROM throng_records WHERE ctid = ANY (ARRAY(
		SELECT (SELECT ctid FROM throng_records WHERE store = id AND part = gone.part AND key = gone.key)
		FROM passed, unnest($4::text[], $5::bytea[]) gone(part, key)))
), put AS (
	INSERT INTO throng_records SELECT id, fresh.* FROM passed, unnest($6::text[], $7::bytea[], $8::bytea[]) fresh
	ON CONFLICT (store, part, key) DO UPDATE SET value = excluded.value
)
SELECT count(*) = 1 FROM passed`

// Commit implements store.Store.
func (s *Store) Commit(write func(*store.Writer)) error {
	s.committing.Lock()
	defer s.committing.Unlock()
	var w store.Writer
	write(&w)
	var oldTables, tables []string
	var oldKeys, keys, values [][]byte
	for _, row := range w.Rows() {
		if row.Value == nil {
			oldTables, oldKeys = append(oldTables, string(row.Table)), append(oldKeys, row.Key)
		} else {
			tables, keys, values = append(tables, string(row.Table)), append(keys, row.Key), append(values, row.Value)
		}
	}
	ctx, err := s.begin()
	if err != nil {
		return err
	}
	conn, err := s.database.pool.Acquire(ctx)
	if err != nil {
		return s.database.explain(err)
	}
	defer conn.Release()
	s.attempts++
	var passed bool
	var both pgx.Batch
	both.Queue(fence, s.id, s.database.holder, s.attempts, s.committed)
	both.Queue(change, s.id, s.database.holder, s.attempts, oldTables, oldKeys, tables, keys, values).QueryRow(func(row pgx.Row) error { return row.Scan(&passed) })
	err = conn.SendBatch(ctx, &both).Close()
	switch refusal, refused := errors.AsType[*pgconn.PgError](err); {
	case err == nil && passed:
		s.committed = s.attempts
		return nil
	case err == nil:
		s.lease.end(ErrFenced)
		return ErrFenced
	case refused && refusal.SeverityUnlocalized == "ERROR", pgconn.SafeToRetry(err):
		return s.database.explain(err)
	}
	return doubt{s.database.explain(err)}
}

// A doubt is the loss of a connection in the middle of a commit.
type doubt struct{ error }

func (d doubt) Unwrap() []error { return []error{d.error, store.ErrInDoubt, store.ErrUnavailable} }

// Size implements store.Store. It is that of all the operators' records in the database.
func (s *Store) Size() int64 { return s.size.Load() }
