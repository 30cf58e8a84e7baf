package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/throng/throng/internal/addrquota"
	"github.com/throng/throng/operator/daemon"
	"github.com/throng/throng/operator/worldfile"
)

const (
	webConnections = 4096
	webTimeout     = 30 * time.Second
	webHeaderSize  = 16 << 10
)

// listenWeb opens the address that a flag gives.
func listenWeb(flag, addr string) (net.Listener, error) {
	if !worldfile.IsHostPort(addr) {
		return nil, invalid("--%s %.80q: write host:port, such as 127.0.0.1:8080, or :8080 for every interface", flag, addr)
	}
	listener, err := net.Listen("tcp", addr)
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return nil, fmt.Errorf("cannot listen on %s (%w); give another address with --%s", addr, cause.Err, flag)
	}
	return listener, err
}

// serveWeb serves until the function that it returns is called.
func serveWeb(listener net.Listener, handler http.Handler, log *slog.Logger) (stop func()) {
	server := webServer(handler, log)
	go func() { _ = server.Serve(netutil.LimitListener(listener, webConnections)) }() // It ends with Close.
	return func() { _ = server.Close() }
}

func webServer(handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			handler.ServeHTTP(&daemon.SteadyWriter{ResponseWriter: w, Timeout: webTimeout}, r)
		}),
		ReadTimeout: webTimeout, WriteTimeout: webTimeout, MaxHeaderBytes: webHeaderSize,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug), ConnState: shareConnections(webConnections),
	}
}

// shareConnections returns a hook that hangs up on an address which has its share of the connections already. One that
// becomes a WebSocket is the bridge's to count.
func shareConnections(places int) func(net.Conn, http.ConnState) {
	var mu sync.Mutex
	quota, counted := addrquota.New(places, 0), map[net.Conn]addrquota.Source{}
	return func(conn net.Conn, state http.ConnState) {
		mu.Lock()
		defer mu.Unlock()
		if state == http.StateNew {
			caller, _ := netip.ParseAddrPort(conn.RemoteAddr().String()) // The listener is TCP.
			source := addrquota.SourceOf(caller.Addr())
			if !quota.Allows(source) {
				_ = conn.Close() // Nothing has been written.
				return
			}
			quota.Take(source)
			counted[conn] = source
		} else if source, ok := counted[conn]; ok && (state == http.StateClosed || state == http.StateHijacked) {
			quota.Release(source)
			delete(counted, conn)
		}
	}
}

// urlOf gives a listener on every interface by its loopback address.
func urlOf(scheme string, listener net.Listener) string {
	addr := *listener.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	return scheme + "://" + addr.String() + "/"
}
