package bounded

import (
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
)

const (
	// A member keeps its old subscriptions for this long after it is admitted, while the cells and the
	// guests learn of the region's new shape.
	settlingTime = 2 * time.Second
	// One that no region admits founds its own at a random time within this. Neighbours reach that point
	// together, and the first to act takes in the rest.
	foundingTime = 3 * time.Second
	// Before that it gives the cells this long to name the regions around, which a member has not heard of.
	lookingTime = 500 * time.Millisecond
	// A cell that takes longer to answer has too much to do already.
	promptAnswer = time.Second
)

// A client is one of the node's subscriptions, with the regions that it is a member or a guest of.
type client struct {
	*interest.Subscription
	memberships ordered.Map[interest.ID, *membership]
	// Whether it is to be a member, and where it is or has asked to be.
	wanted bool
	home   *membership
	// When it will found a region. Zero: it has no cause to.
	foundAt seam.Time
	// That time has come, and the cells have been asked again.
	checked bool
	// Until when it counts as covered while it moves from a manager that has left.
	coveredUntil seam.Time
	// Until when it keeps asking the region that its manager has sent it to.
	rejoinsUntil seam.Time
}

// Introduced takes a cell's word that a subscription overlaps a region, or no longer does.
func (t *Tier) Introduced(s *interest.Subscription, region *interest.Introduction, overlaps bool) {
	c := t.client(s)
	at := c.memberships.Get(region.ID)
	if at == nil && overlaps {
		at = c.membership(region)
	}
	if at != nil {
		if at.introduced = overlaps; region.Contact.Supersedes(at.Server) {
			at.Server = region.Contact
		}
	}
}

// Want says whether a subscription should be a member of a region.
func (t *Tier) Want(s *interest.Subscription, wanted bool) { t.client(s).wanted = wanted }

// Covered reports whether a region stands for a subscription, so that it can leave the cells.
func (t *Tier) Covered(now seam.Time, number uint64) bool {
	return t.anyMembership(number, func(c *client, at *membership) bool { return at.settled(now) || now < c.coveredUntil })
}

// Settled reports whether every region that can has answered a subscription's present bounds.
func (t *Tier) Settled(number uint64) bool {
	return !t.anyMembership(number, func(c *client, at *membership) bool { return !at.Current(c.Subscription) && !at.failed })
}

// Crowded reports whether a region has told a subscription of a crowd nearby.
func (t *Tier) Crowded(number uint64) bool {
	return t.anyMembership(number, func(_ *client, at *membership) bool { return at.Crowded })
}

// Unsubscribe takes a subscription out of all regions.
func (t *Tier) Unsubscribe(number uint64) {
	if c := t.clients.Get(number); c != nil {
		for _, at := range c.memberships.All() {
			at.Leave(c.Subscription, at.place, true, t.post)
		}
		t.clients.Delete(number)
	}
}

func (t *Tier) anyMembership(number uint64, test func(*client, *membership) bool) bool {
	if c := t.clients.Get(number); c != nil {
		for _, at := range c.memberships.All() {
			if test(c, at) {
				return true
			}
		}
	}
	return false
}

func (t *Tier) client(s *interest.Subscription) *client {
	c := t.clients.Get(s.Number)
	if c == nil {
		c = &client{Subscription: s}
		t.clients.Set(s.Number, c)
	}
	return c
}

// membership returns nil if there are too many.
func (c *client) membership(region *interest.Introduction) *membership {
	at := c.memberships.Get(region.ID)
	if at == nil && c.memberships.Len() < limits.Memberships {
		at = &membership{place: interest.RegionPlace(region.Number), sphere: region.Bounds}
		at.Server = region.Contact
		c.memberships.Set(region.ID, at)
	}
	return at
}

// findHome asks to join the nearest region that has not refused lately, or in the end founds one.
func (t *Tier) findHome(now seam.Time, c *client) {
	awaited := false
	for _, at := range c.memberships.All() {
		if !at.introduced || at.failed || now < at.refusedUntil {
			continue
		}
		if !at.Held() {
			awaited = true
		} else if c.home == nil || at.sphere.Centre.Distance(c.Bounds.Centre) < c.home.sphere.Centre.Distance(c.Bounds.Centre) {
			c.home = at
		}
	}
	switch {
	case c.home != nil:
	case c.foundAt == 0:
		c.foundAt, c.checked = now.Add(lookingTime+time.Duration(t.node.Random.Int64N(int64(foundingTime)))), false
	// A region that has yet to answer may well admit it, and one founded meanwhile would only merge.
	case now < c.foundAt || awaited:
	// A busy server's news comes late. Without its present word, a whole crowd would found regions, each to be announced to all.
	case !c.checked:
		c.foundAt, c.checked = now, true
		t.cells.Renew(now, c.Number)
	case now.Sub(c.foundAt) >= promptAnswer || t.cells.Overloaded(now, c.Number):
		c.foundAt = 0
	case t.cells.Answered(c.Number):
		c.foundAt = 0
		if number := t.newRegionNumber(); t.fits(c.Bounds) && t.found(now, c.Scene, number) {
			own := interest.Introduce(t.node.Contact, number, c.Bounds)
			c.home = c.membership(&own)
		}
	}
}
