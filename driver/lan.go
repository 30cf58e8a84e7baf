package driver

import (
	"context"
	"encoding/hex"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/libp2p/zeroconf/v2"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

const (
	lanService = "_throng._udp"
	lanDomain  = "local"
	// lanTTLSeconds is what RFC 6762 recommends for records that name a host.
	lanTTLSeconds = 120
	// worldTagSize tells worlds apart well enough to save a handshake. The hello compares the whole id.
	worldTagSize = 8

	// The first looks follow one another at once, each twice as long as the last, so that a lost query is
	// repeated before a node that has no seeds gives up and founds the world.
	firstLook = 375 * time.Millisecond
	// longestLook ends before zeroconf repeats its query, so a look costs the LAN one round of answers.
	longestLook = 3 * time.Second
	// The rests that follow start short, so that two nodes which founded at once soon meet. They double up to
	// restPerAnswer for each node that answered: everyone answers every query, so with a fixed rest the
	// traffic would grow with the square of their number.
	firstRest     = 250 * time.Millisecond
	restPerAnswer = 5 * time.Second
	longestRest   = 5 * time.Minute
	// maxNearby bounds the peers that one look reports. One that answers a dial is enough to get in.
	maxNearby = 16
)

// lanProtocol is in each announcement.
var lanProtocol = strconv.Itoa(proto.Version)

// A lan is the node's presence on the networks that it is attached to, by mDNS.
type lan struct {
	*Driver
	self       ident.PeerID
	attached   []attachment
	interfaces []net.Interface
	// The user has been told of a peer that speaks another protocol.
	warned bool
}

// joinLAN announces the node and reports the peers that it hears of, until ctx ends.
func (d *Driver) joinLAN(ctx context.Context, attached []attachment) {
	l := lan{Driver: d, self: ident.PeerOf(d.config.Key)}
	for _, each := range attached {
		card, err := net.InterfaceByIndex(each.index)
		if err != nil || card.Flags&net.FlagMulticast == 0 {
			continue
		}
		l.attached = append(l.attached, each)
		if !slices.ContainsFunc(l.interfaces, func(known net.Interface) bool { return known.Index == card.Index }) {
			l.interfaces = append(l.interfaces, *card)
		}
	}
	if len(l.attached) == 0 {
		return // Given no interface, zeroconf would take them all.
	}
	if server, err := l.announce(); err != nil {
		d.config.Logger.Warn("cannot announce the node on the LAN", "err", err)
	} else {
		defer server.Shutdown()
	}
	for length := firstLook; length < longestLook && ctx.Err() == nil; length *= 2 {
		l.look(ctx, length)
	}
	for rest := firstRest; ctx.Err() == nil; rest *= 2 {
		answers := max(l.look(ctx, longestLook), 1)
		rest = min(rest, time.Duration(answers)*restPerAnswer, longestRest)
		pause(ctx, rest)
	}
}

// announce uses the peer id for a host name too, since the machine's own often names its owner.
func (l *lan) announce() (*zeroconf.Server, error) {
	var ips []string
	for _, each := range l.attached {
		ips = append(ips, each.prefix.Addr().String())
	}
	name := l.self.String()
	text := []string{"world=" + worldTag(l.config.World), "peer=" + name, "protocol=" + lanProtocol}
	return zeroconf.RegisterProxy(name, lanService, lanDomain, int(l.local.Port()), name, ips, text, l.interfaces, zeroconf.TTL(lanTTLSeconds))
}

// look asks once who is there, and listens for a while. It returns how many answered, of any world.
func (l *lan) look(ctx context.Context, length time.Duration) (answers int) {
	ctx, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	// Browse fails if any family that it is given does not work, and answers carry the addresses of both.
	family := zeroconf.IPv6
	if slices.ContainsFunc(l.attached, func(a attachment) bool { return a.prefix.Addr().Is4() }) {
		family = zeroconf.IPv4
	}
	entries, ended := make(chan *zeroconf.ServiceEntry), make(chan error)
	go func(entries chan<- *zeroconf.ServiceEntry) {
		ended <- zeroconf.Browse(ctx, lanService, lanDomain, entries, zeroconf.SelectIfaces(l.interfaces), zeroconf.SelectIPTraffic(family))
	}(entries)
	for reported := 0; ; {
		select {
		case err := <-ended:
			if err != nil {
				l.config.Logger.Debug("cannot look for peers on the LAN", "err", err)
			}
			return answers
		case entry, open := <-entries:
			if !open {
				entries = nil
				continue
			}
			answers++
			if nearby, ok := l.nearby(entry); ok && reported < maxNearby {
				reported++
				l.post(event{input: nearby})
			}
		}
	}
}

// nearby reads an announcement. Anyone may have written it, so it can point only into the node's own networks.
func (l *lan) nearby(entry *zeroconf.ServiceEntry) (seam.Nearby, bool) {
	peer, err := ident.ParsePeer(textValue(entry.Text, "peer"))
	if err != nil || peer == l.self || textValue(entry.Text, "world") != worldTag(l.config.World) {
		return seam.Nearby{}, false
	}
	var addrs []netip.AddrPort
	for _, raw := range slices.Concat(entry.AddrIPv4, entry.AddrIPv6) {
		ip, _ := netip.AddrFromSlice(raw)
		addr := netip.AddrPortFrom(ip.Unmap(), uint16(entry.Port))
		if l.permitUDP(addr) == nil && slices.ContainsFunc(l.attached, func(a attachment) bool { return a.hasHost(addr.Addr()) }) {
			addrs = append(addrs, addr)
		}
	}
	if len(addrs) == 0 {
		return seam.Nearby{}, false
	}
	if textValue(entry.Text, "protocol") != lanProtocol {
		// It fails no Join, or anyone on the LAN could keep a world from being founded.
		if !l.warned {
			l.warned = true
			l.config.Logger.Warn("a peer of this world on the LAN runs another version of Throng, and cannot play with this node", "addr", addrs[0])
		}
		return seam.Nearby{}, false
	}
	return seam.Nearby{Peer: peer, Addrs: mergeAddrs(nil, addrs)}, true
}

// hasHost reports whether ip lies on the network, and is not its broadcast address.
func (a attachment) hasHost(ip netip.Addr) bool {
	broadcast := ip.Is4() && a.prefix.Bits() < 31 && !a.prefix.Contains(ip.Next())
	return a.prefix.Contains(ip) && !broadcast
}

func worldTag(world ident.WorldID) string { return hex.EncodeToString(world[:worldTagSize]) }

// textValue returns the first value of a key in a TXT record, as RFC 6763 says to.
func textValue(text []string, key string) string {
	for _, pair := range text {
		if name, value, _ := strings.Cut(pair, "="); strings.EqualFold(name, key) {
			return value
		}
	}
	return ""
}
