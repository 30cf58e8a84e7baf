package transport

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/scope"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/transport/path"
)

const (
	// A call that has found no path by now has failed. That allows a dial three losses.
	dialTimeout = 3 * time.Second
	// CallTimeout takes its place where other peers help.
	CallTimeout = 5 * time.Second
	// A round lasts two round trips to the introducer and this much more, for a signal and then a handshake.
	roundMargin = 60 * time.Millisecond
	// What a round takes at least, since a peer may be slow where its introducer is near; with no introducer to judge by; and at most.
	shortestRound, plainRound, longestRound = 250 * time.Millisecond, 350 * time.Millisecond, 1500 * time.Millisecond
	// A dial that should get through has this many rounds to itself, and a punch this many before a relay is asked.
	dialRounds, punchRounds = 2, 3
	// One that only answers an invitation has this many. The peer sends another if it still wants a link.
	invitedRounds = 3
	// A call that waits for upstream is tried again this often.
	callRetry = 20 * time.Millisecond
)

var errNoAddress = errors.New("it has no address that this node may dial")

// A call is the search for a path to a peer. In each round it tries what has become worth trying: the addresses that let strangers
// in, then a punch, then a relay. The endpoint repeats the handshake, and the first path that answers ends the call.
type call struct {
	// When it first found no upstream, and when it had its turn. Zero: it has not.
	heldAt, startedAt      seam.Time
	nextAt                 seam.Time
	round, punches, probes int
	// The relays that have been asked for a route, and how often any has.
	relays   []ident.PeerID
	requests int
	// It has dialled, another peer has been asked to help, and a relay has had no room.
	dialled, helped, turnedAway bool
	// Nil unless the peer has asked for it.
	invitation *invitation
	// It punches although the node takes its router for symmetric.
	trial bool
	// The link's path is known to be gone.
	pathLost bool
	// The link works through a relay, so only a direct path is of use, and there is no hurry.
	background bool
}

// calls are all those under way.
type calls struct {
	links []*Link
	dueAt seam.Time
	// What is known of the way to peers beside their contacts.
	introductions introductions
	record        punchRecord
	// The last thing that the system has refused to send.
	unsent   seam.Unsent
	unsentAt seam.Time
}

// Calling counts the links that are being opened.
func (ls *Links) Calling() (count int) {
	for _, link := range ls.calls.links {
		if !link.greeted && !link.ended {
			count++
		}
	}
	return count
}

// calledForOthers reports whether the link is being opened only because a peer has asked for that.
func (l *Link) calledForOthers() bool {
	return !l.greeted && !l.Kept() && l.backlog() == 0 && (len(l.client.askers) > 0 || !l.needed())
}

// Unsent takes the driver's word.
func (ls *Links) Unsent(now seam.Time, in seam.Unsent) { ls.calls.unsent, ls.calls.unsentAt = in, now }

// call starts one, unless one is being pressed already.
func (ls *Links) call(link *Link) *call {
	if link.call == nil || link.call.background {
		ls.setCall(link, call{})
	}
	return link.call
}

func (ls *Links) setCall(link *Link, c call) {
	if link.call == nil && !slices.Contains(ls.calls.links, link) {
		ls.calls.links = append(ls.calls.links, link)
	}
	link.call, ls.calls.dueAt = &c, min(ls.calls.dueAt, c.nextAt)
	link.markBusy()
}

// hurry follows news of where a peer is.
func (ls *Links) hurry(link *Link) {
	if c := link.call; c != nil && !c.background {
		c.nextAt, ls.calls.dueAt = 0, 0
		link.markBusy()
	}
}

func (ls *Links) runCalls(now seam.Time) {
	cs := &ls.calls
	if now < cs.dueAt {
		return
	}
	cs.dueAt = seam.Never
	//nolint:intrange // A call may start others, to its helpers.
	for i := 0; i < len(cs.links); i++ {
		link := cs.links[i]
		if c := link.call; c != nil && !link.ended && now >= c.nextAt {
			ls.pursue(now, link, c)
			ls.drain(now) // So that the next finds this one's cost charged.
		}
		if link.call != nil && !link.ended {
			cs.dueAt = min(cs.dueAt, link.call.nextAt)
		}
	}
	cs.links = slices.DeleteFunc(cs.links, func(link *Link) bool { return link.call == nil || link.ended })
}

func (ls *Links) pursue(now seam.Time, link *Link, c *call) {
	switch {
	case c.background:
		ls.searchInBackground(now, link, c)
	case link.greeted && !c.pathLost && link.wire.AwaitingSince() == 0:
		ls.reached(now, link)
	case c.startedAt == 0 && !ls.free(now, Service):
		// Whoever has asked the node to make it has given up by then.
		if c.heldAt, c.nextAt = cmp.Or(c.heldAt, now), now.Add(callRetry); link.calledForOthers() && now.Sub(c.heldAt) >= dialTimeout {
			ls.end(now, link, Idle)
		}
	case c.round >= invitedRounds && !link.greeted && !link.needed():
		ls.giveUp(now, link)
	case c.startedAt != 0 && now >= c.endsAt() && link.greeted:
		*c = call{nextAt: now.Add(longestRound), pathLost: c.pathLost} // Its silence will end the link.
	case c.startedAt != 0 && now >= c.endsAt():
		ls.giveUp(now, link)
	default:
		c.startedAt = cmp.Or(c.startedAt, now)
		ls.runRound(now, link, c)
	}
}

func (c *call) endsAt() seam.Time {
	if c.helped {
		return c.startedAt.Add(CallTimeout)
	}
	return c.startedAt.Add(dialTimeout)
}

func (ls *Links) runRound(now seam.Time, link *Link, c *call) {
	direct, pause := ls.directPaths(link), plainRound
	introducer := ls.introducerOf(now, link, c.punches)
	var trip time.Duration
	if introducer != nil && introducer.Open() {
		trip = introducer.RoundTrip()
		pause = min(max(2*max(trip, introducer.wire.RoundTrip())+roundMargin, shortestRound), longestRound)
	}
	if !ls.dial(now, link, direct, trip) {
		return
	}
	c.round++
	c.dialled = c.dialled || len(direct) > 0
	hopeful := len(direct) > 0 && (c.round <= dialRounds || !link.greeted && !link.needed())
	if !hopeful && !ls.seekHelp(now, link, introducer, len(direct) == 0) && !c.dialled && !link.greeted && !ls.node.Tunnelled {
		ls.giveUp(now, link)
		return
	}
	if late := c.round - dialRounds - punchRounds; late > 0 {
		pause = min(pause<<min(late, 2), longestRound)
	}
	c.nextAt = min(now.Add(pause), c.endsAt())
}

// seekHelp punches, and then asks relays too. It reports false if there is nothing left to wait for.
func (ls *Links) seekHelp(now seam.Time, link, introducer *Link, undialable bool) bool {
	c := link.call
	spent := c.turnedAway && c.punches > punchRounds
	punchable := introducer != nil && !spent && !ls.calls.introductions.backsOff(now, link) && ls.punchable(now, link)
	if punchable && ls.punch(now, link, introducer) {
		if c.punches, c.helped = c.punches+1, c.helped || ls.behindRouter(link); c.punches == punchRounds+1 && introducer.Open() {
			ls.calls.record.failed(link)
		}
	}
	if punchable && c.punches <= punchRounds {
		return true
	}
	asked := ls.requestRoute(now, link, c, undialable)
	c.helped = c.helped || asked
	return asked || punchable
}

// dial reports false if the link has failed.
func (ls *Links) dial(now seam.Time, link *Link, paths []path.Path, roundTrip time.Duration) bool {
	err := link.wire.Dial(now, paths, func() []byte { return ls.helloTo(link) }, roundTrip)
	if err != nil {
		link.refusal = fmt.Errorf("%w: %w", failure.ErrUnreachable, err)
		ls.end(now, link, Failed)
	}
	return err == nil
}

// directPaths returns those that may work while the peer does not expect a call.
func (ls *Links) directPaths(link *Link) (paths []path.Path) {
	if ls.node.Tunnelled {
		if link.peer == ls.gateway {
			paths = append(paths, path.Path{Carrier: seam.OwnTunnel})
		}
		return paths
	}
	var addrs []netip.AddrPort
	for theirs := range link.contacts {
		addrs = append(addrs, ls.pairWith(theirs).Unasked()...)
	}
	if c := link.call; c != nil && c.invitation != nil {
		addrs = append(addrs, c.invitation.addrs...)
	}
	if link.contact == nil || ls.node.Web.MayDial(link.contact.Web) {
		addrs = append(addrs, link.hinted...)
	}
	for _, addr := range ls.dialable(link, addrs) {
		if len(paths) < channelsAtOnce || ls.node.Web != contact.Page {
			paths = append(paths, path.To(addr))
		}
	}
	return paths
}

func (ls *Links) dialable(link *Link, addrs []netip.AddrPort) []netip.AddrPort {
	return ls.inScope(link, Dialable(ls.node.Local, addrs))
}

// inScope drops the addresses that a call which is made for another peer may not lead to.
func (ls *Links) inScope(link *Link, addrs []netip.AddrPort) []netip.AddrPort {
	return slices.DeleteFunc(addrs, func(addr netip.AddrPort) bool { return ls.node.Public.Of(addr) < link.client.leastScope })
}

// giveUp ends a link that has never opened.
func (ls *Links) giveUp(now seam.Time, link *Link) {
	c, cs := cmp.Or(link.call, &call{dialled: true}), &ls.calls
	cause := errNoAddress
	switch {
	case link.wire.MetStranger() && link.contact == nil:
		cause = errors.New("a peer with another key answers at its address")
	case c.turnedAway:
		cause = errors.New("it cannot be reached directly, and its relays are full")
		cs.introductions.backOff(now, link)
	case c.dialled && cs.unsentAt > c.startedAt && now.Sub(cs.unsentAt) <= longestRound && slices.Contains(ls.directPaths(link), path.To(cs.unsent.To)):
		cause = fmt.Errorf("this machine does not send to it: %w", cs.unsent.Err)
	case c.helped || ls.node.Tunnelled:
		cause = errors.New("it does not answer, and no peer can reach it for this node")
	case c.dialled:
		cause = errors.New("it does not answer; a firewall may be blocking UDP")
	}
	ls.node.Log.Debug("call failed", "peer", link.peer, "error", cause)
	if link.refusal = fmt.Errorf("%w: %w", failure.ErrUnreachable, cause); link.wire.Mismatch() != nil {
		link.refusal = ls.explainMismatch(link.wire.Mismatch().Note)
	}
	if link.needed() {
		ls.end(now, link, Failed)
	} else {
		ls.end(now, link, Idle)
	}
}

// reached ends the call of a link that has a path which works.
func (ls *Links) reached(now seam.Time, link *Link) {
	var via *Link
	if to := link.wire.Path(); to.Hops() > 0 {
		via = ls.linkAlong(to.Relay())
	}
	link.setVia(via)
	link.tally()
	link.client.leastScope = scope.Machine
	if ls.node.Public.Of(link.Remote()) == scope.Public && link.contact.Reach == contact.Filtered {
		ls.calls.record.succeeded = true
	}
	ls.answerAskers(now, link)
	if c := link.call; c != nil && c.invitation != nil {
		c.invitation.repay()
	}
	switch c := link.call; {
	case !link.Relayed():
		link.call = nil
	case c == nil || !c.background:
		ls.seekDirect(now, link)
	}
}

// Readdress has the links look for other paths whose own belong to an address which the node has lost. Lost is asked about
// where the peer sees the node, or else about the peer's own address, which at least has the right family.
func (ls *Links) Readdress(now seam.Time, lost func(netip.AddrPort) bool) {
	if ls.ObservedAt(lost) {
		ls.calls.record = punchRecord{}
	}
	for _, link := range ls.links.All() {
		if link.greeted && lost(cmp.Or(link.observed, link.wire.Path().Addr)) {
			ls.losePath(now, link)
		} else if !link.greeted && link.call != nil {
			ls.setCall(link, call{invitation: link.call.invitation})
		}
	}
}

func (ls *Links) losePath(now seam.Time, link *Link) {
	link.observe(now, nil)
	if !link.needed() {
		ls.end(now, link, Idle)
		return
	}
	ls.setCall(link, call{pathLost: true})
	link.Check()
	// A peer that can be dialled is still where it was.
	if to := link.wire.Path(); to.Direct() && !ls.node.Tunnelled {
		ls.dial(now, link, []path.Path{to}, 0)
	}
}
