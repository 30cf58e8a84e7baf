package web

import (
	"bufio"
	"net"
	"net/http"
	"time"

	"golang.org/x/time/rate"
)

// A meteredWriter has a client's bytes counted beneath the WebSocket, where empty frames and pings cost too.
type meteredWriter struct {
	http.ResponseWriter
	raw net.Conn
}

func (w *meteredWriter) Hijack() (_ net.Conn, buffers *bufio.ReadWriter, err error) {
	if w.raw, buffers, err = http.NewResponseController(w.ResponseWriter).Hijack(); err != nil {
		return nil, nil, err
	}
	metered := meteredConn{w.raw, rate.NewLimiter(byteRate, burstSeconds*byteRate)}
	return metered, bufio.NewReadWriter(bufio.NewReader(metered), buffers.Writer), nil
}

type meteredConn struct {
	net.Conn
	bytes *rate.Limiter
}

func (c meteredConn) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	if !c.bytes.AllowN(time.Now(), n) {
		return 0, errTooFast
	}
	return n, err
}
