package replication

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"math"
	"slices"
	"time"
	"unique"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/forward"
	"github.com/throng/throng/replication/log"
	"github.com/throng/throng/replication/view"
)

const (
	// What is missing has come by now, or its source has been given up. So no record waits for longer.
	holdTime = 12 * time.Second
	// A despawn waits no longer than a dead owner's entities stay.
	despawnHoldTime = forward.OrphanTime
)

// A sender is one incarnation of a peer, with its records that wait for earlier ones. It is a log.Sender.
type sender struct {
	log.Inbox
	owner *Replicator
	// That of any of its streams, without the counter.
	id ident.EntityID
	// Its replicas that may lack events.
	gapped []*replica
	usedAt seam.Time
	// For each entity, the position of its last message that was turned away.
	refused map[ident.EntityID]uint64
}

func (r *Replicator) senderOf(now seam.Time, id ident.EntityID) *sender {
	id.Counter = 0
	s := r.senders.Get(id)
	if s == nil {
		if r.senders.Len() >= limits.Senders {
			r.forgetSenders(now, 0)
		}
		s = &sender{owner: r, id: id}
		r.senders.Set(id, s)
	}
	s.usedAt = now
	return s
}

func (r *Replicator) forgetSenders(now seam.Time, unusedFor time.Duration) {
	for id, s := range r.senders.All() {
		if now.Sub(s.usedAt) >= unusedFor && s.Empty() && !s.Gaps() {
			r.senders.Delete(id)
		}
	}
}

func (s *sender) Followed(stream uint64) *log.Cursor {
	id := s.id
	id.Counter = stream
	if t := s.owner.replicas[unique.Make(id)]; t != nil && t.state != dormant && t.shownAs() != nil {
		return &t.cursor
	}
	return nil
}

func (s *sender) Behind(adoption *proto.Adoption) bool {
	entity, _ := ident.EntityFromBytes(adoption.GetEntity())
	t := s.owner.presentReplica(entity)
	return t != nil && t.Listed() && cmp.Or(cmp.Compare(t.chain.Generation, adoption.GetGeneration()), cmp.Compare(t.chain.Epoch, adoption.GetEpoch())) < 0
}

func (s *sender) Inherits() bool {
	return slices.ContainsFunc(s.owner.recovering, func(t *replica) bool { return t.heir != nil && t.heir.Peer == s.id.Creator && t.Listed() })
}

func (s *sender) Tag(position uint64) uint32 { return s.owner.tag(s.id.Creator, position) }

func (s *sender) Gaps() bool {
	s.gapped = slices.DeleteFunc(s.gapped, func(t *replica) bool { return !t.awaitsEvents() })
	return len(s.gapped) > 0
}

func (s *sender) SkipGaps() {
	for _, t := range s.gapped {
		s.owner.skipEvents(t)
	}
}

// tag names a direct message between the node and a peer in a shared log. No third peer can tell whom it was for.
func (r *Replicator) tag(peer ident.PeerID, position uint64) uint32 {
	if r.secrets[peer] == nil {
		if len(r.secrets) >= limits.Links {
			clear(r.secrets)
		}
		r.secrets[peer] = r.links.Secret("message tags", peer)
	}
	mac := hmac.New(sha256.New, r.secrets[peer])
	mac.Write(ident.Uint64(position))
	return binary.BigEndian.Uint32(mac.Sum(nil))
}

// hold keeps a record until release.
func (r *Replicator) hold(s *sender, record log.Record) {
	if s.Empty() && !slices.Contains(r.holding, s) {
		r.holding = append(r.holding, s)
	}
	s.Add(record)
}

// release gives the game the records that have nothing more to wait for.
func (r *Replicator) release(now seam.Time) {
	room := limits.AllHeldBytes
	for _, s := range r.holding {
		s.Release(now, s, min(room, limits.HeldBytes))
		room -= s.Size()
	}
	r.holding = slices.DeleteFunc(r.holding, (*sender).Empty)
}

// awaitsEvents reports whether the game is owed events of the replica that have not come, or may be and no route would tell.
func (t *replica) awaitsEvents() bool {
	return (t.cursor.Gap() || t.unfinished && t.state != following) && t.shownAs() != nil
}

// awaitEvents has them asked for, and their sender's later records wait for them.
func (r *Replicator) awaitEvents(now seam.Time, t *replica) {
	if s := r.senderOf(now, t.id()); !slices.Contains(s.gapped, t) {
		s.gapped = append(s.gapped, t)
	}
	r.markRecovering(t)
}

func (r *Replicator) skipEvents(t *replica) {
	t.unfinished = false
	r.missed(t, t.cursor.SkipAll())
}

func (r *Replicator) missed(t *replica, count uint64) {
	if count > 0 && t.shownAs() != nil {
		r.view.Tell(view.Notice{Kind: view.Missed, Count: int(min(count, math.MaxInt32))})
	}
}

func (r *Replicator) applyEvents(now seam.Time, t *replica, batch *proto.Batch, from origin) {
	watched, c := t.shownAs() != nil, &t.cursor
	for _, event := range batch.GetEvents() {
		at, pose := log.Before(from.at, event.GetAgeMs()), t.PoseOf(event)
		late := from.retold || now.Sub(at) >= lateNews
		stale := late && !watched
		if event.GetPosition() == 0 {
			// A late one from before the listing may have been shown under an earlier listing, which is forgotten by now.
			if c.TakePosted(event.GetNumber()) && !stale && (!late || at >= t.listedAt) {
				r.showEvent(now, t, event, at, pose)
			}
			continue
		}
		if !watched {
			c.Skip(event.GetNumber() - 1)
		}
		if !c.Take(event.GetNumber()) || stale {
			continue
		}
		s := r.senderOf(now, t.id())
		switch passed := s.Passed(event.GetPosition()); {
		case passed && (!watched || at < t.listedAt):
			// Nothing waits for an entity that is not listed yet. What it emitted then is not owed, and must not come out of order.
		case passed && now.Sub(at) >= holdTime:
			// Later records have given up on it. A younger one was only left out of their dependencies, and is better late than lost.
			r.missed(t, 1)
		default:
			r.hold(s, log.Record{
				Position: event.GetPosition(), After: event.GetAfter(), Size: len(event.GetData()), Deadline: now.Add(holdTime),
				Deliver: func(now seam.Time) { r.showEvent(now, t, event, at, pose) },
			})
		}
	}
	c.Expect(batch.GetEmitted())
	r.missed(t, c.Skip(batch.GetForgotten()))
	if !watched {
		c.SkipAll()
	} else if c.Gap() {
		r.awaitEvents(now, t)
	}
}

func (r *Replicator) showEvent(now seam.Time, t *replica, event *proto.Event, at seam.Time, pose *motion.Pose) {
	r.listAsOf(now, t, at)
	switch shown := t.shownAs(); {
	case shown == nil:
	case event.GetSpeech():
		r.overheard(now, t.Owner(), t.Entity(), event.GetData())
	default:
		r.view.Emit(&shown.Replica, view.Notice{Name: event.GetName(), Data: event.GetData(), At: at, Unreliable: event.GetPosition() == 0}, pose)
	}
}

// despawn takes a replica from the game, after all that came before its end in its owner's log.
func (r *Replicator) despawn(now seam.Time, t *replica, end *proto.End, at seam.Time) {
	after, why := end.GetAfter(), view.Despawned
	if end.GetQuit() {
		why = view.OwnerLeft
	}
	if t.state = ending; t.superseded {
		after = nil
	}
	r.hold(r.senderOf(now, t.id()), log.Record{Position: end.GetPosition(), After: after, Deadline: at.Add(despawnHoldTime), Deliver: func(now seam.Time) {
		t.state = ended
		r.view.Unlist(now, &t.Replica, why)
		r.settle(now, t, why)
	}})
}
