package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/operator/internal/store"
)

// A holder counts up its lease's beats. A standby takes over once it has seen them stand still for leaseTime by its own clock,
// so no two clocks have to agree. Safety rests on neither: see Store.Commit.
const (
	leaseTime = 3 * time.Second
	beatEvery = 500 * time.Millisecond
	lookEvery = 200 * time.Millisecond
)

// ErrFenced is why a store is lost to its holder.
var ErrFenced = fmt.Errorf("%w: another process has taken the store over, or the database has been set back", failure.ErrKeyInUse)

var errLapsed = fmt.Errorf("%w (it has not answered for %v)", store.ErrUnavailable, leaseTime)

func newHolder() string { return "throng-" + rand.Text() }

// Take holds the store, as soon as no other process does. Each time that it finds the lease in use it calls busy with nil, and
// each time that the database fails to answer with that error. It gives up with the error that busy returns.
func (d *Database) Take(ctx context.Context, busy func(error) error) (*Store, error) {
	var last state
	var since time.Time
	witnessed := false
	for look := time.Tick(lookEvery); ; {
		step, cancel := context.WithTimeout(ctx, leaseTime)
		found, err := d.find(step, d.pool)
		switch {
		case err != nil:
		case found.holder == "" || found == last && time.Since(since) >= leaseTime:
			var s *Store
			if s, err = d.seize(step, found); s != nil {
				cancel()
				s.Succeeds = witnessed
				return s, nil
			}
		case last == state{}:
			last, since = found, time.Now()
		case found != last:
			last, since, witnessed = found, time.Now(), true
			err = busy(nil)
		}
		if cancel(); ctx.Err() == nil && errors.Is(err, store.ErrUnavailable) {
			last, err = state{}, busy(err) // The holder could not beat either.
		}
		if err != nil && ctx.Err() == nil {
			return nil, err
		}
		select {
		case <-look:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// seize returns nil if the lease has changed since it was seen.
func (d *Database) seize(ctx context.Context, seen state) (*Store, error) {
	s, began := &Store{}, time.Now()
	// A holder that was paused in the middle of a statement has its row locked. One of another role cannot be ended.
	_, _ = d.pool.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = $1 AND $1 NOT IN ('', $2)`, seen.holder, d.holder)
	err := d.pool.QueryRow(ctx, `
		WITH lease AS (UPDATE throng_leases SET holder = $2 WHERE store = $1 AND holder = $3 AND beats = $4 RETURNING store)
		UPDATE throng_stores SET holder = $2 FROM lease WHERE id = store AND operator = $5 RETURNING commits`,
		seen.id, d.holder, seen.holder, seen.beats, d.operator).Scan(&s.committed)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, d.explain(err)
	}
	s.records, s.attempts = records{database: d, in: d.pool, id: seen.id, begin: s.lease.current}, s.committed
	s.lease.ended, s.lease.end = context.WithCancelCause(context.Background())
	s.lease.renew(began)
	s.beat(ctx)
	s.lease.beating.Go(func() {
		for next := time.Tick(beatEvery); ; s.beat(s.lease.ended) {
			select {
			case <-next:
			case <-s.lease.ended.Done():
				return
			}
		}
	})
	return s, nil
}

type lease struct {
	ended   context.Context
	end     context.CancelCauseFunc
	beating sync.WaitGroup

	mu sync.Mutex
	// Until when it holds for sure. Queries end with the term, so that a database which hangs holds up nothing for longer.
	until time.Time
	term  context.Context
	lapse *time.Timer
	// Why the last beat has failed.
	err error
}

// renew takes the time at which a beat was sent.
func (l *lease) renew(sentAt time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.until, l.err = sentAt.Add(leaseTime), nil; l.lapse != nil && l.lapse.Stop() {
		l.lapse.Reset(time.Until(l.until))
		return
	}
	term, cancel := context.WithCancel(l.ended)
	l.term, l.lapse = term, time.AfterFunc(time.Until(l.until), cancel)
}

// current returns the context of a query, or why there is no use in making one.
func (l *lease) current() (context.Context, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.ended.Err() != nil:
		return nil, context.Cause(l.ended)
	case l.err != nil:
		return nil, l.err
	case time.Now().After(l.until):
		return nil, errLapsed
	}
	return l.term, nil
}

func (s *Store) beat(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, leaseTime)
	defer cancel()
	var size int64
	sentAt := time.Now()
	err := s.in.QueryRow(ctx, `UPDATE throng_leases SET beats = beats + 1 WHERE store = $1 AND holder = $2
		RETURNING pg_total_relation_size('throng_records')`, s.id, s.database.holder).Scan(&size)
	switch {
	case err == nil:
		s.size.Store(size)
		s.lease.renew(sentAt)
	case errors.Is(err, pgx.ErrNoRows):
		s.lease.end(ErrFenced)
	default:
		err = s.database.explain(err)
		s.lease.mu.Lock()
		s.lease.err = err
		s.lease.mu.Unlock()
	}
}

// Lapsed reports whether another process may have taken over.
func (s *Store) Lapsed() bool {
	s.lease.mu.Lock()
	defer s.lease.mu.Unlock()
	return s.lease.ended.Err() != nil || time.Now().After(s.lease.until)
}

// WhenLost calls a function in a goroutine of its own, as soon as the store is lost.
func (s *Store) WhenLost(call func(why error)) {
	context.AfterFunc(s.lease.ended, func() {
		if why := s.Lost(); why != nil {
			call(why)
		}
	})
}

// Lost implements store.Store.
func (s *Store) Lost() error {
	if errors.Is(context.Cause(s.lease.ended), ErrFenced) {
		return ErrFenced
	}
	return nil
}

// Health implements store.Store.
func (s *Store) Health() error {
	_, err := s.lease.current()
	return err
}

// Close lets a standby take over at once, and closes the Database. It may be called again.
func (s *Store) Close() error {
	s.lease.end(failure.ErrClosed)
	s.lease.beating.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = s.database.pool.Exec(ctx, `UPDATE throng_leases SET holder = '' WHERE store = $1 AND holder = $2`, s.id, s.database.holder) // Or else it lapses.
	s.database.Close()
	return nil
}
