package replication

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/replication/forward"
	"github.com/throng/throng/transport"
)

// A bundle is needed this far before any of its members could be listed: time enough to find a source and fetch it.
var bundleMargin = threshold{0.2, 2}

// audience is the node's own interest in bundles.
type audience struct{ *Replicator }

// Remoteness counts the bundles that an entity sees into. One that is not crowded must also know of those that see
// it, since it has to call their owners.
func (a audience) Remoteness(b *forward.Bundle) float64 {
	least := math.Inf(1)
	for _, o := range a.originals {
		p, reach := &o.presence, 0.0
		if p.Scene != b.Scene {
			continue
		}
		gap := math.Inf(1)
		if p.Interest > 0 {
			gap, reach = -listingEdge*p.Interest-b.Bounds.Body, p.Interest
		}
		if sight := b.Bounds.View - b.Bounds.Body; !p.Hidden && !o.presence.Crowded && b.Bounds.View > 0 {
			gap, reach = min(gap, -b.Bounds.View-(listingEdge-1)*sight-p.Radius), max(reach, sight)
		}
		if gap += p.Position.Distance(b.Bounds.Centre); gap <= 0 {
			return 0
		}
		if margin := bundleMargin.at(reach, o.speed); margin > 0 {
			least = min(least, gap/margin)
		}
	}
	return least
}

func (a audience) Distance(b *forward.Bundle) float64 {
	least := math.Inf(1)
	for _, o := range a.originals {
		if o.presence.Scene == b.Scene {
			least = min(least, o.presence.Position.Distance(b.Bounds.Centre))
		}
	}
	return least
}

func (a audience) View(b *forward.Bundle, lead time.Duration) interest.Bounds {
	var views []interest.Bounds
	for _, o := range a.originals {
		if p := o.Presence(); p.Scene == b.Scene && p.Interest > 0 {
			views = append(views, interest.Bounds{Centre: p.Position, View: p.Interest + lead.Seconds()*p.Velocity.Length()})
		}
	}
	if len(views) == 0 {
		return interest.Bounds{}
	}
	return interest.Enclose(views).Rounded()
}

func (a audience) Follow(b *forward.Bundle, slot int) forward.Follower {
	id := b.Stream(slot)
	if id.Creator != a.node.Peer {
		return &route{owner: a.Replicator, bundle: b, slot: slot}
	}
	if o := a.byCounter[id.Counter]; o != nil && o.id == id {
		if i := slices.IndexFunc(o.publications, func(c *publication) bool { return c.membership.bundle == b }); i >= 0 {
			return &o.publications[i].echo
		}
	}
	return &echo{}
}

func (a audience) Companions() iter.Seq2[*transport.Link, bool] {
	return func(yield func(*transport.Link, bool) bool) {
		for _, n := range a.neighbours.All() {
			if len(n.replicas) > 0 && n.link.Open() && !yield(n.link, n.replicas[0].Presence.Crowded) {
				return
			}
		}
	}
}

func (a audience) Dismissed(_ seam.Time, link *transport.Link, id forward.ID, handle uint32) {
	for _, l := range a.memberships {
		if l.bundle.ID != id || l.link != link {
			continue
		}
		for _, c := range l.publications {
			c.dismissed = c.dismissed || c.handle == handle
		}
	}
}

func (a audience) Playing() bool { return len(a.originals) > 0 }
