package bounded

import (
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// A member is in no cell, so it is hidden from newcomers for as long as its manager is dead unnoticed.
	// It checks on a quiet one after this long, and gives it up after that much more.
	checkAfter     = 2500 * time.Millisecond
	silentPatience = 1300 * time.Millisecond
	// A region that has refused a member is not asked again for this long.
	refusedPause = 6 * time.Second
	// A region that does not know itself is either gone, or named by a manager and about to be founded.
	declinedPause = 3 * time.Second
	// A membership that is no longer needed is kept this long, since the cells may be about to name it again.
	lingerTime = time.Second
	// Members that are sent to a region arrive in any order: before it is founded, or before those through
	// whom they meet the rest. So each asks again after this pause, for this long.
	rejoinPause = 400 * time.Millisecond
	rejoinTime  = 2 * time.Second
)

// A membership is one subscription at one region.
type membership struct {
	interest.Registration
	place *proto.Place
	// As it was introduced.
	sphere     interest.Bounds
	introduced bool
	neededAt   seam.Time
	// Whether the last request asked for membership, and since when that has been granted.
	applied     bool
	containedAt seam.Time
	// The manager has not answered, and is not asked before retryAt.
	failed                bool
	retryAt, refusedUntil seam.Time
}

func (at *membership) settled(now seam.Time) bool {
	return at.containedAt != 0 && now.Sub(at.containedAt) >= settlingTime
}

// pursue keeps a subscription registered with the regions that it needs.
func (t *Tier) pursue(now seam.Time, c *client) {
	if !c.wanted {
		c.home, c.foundAt = nil, 0
	} else if c.home == nil {
		t.findHome(now, c)
	}
	// While it moves, it stays a member of the old region as well.
	moving := c.wanted && (c.home == nil || !c.home.settled(now))
	for id, at := range c.memberships.All() {
		t.watchManager(now, c, at)
		member := at == c.home || moving && at.containedAt != 0
		if member || at.introduced {
			at.neededAt = now
		} else if at.applied && !moving || now.Sub(at.neededAt) >= lingerTime {
			at.Leave(c.Subscription, at.place, false, t.post)
			c.memberships.Delete(id)
			continue
		}
		if now >= at.retryAt && (at.Due(now, c.Subscription) || member != at.applied) {
			request := at.Ask(now, c.Subscription, at.place)
			if request.Member, request.Able, at.applied = member, t.able(), member; !member {
				at.containedAt = 0
			}
			t.post(at.Server, &proto.Message{Body: &proto.Message_Subscribe{Subscribe: request}})
		}
	}
}

// watchManager gives up a manager that is late or silent. Its answer is still taken if it comes.
func (t *Tier) watchManager(now seam.Time, c *client, at *membership) {
	if at.Server.Peer == t.node.Peer || !at.Waiting() && at.containedAt == 0 {
		return
	}
	heardAt, roundTrip := t.links.Heard(at.Server.Peer)
	silence := now.Sub(heardAt)
	switch {
	case at.GiveUp(now, t.links), at.containedAt != 0 && silence >= checkAfter+silentPatience+roundTrip:
		c.fail(at, now.Add(declinedPause))
	case at.containedAt != 0 && silence >= checkAfter:
		t.links.To(at.Server).Check()
	}
}

func (c *client) fail(at *membership, retryAt seam.Time) {
	at.failed, at.applied, at.containedAt, at.retryAt, at.refusedUntil = true, false, 0, retryAt, retryAt
	if c.home == at {
		c.home, c.coveredUntil = nil, 0
	}
}

func (t *Tier) readReport(now seam.Time, from *contact.Contact, number uint64, report *proto.Report) {
	c := t.clients.Get(report.GetNumber())
	if c == nil {
		return
	}
	at := c.memberships.Get(interest.IDOf(from, number))
	if at == nil || !at.Take(now, t.node, c.Subscription, report, declinedPause) {
		return
	}
	wasHome := c.home == at
	switch {
	case wasHome && now < c.rejoinsUntil && !at.Waiting() && at.applied && !report.GetContained() && report.GetSuccessor() == nil:
		at.applied, at.containedAt, at.retryAt = false, 0, now.Add(rejoinPause)
	case report.GetDeclined():
		c.fail(at, now.Add(declinedPause))
	case at.Waiting():
		// It speaks of an earlier request than the last.
	case report.GetContained() && at.applied:
		if at.failed, c.foundAt = false, 0; at.containedAt == 0 {
			at.containedAt = now
		}
	case at.applied:
		c.fail(at, now.Add(refusedPause))
		fallthrough
	default:
		at.failed, at.retryAt = false, 0
	}
	if report.GetSuccessor() != nil && wasHome {
		t.follow(now, c, at, report.GetSuccessor())
	}
	t.pursue(now, c)
}

// follow moves a member to the region that its manager has sent it to.
func (t *Tier) follow(now seam.Time, c *client, from *membership, message *proto.Introduction) {
	successor := interest.ReadIntroduction(t.node, message)
	if successor == nil || !interest.IsRegion(successor.Number) {
		t.node.Reject(from.Server.Peer, "bad successor")
		return
	}
	from.refusedUntil = now.Add(refusedPause + leavingTime)
	if successor.Contact.Peer == t.node.Peer && !t.found(now, c.Scene, successor.Number) {
		c.home = nil
		return
	}
	c.home, c.rejoinsUntil = c.membership(successor), now.Add(rejoinTime)
}

// managerLost follows the end of a link to a peer that may have managed a region.
func (t *Tier) managerLost(now seam.Time, manager ident.PeerID, why transport.Ending) {
	retryAt := now
	switch why {
	case transport.Failed:
		retryAt = now.Add(deadPause)
	case transport.Left:
		retryAt = seam.Never // Its regions have ended with its incarnation.
	}
	for _, c := range t.clients.All() {
		for _, at := range c.memberships.All() {
			if at.Server.Peer != manager {
				continue
			}
			// A member that was handed over need not go by way of the cells.
			if why == transport.Left && at.settled(now) && c.home != nil && c.home != at {
				c.coveredUntil = now.Add(settlingTime + interest.AnswerPatience)
			}
			at.Lost(retryAt)
			c.fail(at, retryAt)
		}
	}
}
