package ownership

import (
	"fmt"
	"slices"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/transport"
)

// A Cause says why a node does not list an entity.
type Cause uint8

// The causes. Package facade says what each means.
const (
	Listed Cause = iota
	Own
	NotPolled
	NoInterest
	OtherScene
	TooFar
	Hidden
	OnItsWay
	Unreachable
	NoSuchEntity
)

// An Explanation is for the game.
type Explanation struct {
	Entity ident.EntityID
	Owner  ident.PeerID
	Cause  Cause
}

// An inquiry is a question to an entity's owner. That one judges, so that nobody learns where an entity is by asking once.
type inquiry struct {
	entity    ident.EntityID
	owner     party
	startedAt seam.Time
	redirects int
}

// Explain finds out why the node does not list an entity.
func (f *Manager) Explain(now seam.Time, entity ident.EntityID) error {
	q := &inquiry{entity: entity, owner: party{peer: f.replicator.OwnerOf(entity)}, startedAt: now}
	switch {
	case f.inquiries.Has(entity):
	case f.inquiries.Len() >= limits.Inquiries:
		return fmt.Errorf("%w: the node is asking about %d entities already", failure.ErrBusy, limits.Inquiries)
	default:
		f.inquiries.Set(entity, q)
		f.pursueInquiry(now, q)
	}
	return nil
}

// plainCause returns the one that needs no word from the owner, and false if there is none.
func (f *Manager) plainCause(q *inquiry) (Cause, bool) {
	listed := f.replicator.Lists(q.entity)
	switch {
	case f.replicator.Original(q.entity) != nil:
		return Own, true
	case listed && f.replicator.View().Listing(q.entity) != nil:
		return Listed, true
	case listed:
		return NotPolled, true
	case q.owner.peer == f.node.Peer:
		return NoSuchEntity, !f.replicator.MayBeStatic(q.entity)
	}
	return NoInterest, len(f.watchers()) == 0
}

// watchers describes the node's entities that see, no better than their neighbours know them.
func (f *Manager) watchers() (all []*proto.Inquiry_Watcher) {
	room := limits.InquiryBytes
	for _, o := range f.replicator.Originals() {
		if p := o.Presence(); p.Interest > 0 && room > 0 {
			all = append(all, &proto.Inquiry_Watcher{Scene: p.Scene, Position: proto.VecOf(p.Position), Interest: p.Interest})
			room -= proto.Size(all[len(all)-1])
		}
	}
	return all
}

func (f *Manager) pursueInquiry(now seam.Time, q *inquiry) {
	if cause, ok := f.plainCause(q); ok {
		f.conclude(q, cause)
		return
	}
	if q.owner.peer == f.node.Peer {
		f.inquireAtHome(now, q)
		return
	}
	switch open, lost := f.reach(now, &q.owner); {
	case lost || now.Sub(q.startedAt) >= Patience:
		f.conclude(q, Unreachable)
	case open && !q.owner.told:
		q.owner.told = true
		send(q.owner.link, q.entity, &proto.HandOver{Body: &proto.HandOver_Inquiry{Inquiry: &proto.Inquiry{Watchers: f.watchers()}}})
	}
}

func (f *Manager) inquireAtHome(now seam.Time, q *inquiry) {
	if q.owner.told {
		return
	}
	q.owner.told = true
	f.replicator.Statics.Find(now, q.entity, func(_ seam.Time, found *replication.Blueprint) {
		if f.inquiries.Get(q.entity) == q {
			f.conclude(q, map[bool]Cause{true: Own, false: NoSuchEntity}[found != nil])
		}
	})
}

func (f *Manager) conclude(q *inquiry, cause Cause) {
	q.owner.dismiss()
	f.inquiries.Delete(q.entity)
	f.replicator.View().Add(&Explanation{q.entity, q.owner.peer, cause}, 0, true)
}

func (f *Manager) readInquiry(now seam.Time, link *transport.Link, entity ident.EntityID, m *proto.Inquiry) {
	reply := func(_ seam.Time, it *replication.Blueprint) {
		explanation := &proto.Explanation{}
		if heir := f.replicator.Heir(entity); it != nil {
			explanation.Cause = f.judge(it, m.GetWatchers())
		} else if heir != nil {
			explanation.Heir = heir.Signed
		}
		answer(link, entity, &proto.HandOver{Body: &proto.HandOver_Explanation{Explanation: explanation}})
	}
	switch o := f.replicator.Original(entity); {
	case o != nil:
		reply(now, new(o.Blueprint(now)))
	case f.replicator.MayBeStatic(entity) && f.searching < limits.Inquiries:
		f.searching++
		f.replicator.Statics.Find(now, entity, func(now seam.Time, it *replication.Blueprint) {
			f.searching--
			reply(now, it)
		})
	case !f.replicator.MayBeStatic(entity):
		reply(now, nil)
	}
}

func (f *Manager) judge(it *replication.Blueprint, watchers []*proto.Inquiry_Watcher) proto.Explanation_Cause {
	here := slices.DeleteFunc(watchers, func(w *proto.Inquiry_Watcher) bool { return w.GetScene() != it.Scene })
	switch {
	case it.Hidden:
		return proto.Explanation_CAUSE_HIDDEN
	case len(here) == 0:
		return proto.Explanation_CAUSE_OTHER_SCENE
	case slices.ContainsFunc(here, func(w *proto.Inquiry_Watcher) bool {
		return w.GetPosition().Geom().Near(it.Pose.Position, min(w.GetInterest(), f.node.CellSize)+it.Radius)
	}):
		return proto.Explanation_CAUSE_IN_RANGE
	}
	return proto.Explanation_CAUSE_TOO_FAR
}

func (f *Manager) readExplanation(now seam.Time, link *transport.Link, entity ident.EntityID, m *proto.Explanation) {
	q := f.inquiries.Get(entity)
	if q == nil || q.owner.link != link {
		return
	}
	switch m.GetCause() {
	case proto.Explanation_CAUSE_HIDDEN:
		f.conclude(q, Hidden)
	case proto.Explanation_CAUSE_OTHER_SCENE:
		f.conclude(q, OtherScene)
	case proto.Explanation_CAUSE_TOO_FAR:
		f.conclude(q, TooFar)
	case proto.Explanation_CAUSE_IN_RANGE:
		f.conclude(q, OnItsWay)
	default:
		if q.redirects++; q.redirects <= limits.Redirects && f.turnTo(&q.owner, entity, m.GetHeir()) {
			f.pursueInquiry(now, q)
		} else {
			f.conclude(q, NoSuchEntity)
		}
	}
}
