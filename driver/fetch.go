package driver

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/throng/throng/internal/seam"
)

const (
	// maxRedirects allows for a move to HTTPS and to another path, and ends a loop.
	maxRedirects = 3
	// maxHeaders is ample for a web host's answer or a browser's request.
	maxHeaders = 16 << 10
	// locatePatience is all that a list waits for its node's address. Behind a proxy there is often no DNS.
	locatePatience = 250 * time.Millisecond
)

func (d *Driver) fetch(text string) seam.Fetched {
	fetched, err := d.readSeed(text)
	if err != nil {
		d.config.Logger.Debug("fetch failed", "err", err)
		return seam.Fetched{Seed: text, Err: err}
	}
	fetched.Seed = text
	return fetched
}

func (d *Driver) readSeed(text string) (seam.Fetched, error) {
	s, err := parseSeed(text)
	if err != nil {
		return seam.Fetched{}, err
	}
	ctx, cancel := context.WithTimeout(d.ctx, seam.FetchTimeout)
	defer cancel()
	switch {
	case s.list == nil:
		addrs, err := d.resolve(ctx, s)
		if err != nil {
			err = d.explainFetch(err)
		}
		return seam.Fetched{Peer: s.peer, Addrs: addrs}, err
	case d.config.ListenPacket != nil:
		return seam.Fetched{}, errors.New("this node has no TCP to fetch a peer list with, so its seeds must be multiaddrs")
	}
	return viaProxyOrDirectly(ctx, d.proxies.choose(s.list), tcpTask[seam.Fetched]{
		try:     func(ctx context.Context, proxy *url.URL) (seam.Fetched, error) { return d.download(ctx, s, proxy) },
		discard: func(seam.Fetched) {},
		explain: d.explainFetch,
	})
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

func (d *Driver) download(ctx context.Context, s seed, proxy *url.URL) (seam.Fetched, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	permit := d.permit
	if s.isNode && proxy == nil {
		// A node is fetched only at an address that can then be dialled.
		permit = d.permitUDP
	}
	var answered atomic.Pointer[netip.AddrPort]
	client := http.Client{CheckRedirect: checkRedirect, Transport: &http.Transport{
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: maxHeaders,
		TLSClientConfig:        &tls.Config{RootCAs: d.roots},
		Proxy:                  http.ProxyURL(proxy),
		OnProxyConnectResponse: func(_ context.Context, _ *url.URL, connect *http.Request, response *http.Response) error {
			if response.StatusCode != http.StatusOK {
				return proxyRefusal(response, &url.URL{Host: connect.Host})
			}
			return nil
		},
		// The transport's own context outlives the request, and so would a dial or TLS handshake.
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			conn, err := d.dialTCP(ctx, address, permit)
			if err != nil {
				return nil, err
			}
			context.AfterFunc(ctx, func() { _ = conn.Close() })
			answered.CompareAndSwap(nil, new(addrPortOf(conn.RemoteAddr())))
			return conn, nil
		},
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.list.String(), nil)
	if err != nil {
		return seam.Fetched{}, err
	}
	fetched := seam.Fetched{Fresh: s.isFresh()}
	fetched.Body, err = readPeerList(&client, request, proxy != nil)
	switch {
	case err != nil:
		return seam.Fetched{}, errors.Join(err, ctx.Err())
	case fetched.Fresh && proxy == nil:
		fetched.Addrs = []netip.AddrPort{*answered.Load()}
	case fetched.Fresh:
		fetched.Addrs = d.locate(ctx, s.list)
	}
	return fetched, nil
}

// locate guesses where a proxy has found a node. It returns nil if it cannot tell soon.
func (d *Driver) locate(ctx context.Context, list *url.URL) []netip.AddrPort {
	ctx, cancel := context.WithTimeout(ctx, locatePatience)
	defer cancel()
	ips, _ := d.resolver().LookupNetIP(ctx, "ip", list.Hostname())
	port, _ := parsePort(portOf(list))
	var addrs []netip.AddrPort
	for _, ip := range ips {
		addrs = append(addrs, netip.AddrPortFrom(ip, port))
	}
	return mergeAddrs(nil, addrs)
}

func readPeerList(client *http.Client, request *http.Request, proxied bool) ([]byte, error) {
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, explainStatus(response, proxied)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, seam.MaxPeerList+1))
	if len(body) > seam.MaxPeerList {
		return nil, wordedError(fmt.Sprintf("the peer list is over %d bytes", seam.MaxPeerList))
	}
	return body, err
}

func explainStatus(response *http.Response, proxied bool) error {
	words := "the server answered " + statusOf(response) + " instead of a peer list"
	switch code := response.StatusCode; {
	case isFromNode(response):
		return nodeError{errors.New(words)}
	case proxied && response.TLS == nil && (code == http.StatusForbidden || code == http.StatusProxyAuthRequired || code >= http.StatusInternalServerError):
		return proxyRefusal(response, response.Request.URL)
	}
	return wordedError(words)
}

// checkRedirect keeps the node to the hosts that its user named.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	last := earlier[len(earlier)-1].URL
	switch {
	case !strings.EqualFold(next.URL.Hostname(), last.Hostname()):
		return wordedError("the server redirects to another host; if you trust that one, name it as the seed")
	case last.Scheme == "https" && next.URL.Scheme != "https":
		return wordedError("the server redirects from HTTPS to plain HTTP")
	case len(earlier) > maxRedirects:
		return wordedError("the server redirects too often")
	}
	return nil
}

func (d *Driver) explainFetch(err error) error {
	return d.explainWeb(err, "peer list", "fetch", seam.FetchTimeout)
}
