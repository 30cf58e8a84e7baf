package operator

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator/internal/store"
	"github.com/throng/throng/operator/internal/store/postgres"
)

// runOnDatabase stands by while another process is the operator, and again whenever one has taken this one's place.
func (s *Settings) runOnDatabase(ctx context.Context, config Config) error {
	if s.Node.Key == nil {
		return fmt.Errorf("%w: a store in a database goes by the operator's key, and Settings.Node.Key is nil", facade.ErrInvalid)
	}
	for {
		waiting := &standby{settings: s, config: &config, owner: ownerOf(s.Node.World, s.Node.Authority, s.Node.Key), since: time.Now()}
		held, err := waiting.owner.takeDatabase(ctx, &config, waiting.note)
		if err != nil {
			if waiting.end(); errors.Is(err, context.Canceled) {
				return nil
			}
			return err
		}
		config.database = held
		lapsed := false
		err = s.operate(ctx, config, waiting.end, func() { lapsed = held.Lapsed() })
		waiting.end()
		_ = held.Close() // It never fails.
		replaced := errors.Is(err, postgres.ErrFenced) || errors.Is(err, facade.ErrKeyInUse) && (lapsed || held.Succeeds)
		if ctx.Err() != nil || !replaced && !errors.Is(err, store.ErrUnavailable) {
			return err
		}
		config.Logger.Warn("no longer the operator", "error", err)
	}
}

// A standby has no node, since the operator's key is in use. It has admin routes from the moment that it has to wait.
type standby struct {
	settings *Settings
	config   *Config
	owner    owner
	since    time.Time
	admin    *Admin
	marked   bool
	// Nil until it waits, and empty while it hears the operator.
	trouble atomic.Pointer[string]
}

// note takes why the store cannot be had: nil for another holder.
func (s *standby) note(why error) (err error) {
	name, trouble := StoreName(s.config.Store), ""
	if why != nil {
		trouble = inStore(s.config.Store, why).Error()
	} else if !s.marked {
		s.owner.mark(s.config)
		s.marked = true
	}
	switch before := s.trouble.Swap(&trouble); {
	case before != nil && (*before == "") == (why == nil):
	case why == nil:
		s.config.Logger.Info("standing by", "store", name)
	default:
		s.config.Logger.Error("waiting for the database", "store", name, "error", why)
	}
	if s.admin == nil && s.settings.Admin.Listen != "" {
		s.admin, err = serveAdmin(&Admin{config: s.settings.Admin, read: s.status})
	}
	return err
}

func (s *standby) status() Status {
	return Status{Standby: true, Trouble: *s.trouble.Load(), World: s.owner.World, Peer: s.owner.Peer, UptimeSeconds: time.Since(s.since).Seconds()}
}

// end frees the admin routes' port. It may be called again.
func (s *standby) end() {
	if s.admin != nil {
		_ = s.admin.Close() // Nothing depends on its last answers.
		s.admin = nil
	}
}
