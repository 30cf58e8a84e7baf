// Package daemon holds what seeds, operators and gateways have in common as programs that run for months.
//
// It is an engine part, not public API. It may import facade and what lies below, and not package operator.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/throng/throng/engine"
	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/seam"
)

const (
	// statusEvery shows that a peer is alive without filling a log.
	statusEvery = time.Minute
	// Certificates and tickets are renewed in their files while the peer runs.
	rereadEvery = time.Minute
	// The peer's own network is looked at this often, and logged when it has changed.
	lookEvery = time.Second
	// The default of facade.Config.
	homeDownstream = 1_250_000
)

// NewLogger takes the format "text" or "json". Both quote whatever is not plain text.
func NewLogger(to io.Writer, format string, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(to, options))
	}
	return slog.New(slog.NewTextHandler(to, options))
}

// Downstream fills in the default of a peer that relays, which has to take in what it sends. With no ceiling on the upstream,
// the node sees to that itself.
func Downstream(c *facade.Config) int {
	if c.Upstream >= facade.Unlimited {
		return c.Downstream
	}
	return cmp.Or(c.Downstream, max(c.Upstream, homeDownstream))
}

// A Monitor polls a node, logs how it is doing and renews its ticket.
type Monitor struct {
	Node *facade.Node
	Log  *slog.Logger
	// The rest may be left out.
	TicketFile string
	OnEvent    func(facade.Event)
	// Fatal ends Run by returning an error.
	Fatal func() error

	logged  facade.Connectivity
	expired bool
}

// Run returns nil once ctx is done or the node has been closed, and an error if another has its key.
func (m *Monitor) Run(ctx context.Context) error {
	status, reread, look := time.Tick(statusEvery), time.Tick(rereadEvery), time.Tick(lookEvery)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-look:
			m.logExpiry()
			if m.logNetwork(); m.Fatal != nil {
				if err := m.Fatal(); err != nil {
					return err
				}
			}
		case <-reread:
			m.RenewTicket()
		case <-status:
			stats := m.Node.Stats()
			m.Log.Info("status", "links", stats.Links, "bytes_sent", stats.BytesSent, "bytes_received", stats.BytesReceived,
				"bytes_relayed", stats.ByClass.Forwarding, "rejected", stats.Rejected)
		case _, open := <-m.Node.Pending():
			if !open {
				return nil
			}
			// The node logs its own changes of status.
			for _, event := range m.Node.Poll() {
				if m.OnEvent != nil {
					m.OnEvent(event)
				}
				if status, ok := event.(facade.StatusChanged); ok && errors.Is(status.Err, facade.ErrKeyInUse) {
					return status.Err
				}
			}
		}
	}
}

// Ousted reports whether the node has left its world for another with its key. It is for a program that polls the node itself,
// and has not closed it.
func (m *Monitor) Ousted() bool {
	left := true
	harness.Of(m.Node).Do(func(seam.Time, *engine.Engine) { left = false })
	return left
}

func (m *Monitor) logNetwork() {
	c := m.Node.Connectivity()
	if c.NAT == facade.NATUnknown || c.NAT == m.logged.NAT && c.Addr.Addr() == m.logged.Addr.Addr() {
		return
	}
	m.logged = c
	if m.Log.Info("network", "nat", c.NAT, "outside_addr", c.Addr); c.NAT != facade.NoNAT && c.NAT != facade.FullCone {
		m.Log.Warn("players cannot dial this peer; open its port for UDP and TCP")
	}
}

func (m *Monitor) logExpiry() {
	var expired bool
	harness.Of(m.Node).Do(func(now seam.Time, e *engine.Engine) {
		access := e.Access()
		expired = access != nil && access.Own != nil && access.Seconds(now) >= access.Own.Expires
	})
	if expired && !m.expired {
		m.Log.Error("this peer's ticket has expired, and all others refuse it; put a new one in its file", "file", m.TicketFile)
	}
	m.expired = expired
}
