package postgres

import (
	"bytes"
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/throng/throng/operator/internal/store"
)

// A scan asks for few records at first, since many want no more, and then for more each time.
const firstPage, largestPage = 300, 30_000

// A querier is the pool, or one transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// records is a store.Reader.
type records struct {
	database *Database
	in       querier
	id       int32
	// begin gives the context of each query.
	begin func() (context.Context, error)
}

// query visits rows of a number, a key and a value. $1 is the store, and $2 the table.
func (r records) query(table store.Table, sql string, args []any, visit func(number int, key, value []byte) bool) error {
	ctx, err := r.begin()
	if err != nil {
		return err
	}
	rows, _ := r.in.Query(ctx, sql, append([]any{r.id, string(table)}, args...)...) // The rows have the error too.
	defer rows.Close()
	var number int
	var key, value []byte
	for rows.Next() && rows.Scan(&number, &key, &value) == nil {
		if !visit(number, key, value) {
			return nil
		}
	}
	return r.database.explain(rows.Err())
}

const ofTable = `SELECT 0, key, value FROM throng_records WHERE store = $1 AND part = $2 `

func (r records) one(table store.Table, which string, args ...any) (key, value []byte, err error) {
	err = r.query(table, ofTable+which, args, func(_ int, k, v []byte) bool {
		key, value = k, v
		return true
	})
	return key, value, err
}

func (r records) Get(table store.Table, key []byte) ([]byte, error) {
	_, value, err := r.one(table, `AND key = $3`, key)
	return value, err
}

func (r records) Last(table store.Table) (key, value []byte, err error) {
	return r.one(table, `ORDER BY key DESC LIMIT 1`)
}

func (r records) Scan(table store.Table, prefix, from []byte, visit store.Visit) error {
	if bytes.Compare(from, prefix) <= 0 {
		from = append([]byte{}, prefix...)
	}
	for size := firstPage; ; size = min(10*size, largestPage) {
		count, more := 0, true
		err := r.query(table, ofTable+`AND key >= $3 AND key < $4 ORDER BY key LIMIT $5`, []any{from, beyond(prefix), size}, func(_ int, key, value []byte) bool {
			if count++; count == size {
				from = append(bytes.Clone(key), 0)
			}
			more = visit(key, value)
			return more
		})
		if err != nil || !more || count < size {
			return err
		}
	}
}

func (r records) Gather(table store.Table, prefixes [][]byte, most int, visit func(prefix int, key, value []byte)) error {
	ends := make([][]byte, len(prefixes))
	for i, prefix := range prefixes {
		ends[i] = beyond(prefix)
	}
	return r.query(table, `SELECT number - 1, key, value FROM unnest($3::bytea[], $4::bytea[]) WITH ORDINALITY p(low, high, number),
		LATERAL (`+ofTable+`AND key >= low AND key < high ORDER BY key LIMIT $5) found`, []any{prefixes, ends, most},
		func(number int, key, value []byte) bool {
			visit(number, key, value)
			return true
		})
}

// beyondAll is longer than any key.
var beyondAll = bytes.Repeat([]byte{0xff}, 1100)

// beyond returns a key above all that have a prefix, and no higher than any later one.
func beyond(prefix []byte) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			return append(bytes.Clone(prefix[:i]), prefix[i]+1)
		}
	}
	return beyondAll
}

// Read lets a function see the store as it is at one moment, whoever holds it.
func (d *Database) Read(ctx context.Context, use func(store.Reader) error) error {
	tx, err := d.pool.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly})
	if err != nil {
		return d.explain(err)
	}
	defer func() { _ = tx.Rollback(ctx) }() // It has only read.
	found, err := d.find(ctx, tx)
	if err != nil {
		return err
	}
	return use(d.recordsIn(ctx, tx, found.id))
}

func (d *Database) recordsIn(ctx context.Context, tx pgx.Tx, id int32) records {
	return records{d, tx, id, func() (context.Context, error) { return ctx, nil }}
}
