package faultrun

import (
	"time"

	"github.com/throng/throng/facade"
)

// Neighbours agree on the world's time to within this, once all has come to rest.
const worldTimeSlack = 20 * time.Millisecond

// clocks checks that no sleep or leap makes a node's time or the world's run backwards, and that a node can look back.
func clocks(r *run) feature {
	last, lastInWorld := map[*player]time.Time{}, map[*player]time.Duration{}
	return feature{check: func(p *player) {
		now, inWorld := p.Node.Now(), p.Node.WorldTime()
		if now.Before(last[p]) || inWorld < lastInWorld[p] {
			r.fail(keepsTime, "%v went back by %v, and by %v in the world's time", p, last[p].Sub(now), lastInWorld[p]-inWorld)
		}
		last[p], lastInWorld[p] = now, inWorld
		for _, l := range p.listings {
			if e := l.entity; r.rested && r.settled(e) {
				r.checkPast(p, l)
				if off := e.owner.Node.WorldTime() - inWorld; off.Abs() > worldTimeSlack {
					r.fail(keepsTime, "%v and %v disagree on the world's time by %v", p, e.owner, off)
				}
			}
		}
	}}
}

// checkPast is for a replica that has long been at rest.
func (r *run) checkPast(p *player, l *listing) {
	if r.now-l.since < facade.MaxLookBack {
		return
	}
	if was, ok := p.Node.ReplicaAt(l.entity.id, p.Node.Now().Add(-time.Second)); !ok || was.Pose.Position.Distance(l.replica.Pose.Position) > l.entity.tolerance {
		r.fail(posesConverge, "%v had %v at %v a second ago, and has it at %v", p, l.entity, was.Pose.Position, l.replica.Pose.Position)
	}
}
