package measure

import (
	"time"

	"github.com/throng/throng/internal/bitset"
	"github.com/throng/throng/sim/internal/promised"
)

const (
	// Unknown stands for a listed entity that no peer spawned.
	Unknown = -1
	// crashAftermath is how long after a crash newcomers have their first views reported apart, and
	// the world has to recover.
	crashAftermath = 10 * time.Second
)

// A Judge compares what nodes list with the truth. Times given to it never run backwards.
type Judge struct {
	// NoReadiness is for a method that does not say when a view is whole.
	NoReadiness bool

	span       Span
	truth      truth
	afterCrash *Span
	recovery   recovery
	anySlow    bool
	anyNAT     bool
	sampling
	waiting
	flickering
	delivering
	readiness
	buffer []int32
}

// NewJudge measures over span. It must be told of spawns and of listings before the span too.
func NewJudge(peers int, span Span) *Judge {
	return &Judge{
		span: span, truth: newTruth(peers), recovery: newRecovery(), sampling: newSampling(peers), waiting: newWaiting(peers),
		flickering: flickering{dropped: make([]bitset.Set, peers)},
		delivering: delivering{inFlight: make([][]delivery, peers), lastEvent: map[pair]uint64{}, skipped: map[eventTo]bool{}},
		readiness:  readiness{unready: map[int]openView{}},
	}
}

// Spawn puts a peer's entity in the world.
func (j *Judge) Spawn(peer int, now time.Duration, entity Entity) {
	j.truth.spawn(peer, now, entity)
	j.anySlow, j.anyNAT = j.anySlow || entity.Slow, j.anyNAT || entity.Router != NoRouter
	if j.span.Contains(now) {
		j.awaitFirstView(peer, now)
	}
}

// Despawn takes a peer's entity out with a goodbye.
func (j *Judge) Despawn(peer int, now time.Duration) {
	j.truth.remove(peer, now, promised.VanishAfterGoodbye)
}

// Crash takes the peers' entities out with no goodbye.
func (j *Judge) Crash(peers []int, now time.Duration) {
	j.Lose(peers, now)
	j.afterCrash = &Span{now, now + crashAftermath}
}

// Lose is Crash for one that is no part of the scenario, and whose aftermath is not measured apart.
func (j *Judge) Lose(peers []int, now time.Duration) {
	for _, peer := range peers {
		j.truth.remove(peer, now, promised.VanishAfterSilence)
	}
}

// Cut parts these peers from the rest, and from those who join before Heal.
func (j *Judge) Cut(side []int) {
	for i := range j.truth.bodies {
		j.truth.bodies[i].cutOff = false
	}
	for _, peer := range side {
		j.truth.bodies[peer].cutOff = true
	}
	j.truth.healedAt = never
}

// Heal ends the cut.
func (j *Judge) Heal(now time.Duration) { j.truth.healedAt = now }
