package web

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/time/rate"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/addrquota"
	"github.com/throng/throng/internal/origin"
)

// Protocol is the WebSocket subprotocol that a client asks for.
const Protocol = "throng.1"

// The defaults of a Config.
const (
	DefaultMaxClients  = 64
	DefaultMaxEntities = 16
	DefaultTolerance   = 0.05
)

//go:embed throng.js throng.d.ts throng/*.js throng/*.d.ts
var module embed.FS

// ModuleRoutes are the patterns at which a bridge serves throng.js, its parts and their types.
var ModuleRoutes = []string{"/throng.js", "/throng.d.ts", "/throng/{part}"}

// Config describes a bridge. Only Join is required.
type Config struct {
	// Join makes a client's node, which the bridge then polls and closes. The request is the place to look for a login,
	// and its context ends when the client has gone. The client is told of an error only if it wraps facade.ErrRefused.
	Join func(*http.Request) (*facade.Node, error)
	// Origins are the sites whose pages may connect, such as "https://game.example.org", or "*" for any. Pages of the
	// bridge's own host and port may too, if that is an IP address or localhost.
	Origins []string
	// MaxClients bounds the clients at once (0: 64), and MaxEntities the entities of each (0: 16).
	MaxClients, MaxEntities int
	// MaxPerAddress bounds the clients of one IP address, or of one /56 in IPv6. With 0, an address gets another place
	// while it holds fewer than are free, and so at most half of them.
	MaxPerAddress int
	// Proxies are the addresses or ranges of reverse proxies, such as "10.0.0.0/24". A client that comes through them, or
	// through one on this machine, has the address that X-Forwarded-For gives.
	Proxies []string
	// Tolerance is how far a page's replica may stray from its node's before a new pose is sent. 0: 0.05.
	Tolerance float64
	// Logger hears of clients. Nil: silent.
	Logger *slog.Logger
}

// A Bridge is an http.Handler for ModuleRoutes and the WebSocket at /peer. Use
// http.StripPrefix to put them elsewhere.
type Bridge struct {
	config   Config
	origins  origin.List
	routes   *http.ServeMux
	proxies  proxies
	timeouts timeouts
	// Anyone can cause a refusal, so not all are logged.
	refusals rate.Sometimes

	ctx     context.Context
	stop    context.CancelFunc
	serving sync.WaitGroup

	mu        sync.Mutex
	admission admission
}

// New returns a bridge that listens nowhere by itself.
func New(config Config) (*Bridge, error) {
	switch {
	case config.Join == nil:
		return nil, fmt.Errorf("%w: Config.Join is nil", facade.ErrInvalid)
	case config.MaxClients < 0 || config.MaxPerAddress < 0 || config.MaxEntities < 0 || config.MaxEntities > facade.MaxEntities:
		return nil, fmt.Errorf("%w: the limits of clients and entities must be positive, the latter at most %d", facade.ErrInvalid, facade.MaxEntities)
	case !(config.Tolerance >= 0 && config.Tolerance <= facade.MaxCoordinate):
		return nil, fmt.Errorf("%w: the tolerance is %g, and must be a distance", facade.ErrInvalid, config.Tolerance)
	}
	allowed, err := origin.Parse(config.Origins)
	if err != nil {
		return nil, err
	}
	trusted, err := parseProxies(config.Proxies)
	if err != nil {
		return nil, err
	}
	config.MaxClients, config.MaxEntities = cmp.Or(config.MaxClients, DefaultMaxClients), cmp.Or(config.MaxEntities, DefaultMaxEntities)
	config.Tolerance, config.Logger = cmp.Or(config.Tolerance, DefaultTolerance), cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	b := &Bridge{
		config: config, origins: allowed, proxies: trusted, routes: http.NewServeMux(), timeouts: defaultTimeouts,
		refusals: rate.Sometimes{First: 10, Interval: 10 * time.Second}, admission: newAdmission(&config),
	}
	b.ctx, b.stop = context.WithCancel(context.Background())
	for _, route := range ModuleRoutes {
		b.routes.HandleFunc("GET "+route, serveModule)
	}
	b.routes.HandleFunc("GET /peer", b.connect)
	return b, nil
}

func (b *Bridge) ServeHTTP(w http.ResponseWriter, r *http.Request) { b.routes.ServeHTTP(w, r) }

// Close tells the clients that the bridge is going away, and waits until their nodes have left the world.
func (b *Bridge) Close() {
	b.mu.Lock()
	b.stop()
	b.mu.Unlock()
	b.serving.Wait()
}

// The module is no secret, and a page of another site has to import it.
func serveModule(w http.ResponseWriter, r *http.Request) {
	mediaType := "text/plain"
	if path.Ext(r.URL.Path) == ".js" {
		mediaType = "text/javascript"
	}
	w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Cache-Control", "no-cache")
	http.ServeFileFS(w, r, module, r.URL.Path)
}

func (b *Bridge) connect(w http.ResponseWriter, r *http.Request) {
	if !slices.Contains(websocket.Subprotocols(r), Protocol) {
		http.Error(w, "this is a WebSocket with the subprotocol "+Protocol, http.StatusBadRequest)
		return
	}
	ctx, gone := context.WithCancel(r.Context())
	defer gone()
	defer context.AfterFunc(b.ctx, gone)()
	s, err := upgrade(w, r, b.timeouts, gone)
	if err != nil {
		return
	}
	// A browser tells its page nothing of a refused handshake, so a refusal is a close with its reason.
	source := addrquota.SourceOf(b.proxies.clientOf(r))
	if refusal := b.admit(r, source); refusal != nil {
		b.refusals.Do(func() { b.logRefusal(r, refusal) })
		s.close(refusal)
		return
	}
	defer b.release(source)
	s.close(b.serve(s, r.WithContext(ctx), gone))
}

func (b *Bridge) admit(r *http.Request, source addrquota.Source) *closeReason {
	if !allows(b.origins, r) {
		return wrongOrigin
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ctx.Err() != nil {
		return goingAway
	}
	refusal := b.admission.admit(source, time.Now())
	if refusal == nil {
		b.serving.Add(1)
	}
	return refusal
}

func (b *Bridge) release(source addrquota.Source) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.admission.places.Release(source)
	b.serving.Done()
}

func (b *Bridge) logRefusal(r *http.Request, refusal *closeReason) {
	log := b.config.Logger.With("client", b.proxies.clientOf(r))
	switch refusal {
	case wrongOrigin:
		log.Warn("refused a page whose origin is not allowed; add it with --origin, or in Config.Origins", "origin", fmt.Sprintf("%.200s", r.Header.Get("Origin")))
	case addressFull:
		log.Warn("refused a page whose address has too many; name a reverse proxy with --proxy, or raise --max-per-address (Config.Proxies, Config.MaxPerAddress)")
	case full:
		log.Warn("refused a page, since the bridge is full")
	}
}

func (b *Bridge) serve(s *socket, r *http.Request, gone func()) (end *closeReason) {
	log := b.config.Logger.With("client", b.proxies.clientOf(r))
	// Package http would recover too, but leave the socket open.
	defer func() {
		if fault := recover(); fault != nil {
			log.Error("serving a client has panicked", "panic", fault, "stack", string(debug.Stack()))
			end = &closeReason{websocket.CloseInternalServerErr, "the bridge has failed"}
		}
	}()
	node, err := b.config.Join(r)
	if err != nil {
		if log.Warn("a client could not join", "error", err); errors.Is(err, facade.ErrRefused) {
			return &closeReason{closeRefused, err.Error()}
		}
		return &closeReason{websocket.CloseTryAgainLater, "the bridge could not join the world"}
	}
	defer func() { _ = node.Close() }() // Its peers get over a goodbye that fails.
	defer gone()
	log.Info("client joined", "peer", node.ID().String())
	end = b.run(s, node)
	log.Info("client left", "why", end.reason)
	return end
}
