package operator

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"time"

	"golang.org/x/net/netutil"

	"github.com/throng/throng/engine"
	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/operator/daemon"
	"github.com/throng/throng/operator/worldfile"
	"github.com/throng/throng/peer/ticket"
)

const (
	adminConnections = 64
	adminRequestSize = 16 << 10
	// A client that takes longer to send its request, or to take a part of an answer, is dropped.
	adminTimeout = 10 * time.Second
)

// AdminConfig says where the admin routes listen, and who may use them.
type AdminConfig struct {
	// Listen is a host:port. Without a Token it must be loopback. Empty: 127.0.0.1:4780.
	Listen string
	// Token has 16 characters or more. If it is set, every route but /healthz needs "Authorization: Bearer" with it. The
	// routes speak plain HTTP, so keep them to a private network or behind a proxy with TLS.
	Token string
	// TokenFile holds the token if Token is empty, and is made if it is missing. Programs on this machine then need it only
	// for GET /backup and GET /bans. Empty: throng/admin-PORT.token in the user's configuration folder, until Close.
	TokenFile string
	// Logger hears of bans and backups. Nil: silent.
	Logger *slog.Logger
}

// An Admin serves these routes over HTTP:
//
//	GET  /healthz  200, or 503 with the trouble
//	GET  /metrics  for Prometheus
//	GET  /status   a [Status] in JSON
//	GET  /backup   [Operator.Backup]
//	GET  /bans     the latest [Ban] of each peer, a line each, after the peer and its term
//	POST /bans     takes a [Ban], and spreads it
type Admin struct {
	config AdminConfig
	access access
	read   func() Status
	// Both are nil for a standby.
	node     *facade.Node
	operator *Operator
	server   *http.Server
	addr     string
}

// ServeAdmin serves the admin routes of a node until Close. The operator is nil for a seed, which has no backup.
func ServeAdmin(node *facade.Node, operator *Operator, config AdminConfig) (*Admin, error) {
	if node == nil {
		return nil, fmt.Errorf("%w: the node is nil", facade.ErrInvalid)
	}
	return serveAdmin(&Admin{config: config, read: func() Status { return statusOf(node, operator) }, node: node, operator: operator})
}

func serveAdmin(a *Admin) (*Admin, error) {
	config := &a.config
	config.Listen, config.Logger = cmp.Or(config.Listen, worldfile.DefaultAdmin), cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if err := config.check(); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", config.Listen)
	if err != nil {
		return nil, fmt.Errorf("the admin routes cannot listen: %w", err)
	}
	a.addr = listener.Addr().String()
	a.access = newAccess(config, a.addr)
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", a.health)
	routes.Handle("GET /metrics", a.access.shared(metrics{a.node, a.read}.handler().ServeHTTP))
	routes.Handle("GET /status", a.access.shared(a.status))
	routes.Handle("GET /backup", a.access.private(a.active(a.backup)))
	routes.Handle("GET /bans", a.access.private(a.active(a.listBans)))
	routes.Handle("POST /bans", a.access.shared(a.active(a.ban)))
	a.server = &http.Server{
		Handler: http.MaxBytesHandler(routes, adminRequestSize), MaxHeaderBytes: adminRequestSize,
		ReadTimeout: adminTimeout, WriteTimeout: adminTimeout, ErrorLog: slog.NewLogLogger(config.Logger.Handler(), slog.LevelDebug),
	}
	go func() { _ = a.server.Serve(netutil.LimitListener(listener, adminConnections)) }() // It ends with Close.
	return a, nil
}

func (c *AdminConfig) check() error {
	switch {
	case !worldfile.IsHostPort(c.Listen):
		return fmt.Errorf("%w: the admin address %.80q is no host:port, such as %s", facade.ErrInvalid, c.Listen, worldfile.DefaultAdmin)
	case c.Token == "" && !worldfile.IsLoopback(c.Listen):
		return fmt.Errorf("%w: the admin address %.80q is not loopback, and so needs a token", facade.ErrInvalid, c.Listen)
	case c.Token != "":
		return checkToken(c.Token)
	}
	return nil
}

// Addr is the host:port that it listens on.
func (a *Admin) Addr() string { return a.addr }

// Close stops the routes, and leaves the node and the operator running.
func (a *Admin) Close() error {
	a.access.close()
	return a.server.Close()
}

// active is for a route that a standby cannot serve.
func (a *Admin) active(route http.HandlerFunc) http.HandlerFunc {
	if a.node != nil {
		return route
	}
	return func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "this is a standby; ask the active operator", http.StatusServiceUnavailable)
	}
}

func (a *Admin) health(w http.ResponseWriter, r *http.Request) {
	a.access.prove(w, r)
	switch trouble := a.read().Trouble; {
	case trouble == "":
		_, _ = io.WriteString(w, "ok\n")
	case !a.access.local(r): // Anyone may ask, and the trouble can name files.
		http.Error(w, "in trouble; see /status", http.StatusServiceUnavailable)
	default:
		http.Error(w, trouble, http.StatusServiceUnavailable)
	}
}

func (a *Admin) status(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(a.read()) // The client has gone.
}

func (a *Admin) backup(w http.ResponseWriter, _ *http.Request) {
	if a.operator == nil {
		http.Error(w, "a seed has no store", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	out := &daemon.SteadyWriter{ResponseWriter: w, Timeout: adminTimeout}
	err := a.operator.Backup(out)
	if err == nil {
		a.config.Logger.Info("backup taken", "bytes", out.Written)
		return
	}
	if a.config.Logger.Warn("backup failed", "error", err); out.Written > 0 {
		panic(http.ErrAbortHandler) // Half a backup must not end like a whole one.
	}
	http.Error(w, err.Error(), http.StatusServiceUnavailable)
}

func (a *Admin) listBans(w http.ResponseWriter, _ *http.Request) {
	var bans []*ticket.Ban
	harness.Of(a.node).Do(func(_ seam.Time, e *engine.Engine) {
		if access := e.Access(); access != nil {
			bans = slices.Collect(maps.Values(maps.Collect(access.Bans())))
		}
	})
	slices.SortFunc(bans, func(a, b *ticket.Ban) int { return cmp.Compare(a.Issued, b.Issued) })
	for _, b := range bans {
		term := map[int64]string{ticket.ForGood: "for-good", ticket.Lifted: "lifted"}[b.Until]
		_, _ = fmt.Fprintln(w, b.Peer, cmp.Or(term, time.Unix(b.Until, 0).UTC().Format(time.RFC3339)), ticket.BanText(b.Signed)) // The client has gone.
	}
}

func (a *Admin) ban(w http.ResponseWriter, r *http.Request) {
	text, err := io.ReadAll(r.Body)
	var ban *ticket.Ban
	if err == nil {
		ban, err = ticket.ParseBan(string(text))
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if a.operator != nil {
		err = a.operator.PublishBan(Ban(text))
	} else {
		err = harness.Of(a.node).PublishBan(ban)
	}
	switch {
	case err == nil:
		a.config.Logger.Info("ban published", "peer", ban.Peer.String(), "lifted", ban.Until == ticket.Lifted)
		w.WriteHeader(http.StatusNoContent)
	case errors.Is(err, facade.ErrInvalid) || errors.Is(err, facade.ErrTicket):
		http.Error(w, err.Error(), http.StatusBadRequest)
	default:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
}
