package forward

import (
	"slices"
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// OrphanTime is how long a member is kept after its forwarder last vouched for it, which gives it time to turn up in
	// another bundle. With suspectAfter, that keeps the dead within the promised 8 s.
	OrphanTime = 5800 * time.Millisecond
	// DoubtAfter is the silence after which a bundle's poses are not relied on.
	DoubtAfter = 2500 * time.Millisecond
	// A bundle that has not arrived is forgotten this long after it was last offered.
	offerLife = 8 * time.Second
	// A bundle is listened to until it is this many times too far.
	keptRemoteness = 2.0

	// A peer that is asked has this long to show life, beyond two round trips. One that is heard meanwhile is only
	// busy, and has the second time in all.
	answerPatience = 500 * time.Millisecond
	busyPatience   = 2500 * time.Millisecond
	// A source is changed for a nearer one no more often than this, and only if the node is deeper than this or has
	// that peer as a source anyway. Each further source is one more link to keep.
	improveEvery = time.Second
	fairDepth    = 3
	// Each try that leaves it too deep doubles the pause, up to so many times.
	mostDoublings = 5
	deepest       = 64

	// After this many requests in vain, each further one waits a step longer.
	freeAttempts      = 4
	retryStep         = 150 * time.Millisecond
	longestRetryPause = 2 * time.Second
	// A node makes one request in the time that this many bytes take, and may save up enough for a first view.
	requestBytes  = 6000
	savedRequests = 80

	// A newcomer asks one peer for this many whole bundles at a time, and dials this many for them.
	wholesPerPeer = 3
	mostDials     = 3
	// A peer that has refused is left alone for this long, and one that has sent nonsense for good.
	refusalPause = 900 * time.Millisecond
	// After this many of its members have said that they do not hear a bundle either, its forwarder is probably dead, and it is not
	// worth a new link.
	staleAnswers = 3
)

// source is where the node gets a bundle from, and where else it might.
type source struct {
	// The peer that sends it, and one that has been asked to.
	parent, candidate *transport.Link
	// When the candidate was asked, when a batch or a part of one last came, and when the bundle was last offered.
	askedAt, progressAt, offeredAt seam.Time
	depth                          int
	providers                      []provider
	// The entries of a batch whose last part has yet to come.
	partial      []*proto.Entry
	partialBytes int
	parts        uint32
	// How many members have said that they do not hear it, since it last moved on.
	stale int
	// The requests since a source last took the node, and when the next may go.
	attempts int
	// Its tries for a nearer source, since it last had none at all.
	improvements int
	retryAt      seam.Time
	remoteness   float64
	// Drawn once, so that asking again does not better the node's chance of a member.
	lot float64
	// The node wants its versions two at a time, and did when it asked the candidate.
	far, askedFar bool
	// The view that it has last given. The parent and the candidate have been given one, and what the node holds is abridged.
	view                         interest.Bounds
	viewing, askedView, abridged bool
}

// listen keeps a bundle coming for as long as it is needed, and reports false if it is to be forgotten.
func (x *Exchange) listen(now seam.Time, b *Bundle, review bool) bool {
	if review {
		x.reconsider(now, b)
		x.followView(b)
	}
	if b.version == 0 {
		x.seek(now, b)
		return now.Sub(max(b.offeredAt, b.progressAt)) < offerLife
	}
	if review && b.parent != nil && !b.viewing && b.candidate == nil && x.viewFor(b, b.parent) != nil {
		x.leaveSource(b, b.parent) // It is asked again, for less.
	}
	if b.Silence(now) > stallAfter || b.parent == nil || b.candidate != nil || review && x.misplaced(b) {
		x.seek(now, b)
	}
	if !b.stalled && b.Silence(now) >= DoubtAfter {
		b.stalled = true
		for _, m := range b.members {
			if m.follower != nil {
				m.follower.Doubt()
			}
		}
	}
	return !b.ended && now.Sub(b.vouchedAt()) < OrphanTime
}

// reconsider starts or stops listening, by where the bundle is.
func (x *Exchange) reconsider(now seam.Time, b *Bundle) {
	if b.version != 0 && b.dependants() > 0 {
		b.neededUntil = now.Add(fetchedFor)
	}
	switch b.remoteness = x.audience.Remoteness(b); {
	case b.Wanted > 0 || now < b.neededUntil || b.remoteness <= 1:
		b.listening = true
	case b.listening && b.remoteness > keptRemoteness:
		x.stopListening(now, b, true)
	}
}

// stopListening keeps only the description of a bundle.
func (x *Exchange) stopListening(now seam.Time, b *Bundle, unneeded bool) {
	for len(b.children) > 0 {
		if link := b.children[0].link; b.ended {
			x.dropChild(b, link)
		} else {
			x.dismissChild(now, b, link)
		}
	}
	for _, link := range [...]*transport.Link{b.parent, b.candidate} {
		x.leaveSource(b, link)
	}
	for i := range b.members {
		x.vacate(now, b, &b.members[i], unneeded)
	}
	b.lastWritten = [2]writtenBatch{}
	b.members, b.state, b.stalled, b.boundsStamp, b.forwarderStamp = nil, state{ended: b.ended}, false, 0, 0
	b.listening, b.abridged, b.offeredAt = false, false, now
}

// seek asks the best provider for a bundle that has no working source, or whose source is needlessly far from the forwarder.
func (x *Exchange) seek(now seam.Time, b *Bundle) {
	if !b.listening || b.root != nil || x.bundles.Get(b.ID) != b || x.awaits(now, b) {
		return
	}
	stalled := b.parent == nil || now.Sub(b.movedAt()) > stallAfter
	if !stalled && (b.version == 0 || now.Sub(b.askedAt) < improveEvery<<min(b.improvements/2, mostDoublings)) {
		return
	}
	if now < b.retryAt || !x.mayAsk(now) {
		return
	}
	best, dependent := x.nextSource(now, b, stalled)
	if best == nil {
		if stalled {
			x.findProviders(now, b)
		}
		return
	}
	if stalled && b.parent != nil {
		x.node.Log.Debug("bundle stalled", "bundle", b.ID, "source", b.parent.Peer())
	}
	best.restsUntil, x.requests.Tokens = now.Add(refusalPause), x.requests.Tokens-1
	listen := &proto.Listen{Bundle: uint64(b.ID), Since: b.version, Depth: uint32(b.depth), Improving: !stalled, Far: b.far, Dependent: dependent, Patient: b.attempts >= freeAttempts}
	if dependent {
		listen.Scene = b.Scene
		listen.Referral, listen.View = x.referral(b, best.contact.Peer), x.viewFor(b, x.links.Find(best.contact.Peer))
	}
	if b.askedView = listen.GetView() != nil; b.askedView || b.abridged {
		listen.Since = 0 // Each source has its own account of what is in view.
	}
	if !stalled {
		b.improvements++
	} else if b.attempts, b.improvements = b.attempts+1, 0; b.attempts > freeAttempts {
		b.retryAt = now.Add(min(time.Duration(b.attempts-freeAttempts)*retryStep, longestRetryPause))
	}
	b.candidate, b.askedAt, b.askedFar = x.links.To(best.contact), now, b.far
	x.relate(b.candidate, 0, 1)
	b.candidate.Send(seam.Interest, listenMessage(listen))
}

// nextSource returns the provider to ask, or nil, and whether that is a relay of the node's.
func (x *Exchange) nextSource(now seam.Time, b *Bundle, stalled bool) (best *provider, dependent bool) {
	if x.leaf() || stalled && b.attempts >= freeAttempts && b.attempts%2 == 0 {
		if relay := x.relayFor(now, b); relay != nil && (stalled || x.misplaced(b)) {
			return b.providerAt(now, relay.Contact()), true
		}
	}
	if x.leaf() && !stalled {
		if best = x.bestProvider(now, b, true); best == nil || best.depth == full || !x.misplaced(b) || !x.links.Opened(best.contact.Peer) {
			return nil, false
		}
		return best, true
	}
	if best = x.bestProvider(now, b, stalled); best == nil && !stalled && b.tooDeep() && !x.budget.Slow() {
		if b.own() && b.improvements%2 == 0 {
			x.addReferral(now, b, b.Forwarder.Signed, 0)
		}
		x.addReferral(now, b, x.anyMember(b, b.lot), 1)
		best = x.bestProvider(now, b, stalled)
	}
	return best, best != nil && x.leaf() && x.links.Opened(best.contact.Peer)
}

// misplaced reports whether the node should look for a better source than one that works.
func (x *Exchange) misplaced(b *Bundle) bool {
	if x.leaf() {
		return b.parent != nil && b.parent.Ample()
	}
	return b.tooDeep()
}

// tooDeep reports whether a nearer source is worth a new link. Members must be near the top, since they carry the rest.
func (b *Bundle) tooDeep() bool { return b.depth > fairDepth || b.depth == fairDepth && b.own() }

// mayAsk holds all requests to a pace. Where nobody has room, they would otherwise use up what little there is.
func (x *Exchange) mayAsk(now seam.Time) bool {
	return x.requests.Fill(now, float64(x.budget.Rate())/requestBytes, 0) > -savedRequests
}

// movedAt is when the last version came, or a part of the next.
func (b *Bundle) movedAt() seam.Time {
	if b.version != 0 && b.partial == nil {
		return b.heardAt
	}
	return b.progressAt
}

// awaits reports whether a peer that has been asked may still answer.
func (x *Exchange) awaits(now seam.Time, b *Bundle) bool {
	asked := b.candidate
	if asked == nil {
		return false
	}
	silence := now.Sub(max(b.askedAt, asked.HeardAt()))
	fetching := slices.Contains(x.links.OwnRelays(), asked)
	if now.Sub(b.askedAt) < busyPatience && (fetching && b.version == 0 || !asked.Open() && silence < 3*answerPatience || silence < answerPatience+2*asked.RoundTrip()) {
		return true
	}
	x.node.Log.Debug("source does not answer", "bundle", b.ID, "peer", asked.Peer())
	b.forgetProvider(asked.Peer())
	x.leaveSource(b, asked)
	return false
}

// adopt makes the candidate the parent, now that it has answered.
func (x *Exchange) adopt(b *Bundle) {
	x.leaveSource(b, b.parent)
	b.parent, b.candidate, b.attempts, b.viewing = b.candidate, nil, 0, b.askedView
	if far := b.far; far != b.askedFar {
		b.far = b.askedFar
		x.setFar(b, far)
	}
}

// leaveSource tells the parent or the candidate, which may be nil, to stop.
func (x *Exchange) leaveSource(b *Bundle, link *transport.Link) {
	if link != nil {
		link.Send(seam.Interest, listenMessage(&proto.Listen{Bundle: uint64(b.ID), Stop: true}))
		x.dropSource(b, link)
	}
}

func (x *Exchange) dropSource(b *Bundle, link *transport.Link) {
	switch link {
	case b.parent:
		b.parent = nil
		x.dropPartial(b)
	case b.candidate:
		b.candidate = nil
	default:
		return
	}
	x.relate(link, 0, -1)
}

func (x *Exchange) distrust(now seam.Time, b *Bundle, link *transport.Link) {
	x.leaveSource(b, link)
	b.note(provider{contact: link.Contact(), depth: full, at: now}).restsUntil = seam.Never
}

func (x *Exchange) readDismiss(now seam.Time, link *transport.Link, dismiss *proto.Dismiss) {
	b := x.bundles.Get(ID(dismiss.GetBundle()))
	if b == nil || link != b.parent && link != b.candidate {
		return
	}
	x.dropSource(b, link)
	if !dismiss.GetStale() {
		x.turnedAway(now, link)
	}
	refused := b.note(provider{contact: link.Contact(), depth: full, at: now})
	if refused.restsUntil = max(refused.restsUntil, now.Add(refusalPause)); dismiss.GetStale() && b.has(link) {
		b.stale++
	}
	if len(dismiss.GetInstead()) > 0 {
		x.addReferral(now, b, dismiss.GetInstead(), 1)
	}
	x.toSeek = append(x.toSeek, b)
}

func listenMessage(listen *proto.Listen) *proto.Message {
	return &proto.Message{Body: &proto.Message_Listen{Listen: listen}}
}
