package driver

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"syscall"
	"time"

	"github.com/throng/throng/driver/keep"
)

// A wordedError is worded here, so it quotes nothing that the remote end said.
type wordedError string

func (e wordedError) Error() string { return string(e) }

// A nodeError words a node's own refusal, which would be the same by any other way.
type nodeError struct{ error }

func (e nodeError) Unwrap() error { return e.error }

func isFromNode(response *http.Response) bool { return response.Header.Get("Server") == serverName }

func statusOf(response *http.Response) string {
	return strings.TrimSpace(fmt.Sprint("HTTP ", response.StatusCode, " ", http.StatusText(response.StatusCode)))
}

// dialTCP checks each address after the name is resolved, and counts the connection's bytes.
func (d *Driver) dialTCP(ctx context.Context, address string, permit func(netip.AddrPort) error) (net.Conn, error) {
	dialer := net.Dialer{Resolver: d.resolver(), Control: func(_, resolved string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return permit(to)
	}}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return d.adoptTCP(conn), nil
}

// explainWeb words a failure to get a thing for a player. The errors of net/http may quote the server.
func (d *Driver) explainWeb(err error, thing, verb string, timeout time.Duration) error {
	var (
		worded      wordedError
		fromNode    nodeError
		refused     refusal
		lookup      *net.DNSError
		invalid     x509.CertificateInvalidError
		certificate *tls.CertificateVerificationError
	)
	switch {
	case errors.As(err, &worded):
		return worded
	case errors.As(err, &fromNode):
		return fromNode
	case errors.As(err, &refused):
		return refused
	case errors.As(err, &lookup) && d.offline():
		return errors.New("the name is not in the hosts file, and a node that listens on loopback asks no name server")
	case errors.As(err, &lookup):
		return errors.New("the host's name could not be resolved")
	case errors.As(err, &invalid) && invalid.Reason == x509.Expired:
		const layout = time.DateTime + " UTC"
		return fmt.Errorf("this machine's clock says %s, and the server's TLS certificate holds from %s to %s; set the clock, or if it is right, have the certificate renewed",
			time.Now().UTC().Format(layout), invalid.Cert.NotBefore.UTC().Format(layout), invalid.Cert.NotAfter.UTC().Format(layout))
	case errors.As(err, &certificate):
		return errors.New("the server's TLS certificate is not trusted for that host")
	case errors.Is(err, http.ErrSchemeMismatch) || errors.As(err, new(tls.RecordHeaderError)):
		return errors.New("the server does not speak TLS on that port; name it as host:port, or give it a certificate")
	case isTimeout(err):
		return fmt.Errorf("no %s came over TCP within %v", thing, timeout)
	}
	if cause := keep.SystemCause(err); cause != nil {
		return fmt.Errorf("cannot %s the %s over TCP: %w", verb, thing, cause)
	}
	return errors.New("the server's answer is cut short, or is not HTTP")
}
