package hosting

import (
	"context"
	"log/slog"

	"github.com/throng/throng/sim/internal/virtual"
)

// virtualTime gives a node's log records the network's time in place of the real one.
type virtualTime struct {
	slog.Handler
	host *virtual.Host
}

func (v virtualTime) Handle(ctx context.Context, record slog.Record) error {
	record.Time = v.host.TrueDate()
	return v.Handler.Handle(ctx, record)
}

func (v virtualTime) WithAttrs(attrs []slog.Attr) slog.Handler {
	return virtualTime{v.Handler.WithAttrs(attrs), v.host}
}

func (v virtualTime) WithGroup(name string) slog.Handler {
	return virtualTime{v.Handler.WithGroup(name), v.host}
}
