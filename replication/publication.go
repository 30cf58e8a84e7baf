package replication

import (
	"cmp"
	"crypto/ed25519"
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/meter"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/forward"
	"github.com/throng/throng/replication/log"
	"github.com/throng/throng/transport"
)

const (
	// Poses and events go to a forwarder no more often than this, so that they share packets and signatures.
	publishPause = 90 * time.Millisecond
	// Entries share a message up to this size.
	fullPublish = 32 << 10
	// Every newcomer is sent all the batches that add to the last snapshot. So a new one is made once they outweigh it, and
	// this many bytes.
	leastCompaction = 600
	// A new bundle is given the reliable events of this long, for those who have lost the last. An entity's
	// events may come to so many bytes in that time.
	eventMemory = 10 * time.Second
	eventBytes  = limits.MemberBytes / 4
	// All in a crowd get what each publishes, and must send as much as they get. So an entity's properties and unreliable events
	// are held to this share of an ordinary upstream, over the number of its neighbours. Values then skip to the latest, and
	// reliable events do not wait. None waits for longer than the second time.
	crowdShare       = 0.4
	ordinaryUpstream = 112_000
	longestPause     = 2500 * time.Millisecond
	publishSaving    = time.Second
	// That is throttled while the crowd is growing, and cut while its bundles take longer than this to come.
	lateBundles               = 800 * time.Millisecond
	throttleStep, throttleCut = 0.6, 0.8
	// A crowd counts as growing while this many newcomers a second are introduced, which shows sooner than in its bundles.
	flashCrowd                     = 3
	growingThrottle, leastThrottle = 0.15, 0.15
)

// A publication is one original as it is sent to one forwarder. Like a sendState, it records what was sent.
type publication struct {
	original   *Original
	membership *membership
	handle     uint32

	position, emitted, keyframe uint64
	// The unreliable events that wait.
	posted []*log.Event
	// The position and the size of its last snapshot, and the size of the batches since that do not replace each other.
	snapshotAt                uint64
	snapshotBytes, batchBytes int
	// What it costs the crowd, and its reliable events alone.
	cost, eventCost meter.Meter
	// The throttle that the first was charged at.
	throttle    float64
	publishedAt seam.Time
	// It is in the list of those with a batch to make, and with a pose to send. Something waits for that batch.
	unpublished, queued, urgent bool

	startedAt seam.Time
	// When it is to end, now that it has been replaced. Zero: it has not.
	endsAt    seam.Time
	dismissed bool
	echo      echo
}

// publish enters an original in the membership's bundle.
func (l *membership) publish(now seam.Time, o *Original) {
	for l.lastHandle = l.lastHandle%maxHandle + 1; slices.ContainsFunc(l.publications, func(p *publication) bool { return p.handle == l.lastHandle }); {
		l.lastHandle = l.lastHandle%maxHandle + 1
	}
	if k := &o.reckoning; len(o.publications) == 0 {
		k.bands[bundleBand].keyframe = k.newest
	}
	p := &publication{original: o, membership: l, handle: l.lastHandle, startedAt: now}
	l.publications, o.publications = append(l.publications, p), append(o.publications, p)
	o.stream.Share(seam.Never)
	p.send(now, nil)
}

func (l *membership) congested() bool { return l.link != nil && l.link.Congested() }

func (p *publication) queue() {
	if r := p.membership.owner; !p.unpublished {
		p.unpublished, r.unpublished, r.membershipsDue = true, append(r.unpublished, p), true
	}
}

// takesEvent reports whether the bundle has room for one more reliable one of the entity's: 128 KiB at once, and 13 kB a second.
func (p *publication) takesEvent(now seam.Time) bool {
	return p.dismissed || !p.membership.congested() && p.eventCost.Debt(now) <= 0
}

func (p *publication) noteEvent(now seam.Time, event *log.Event) {
	p.eventCost.Spend(now, event.Size(), eventBytes/eventMemory.Seconds()/2, eventMemory)
	p.urgent = true
	p.queue()
}

func (p *publication) post(now seam.Time, event *log.Event) {
	if p.cost.Debt(now) < longestPause-publishSaving && !p.membership.congested() && len(p.posted) < limits.WaitingDatagrams {
		p.posted, p.urgent = append(p.posted, event), true
		p.queue()
	}
}

// due reports whether it is time for the next batch.
func (p *publication) due(now seam.Time) bool {
	if throttle := p.membership.owner.throttle; throttle > p.throttle && p.cost.Debt(now) > 0 {
		p.cost.PaidAt, p.throttle = now.Add(time.Duration(float64(p.cost.Debt(now))*p.throttle/throttle)), throttle
	}
	hurried := p.urgent || p.position < p.original.stream.Anchored() || p.cost.Debt(now) <= 0
	return hurried && now.Sub(p.publishedAt) >= publishPause && !p.membership.congested()
}

// publishRate is the bytes a second that an entity may cost each of a crowd.
func (r *Replicator) publishRate(o *Original) float64 {
	crowd := max(o.crowding.expected, float64(r.linkCapacity()))
	return r.throttle * crowdShare * float64(min(r.budget.Rate(), ordinaryUpstream)) / crowd
}

// reviewThrottle follows each scan. Every node hears the same bundles, so all slow down together when those come late.
func (r *Replicator) reviewThrottle(now seam.Time) {
	defer func() { r.arrivals /= 2 }()
	switch lateness := r.bundles.Lateness(now); {
	case lateness > lateBundles:
		r.throttle = max(r.throttle*throttleCut, leastThrottle)
	case r.bundles.Growing() || r.arrivals > flashCrowd:
		r.throttle = min(r.throttle, growingThrottle)
	default:
		r.throttle = min(r.throttle+throttleStep*(1-float64(lateness)/float64(lateBundles)), 1)
	}
}

// send signs all that is new of the original, and an end that may be nil.
func (p *publication) send(now seam.Time, end *proto.End) {
	o, l, first := p.original, p.membership, p.position == 0
	emitted, size := p.emitted, 0
	add := func(batch *proto.Batch, events []*log.Event, end *proto.End) {
		for _, each := range o.cut(now, batch, events, end) {
			entry := l.sign(now, p, each)
			if first && size == 0 {
				entry.Stream = o.id.Counter
			}
			size += len(entry.GetBatch()) + ed25519.SignatureSize
		}
	}
	if first {
		emitted = o.stream.Emitted() - uint64(len(o.stream.Recent(now, eventMemory, eventBytes/2)))
	}
	if p.position < o.stream.Head() {
		add(p.nextState(now), nil, nil)
	}
	// Events go apart from the state, which whoever passes it on drops as soon as there is a later one.
	if events, _ := o.stream.EventsAfter(emitted); len(events)+len(p.posted) > 0 || end != nil {
		add(&proto.Batch{}, slices.Concat(events, p.posted), end)
	}
	if size == 0 {
		return
	}
	if !first {
		p.throttle = l.owner.throttle
		p.cost.Spend(now, size, l.owner.publishRate(o), publishSaving)
		p.cost.PaidAt = min(p.cost.PaidAt, now.Add(time.Duration(float64(longestPause)/max(l.owner.throttle, 0.5))))
	}
	p.position, p.emitted, p.posted, p.publishedAt = o.stream.Head(), o.stream.Emitted(), nil, now
	p.echo.await(now)
}

// nextState returns a batch that starts as early as it can at little cost, so that it replaces those before it.
func (p *publication) nextState(now seam.Time) *proto.Batch {
	o := p.original
	batch := o.batchSince(now, p.position, bundleBand, full)
	size := proto.Size(batch) + ed25519.SignatureSize
	switch longer := o.batchSince(now, p.snapshotAt, bundleBand, full); {
	case p.position == 0 || p.batchBytes > max(p.snapshotBytes, leastCompaction):
		batch = o.batchSince(now, 0, bundleBand, full)
		batch.Bundle = uint64(p.membership.bundle.ID)
		p.snapshotAt, p.snapshotBytes, p.batchBytes = batch.GetTo(), proto.Size(batch), 0
	case proto.Size(longer)+ed25519.SignatureSize <= size+size/10:
		batch, p.batchBytes = longer, 0
	default:
		p.batchBytes += size
	}
	if batch.GetAnchor() != nil {
		p.keyframe = o.reckoning.bands[bundleBand].serial
	}
	return batch
}

func (l *membership) sign(now seam.Time, p *publication, batch *proto.Batch) *proto.Entry {
	node, encoded := l.owner.node, proto.Encode(batch)
	if l.entryBytes+len(encoded) > fullPublish && len(l.entries) > 0 {
		l.flush(now)
	}
	// Its age is the time when it was made, until it is sent.
	entry := &proto.Entry{Slot: p.handle, Batch: encoded, AgeMs: transport.Clock(now)}
	entry.Signature = ed25519.Sign(node.Key, proto.BatchTranscript(node.World, p.original.id, encoded))
	l.entries, l.entryBytes, l.owner.membershipsDue = append(l.entries, entry), l.entryBytes+len(encoded)+2*ed25519.SignatureSize, true
	return entry
}

func (p *publication) queuePose(now seam.Time) {
	l := p.membership
	if !p.queued && p.original.reckoning.bands[bundleBand].serial > p.keyframe {
		p.queued, l.posed = true, append(l.posed, p)
		l.owner.membershipsDue = l.owner.membershipsDue || l.mayPose(now)
	}
}

// mayPose holds poses back while anything waits on the link, so that a stale one is replaced and not queued.
func (l *membership) mayPose(now seam.Time) bool {
	return len(l.posed) > 0 && now.Sub(l.posedAt) >= publishPause && (l.link == nil || l.link.Open() && !l.link.HoldsUpdate() && !l.link.Congested())
}

// close takes the original out of the bundle.
func (p *publication) close(now seam.Time, end *proto.End) {
	o, l := p.original, p.membership
	if !p.dismissed {
		p.send(now, end)
	}
	is := func(other *publication) bool { return other == p }
	p.dismissed, o.publications, l.publications = true, slices.DeleteFunc(o.publications, is), slices.DeleteFunc(l.publications, is)
	o.share(now)
}

// share says that the entity's records may come by more than one route for a while, and so must name what they follow.
func (o *Original) share(now seam.Time) {
	if len(o.publications) == 0 {
		o.stream.Share(now.Add(holdTime))
	}
}

// withdraw takes the original out of all its bundles.
func (o *Original) withdraw(now seam.Time, end *proto.End) {
	for len(o.publications) > 0 {
		o.publications[0].close(now, end)
	}
}

func (r *Replicator) flushMemberships(now seam.Time) {
	if !r.membershipsDue {
		return
	}
	r.unpublished = slices.DeleteFunc(r.unpublished, func(p *publication) bool {
		if p.unpublished = !p.dismissed && !p.due(now); !p.unpublished && !p.dismissed {
			p.urgent = false
			p.send(now, nil)
		}
		return !p.unpublished
	})
	for _, l := range r.memberships {
		if len(l.entries) > 0 || l.mayPose(now) || l.link != nil && now.Sub(l.sentAt) >= forward.Heartbeat {
			l.flush(now)
		}
	}
	r.membershipsDue = false
}

func (l *membership) flush(now seam.Time) {
	m := &proto.Publish{Bundle: uint64(l.bundle.ID), Nonce: l.nonce, ClockMs: transport.Clock(now), Entries: l.entries}
	for _, entry := range l.entries {
		entry.AgeMs = m.GetClockMs() - entry.GetAgeMs()
	}
	if len(l.entries) > 0 || l.mayPose(now) {
		for _, p := range l.posed {
			m.Poses = p.appendPose(now, m.Poses)
		}
		l.posed, l.posedAt = empty(l.posed), now
	}
	first := l.sentAt == 0
	l.entries, l.entryBytes, l.nonce, l.sentAt = nil, 0, 0, now
	if l.link != nil {
		l.link.SendProperties(&proto.Message{Body: &proto.Message_Publish{Publish: m}}, nil)
	} else if err := l.owner.bundles.Published(now, nil, m); err != nil {
		l.owner.node.Log.Error("own changes refused", "error", err)
	}
	if first {
		l.owner.bundles.Join(now, l.bundle)
	}
}

func (p *publication) appendPose(now seam.Time, items []byte) []byte {
	o := p.original
	frame := &o.reckoning.bands[bundleBand]
	if p.queued = false; p.dismissed || p.position < o.stream.Anchored() || frame.serial <= p.keyframe {
		return items
	}
	p.keyframe, p.echo.posedAt = frame.serial, cmp.Or(p.echo.posedAt, now)
	return frame.appendItem(items, now, p.handle)
}
