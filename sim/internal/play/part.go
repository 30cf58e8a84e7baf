package play

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim/internal/measure"
	"github.com/throng/throng/sim/internal/scenario"
)

// A Part is one process's share of a run. The seed is in none.
type Part struct {
	// The part has the peers whose numbers leave this remainder.
	Index, Of int
	// Victims has the peers that each of the script's faults strikes, in all parts.
	Victims [][]int
}

// Has may be called on nil, which is the whole run.
func (p *Part) Has(peer int) bool { return p == nil || peer > 0 && peer%p.Of == p.Index }

// DrawVictims decides beforehand, since no part knows who is present in the others. It cannot pick the busiest cell server.
func DrawVictims(script *scenario.Script, seed uint64) [][]int {
	random, gone := scenario.Random(seed, "victims", 0), map[int]bool{}
	victims := make([][]int, len(script.Faults))
	for i, fault := range script.Faults {
		if fault.Kind != scenario.Leave && fault.Kind != scenario.Crash {
			continue
		}
		for _, index := range random.Perm(len(script.Actors)) {
			if script.Actors[index].Join < fault.At && !gone[index+1] {
				victims[i] = append(victims[i], index+1)
			}
		}
		victims[i] = slices.Clone(victims[i][:struck(fault, len(victims[i]))])
		for _, peer := range victims[i] {
			gone[peer] = true
		}
	}
	return victims
}

func struck(fault scenario.Fault, present int) int {
	return min(present, max(1, int(math.Round(fault.Share*float64(present)))))
}

// kindOf names the peer where parts cannot tell each other their entities' ids.
func (r *run) kindOf(p *peer) string {
	if r.Part == nil {
		return entityKind
	}
	return entityKind + strconv.Itoa(p.number)
}

func (r *run) ownerOf(replica *facade.Replica) int {
	if r.Part == nil {
		return r.owners.of(replica)
	}
	if number, err := strconv.Atoi(strings.TrimPrefix(replica.Kind, entityKind)); err == nil && number > 0 && number <= len(r.Script.Actors) {
		return number
	}
	return measure.Unknown
}
