package postgres

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"

	"github.com/throng/throng/operator/internal/store"
)

// Create makes the store, with another's records unless from is nil. Validate reads them back before they are committed, unless it is
// nil. The error is fs.ErrExist if the operator has a store.
func (d *Database) Create(ctx context.Context, from store.Reader, validate func(store.Reader) error) error {
	var ready bool
	err := d.pool.QueryRow(ctx, `SELECT to_regclass('throng_records') IS NOT NULL`).Scan(&ready)
	if err == nil && !ready { // Only the first operator's role needs the right to make tables.
		_, err = d.pool.Exec(ctx, schema)
	}
	if err != nil {
		return d.explain(err)
	}
	tx, err := d.pool.Begin(ctx)
	if err != nil {
		return d.explain(err)
	}
	defer func() { _ = tx.Rollback(ctx) }() // After a commit it does nothing.
	var id int32
	err = tx.QueryRow(ctx, `WITH made AS (INSERT INTO throng_stores (operator, format) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING id)
		INSERT INTO throng_leases (store) SELECT id FROM made RETURNING store`, d.operator, store.Format).Scan(&id)
	if errors.Is(err, pgx.ErrNoRows) {
		return fs.ErrExist
	}
	if err = d.explain(err); err == nil && from != nil {
		err = d.fill(ctx, tx, id, from)
	}
	if err == nil && validate != nil {
		err = validate(d.recordsIn(ctx, tx, id))
	}
	if err != nil {
		return err
	}
	return d.explain(tx.Commit(ctx))
}

func (d *Database) fill(ctx context.Context, tx pgx.Tx, id int32, from store.Reader) (readErr error) {
	next, stop := iter.Pull2(store.All(from))
	defer stop()
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"throng_records"}, []string{"store", "part", "key", "value"}, pgx.CopyFromFunc(func() ([]any, error) {
		row, err, more := next()
		if readErr = err; !more {
			return nil, nil
		}
		return []any{id, string(row.Table), row.Key, row.Value}, err
	}))
	if readErr != nil {
		return readErr
	}
	return d.explain(err)
}

// Retire keeps the records under another name than the operator's, where no start finds them.
func (s *Store) Retire(name string) error {
	ctx, err := s.begin()
	if err != nil {
		return err
	}
	done, err := s.database.pool.Exec(ctx, `UPDATE throng_stores SET operator = $3 WHERE id = $1 AND holder = $2`, s.id, s.database.holder, name)
	if err == nil && done.RowsAffected() == 0 {
		return ErrFenced
	}
	return s.database.explain(err)
}

// Backup implements store.Store. It makes the file in the folder for temporary ones.
func (s *Store) Backup(to io.Writer) error {
	ctx, err := s.begin()
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "throng-backup-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	path := filepath.Join(folder, "store")
	s.backingUp.Lock()
	err = s.database.Read(ctx, func(from store.Reader) error { return store.Build(path, from, nil) })
	if s.backingUp.Unlock(); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, file)
	return errors.Join(err, file.Close())
}
