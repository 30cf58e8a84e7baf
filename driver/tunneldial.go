package driver

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/gorilla/websocket"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// maxOpening bounds what is read before a WebSocket is open: a chain of certificates, and headers.
const maxOpening = 128 << 10

var errOtherProtocol = nodeError{fmt.Errorf("%w: it does not speak Throng protocol %d, as this node does", failure.ErrVersion, proto.Version)}

func (d *Driver) dialTunnel(ctx context.Context, text string) (*websocket.Conn, error) {
	s, err := parseSeed(text)
	if err != nil {
		return nil, err
	}
	if d.config.ListenPacket != nil {
		return nil, errors.New("this node has no TCP to open a tunnel with")
	}
	ctx, cancel := context.WithTimeout(ctx, seam.TunnelTimeout)
	defer cancel()
	target := s.tunnelURL()
	return viaProxyOrDirectly(ctx, d.proxies.choose(target), tcpTask[*websocket.Conn]{
		try: func(ctx context.Context, proxy *url.URL) (*websocket.Conn, error) {
			return d.openWebSocket(ctx, target, proxy)
		},
		discard: func(socket *websocket.Conn) { _ = socket.Close() },
		explain: func(err error) error { return d.explainWeb(err, "tunnel", "open", seam.TunnelTimeout) },
	})
}

// openWebSocket takes an http or https URL.
func (d *Driver) openWebSocket(ctx context.Context, target, proxy *url.URL) (_ *websocket.Conn, err error) {
	conn, err := d.dialStream(ctx, target, proxy)
	if err != nil {
		return nil, err
	}
	// The library heeds only the deadline of ctx.
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer func() {
		if !stop() || err != nil {
			_ = conn.Close()
			err = errors.Join(err, ctx.Err())
		}
	}()
	opening := &openingConn{Conn: conn}
	dialer := websocket.Dialer{
		NetDialContext:  func(context.Context, string, string) (net.Conn, error) { return opening, nil },
		TLSClientConfig: &tls.Config{RootCAs: d.roots},
		Subprotocols:    []string{tunnelProtocol},
		ReadBufferSize:  tunnelBuffer,
		WriteBufferSize: tunnelBuffer,
	}
	address, header := *target, http.Header{}
	address.Scheme = map[string]string{"http": "ws", "https": "wss"}[target.Scheme]
	if address.User != nil {
		header.Set("Authorization", basicAuth(address.User))
		address.User = nil
	}
	socket, response, err := dialer.DialContext(ctx, address.String(), header)
	if response != nil {
		_ = response.Body.Close()
	}
	switch {
	case err == nil && socket.Subprotocol() != tunnelProtocol, isOtherVersion(response):
		return nil, errOtherProtocol
	case err == nil:
		opening.open.Store(true)
		return socket, nil
	case response == nil:
		return nil, err
	case isFromNode(response) && response.StatusCode == http.StatusForbidden:
		return nil, nodeError{errors.New("that node carries nothing for others, so it serves no tunnel")}
	case isFromNode(response) && response.StatusCode == http.StatusServiceUnavailable:
		return nil, nodeError{errors.New("that node has no room for another tunnel")}
	}
	return nil, wordedError(fmt.Sprintf("the server answered %s instead of opening a tunnel", statusOf(response)))
}

// isOtherVersion reads a refusal, in which a node names the protocol of its tunnels.
func isOtherVersion(response *http.Response) bool {
	return response != nil && response.StatusCode != http.StatusSwitchingProtocols && isFromNode(response) &&
		response.Header.Get(protocolHeader) != tunnelProtocol
}

// An openingConn fails after maxOpening bytes unless it is open by then. The library would read
// headers without end.
type openingConn struct {
	net.Conn
	open atomic.Bool
	read int
}

func (c *openingConn) Read(b []byte) (int, error) {
	if c.open.Load() {
		return c.Conn.Read(b)
	}
	if c.read > maxOpening {
		return 0, wordedError("the server's answer is too long")
	}
	n, err := c.Conn.Read(b)
	c.read += n
	return n, err
}
