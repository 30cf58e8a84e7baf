package forward

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// A link on which this many bytes wait is sent no more. When its turn comes, it gets only the latest poses.
	mostWaiting = 4 << 10
	// No more is queued on all links together than takes this long to send.
	servedAhead = 120 * time.Millisecond
	// A listener may be this many versions ahead of a new source, which then lets it wait.
	mostAhead = 3
)

func (x *Exchange) readListen(now seam.Time, link *transport.Link, listen *proto.Listen) {
	b, since := x.bundles.Get(ID(listen.GetBundle())), listen.GetSince()
	if b != nil {
		x.dropChild(b, link)
	}
	switch {
	case listen.GetStop():
	case b == nil || !x.fresh(now, b) || b.ended || since > b.version+mostAhead || link == b.parent || link == b.candidate:
		link.Send(seam.Interest, dismissMessage(&proto.Dismiss{Bundle: listen.GetBundle(), Stale: b == nil || !x.fresh(now, b)}))
	case since != 0 && since < b.floor || !x.suits(b, listen) || !x.makeRoom(now, b, link):
		x.node.Log.Debug("listener refused", "bundle", b.ID)
		x.dismissChild(now, b, link)
	default:
		b.children = append(b.children, &child{link: link, version: since, unanswered: true, member: b.has(link)})
		x.lending.promised += b.childCost()
		x.relate(link, 1, 0)
		x.due = true
	}
}

// suits reports whether the node is a better source than a listener has, and is not below that in the tree.
func (x *Exchange) suits(b *Bundle, listen *proto.Listen) bool {
	depth := int(min(listen.GetDepth(), deepest))
	if listen.GetImproving() {
		return x.weighedDepth(b)+1 < depth && b.version >= listen.GetSince()
	}
	return b.version > listen.GetSince() || b.depth <= depth
}

// makeRoom reports whether the node takes one more listener. A member, which will pass the bundle on, takes an outsider's place.
func (x *Exchange) makeRoom(now seam.Time, b *Bundle, link *transport.Link) bool {
	if x.hasRoom(b, link) {
		return true
	}
	outsider := b.outsider()
	if outsider == nil || !b.own() || !b.has(link) {
		return false
	}
	x.dismissChild(now, b, outsider)
	return true
}

// A turn is a child that lacks something.
type turn struct {
	bundle *Bundle
	*child
}

// serve sends the children what they lack, as far as the upstream has room. The rest wait with nothing queued for them, and
// then get only the latest. Those that the tree depends on go first, and then those who have waited longest.
func (x *Exchange) serve(now seam.Time) {
	var turns []turn
	for _, b := range x.bundles.All() {
		for i := len(b.children) - 1; i >= 0; i-- {
			if c := b.children[i]; c.version != 0 && c.version < b.floor {
				x.dismissChild(now, b, c.link)
			} else if c.version < b.version || c.unanswered {
				c.waitingSince = cmp.Or(c.waitingSince, now)
				turns = append(turns, turn{b, c})
			}
		}
	}
	slices.SortStableFunc(turns, func(a, b turn) int { return cmp.Compare(a.rank(), b.rank()) })
	room := int(float64(x.budget.Pace())*servedAhead.Seconds()) - x.queued(now)
	x.due, x.behind, x.lending.waited = false, false, 0
	for _, t := range turns {
		if room <= 0 && !x.leaving || t.link.Waiting() > mostWaiting || t.link.Congested() {
			if x.behind = true; t.link.Waiting() <= mostWaiting {
				x.lending.waited = max(x.lending.waited, now.Sub(t.waitingSince))
			}
			continue
		}
		for _, part := range t.bundle.written(t.version, x.weighedDepth(t.bundle)) {
			t.link.SendEncoded(seam.Forwarding, part)
			room -= len(part)
		}
		t.version, t.unanswered, t.waitingSince = max(t.version, t.bundle.version), false, 0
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
		return t.waitingSince.Add(-idleBeat)
	}
	return t.waitingSince
}

// written is write for many children, most of which lack the same.
func (b *Bundle) written(since uint64, depth int) [][]byte {
	if last := &b.lastWritten; last.parts == nil || last.since != since || last.version != b.version {
		*last = writtenBatch{since, b.version, b.write(since, depth)}
	}
	return b.lastWritten.parts
}

type writtenBatch struct {
	since, version uint64
	parts          [][]byte
}

// dismissChild turns a listener away, to a member or to another of the node's children.
func (x *Exchange) dismissChild(now seam.Time, b *Bundle, link *transport.Link) {
	x.dropChild(b, link)
	dismiss := &proto.Dismiss{Bundle: uint64(b.ID), Stale: !x.fresh(now, b)}
	if !dismiss.GetStale() {
		dismiss.Instead = x.anyMember(b, x.node.Random.Float64())
	}
	// A member walks down from the forwarder, and so ends up near the top.
	if len(b.children) > 0 && (b.has(link) && b.own() || dismiss.GetInstead() == nil || x.node.Random.IntN(4) == 0) {
		dismiss.Instead = b.children[x.node.Random.IntN(len(b.children))].link.Contact().Signed
	}
	link.Send(seam.Forwarding, dismissMessage(dismiss)) // After its last batches.
}

func (x *Exchange) dropChild(b *Bundle, link *transport.Link) {
	if i := slices.IndexFunc(b.children, func(c *child) bool { return c.link == link }); i >= 0 {
		b.children = slices.Delete(b.children, i, i+1)
		x.lending.promised -= b.childCost()
		x.relate(link, -1, 0)
	}
}

func dismissMessage(dismiss *proto.Dismiss) *proto.Message {
	return &proto.Message{Body: &proto.Message_Dismiss{Dismiss: dismiss}}
}
