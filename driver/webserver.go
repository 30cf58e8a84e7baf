package driver

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"

	"github.com/throng/throng/internal/seam"
)

const (
	peerListPath = "/throng/peers"
	// serverName tells a node's own refusals from those of a proxy.
	serverName = "throng"
	// maxListReaders bounds the files that the TCP port can take beside its tunnels. Each is held for
	// one short exchange, and further callers wait in the kernel's backlog.
	maxListReaders = 128
	// tcpSendBuffer keeps a tunnel's backlog in its own queue, which drops the oldest packets. Left
	// alone, the kernel would hold megabytes.
	tcpSendBuffer = 128 << 10
)

// serveWeb answers on the TCP port with the peer list and with tunnels.
func (d *Driver) serveWeb(tcp net.Listener) {
	listener := &webListener{Listener: tcp, driver: d, tls: withoutHTTP2(d.config.TLS), readers: make(chan struct{}, maxListReaders)}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+peerListPath, d.writePeerList)
	mux.Handle("GET "+tunnelPath, d.tunnelServer)
	server := &http.Server{
		Handler: mux,
		// By then a node that asked has given up.
		ReadTimeout:    seam.FetchTimeout,
		WriteTimeout:   seam.FetchTimeout,
		MaxHeaderBytes: maxHeaders,
		ErrorLog:       slog.NewLogLogger(d.config.Logger.Handler(), slog.LevelDebug),
		// Server.Close does not wait for the goroutines of its connections.
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				d.tasks.Add(1)
			case http.StateClosed, http.StateHijacked:
				<-listener.readers
				d.tasks.Done()
			}
		},
	}
	server.SetKeepAlivesEnabled(false)
	d.parts = append(d.parts, server)
	d.tasks.Go(func() {
		if err := server.Serve(listener); d.ctx.Err() == nil {
			d.config.Logger.Warn("the peer list is no longer served", "err", err)
		}
	})
}

// writePeerList gives what the core last published.
func (d *Driver) writePeerList(w http.ResponseWriter, request *http.Request) {
	w.Header().Set("Server", serverName)
	d.shareWithPage(w.Header(), request)
	w.Header().Set("Cache-Control", "no-store")
	body := d.peerList.Load()
	if body == nil {
		http.Error(w, "this node has not joined its world yet", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(*body) // A reader that has gone needs no answer.
}

type webListener struct {
	net.Listener
	driver  *Driver
	tls     *tls.Config
	readers chan struct{} // Holds a token for each connection that is not a tunnel.
}

func (l *webListener) Accept() (net.Conn, error) {
	select {
	case l.readers <- struct{}{}:
	case <-l.driver.ctx.Done():
		return nil, context.Canceled
	}
	conn, err := l.Listener.Accept()
	if err != nil {
		<-l.readers
		return nil, err
	}
	if conn = l.driver.adoptTCP(conn); l.tls != nil {
		conn = &eitherConn{Conn: conn, config: l.tls}
	}
	return conn, nil
}

// adoptTCP gates and counts a new connection's bytes, and bounds what the kernel holds for it.
func (d *Driver) adoptTCP(conn net.Conn) net.Conn {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetWriteBuffer(tcpSendBuffer)
	}
	return d.gate.guard(conn)
}
