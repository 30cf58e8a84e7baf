package discovery

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// The pause between fetches starts short, for a seed that is just coming up, and grows with the
	// time that it has been away. Reaching it again is how a long partition is found to have healed.
	shortestFetchPause = 500 * time.Millisecond
	longestFetchPause  = 6 * time.Second
	fetchPauseShare    = 10
	// The first peer of a list gets this head start, and then a few more are tried at a time.
	nextPeersAfter = 700 * time.Millisecond
	peersAtATime   = 3
	checkInEvery   = 6 * time.Second
)

// A seed is one entry of Config.Seeds.
type seed struct {
	name string
	// The list of the one that stands for the node's memory, which needs no fetch.
	remembered []*contact.Contact
	fetching   bool
	// When the last fetch started and the next may, and when the present run of them began.
	fetchedAt, fetchAt, tryingSince seam.Time
	// The peers that it listed: those being dialled, and those not yet, from when.
	dialling []ident.PeerID
	untried  []*contact.Contact
	tryAt    seam.Time
	// The node at the seed's own address. Zero if the seed is only a list.
	host      ident.PeerID
	hostAddrs []netip.AddrPort
	// It has sent the node to a stand-in, which is not worth staying in touch with.
	yielded bool
	// The peer that was reached through it. Zero: none, or no longer.
	peer        ident.PeerID
	checkedInAt seam.Time
	err         error
}

// attend takes the next step towards a live link with the seed.
func (d *Discovery) attend(now seam.Time, s *seed) {
	if link := d.links.Find(s.peer); link != nil {
		switch {
		case !d.online:
			link.Check()
		case now.Sub(s.checkedInAt) >= checkInEvery:
			s.checkedInAt = now
			link.Send(seam.DHT, &proto.Message{Body: &proto.Message_CheckIn{CheckIn: &proto.CheckIn{}}})
		}
		return
	}
	s.dialling = slices.DeleteFunc(s.dialling, func(p ident.PeerID) bool { return d.links.Find(p) == nil })
	switch {
	case len(s.untried) > 0 && (now >= s.tryAt || len(s.dialling) == 0):
		// One that is open already is reached at once, which empties the list.
		for i := 0; i < peersAtATime && len(s.untried) > 0; i++ {
			next := s.untried[0]
			s.untried = s.untried[1:]
			d.try(now, s, d.links.To(next))
		}
	case len(s.untried) == 0 && len(s.dialling) == 0 && !s.fetching && now >= s.fetchAt:
		s.fetchedAt, s.tryingSince = now, cmp.Or(s.tryingSince, now)
		if s.remembered != nil {
			s.untried, s.fetchAt = s.remembered, now.Add(longestFetchPause)
			d.approach(now, s, contact.Relay{}, s.remembered)
			return
		}
		s.fetching = true
		d.node.Out.Push(seam.Fetch{Seed: s.name})
	}
}

// approach tells the listener whom the node is about to dial, if it is not in its world.
func (d *Discovery) approach(now seam.Time, s *seed, host contact.Relay, listed []*contact.Contact) {
	if d.online {
		return
	}
	var seeds []transport.TunnelServer
	var peers []contact.Relay
	if host.Peer != (ident.PeerID{}) {
		seeds, peers = []transport.TunnelServer{{Name: s.name, Peer: host.Peer}}, []contact.Relay{host}
	}
	for _, c := range listed {
		if c.Reach == contact.Open && len(c.Addrs) > 0 && d.node.Web.MayDial(c.Web) {
			peers = append(peers, contact.Relay{Peer: c.Peer, Addrs: c.Addrs[:1]})
		}
	}
	d.listener.Approaching(now, seeds, peers, now.Sub(s.fetchedAt))
}

// Fetched takes a seed's answer.
func (d *Discovery) Fetched(now seam.Time, in seam.Fetched) {
	i := slices.IndexFunc(d.seeds, func(s *seed) bool { return s.fetching && s.name == in.Seed })
	if i < 0 {
		return
	}
	s := d.seeds[i]
	s.fetching = false
	s.fetchAt = now.Add(min(max(now.Sub(s.tryingSince)/fetchPauseShare, shortestFetchPause), longestFetchPause))
	if err := d.follow(now, s, in); err != nil {
		s.err = err
		d.node.Log.Debug("seed failed", "seed", s.name, "error", err)
		d.reportFailure(now)
	}
}

func (d *Discovery) follow(now seam.Time, s *seed, in seam.Fetched) error {
	if !d.joined && d.PublishedByDuplicate(in) { // The list proves nothing, so only this seed fails for it.
		return fmt.Errorf("%w: it has the same key as this node; stop it, or use another key", failure.ErrKeyInUse)
	}
	in, err := d.readDescriptor(in)
	switch {
	case err != nil:
		return err
	case errors.Is(in.Err, failure.ErrUnreachable):
		return in.Err
	case in.Err != nil:
		return fmt.Errorf("%w: %w", failure.ErrUnreachable, in.Err)
	case in.Peer == d.node.Peer:
		return fmt.Errorf("%w: it is this node itself, or another with the same key", failure.ErrUnreachable)
	case in.Peer != ident.PeerID{}:
		s.host, s.hostAddrs = in.Peer, in.Addrs
		d.approach(now, s, contact.Relay{Peer: in.Peer, Addrs: in.Addrs}, nil)
		d.try(now, s, d.links.At(in.Peer, in.Addrs))
		return nil
	case d.node.Access != nil && in.Fresh && bytes.HasPrefix(in.Body, opening(liveFormat)):
		return errOpenSeed
	}
	listed, err := readList(d.node, in.Body)
	if err != nil {
		return err
	}
	var host contact.Relay
	first := 0
	if in.Fresh {
		s.host, s.hostAddrs, host = listed[0].Peer, slices.Concat(in.Addrs, listed[0].Addrs), contact.Relay{Peer: listed[0].Peer, Addrs: in.Addrs}
		d.links.At(s.host, in.Addrs)
		list, _ := parseList(d.node.WorldName, in.Body) // It has just been read.
		d.passOnServers(now, &list)
		if first = d.yield(&list, len(listed)); !d.node.Web.MayDial(listed[first].Web) {
			first = 0
		}
	}
	d.approach(now, s, host, listed)
	s.untried, s.yielded = slices.Concat(listed[:first], listed[first+1:]), first > 0
	d.try(now, s, d.links.To(listed[first]))
	return nil
}

// Redial follows the opening of another way out. The seeds that have answered are dialled with no new fetch, and
// a node that is still joining gets what time can be spared.
func (d *Discovery) Redial(now seam.Time) {
	d.patience = longestJoin
	for _, s := range d.seeds {
		if !d.online && len(s.hostAddrs) > 0 && !slices.Contains(s.dialling, s.host) {
			d.try(now, s, d.links.At(s.host, s.hostAddrs))
		}
	}
}

func (d *Discovery) try(now seam.Time, s *seed, link *transport.Link) {
	s.dialling, s.tryAt = append(s.dialling, link.Peer()), now.Add(nextPeersAfter)
	link.Check()
	if link.Open() {
		d.Described(now, link)
	}
}

// reached reports whether a peer that has said hello is one that the seed was waiting for.
func (s *seed) reached(peer ident.PeerID) bool {
	if !slices.Contains(s.dialling, peer) {
		return false
	}
	if s.yielded && peer != s.host {
		peer = ident.PeerID{}
	}
	*s = seed{name: s.name, remembered: s.remembered, fetching: s.fetching, fetchedAt: s.fetchedAt, peer: peer}
	return true
}

func (s *seed) lost(link *transport.Link) {
	if s.peer != link.Peer() && !slices.Contains(s.dialling, link.Peer()) {
		return
	}
	s.peer = ident.PeerID{}
	s.dialling = slices.DeleteFunc(s.dialling, func(p ident.PeerID) bool { return p == link.Peer() })
	cause := link.Refusal()
	if cause == nil {
		cause = fmt.Errorf("%w: its peers did not say hello, or have no address that this node may dial", failure.ErrUnreachable)
	}
	if refusal(cause) && link.Peer() == s.host {
		s.untried = nil // Its recent peers agreed to its terms.
	}
	// One peer's refusal says more than another's silence, and the seed's own silence more than its peers'.
	if refusal(cause) || !refusal(s.err) && (s.err == nil || link.Peer() == s.host || s.host == ident.PeerID{}) {
		s.err = cause
	}
}

// refused reports whether the seed has turned the node away, and has no other peer left to try.
func (s *seed) refused() bool { return refusal(s.err) && len(s.dialling)+len(s.untried) == 0 }

// refusal reports whether a cause is one that waiting will not mend.
func refusal(cause error) bool { return cause != nil && !errors.Is(cause, failure.ErrUnreachable) }
