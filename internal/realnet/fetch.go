package realnet

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/throng/throng/internal/seam"
)

const (
	// maxRedirects allows for a move to HTTPS and to another path, and ends a loop.
	maxRedirects = 3
	// maxHeaders is ample for a web host's answer or a browser's request.
	maxHeaders = 16 << 10
)

// A fetchError is worded here, so it quotes nothing that the server said.
type fetchError string

func (e fetchError) Error() string { return string(e) }

func (d *Driver) fetch(text string) seam.Fetched {
	s, err := parseSeed(text)
	if err != nil {
		return seam.Fetched{Seed: text, Err: err}
	}
	ctx, cancel := context.WithTimeout(d.ctx, seam.FetchTimeout)
	defer cancel()
	fetched := seam.Fetched{Seed: text, Peer: s.peer}
	if s.list == nil {
		fetched.Addrs, err = d.resolve(ctx, s)
	} else {
		fetched.Body, fetched.Addrs, err = d.download(ctx, s)
	}
	if err != nil {
		d.config.Logger.Debug("fetch failed", "err", err)
		return seam.Fetched{Seed: text, Err: d.explainFetch(err)}
	}
	return fetched
}

func (d *Driver) resolve(ctx context.Context, s seed) ([]netip.AddrPort, error) {
	ips, err := d.resolver().LookupNetIP(ctx, s.family, s.host)
	if err != nil {
		return nil, err
	}
	var addrs []netip.AddrPort
	for _, ip := range ips {
		addrs = append(addrs, netip.AddrPortFrom(ip.Unmap(), s.port))
	}
	return d.reachable(addrs)
}

// download also returns the address that answered, if that is a node's.
func (d *Driver) download(ctx context.Context, s seed) ([]byte, []netip.AddrPort, error) {
	if d.config.ListenPacket != nil {
		return nil, nil, fetchError("this node has no TCP to fetch a peer list with, so its seeds must be multiaddrs")
	}
	var answered atomic.Pointer[netip.AddrPort]
	client := http.Client{CheckRedirect: checkRedirect, Transport: &http.Transport{
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: maxHeaders,
		// The transport's own context outlives the request, and so would a dial or TLS handshake.
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			conn, err := d.dialTCP(ctx, address, s.isNode)
			if err != nil {
				return nil, err
			}
			context.AfterFunc(ctx, func() { _ = conn.Close() })
			answered.CompareAndSwap(nil, new(addrPortOf(conn.RemoteAddr())))
			return d.meter.countTCP(conn), nil
		},
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.list.String(), nil)
	if err != nil {
		return nil, nil, err
	}
	body, err := readPeerList(&client, request)
	switch {
	case err != nil:
		return nil, nil, errors.Join(err, ctx.Err())
	case s.isNode:
		return body, []netip.AddrPort{*answered.Load()}, nil
	}
	return body, nil, nil
}

// dialTCP checks each address after the name is resolved. A node is dialled only at one that UDP
// can then use.
func (d *Driver) dialTCP(ctx context.Context, address string, isNode bool) (net.Conn, error) {
	permit := d.permit
	if isNode {
		permit = d.permitUDP
	}
	dialer := net.Dialer{Resolver: d.resolver(), Control: func(_, resolved string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return permit(to)
	}}
	return dialer.DialContext(ctx, "tcp", address)
}

func readPeerList(client *http.Client, request *http.Request) ([]byte, error) {
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if code := response.StatusCode; code != http.StatusOK {
		status := strings.TrimSpace(fmt.Sprint(code, " ", http.StatusText(code)))
		return nil, fetchError("the server answered HTTP " + status + " instead of a peer list")
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, seam.MaxPeerList+1))
	if len(body) > seam.MaxPeerList {
		return nil, fetchError(fmt.Sprintf("the peer list is over %d bytes", seam.MaxPeerList))
	}
	return body, err
}

// checkRedirect keeps the node to the hosts that its user named.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	last := earlier[len(earlier)-1].URL
	switch {
	case !strings.EqualFold(next.URL.Hostname(), last.Hostname()):
		return fetchError("the server redirects to another host; if you trust that one, name it as the seed")
	case last.Scheme == "https" && next.URL.Scheme != "https":
		return fetchError("the server redirects from HTTPS to plain HTTP")
	case len(earlier) > maxRedirects:
		return fetchError("the server redirects too often")
	}
	return nil
}

// explainFetch words a failure for a player. The errors of net/http may quote the server.
func (d *Driver) explainFetch(err error) error {
	var (
		worded      fetchError
		refused     refusal
		lookup      *net.DNSError
		certificate *tls.CertificateVerificationError
	)
	switch {
	case errors.As(err, &worded):
		return worded
	case errors.As(err, &refused):
		return refused
	case errors.As(err, &lookup) && d.offline():
		return errors.New("the name is not in the hosts file, and a node that listens on loopback asks no name server")
	case errors.As(err, &lookup):
		return errors.New("the host's name could not be resolved")
	case errors.As(err, &certificate):
		return errors.New("the server's TLS certificate is not trusted for that host")
	case isTimeout(err):
		return fmt.Errorf("no peer list came over TCP within %v", seam.FetchTimeout)
	}
	if cause := systemCause(err); cause != nil {
		return fmt.Errorf("cannot fetch the peer list over TCP: %w", cause)
	}
	return errors.New("the server's answer is cut short, or is not HTTP")
}
