package spread

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/throng/throng/sim/internal/play"
)

const (
	// MaxWorkers bounds a run's.
	MaxWorkers = 256
	// The quickest of this many round trips ties a worker's clock to the loader's.
	clockReadings = 20
)

// A Worker is one as its loader has found it.
type Worker struct {
	Name         string
	Cores, Peers int
	// ClockOffset is how far its wall clock is ahead of the loader's. It was started within ClockError of the others.
	ClockOffset, ClockError time.Duration
	play.Effort
	// Lost says why it has dropped out, at the script's time LostAt. Empty: it has not.
	Lost   string
	LostAt time.Duration
}

// A member is a worker on its line.
type member struct {
	Worker
	line *line[report, order]
	// The loader's clock at the zero of the worker's.
	epoch time.Time
}

// awaitWorkers returns once so many workers are there. One that goes meanwhile frees its place, and later ones are refused.
func (l *Loader) awaitWorkers(ctx context.Context, tasks *sync.WaitGroup) ([]*member, error) {
	arrivals, full := make(chan *member), make(chan struct{})
	defer close(full)
	tasks.Go(func() {
		for limited := netutil.LimitListener(l.Listener, 2*MaxWorkers); ; {
			conn, err := limited.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(ctx, func() { _ = conn.Close() })
			tasks.Go(func() { l.greet(conn, arrivals, full) })
		}
	})
	var members []*member
	for ticks := time.Tick(heartbeat); len(members) < l.Workers; {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case m := <-arrivals:
			members = append(members, m)
			l.Log.Info("a worker has come", "name", m.Name, "cores", m.Cores, "awaited", l.Workers-len(members))
			if len(members) < l.Workers {
				continue
			}
		case <-ticks:
		}
		members = slices.DeleteFunc(members, func(m *member) bool {
			_, err := m.ask(&order{}, silence)
			if err != nil {
				l.Log.Warn("a worker has gone before the start", "name", m.Name, "why", describeError(err))
				_ = m.line.conn.Close()
			}
			return err != nil
		})
	}
	return members, nil
}

func (l *Loader) greet(conn net.Conn, arrivals chan<- *member, full <-chan struct{}) {
	m := &member{line: openLine[report, order](conn, longestReport)}
	var hello *report
	err := errors.New("it is no worker, or is of another version of Throng")
	if m.line != nil {
		hello, err = m.ask(&order{}, silence)
	}
	if err != nil {
		l.Log.Warn("refused a caller", "addr", conn.RemoteAddr().String(), "why", describeError(err))
		_ = conn.Close()
		return
	}
	m.Name = cmp.Or(strings.ToValidUTF8(hello.Name[:min(len(hello.Name), longestName)], ""), conn.RemoteAddr().String())
	m.Cores = hello.Cores
	select {
	case arrivals <- m:
	case <-full:
		_ = m.line.send(&order{Refusal: "it waits for no more workers"}, silence) // It sees the close in any case.
		_ = conn.Close()
	}
}

func (m *member) ask(o *order, timeout time.Duration) (*report, error) {
	if err := m.line.send(o, timeout); err != nil {
		return nil, err
	}
	return m.line.receive(timeout)
}

// sendPlan sends a worker its plan, and then reads its clock.
func (m *member) sendPlan(p *plan) error {
	if _, err := m.ask(&order{Plan: p}, loaderTimeout); err != nil {
		return fmt.Errorf("worker %q has gone before the start: %s", m.Name, describeError(err))
	}
	for i := range clockReadings {
		asked := time.Now()
		answer, err := m.ask(&order{}, silence)
		if err != nil {
			return fmt.Errorf("worker %q has gone before the start: %s", m.Name, describeError(err))
		}
		if half := time.Since(asked) / 2; i == 0 || half < m.ClockError {
			m.ClockError, m.epoch, m.ClockOffset = half, asked.Add(half-answer.Clock), answer.Wall.Sub(asked.Add(half).Round(0))
		}
	}
	return nil
}
