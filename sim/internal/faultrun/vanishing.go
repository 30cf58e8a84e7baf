package faultrun

import (
	"time"

	"github.com/throng/throng/facade"
)

const (
	vanishAfterGoodbye = time.Second
	vanishAfterSilence = 8 * time.Second
)

// vanishing checks that replicas do not outlive their originals, nor are said to despawn before them.
func vanishing(r *run) feature {
	return feature{
		observe: func(p *player, l *listing, event facade.Event) {
			if vanished, ok := event.(facade.Vanished); ok && vanished.Reason == facade.Despawned && !l.entity.goodbye {
				r.fail(vanishesInTime, "%v was told that %v despawned, which it has not", p, l.entity)
			}
		},
		check: func(p *player) {
			for _, l := range p.listings {
				e := l.entity
				if !e.gone {
					continue
				}
				// In a crowd, the path may lead through any peer.
				allowed := vanishAfterSilence
				if e.goodbye && r.pathWorkedSince(p, e.owner, e.goneAt) && (!e.forwarded || r.calmSince(e.goneAt)) {
					allowed = vanishAfterGoodbye
				}
				// A node that slept with its clock stopped cannot know how long ago that was.
				if r.now-max(e.goneAt, p.wakesAt) > allowed {
					r.fail(vanishesInTime, "%v still lists %v, %v after it went (with a goodbye: %v)", p, e, r.now-e.goneAt, e.goodbye)
				}
			}
		},
	}
}
