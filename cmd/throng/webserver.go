package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"github.com/throng/throng/internal/worldfile"
)

const (
	webConnections = 4096
	webPatience    = 30 * time.Second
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
	server := &http.Server{
		Handler: handler, ReadTimeout: webPatience, WriteTimeout: webPatience, MaxHeaderBytes: webHeaderSize,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	go func() { _ = server.Serve(netutil.LimitListener(listener, webConnections)) }() // It ends with Close.
	return func() { _ = server.Close() }
}

// urlOf gives a listener on every interface by its loopback address.
func urlOf(scheme string, listener net.Listener) string {
	addr := *listener.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	return scheme + "://" + addr.String() + "/"
}
