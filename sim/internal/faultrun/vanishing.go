package faultrun

import (
	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim/internal/promised"
)

// vanishing checks that replicas do not outlive their originals, nor are said to despawn before them.
func vanishing(r *run) feature {
	return feature{
		observe: func(p *player, l *listing, event facade.Event) {
			// Another party to a hand-over may have ended it, in a Close or with a loan.
			if vanished, ok := event.(facade.Vanished); ok && (vanished.Reason == facade.Despawned || vanished.Reason == facade.OwnerLeft) && !l.entity.goodbye && len(l.entity.parties) == 0 {
				r.fail(appearsFirst, "%v was told that %v despawned, which it has not", p, l.entity)
			} else if ok && vanished.Reason == facade.Despawned && !l.entity.despawned && len(l.entity.parties) == 0 {
				r.fail(appearsFirst, "%v was told that %v despawned, though only its owner has left", p, l.entity)
			}
		},
		check: func(p *player) {
			for _, l := range p.listings {
				e := l.entity
				if !e.gone || e.despawned && r.lateSince(e.owner, e.goneAt) && !e.owner.stopped {
					continue
				}
				// A node that slept with its clock stopped cannot know how long ago that was.
				switch since := r.now - max(e.goneAt, p.wakesAt); {
				case since > promised.VanishAfterSilence:
					r.fail(leavesNoGhost, "%v still lists %v, %v after it went (with a goodbye: %v)", p, e, r.now-e.goneAt, e.goodbye)
				case since > promised.VanishAfterGoodbye && e.goodbye && r.pathWorked(p, e):
					r.fail(despawnsInTime, "%v still lists %v, %v after its goodbye", p, e, r.now-e.goneAt)
				}
			}
		},
	}
}

// pathWorked reports whether an entity's goodbye had a working path. In a crowd the promise is also off after
// a forwarder's end, and any other peer may have been one.
func (r *run) pathWorked(p *player, e *entity) bool {
	return r.followsSince(p, e, e.goneAt) && !r.lossSince(e.goneAt, backoffsEnd) && !e.owner.slow() &&
		(!r.mayBeForwarded(e.owner) || !r.othersStruckSince(e.owner, e.goneAt))
}
