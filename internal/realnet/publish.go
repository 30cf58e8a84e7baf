package realnet

import (
	"log/slog"
	"net"
	"net/http"

	"golang.org/x/net/netutil"

	"github.com/throng/throng/internal/seam"
)

const (
	peerListPath = "/throng/peers"
	// maxListReaders bounds the files that the TCP port can take. Each is held for one short
	// exchange, and further callers wait in the kernel's backlog.
	maxListReaders = 128
)

// servePeerList answers on the TCP port with what the core last published.
func (d *Driver) servePeerList(tcp net.Listener) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+peerListPath, d.writePeerList)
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
			case http.StateClosed:
				d.tasks.Done()
			}
		},
	}
	server.SetKeepAlivesEnabled(false)
	d.parts = append(d.parts, server)
	d.tasks.Go(func() {
		err := server.Serve(netutil.LimitListener(countedListener{tcp, &d.meter}, maxListReaders))
		if d.ctx.Err() == nil {
			d.config.Logger.Warn("the peer list is no longer served", "err", err)
		}
	})
}

func (d *Driver) writePeerList(w http.ResponseWriter, _ *http.Request) {
	body := d.peerList.Load()
	if body == nil {
		http.Error(w, "this node has not joined its world yet", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = w.Write(*body) // A reader that has gone needs no answer.
}

type countedListener struct {
	net.Listener
	meter *meter
}

func (l countedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return l.meter.countTCP(conn), nil
}
