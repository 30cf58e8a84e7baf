package operator

import (
	"cmp"
	"context"
	"errors"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/operator/daemon"
	"github.com/throng/throng/operator/internal/store"
	"github.com/throng/throng/operator/internal/store/postgres"
)

// Run joins the world, attaches the operator and serves its admin routes, until ctx is done. It then saves, leaves and
// returns nil, or why it could not save. If the operator has to stop before that, Run returns why, so that its supervisor can start it again.
//
// With a store in a database, Run stands by for as long as another process is the same operator, or the database is down.
func (s *Settings) Run(ctx context.Context) error {
	config := s.Operator
	if err := config.settle(); err != nil {
		return err
	}
	if postgres.Named(config.Store) {
		return s.runOnDatabase(ctx, config)
	}
	// A second start would otherwise meet the world under the key of the first.
	if err := store.Idle(config.Store); err != nil {
		return err
	}
	return s.operate(ctx, config, func() {}, func() {})
}

// operate calls attached before it opens the admin routes, and leaving before it lets go of the store.
func (s *Settings) operate(ctx context.Context, config Config, attached, leaving func()) (err error) {
	log := config.Logger
	node, err := s.join(ctx, &config)
	if errors.Is(err, context.Canceled) {
		log.Info("stopped while joining")
		return nil
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Close()) }()
	o, err := Attach(node, config)
	if err != nil {
		return err
	}
	attached()
	defer leaving()
	adminAddr := "none"
	if s.Admin.Listen != "" {
		admin, err := ServeAdmin(node, o, s.Admin)
		if err != nil {
			return err
		}
		defer func() { _ = admin.Close() }() // Nothing depends on its last answers.
		adminAddr = admin.Addr()
	}
	held := o.Stats()
	log.Info("operating", "world", s.Node.World, "addr", node.Addr(), "peer", node.ID().String(), "admin", adminAddr,
		"store", StoreName(config.Store), "entities", held.Entities, "tasks", held.Tasks)
	if s.OnStart != nil {
		s.OnStart(o)
	}
	defer log.Info("leaving")
	return (&daemon.Monitor{Node: node, Log: log, TicketFile: s.TicketFile, OnEvent: s.OnEvent, Fatal: o.fatal}).Run(ctx)
}

// join gives the node the bans before it admits anyone. The store may have some that the ban file lacks, as after a restore
// on another machine.
func (s *Settings) join(ctx context.Context, operator *Config) (*facade.Node, error) {
	config := s.Node
	if config.Authority == "" {
		return facade.Join(ctx, config)
	}
	bans, err := peekBans(operator)
	if err != nil {
		return nil, err
	}
	config.BanFile = cmp.Or(config.BanFile, BanFile(operator.Store))
	var options harness.Options
	for _, ban := range bans {
		options.Bans = append(options.Bans, ban.Signed)
	}
	return facade.Join(harness.With(ctx, options), config)
}
