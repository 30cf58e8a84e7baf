package bounded

import (
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// A new region waits this long for its first member.
	emptyTime = 2 * time.Second
	// A region that the cells have not held for this long hides its members, and lets them go.
	strandedTime = 5 * time.Second
	// A member that has been sent to another region is let go after this long in any case.
	leavingTime = 6 * time.Second
	// How often a manager considers its region's shape and fate.
	reviewEvery = 500 * time.Millisecond
)

// A region is one that this node manages.
type region struct {
	// The region as the cells know it. It has no bounds until it has a member.
	interest.Subscription
	id      interest.ID
	table   interest.Table
	members ordered.Map[interest.ID, *member]
	borders ordered.Map[interest.ID, *border]
	// Where those that ask to join are sent, once the region is on its way out.
	successor *interest.Introduction

	foundedAt, reviewedAt, copiedAt, settledAt seam.Time
	// Since when there has been cause to shrink, to split, and to hand over. Zero: there is none.
	looseSince, apartSince, absentSince seam.Time
}

type member struct {
	*interest.Entry
	able bool
	// The region that it has been sent to, and when.
	successor *interest.Introduction
	sentAt    seam.Time
}

// Managed describes the node's regions.
func (t *Tier) Managed() []inspect.Region {
	var regions []inspect.Region
	for _, r := range t.regions.All() {
		described := inspect.Region{Scene: r.Scene, Centre: r.Bounds.Centre, Radius: r.Bounds.Reach(), Members: r.members.Len()}
		for _, e := range r.table.Entries() {
			if e.Client != nil && e.Outsider {
				described.Guests++
			}
		}
		regions = append(regions, described)
	}
	return regions
}

// newRegionNumber is random, so that one manager can name the region that another is to found.
func (t *Tier) newRegionNumber() uint64 { return t.node.Random.Uint64()&^1 | interest.RegionBit }

// found starts a region, and reports false if the node cannot manage another.
func (t *Tier) found(now seam.Time, scene string, number uint64) bool {
	if t.regions.Has(number) {
		return true
	}
	if !t.able() || t.regions.Len() >= limits.Regions {
		return false
	}
	r := &region{id: interest.IDOf(t.node.Contact, number), table: interest.Table{Allowance: t.allowance.Part()}, foundedAt: now, settledAt: now}
	r.Number, r.Scene, r.Sink = number, scene, r
	t.regions.Set(number, r)
	return true
}

func (t *Tier) readSubscribe(now seam.Time, from *contact.Contact, r *region, request *proto.Subscribe) {
	asked, ok := interest.ReadSubscribe(now, t.node, from, request)
	if !ok || interest.IsRegion(asked.Number) {
		t.node.Reject(from.Peer, "subscription out of range")
		return
	}
	var e *interest.Entry
	var reports []*proto.Report
	if r != nil {
		asked.Outsider = !request.GetMember() || !t.admits(r, &asked)
		e, reports = r.table.Subscribe(now, asked, request)
	}
	if e == nil {
		interest.SendReports(t.post, from, request.GetPlace(), interest.Decline(request))
		return
	}
	switch m := r.members.Get(e.ID); {
	case e.Outsider:
		r.members.Delete(e.ID)
	case m == nil:
		r.members.Set(e.ID, &member{Entry: e, able: request.GetAble()})
		fallthrough
	default:
		t.enclose(now, r, e.Bounds)
	}
	if request.GetMember() && e.Outsider && r.successor != nil {
		reports[0].Successor = r.successor.Proto()
	}
	t.report(r, e, reports)
	t.pushNews(now, r)
}

func (t *Tier) pushNews(now seam.Time, r *region) {
	for _, e := range r.table.Entries() {
		if r.table.HasNews(now, e) && !t.links.Detains(e.Contact.Peer) {
			t.report(r, e, r.table.Reports(now, e))
		}
	}
}

func (t *Tier) report(r *region, e *interest.Entry, reports []*proto.Report) {
	for _, report := range reports {
		report.Contained = !e.Outsider
	}
	interest.SendReports(t.post, e.Contact, interest.RegionPlace(r.Number), reports...)
}

func (t *Tier) readUnsubscribe(from *contact.Contact, r *region, request *proto.Unsubscribe) {
	id := interest.IDOf(from, request.GetNumber())
	if gone := r.table.Unsubscribe(from, request); gone != nil {
		t.uncopy(r, gone)
	}
	r.release(id)
}

func (t *Tier) readQuery(now seam.Time, from *contact.Contact, r *region, message *proto.Query) {
	switch query := interest.ReadQuery(t.node, message); {
	case query == nil:
		t.node.Reject(from.Peer, "query out of range")
	case r == nil:
		t.post(from, interest.SampleMessage(&proto.Sample{Salt: query.Salt, Declined: true}))
	default:
		t.post(from, interest.SampleMessage(r.table.AnswerQuery(now, t.node, &t.budget, from, query, true)))
	}
}

// release makes a member an outsider.
func (r *region) release(id interest.ID) {
	if m := r.members.Get(id); m != nil {
		m.Outsider = true
		r.members.Delete(id)
	}
}

// evict releases a member and tells it so. It then goes back to the cells.
func (t *Tier) evict(now seam.Time, r *region, m *member) {
	reports := r.table.Reports(now, m.Entry)
	r.release(m.ID)
	t.report(r, m.Entry, reports)
}

// send tells a member to move to another region. It stays a member here until it has.
func (t *Tier) send(now seam.Time, r *region, m *member, to *interest.Introduction) {
	if m.successor == nil {
		m.successor, m.sentAt = to, now
		reports := r.table.Reports(now, m.Entry)
		reports[0].Successor = to.Proto()
		t.report(r, m.Entry, reports)
	}
}

func (r *region) peerLost(now seam.Time, peer ident.PeerID, why transport.Ending) {
	r.table.DeleteFunc(func(e *interest.Entry) bool {
		if e.Contact.Peer != peer {
			return false
		}
		r.release(e.ID)
		e.Client = nil
		return why == transport.Left
	})
	for _, b := range r.borders.All() {
		if b.Contact.Peer == peer {
			b.lose(now, why)
		}
	}
}

func (t *Tier) tend(now seam.Time, r *region) {
	for id, m := range r.members.All() {
		if now >= m.Expires {
			r.release(id)
		} else if m.successor != nil && now.Sub(m.sentAt) >= leavingTime {
			t.evict(now, r, m)
		}
	}
	r.table.Expire(now)
	if t.cells.Settled(r.Number) {
		r.settledAt = now
	}
	if r.members.Len() == 0 && now.Sub(r.foundedAt) >= emptyTime || now.Sub(r.settledAt) >= strandedTime {
		t.dissolve(now, r)
		return
	}
	if t.pushNews(now, r); r.members.Len() == 0 {
		return
	}
	t.tendBorders(now, r)
	if now.Sub(r.reviewedAt) >= reviewEvery {
		r.reviewedAt = now
		t.reshape(now, r)
		if r.successor == nil && !t.merge(now, r) && !t.split(now, r) {
			t.handOverIfAbsent(now, r)
		}
	}
}

// dissolve ends a region. Any member that has not been sent elsewhere goes back to the cells.
func (t *Tier) dissolve(now seam.Time, r *region) {
	for _, m := range r.members.All() {
		if m.successor == nil {
			t.evict(now, r, m)
		}
	}
	for _, b := range r.borders.All() {
		if b.heardAt != 0 {
			t.post(b.Contact, borderMessage(&proto.Border{To: b.Number, From: r.Number}))
		}
	}
	t.cells.Unsubscribe(r.Number)
	t.regions.Delete(r.Number)
}

// lasting notes whether a cause holds, and reports whether it has for long enough to act on.
func lasting(now seam.Time, since *seam.Time, holds bool, enough time.Duration) bool {
	switch {
	case !holds:
		*since = 0
	case *since == 0:
		*since = now
	}
	return holds && now.Sub(*since) >= enough
}
