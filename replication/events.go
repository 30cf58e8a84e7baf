package replication

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/log"
	"github.com/throng/throng/transport"
)

// Unreliable events take at most this share of the node's upstream, of which it can save up so long. The farthest watchers
// get them only while half of that is left, and the nearest while there is any.
const (
	postedShare  = 0.9
	postedSaving = 400 * time.Millisecond
	// What one costs beside its name and data.
	postedOverhead = transport.PacketOverhead + 40
)

// Emit sends an event to every neighbour that has the entity in full and to its bundles, or to none.
func (o *Original) Emit(now seam.Time, name string, data []byte, reliable bool) error {
	event := &log.Event{Name: name, Data: bytes.Clone(data), At: now}
	if reliable {
		return o.emit(now, event)
	}
	o.post(now, event)
	return nil
}

// Say is a reliable Emit of text.
func (o *Original) Say(now seam.Time, text string) error {
	return o.emit(now, &log.Event{Data: []byte(text), Speech: true, At: now})
}

// Announce is a reliable Emit that cannot be refused, for what has happened already. A watcher that is too far behind has its
// link cut, and then asks for what it lacks.
func (o *Original) Announce(now seam.Time, name string, data []byte) {
	r := o.owner
	r.sendChanges(now)
	for _, f := range o.sends {
		if f.wanted == full && !r.catchUp(now, f.neighbour) {
			f.neighbour.sendValues(now)
		}
	}
	o.record(now, &log.Event{Name: name, Data: data, At: now})
}

func (o *Original) emit(now seam.Time, event *log.Event) error {
	r := o.owner
	r.sendChanges(now)
	for _, f := range o.sends {
		if f.wanted == full && !r.catchUp(now, f.neighbour) {
			return errBehind(f.neighbour.contact.Peer)
		}
	}
	for _, p := range o.publications {
		if !p.takesEvent(now) {
			return errBehind(p.membership.bundle.Forwarder.Peer)
		}
	}
	o.record(now, event)
	return nil
}

// record logs a reliable event, and sends it. Its watchers have been sent all that came before.
func (o *Original) record(now seam.Time, event *log.Event) {
	if !event.Speech {
		state := motion.State{Pose: o.pose(now)}
		packed := motion.Anchor{Origin: state.Position, Tolerance: 1}.Pack(0, 0, &state)
		event.Pose, event.Origin = packed.Bytes(), proto.VecOf(state.Position)
	}
	event.After = o.owner.dependencies(now, o)
	o.stream.Emit(event)
	for _, p := range o.publications {
		p.noteEvent(now, event)
	}
	batch := &proto.Batch{Events: []*proto.Event{event.Proto(now)}, ClockMs: transport.Clock(now)}
	for _, f := range o.sends {
		if f.sent == full {
			f.neighbour.link.SendEvent(f.update(batch))
		}
	}
}

func (o *Original) post(now seam.Time, event *log.Event) {
	r, k := o.owner, &o.reckoning
	if state := (motion.State{Pose: o.pose(now)}); k.anchor.Reaches(state.Position) {
		packed := k.anchor.Pack(uint8(k.anchors), 0, &state)
		event.Pose = packed.Bytes()
	}
	o.stream.Post(event)
	for _, p := range o.publications {
		p.post(now, event)
	}
	watchers := slices.DeleteFunc(slices.Clone(o.sends), func(f *sendState) bool { return f.sent != full || !f.neighbour.link.Open() })
	slices.SortStableFunc(watchers, func(a, b *sendState) int { return cmp.Compare(a.ranking.distance, b.ranking.distance) })
	batch := &proto.Batch{Events: []*proto.Event{event.Proto(now)}, ClockMs: transport.Clock(now)}
	for rank, f := range watchers {
		if !r.affordsPost(now, len(event.Name)+len(event.Data), rank, len(watchers)) {
			return
		}
		f.neighbour.link.PostMessage(seam.Updates, f.update(batch))
	}
}

// affordsPost pays for one copy of an unreliable event, or reports false. Its receivers are ranked by distance.
func (r *Replicator) affordsPost(now seam.Time, size, rank, receivers int) bool {
	if r.posted.Debt(now) > -postedSaving/2*time.Duration(rank)/time.Duration(receivers) {
		return false
	}
	r.posted.Spend(now, size+postedOverhead, postedShare*float64(r.budget.Pace()), postedSaving)
	return true
}

// dependencies names what a record of an original could overtake on another route, and has those hurried. The original is nil
// for a direct message, which follows the earlier ones on their link.
func (r *Replicator) dependencies(now seam.Time, of *Original) *proto.Dependencies {
	for _, p := range r.unpublished {
		p.urgent = true
	}
	if of == nil {
		return r.log.Dependencies(now, nil)
	}
	after := of.stream.Follows(now, r.log.Dependencies(now, of.stream))
	for peer, box := range r.mailboxes.All() {
		if position := box.lastPosition(); position != 0 && (len(box.waiting) > 0 || of.stream.Shared(now)) && len(after.GetTags()) < limits.Dependencies {
			after = cmp.Or(after, &proto.Dependencies{})
			after.Messages, after.Tags = append(after.Messages, position), append(after.Tags, r.tag(peer, position))
		}
	}
	return after
}
