package replication

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"unique"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/view"
)

// An event with a radius is a direct message to each peer within that. So it keeps its place in the log's order, and no
// forwarder sees it.

// EmitWithin is Emit for the peers whose entities see this one from within some distance.
func (o *Original) EmitWithin(now seam.Time, radius float64, name string, data []byte, reliable bool) error {
	r, listeners := o.owner, o.listeners(now, radius)
	event := Message{Name: name, Data: bytes.Clone(data), Reliable: reliable, emitter: o, at: now}
	if !reliable {
		r.postTo(now, listeners[:min(len(listeners), limits.Listeners)], &event)
		return nil
	}
	if len(listeners) > limits.Listeners {
		return fmt.Errorf("%w: %d peers are within %g, and the limit is %d; use Emit, or a smaller radius", failure.ErrTooLarge, len(listeners), radius, limits.Listeners)
	}
	for _, l := range listeners {
		peer := l.replica.Owner()
		link, box := r.links.Find(peer), r.mailboxes.Get(peer)
		if link != nil && link.Congested() || box != nil && box.bytes >= limits.Backlog {
			return errBehind(peer)
		}
	}
	for _, l := range listeners {
		r.resend(now, new(event), l.replica.Owner(), r.contactOf(l.replica))
	}
	return nil
}

// postTo sends an unreliable event to those that have a link, and calls the rest. It would be stale by the time they answer.
func (r *Replicator) postTo(now seam.Time, listeners []candidate, event *Message) {
	message := event.proto()
	for rank, l := range listeners {
		if !r.affordsPost(now, len(event.Name)+len(event.Data), rank, len(listeners)) {
			return
		}
		if link := r.links.Find(l.replica.Owner()); link != nil && link.Open() {
			link.PostMessage(seam.Updates, message)
		} else if theirs := r.contactOf(l.replica); link == nil && theirs != nil {
			r.links.To(theirs).Check()
		}
	}
}

// listeners returns each peer's nearest watcher of the entity within a distance, nearest first.
func (o *Original) listeners(now seam.Time, radius float64) (found []candidate) {
	r, place := o.owner, o.pose(now).Position
	consider := func(t *replica) {
		reach, sees := rangeOf(&t.Presence, &o.presence)
		distance := t.PositionAt(now).Distance(place)
		if sees && distance <= min(radius, endListing.ranges*reach) && t.Presence.Scene == o.presence.Scene && t.state < ending && !t.superseded {
			found = append(found, candidate{t, distance})
		}
	}
	for _, n := range r.neighbours.All() {
		for _, t := range n.replicas {
			consider(t)
		}
	}
	for i := range r.forwarded.marks {
		if t := r.forwarded.marks[i].replica; t.neighbour == nil {
			consider(t)
		}
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(a.distance, b.distance) })
	seen := map[ident.PeerID]bool{}
	return slices.DeleteFunc(found, func(c candidate) bool {
		before := seen[c.replica.Owner()]
		seen[c.replica.Owner()] = true
		return before
	})
}

func (r *Replicator) showNearbyEvent(now seam.Time, m *Message) {
	t := r.replicas[unique.Make(m.stream)]
	if t == nil {
		return
	}
	var then *motion.Pose
	if t.Listed() {
		if pose, _, known := view.PoseAt(t.Listing(), m.at); known {
			then = &pose
		}
	}
	r.showEvent(now, t, &proto.Event{Position: m.position, Name: m.Name, Data: m.Data}, m.at, then)
}
