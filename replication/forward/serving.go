package forward

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// A link on which this many bytes wait is sent no more. When its turn comes, it gets only the latest poses.
	mostWaiting = 4 << 10
	// No more is queued on all links together than takes this long to send.
	servedAhead = 120 * time.Millisecond
	// A whole bundle is to take no longer than this, or than twice what it would on an idle line.
	wholeTime = 1200 * time.Millisecond
	// What a member's contact and pose add to a whole batch, beyond what keeping its entries is charged.
	usualContact = 120
	// A listener may be this many versions ahead of a new source, which then lets it wait.
	mostAhead = 3
)

func (x *Exchange) readListen(now seam.Time, link *transport.Link, listen *proto.Listen) {
	b, since, dependent := x.bundles.Get(ID(listen.GetBundle())), listen.GetSince(), listen.GetDependent()
	if listen.GetStay() {
		x.readStay(b, link, listen)
		return
	}
	if b != nil {
		x.dropChild(b, link)
	}
	if dependent {
		b = x.fetch(now, link, listen)
	}
	awaited := dependent && b != nil && b.version == 0 && b.listening
	switch {
	case listen.GetStop():
	case b == nil || !awaited && (!x.fresh(now, b) || since > b.version+mostAhead) || b.ended || link == b.parent || link == b.candidate:
		link.Send(seam.Interest, dismissMessage(&proto.Dismiss{Bundle: listen.GetBundle(), Stale: b == nil || !x.fresh(now, b)}))
	case since == 0 && !listen.GetPatient() && listen.GetView() == nil && x.slowWithWholes(now, b),
		since != 0 && since < b.floor && !dependent || !x.suits(b, link, listen) || !x.abridges(link, listen) && !x.makeRoom(now, b, link, dependent):
		x.node.Log.Debug("listener refused", "bundle", b.ID)
		x.dismissChild(now, b, link)
	default:
		member := !dependent && b.has(link)
		c := &child{link: link, version: since, unanswered: true, member: member, dependent: dependent, abridged: x.abridgementOf(listen)}
		if c.far = listen.GetFar() || c.abridged != nil; c.abridged != nil {
			c.version = 0
		}
		b.children, x.lending.promised = append(b.children, c), x.lending.promised+b.costOf(c)
		x.relate(link, 1, 0)
		x.treeLinks.Get(link).dependent, x.due = x.isDependant(link) || dependent, true
		x.setFar(b, b.far && listen.GetFar())
	}
}

// readStay takes a listener's word on whether a bundle, which may be nil, is far from it, or on where its view is.
func (x *Exchange) readStay(b *Bundle, link *transport.Link, listen *proto.Listen) {
	if b == nil {
		return
	}
	for _, c := range b.children {
		switch view, ok := x.readBounds(listen.GetView()); {
		case c.link != link:
		case c.abridged == nil:
			c.far = listen.GetFar()
			x.setFar(b, b.far && c.far)
		case ok:
			c.abridged.view = view
		}
	}
}

// slowWithWholes reports whether a newcomer would get a bundle much sooner from another: the node is busy with its own traffic, or
// with other wholes.
func (x *Exchange) slowWithWholes(now seam.Time, b *Bundle) bool {
	waiting, rate := 0, float64(x.budget.Rate())
	for link, k := range x.treeLinks.All() {
		if k.parentOf > 0 && now.Sub(link.HeardAt()) < idleBeat {
			waiting += link.Waiting()
		}
	}
	for other := range x.Listened() {
		for _, c := range other.children {
			if c.version == 0 {
				waiting += other.wholeSize()
			}
		}
	}
	left := max(x.lending.allowed-x.lending.promised, x.lending.allowed/4)
	return b.wholeSize() > mostWaiting && len(b.children) > 0 && float64(waiting+b.wholeSize())/left > max(wholeTime.Seconds(), 2*float64(b.wholeSize())/rate)
}

// wholeSize is about that of a batch with the whole bundle.
func (b *Bundle) wholeSize() int { return b.bytes + b.size*usualContact }

// suits reports whether the node is a better source than a listener has, and is not below that in the tree.
func (x *Exchange) suits(b *Bundle, link *transport.Link, listen *proto.Listen) bool {
	if link.Contact().Reach == contact.Symmetric && !x.leaf() || b.version == 0 {
		return true // Nothing is below a leaf.
	}
	depth := int(min(listen.GetDepth(), deepest))
	if listen.GetImproving() {
		return x.weighedDepth(b)+1 < depth && b.version >= listen.GetSince()
	}
	return b.version > listen.GetSince() || b.depth <= depth
}

// makeRoom reports whether the node takes one more listener. A member, which will pass the bundle on, takes an outsider's
// place, and so does a dependant.
func (x *Exchange) makeRoom(now seam.Time, b *Bundle, link *transport.Link, dependent bool) bool {
	if x.hasRoom(b, link, dependent) {
		return true
	}
	outsider := b.outsider()
	if outsider == nil || !x.mayServe(b, link) || !dependent && (!b.own() || !b.has(link)) {
		return false
	}
	x.dismissChild(now, b, outsider)
	return true
}

// A turn is a child that lacks something.
type turn struct {
	bundle *Bundle
	*child
	since seam.Time
}

// serve sends the children what they lack, as far as the upstream has room. The rest wait with nothing queued for them, and
// then get only the latest. Those that the tree depends on go first, and then those who have waited longest.
func (x *Exchange) serve(now seam.Time) {
	var turns []turn
	x.farDueAt = 0
	for _, b := range x.bundles.All() {
		for i := len(b.children) - 1; i >= 0 && b.version != 0; i-- {
			c := b.children[i]
			// What the node has on its relay's word, it cannot vouch for to others.
			if b.abridged || c.version != 0 && c.version < b.floor && !c.dependent {
				x.dismissChild(now, b, c.link)
				continue
			}
			if c.version >= b.version && !c.unanswered {
				continue
			}
			c.waitingSince = cmp.Or(c.waitingSince, now)
			if at := c.dueAt(b); at <= now || b.ended || x.leaving {
				turns = append(turns, turn{b, c, min(at, now)})
			} else {
				x.farDueAt = min(cmp.Or(x.farDueAt, at), at)
			}
		}
	}
	slices.SortStableFunc(turns, func(a, b turn) int { return cmp.Compare(a.rank(), b.rank()) })
	room := int(float64(x.budget.Pace())*servedAhead.Seconds()) - x.queued(now)
	x.due, x.behind, x.lending.waited = false, false, 0
	for _, t := range turns {
		if room <= 0 && !x.leaving || t.link.Waiting() > mostWaiting || t.link.Congested() {
			if x.behind = true; t.link.Waiting() <= mostWaiting {
				x.lending.waited = max(x.lending.waited, now.Sub(t.since))
			}
			continue
		}
		if t.version < t.bundle.floor {
			t.version = 0
		}
		cost := t.bundle.costOf(t.child)
		for _, part := range t.bundle.written(now, t.child, x.weighedDepth(t.bundle)) {
			t.link.SendEncoded(seam.Forwarding, part)
			room -= len(part)
		}
		x.lending.promised += t.bundle.costOf(t.child) - cost // An abridgement has just been counted.
		t.version, t.unanswered, t.waitingSince, t.servedAt = max(t.version, t.bundle.version), false, 0, now
	}
	if x.behind {
		x.budget.Retry(now)
	}
	if x.lending.lateness() < 1 {
		x.lending.lateSince = now
	}
}

func (t turn) rank() seam.Time {
	if t.member {
		return t.since.Add(-idleBeat)
	}
	return t.since
}

// written is write for many children, most of which lack the same.
func (b *Bundle) written(now seam.Time, c *child, depth int) [][]byte {
	since := c.version
	if c.abridged != nil {
		return b.abridge(now, c, depth)
	}
	if since == 0 {
		return b.write(since, depth) // It is too large to keep.
	}
	last := &b.lastWritten[(b.version-since)%2]
	if last.parts == nil || last.since != since || last.version != b.version {
		*last = writtenBatch{since, b.version, b.write(since, depth)}
	}
	return last.parts
}

type writtenBatch struct {
	since, version uint64
	parts          [][]byte
}

// dismissChild turns a listener away, to a member or to another of the node's children.
func (x *Exchange) dismissChild(now seam.Time, b *Bundle, link *transport.Link) {
	x.dropChild(b, link)
	dismiss := &proto.Dismiss{Bundle: uint64(b.ID), Stale: !x.fresh(now, b)}
	if x.links.Strained() && link.Contact().Reach == contact.Symmetric {
		link.Send(seam.Forwarding, dismissMessage(dismiss)) // It could reach few of those.
		return
	}
	if !dismiss.GetStale() {
		dismiss.Instead = x.anyMember(b, x.node.Random.Float64())
	}
	// A member walks down from the forwarder, and so ends up near the top.
	if len(b.children) > 0 && (b.has(link) && b.own() || dismiss.GetInstead() == nil || x.node.Random.IntN(4) == 0) {
		if c := b.children[x.node.Random.IntN(len(b.children))]; !c.dependent {
			dismiss.Instead = c.link.Contact().Signed
		}
	}
	link.Send(seam.Forwarding, dismissMessage(dismiss)) // After its last batches.
}

func (x *Exchange) dropChild(b *Bundle, link *transport.Link) {
	if i := slices.IndexFunc(b.children, func(c *child) bool { return c.link == link }); i >= 0 {
		x.lending.promised -= b.costOf(b.children[i])
		b.children = slices.Delete(b.children, i, i+1)
		x.relate(link, -1, 0)
	}
}

func dismissMessage(dismiss *proto.Dismiss) *proto.Message {
	return &proto.Message{Body: &proto.Message_Dismiss{Dismiss: dismiss}}
}
