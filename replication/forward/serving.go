package forward

import (
	"slices"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// A link on which this many bytes wait is sent no more. When its turn comes, it gets only the latest poses.
	mostWaiting = 4 << 10
	// A listener may be this many versions ahead of a new source, which then lets it wait.
	mostAhead = 8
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
	case !x.hasRoom(b, link) || since != 0 && since < b.floor:
		x.node.Log.Debug("listener refused", "bundle", b.ID)
		x.dismissChild(now, b, link)
	default:
		if since == 0 {
			x.lending.queued += b.bytes
		}
		b.children = append(b.children, child{link: link, version: since, unanswered: true})
		x.lending.promised += b.childCost()
		x.relate(link, 1, 0)
		x.issued = append(x.issued, b)
	}
}

// serve sends each child what it lacks. Most lack the same, which is encoded once.
func (x *Exchange) serve(now seam.Time, b *Bundle) {
	var parts [][]byte
	var since uint64
	b.behind = false
	for i := 0; i < len(b.children); i++ {
		switch c := &b.children[i]; {
		case c.version >= b.version && !c.unanswered:
		case c.version != 0 && c.version < b.floor:
			x.dismissChild(now, b, c.link)
			i--
		case c.link.Waiting() > mostWaiting || c.link.Congested():
			b.behind = true
		default:
			if parts == nil || since != c.version {
				parts, since = b.write(c.version), c.version
			}
			for _, part := range parts {
				c.link.SendEncoded(seam.Forwarding, part)
			}
			c.version, c.unanswered, x.sentLately = max(c.version, b.version), false, true
		}
	}
}

// dismissChild turns a listener away, to one of the node's other children or else to its parent.
func (x *Exchange) dismissChild(now seam.Time, b *Bundle, link *transport.Link) {
	x.dropChild(b, link)
	dismiss := &proto.Dismiss{Bundle: uint64(b.ID), Stale: !x.fresh(now, b)}
	switch {
	case dismiss.GetStale():
	case len(b.children) > 0:
		dismiss.Instead = b.children[x.node.Random.IntN(len(b.children))].link.Contact().Signed
	case b.parent != nil:
		dismiss.Instead = b.parent.Contact().Signed
	}
	link.Send(seam.Forwarding, dismissMessage(dismiss)) // After its last batches.
}

func (x *Exchange) dropChild(b *Bundle, link *transport.Link) {
	if i := slices.IndexFunc(b.children, func(c child) bool { return c.link == link }); i >= 0 {
		b.children = slices.Delete(b.children, i, i+1)
		x.lending.promised -= b.childCost()
		x.relate(link, -1, 0)
	}
}

func dismissMessage(dismiss *proto.Dismiss) *proto.Message {
	return &proto.Message{Body: &proto.Message_Dismiss{Dismiss: dismiss}}
}
