package web

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/gorilla/websocket"

	"github.com/throng/throng/internal/origin"
)

var wrongOrigin = &closeReason{websocket.ClosePolicyViolation, "the bridge does not allow this page's origin"}

// allows lets in what is no browser, since that could claim any origin.
func allows(listed origin.List, r *http.Request) bool {
	site := r.Header.Get("Origin")
	if site == "" || listed.Has(site) {
		return true
	}
	u, err := url.Parse(site)
	return err == nil && strings.EqualFold(u.Host, r.Host) && IsLiteralHost(r.Host)
}

// IsLiteralHost reports whether a request's Host is an IP address or localhost. Any other name may be that of a
// stranger's site, which has pointed it at this machine to pass for the same origin.
func IsLiteralHost(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	_, err := netip.ParseAddr(name)
	return err == nil || strings.EqualFold(name, "localhost")
}
