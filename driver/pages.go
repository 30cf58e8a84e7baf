package driver

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/time/rate"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/scope"
	"github.com/throng/throng/internal/seam"
)

// addressHeader tells a page where it has found the node, since a script cannot resolve a name.
const addressHeader = "Throng-Address"

// A caller chooses the name that is looked up for that header. A page that gets no answer falls back on the tunnel.
var hostLookups = rate.NewLimiter(50, 200)

// Channels are the data channels that web pages have opened to the node's socket. Take and Send report false for a packet
// that has nothing to do with any. Neither waits.
type Channels interface {
	Take(packet []byte, from netip.AddrPort) bool
	Send(packet []byte, to netip.AddrPort) bool
	Keep(to netip.AddrPort)
	Close() error
}

// NewChannels is set by package gateway/pages, so that a program which does not import that links no WebRTC. Both
// functions may keep the packet.
var NewChannels func(write, deliver func([]byte, netip.AddrPort)) Channels

var errNoChannels = fmt.Errorf(`%w: Config.AcceptPages needs the line: import _ "github.com/throng/throng/gateway/pages"`, failure.ErrInvalid)

func (d *Driver) writeForChannel(packet []byte, to netip.AddrPort) {
	d.sendUDP(seam.Send{To: to, Data: packet, Class: seam.Links})
}

func (d *Driver) deliverFromChannel(packet []byte, from netip.AddrPort) {
	d.offer(event{input: seam.Received{Carrier: seam.Socket, From: from, Data: packet}})
}

// takesPage keeps a site on the internet from reaching a private node through its visitors. A request that comes from the
// internet gains nothing by being a page's.
func (d *Driver) takesPage(request *http.Request) bool {
	origin := request.Header.Get("Origin")
	site, err := url.Parse(origin)
	if !d.config.Pages || err != nil {
		return false
	}
	from, _ := netip.ParseAddrPort(request.RemoteAddr)
	host, err := netip.ParseAddr(site.Hostname())
	local := site.Hostname() == "localhost" || err == nil && !d.isPublic(netip.AddrPortFrom(host, 1))
	return local || d.config.Origins.Has(origin) || d.isPublic(from)
}

func (d *Driver) isPublic(addr netip.AddrPort) bool {
	return addr.IsValid() && d.config.Public.Of(unmap(addr)) == scope.Public
}

// shareWithPage lets a page read the peer list.
func (d *Driver) shareWithPage(header http.Header, request *http.Request) {
	if request.Header.Get("Origin") == "" || !d.takesPage(request) {
		return
	}
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("Access-Control-Expose-Headers", addressHeader)
	// Behind a cloud's NAT, the node knows its address only by the name that it was called by.
	if from, _ := netip.ParseAddrPort(request.RemoteAddr); d.isPublic(from) && !slices.ContainsFunc(d.listeningAddrs(), d.isPublic) && hostLookups.Allow() {
		var found []string
		for _, addr := range d.locate(request.Context(), &url.URL{Scheme: "http", Host: request.Host}) {
			if d.isPublic(addr) {
				found = append(found, addr.Addr().String())
			}
		}
		header.Set(addressHeader, strings.Join(found, " "))
	}
}
