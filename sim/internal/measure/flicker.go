package measure

import (
	"time"

	"github.com/throng/throng/internal/bitset"
)

// flickering counts the replicas that vanish for no reason that the truth gives.
type flickering struct {
	flickers int
	// dropped holds, by peer, the entities that have flickered and are not back.
	dropped []bitset.Set
}

func (j *Judge) vanish(p pair, at time.Duration) {
	if !j.truth.wellInRange(p, at) {
		return
	}
	if !j.lists(p) {
		j.dropped[p.observer].Add(p.entity)
	}
	if j.span.Contains(at) {
		j.flickers++
		secondOf(&j.seconds, j.span, at).flickers++
	}
}

// watches holds through a flicker, or a node could escape its events by dropping the replica.
func (j *Judge) watches(p pair) bool { return j.lists(p) || j.dropped[p.observer].Has(p.entity) }
