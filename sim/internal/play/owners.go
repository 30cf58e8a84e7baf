package play

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim/internal/measure"
)

// owners tells which peer spawned an entity. A crowd's sample asks a million times, so it first tries a
// guess by the start of the owner's key, which spares hashing the id.
type owners struct {
	numbers  map[facade.EntityID]int
	entities []facade.EntityID // By peer.
	guesses  [1 << 16]atomic.Int32
}

func newOwners(peers int) *owners {
	return &owners{numbers: map[facade.EntityID]int{}, entities: make([]facade.EntityID, peers)}
}

func (o *owners) add(id facade.EntityID, number int) { o.numbers[id], o.entities[number] = number, id }

func (o *owners) of(replica *facade.Replica) int {
	// The seed, which is the first guess, has no entity.
	guess := &o.guesses[binary.LittleEndian.Uint16(replica.Owner[:])]
	if number := guess.Load(); number != 0 && o.entities[number] == replica.ID {
		return int(number)
	}
	number, known := o.numbers[replica.ID]
	if !known {
		return measure.Unknown
	}
	guess.Store(int32(number))
	return number
}
