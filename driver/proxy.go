package driver

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// proxyHeadStart is how long a proxy has before the direct way is tried beside it. It leaves the
// greater part of a Fetch's or a Tunnel's time.
const proxyHeadStart = 1500 * time.Millisecond

var quotedString = regexp.MustCompile(`"(\\.|[^"\\])*"`)

// proxies gives the proxy for a URL.
type proxies func(*url.URL) (*url.URL, error)

// proxiesFromEnvironment lets either variable stand for both, since a player who has set one has
// no other way out. Neither the system's settings nor a PAC script is read.
func proxiesFromEnvironment() proxies {
	config := httpproxy.FromEnvironment()
	config.HTTPProxy, config.HTTPSProxy = cmp.Or(config.HTTPProxy, config.HTTPSProxy), cmp.Or(config.HTTPSProxy, config.HTTPProxy)
	return config.ProxyFunc()
}

// choose returns nil for a target that is reached directly, as all on loopback are.
func (p proxies) choose(target *url.URL) *url.URL {
	if name := strings.TrimSuffix(strings.ToLower(target.Hostname()), "."); name == "localhost" || strings.HasSuffix(name, ".localhost") {
		return nil
	}
	// The one error is for a CGI program, where a caller could have set the variable.
	proxy, _ := p(target)
	return proxy
}

// A tcpTask is something to get over TCP. try is given a nil proxy for the direct way.
type tcpTask[T any] struct {
	try     func(ctx context.Context, proxy *url.URL) (T, error)
	discard func(T) // Releases a success that came second.
	explain func(error) error
}

// viaProxyOrDirectly takes the direct way as well if the proxy fails, refuses or is slow. Its errors
// never name the proxy, whose URL may hold a password.
func viaProxyOrDirectly[T any](ctx context.Context, proxy *url.URL, e tcpTask[T]) (got T, err error) {
	if proxy == nil {
		if got, err = e.try(ctx, nil); err != nil {
			err = e.explain(err)
		}
		return got, err
	}
	ctx, settle := context.WithCancel(ctx)
	defer settle()
	headStart, endHeadStart := context.WithTimeout(ctx, proxyHeadStart)
	defer endHeadStart()

	var direct T
	directErr := make(chan error, 1)
	go func() {
		<-headStart.Done()
		err := ctx.Err()
		if err == nil {
			if direct, err = e.try(ctx, nil); err == nil {
				settle()
			}
		}
		directErr <- err
	}()

	if proxy.Scheme != "http" && proxy.Scheme != "https" {
		err = wordedError("only an http:// or https:// proxy can be used")
	} else {
		got, err = e.try(ctx, proxy)
	}
	_, nodeAnswered := errors.AsType[nodeError](err)
	if err == nil || nodeAnswered {
		settle()
	}
	endHeadStart()
	switch second := <-directErr; {
	case err == nil && second == nil:
		e.discard(direct)
		return got, nil
	case err == nil:
		return got, nil
	case second == nil:
		return direct, nil
	case nodeAnswered:
		return got, e.explain(err)
	default:
		return got, fmt.Errorf("through the proxy in HTTP_PROXY or HTTPS_PROXY: %w; and directly: %w", e.explain(err), e.explain(second))
	}
}

// dialStream connects to the host of target, with CONNECT if there is a proxy.
func (d *Driver) dialStream(ctx context.Context, target, proxy *url.URL) (net.Conn, error) {
	if proxy == nil {
		return d.dialTCP(ctx, hostPortOf(target), d.permit)
	}
	tcp, err := d.dialTCP(ctx, hostPortOf(proxy), d.permit)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = tcp.Close() })()
	conn := tcp
	if proxy.Scheme == "https" {
		conn = tls.Client(tcp, &tls.Config{ServerName: proxy.Hostname(), RootCAs: d.roots})
	}
	if err := askToConnect(conn, target, proxy.User); err != nil {
		_ = tcp.Close()
		return nil, errors.Join(err, ctx.Err())
	}
	return conn, nil
}

func askToConnect(proxy net.Conn, target *url.URL, user *url.Userinfo) error {
	address := hostPortOf(target)
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		request.Header.Set("Proxy-Authorization", basicAuth(user))
	}
	if err := request.Write(proxy); err != nil {
		return err
	}
	// The server says nothing until it is asked, so the buffer takes none of its bytes.
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(proxy, maxHeaders)), request) //nolint:bodyclose // The body is the connection.
	if err != nil {
		return err
	}
	if response.StatusCode/100 != 2 {
		return proxyRefusal(response, target)
	}
	return nil
}

// proxyRefusal says what a player can do about a proxy's answer.
func proxyRefusal(response *http.Response, target *url.URL) error {
	status, port := statusOf(response), portOf(target)
	switch code := response.StatusCode; {
	case code == http.StatusProxyAuthRequired && !takesBasic(response):
		return wordedError("it wants " + signInOf(response) + " authentication (" + status + "), and only Basic is supported;" +
			" run a local proxy that signs in for you, such as Px, and put its address in HTTPS_PROXY")
	case code == http.StatusProxyAuthRequired:
		return wordedError("it wants a name and a password (" + status + "), which go in its URL as http://name:password@host:port")
	case code >= http.StatusInternalServerError:
		return wordedError("it could not reach the seed (" + status + ")")
	case port != "443":
		return wordedError("it refused port " + port + " (" + status + "), but most proxies would pass a seed on port 443")
	}
	return wordedError("it refused the seed's host (" + status + "), so ask whoever runs it to allow that")
}

// challenged finds the schemes of authentication that a proxy offers. Parameters, quoted or not, are passed over.
func challenged(response *http.Response) (schemes []string) {
	header := strings.Join(response.Header.Values("Proxy-Authenticate"), ",")
	for part := range strings.SplitSeq(quotedString.ReplaceAllString(header, ""), ",") {
		if words := strings.Fields(strings.ToLower(part)); len(words) > 0 && !strings.Contains(words[0], "=") {
			schemes = append(schemes, words[0])
		}
	}
	return schemes
}

// takesBasic assumes so of a proxy that does not say.
func takesBasic(response *http.Response) bool {
	schemes := challenged(response)
	return len(schemes) == 0 || slices.Contains(schemes, "basic")
}

// signInOf names only schemes that are known here, so that it quotes nothing.
func signInOf(response *http.Response) string {
	schemes := challenged(response)
	known := slices.DeleteFunc([]string{"Negotiate", "Kerberos", "NTLM", "Digest", "Bearer"}, func(name string) bool {
		return !slices.Contains(schemes, strings.ToLower(name))
	})
	return cmp.Or(strings.Join(known, " or "), "another kind of")
}

func basicAuth(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}

func portOf(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}

func hostPortOf(u *url.URL) string { return net.JoinHostPort(u.Hostname(), portOf(u)) }
