package transport

import (
	"net/netip"
	"slices"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/nat"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
)

// A punch takes one signal. The caller sends probes to the peer, which open its own router, and has a peer that both have links
// with pass an invitation on. The other then dials, which opens the second router.

func (ls *Links) pairWith(theirs *contact.Contact) nat.Pair {
	return nat.Pair{Own: ls.node.Contact.Addressing, Theirs: theirs.Addressing, Public: ls.node.Public}
}

// Direct reports whether a link to a peer does without a relay, or probably would.
func (ls *Links) Direct(theirs *contact.Contact) bool {
	if link := ls.Find(theirs.Peer); link != nil && link.Open() {
		return !link.Relayed()
	}
	return !ls.node.Tunnelled && ls.pairWith(theirs).Direct()
}

func (ls *Links) behindRouter(link *Link) bool {
	return link.contact != nil && (link.contact.Reach != contact.Open || len(link.contact.Relays) > 0)
}

// punchable reports whether the peer's dial could get through to this node.
func (ls *Links) punchable(now seam.Time, link *Link) bool {
	if hidden := ls.node.Tunnelled || ls.node.Web == contact.Page; hidden || link.contact == nil {
		return !hidden
	}
	if r := &ls.calls.record; ls.Unpunched() && link.contact.Reach == contact.Filtered && now >= r.trialAt {
		link.call.trial, r.trialAt = true, now.Add(trialEvery)
	}
	return ls.punchingPair(link).Punches()
}

func (ls *Links) punchingPair(link *Link) nat.Pair {
	pair := ls.pairWith(link.contact)
	if link.call.trial && pair.Own.Reach == contact.Symmetric {
		pair.Own.Reach = contact.Filtered
	}
	return pair
}

// introducerOf returns the link to one of those who may have one with the peer, a different one for each attempt: whoever
// introduced it, and its relays or else this node's. It returns nil if there is none.
func (ls *Links) introducerOf(now seam.Time, link *Link, attempt int) *Link {
	relays := ls.relaysOf(now, link)
	if len(relays) == 0 {
		relays = ls.otherRelays(link)
	}
	first := link.via
	if first == nil {
		first = ls.Find(ls.calls.introductions.introducerOf(link.peer))
	}
	if first != nil && first != link && first.Open() && (len(relays) == 0 || first.wire.Silence(now) < longestRound) {
		if relays = slices.DeleteFunc(relays, func(r contact.Relay) bool { return r.Peer == first.peer }); attempt%(len(relays)+1) == 0 {
			return first
		}
		attempt = attempt%(len(relays)+1) - 1
	}
	if len(relays) == 0 {
		return nil
	}
	relay := relays[attempt%len(relays)]
	return ls.At(relay.Peer, relay.Addrs)
}

// punch reports false if an earlier signal still waits for the introducer's link to open.
func (ls *Links) punch(now seam.Time, link, introducer *Link) bool {
	if link.call.punches > 0 && !introducer.Open() && len(introducer.datagrams.posted) > 0 {
		return false
	}
	signal := &proto.Signal{Peer: link.peer[:], Known: link.name()}
	var targets []netip.AddrPort
	if link.contact != nil {
		pair := ls.punchingPair(link)
		targets = pair.Punchable()
		for _, addr := range pair.Reversed().Punchable() {
			if addr != introducer.observed && ls.node.Public.Of(addr) >= ls.node.Public.Of(introducer.wire.Path().Addr) && len(signal.Addrs) < limits.SignalAddrs {
				signal.Addrs = append(signal.Addrs, contact.EncodeAddr(addr))
			}
		}
	}
	ls.probe(now, link.call, ls.dialable(link, targets))
	if link.greeted && now.Sub(introducer.HeardAt()) > longestRound {
		introducer.Check() // It may have to learn where this node now is.
	}
	introducer.PostMessage(seam.Links, &proto.Message{Body: &proto.Message_Signal{Signal: signal}})
	return true
}

// Most probes end on the way, after the node's own router and two more. Some routers note a packet that comes before their
// host has written to its sender, and then give that host another port. The others are for a NAT that is further out.
const shortProbeHops, longProbeEvery = 4, 3

func (ls *Links) probe(now seam.Time, c *call, targets []netip.AddrPort) {
	probe := seam.Send{Data: nat.PunchProbe(), Class: seam.Links}
	if c.probes++; c.probes%longProbeEvery != 0 {
		probe.HopLimit = shortProbeHops
	}
	for _, probe.To = range targets {
		if ls.node.Out.Push(probe); ls.pacer != nil {
			ls.pacer.Sent(now, Service, seam.Links, wireSize(probe.To, probe.Data))
		}
	}
}
