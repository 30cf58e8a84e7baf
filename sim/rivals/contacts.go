package rivals

import (
	"iter"
	"slices"
	"time"

	"github.com/throng/throng/sim"
)

// A contact is another entity as a peer knows it.
type contact struct {
	sighting
	heardAt time.Duration
	// Whether each sends the other its moves, and when that was last needed.
	linked   bool
	neededAt time.Duration
	// Whether it is asked to look out for newcomers, and when it was last told of each.
	flagged    bool
	introduced map[sim.Addr]time.Duration
}

// contacts keeps them side by side, in the order in which they came, since every peer goes through all of its own in every
// frame. A pointer to one is good until the next Add.
type contacts struct {
	// One that is deleted has the seed's address, which no entity has.
	list []contact
	// By Addr, one more than the place in the list.
	places []int32
	count  int
}

func (cs *contacts) Len() int { return cs.count }

func (cs *contacts) Has(addr sim.Addr) bool {
	return int(addr) < len(cs.places) && cs.places[addr] != 0
}

func (cs *contacts) Get(addr sim.Addr) *contact {
	if !cs.Has(addr) {
		return nil
	}
	return &cs.list[cs.places[addr]-1]
}

// Add takes one that is new.
func (cs *contacts) Add(c contact) *contact {
	if len(cs.list)-cs.count > cs.count/4 {
		cs.list = slices.DeleteFunc(cs.list, func(c contact) bool { return c.addr == sim.SeedAddr })
		for i := range cs.list {
			cs.places[cs.list[i].addr] = int32(i + 1)
		}
	}
	cs.places = append(cs.places, make([]int32, max(int(c.addr)+1-len(cs.places), 0))...)
	cs.list, cs.count = append(cs.list, c), cs.count+1
	cs.places[c.addr] = int32(len(cs.list))
	return cs.Get(c.addr)
}

func (cs *contacts) Delete(addr sim.Addr) {
	if c := cs.Get(addr); c != nil {
		*c, cs.places[addr], cs.count = contact{}, 0, cs.count-1
	}
}

// All allows Delete as it goes.
func (cs *contacts) All() iter.Seq2[sim.Addr, *contact] {
	return func(yield func(sim.Addr, *contact) bool) {
		for i := range cs.list {
			if c := &cs.list[i]; c.addr != sim.SeedAddr && !yield(c.addr, c) {
				return
			}
		}
	}
}
