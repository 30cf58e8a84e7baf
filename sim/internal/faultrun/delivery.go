package faultrun

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/facade"
)

// A payload is an event or a message. Its name is its own, since Undelivered tells nothing else.
type payload struct {
	name      string
	serial    int
	from      *player
	emitter   *entity // Nil for a message.
	addressee *entity // Nil unless it is a message to one.
	delivery  facade.Delivery
	data      []byte
	sentAt    time.Duration
	// earlierSets is how far the properties of the sender's entities had got.
	earlierSets map[*entity]revision
	receivers   []*player
}

func (c *payload) String() string {
	return fmt.Sprintf("%s (sent by %v at %v)", c.name, c.from, c.sentAt)
}

// send makes a payload and gives it to call. It returns nil if the node was busy.
func (r *run) send(from *player, what string, call func(name string, data []byte, delivery facade.Delivery) error) *payload {
	c := &payload{
		name:        fmt.Sprintf("%s-%d", what, len(r.payloads)),
		serial:      len(r.payloads),
		from:        from,
		delivery:    pick(r.random, facade.Reliable, facade.Reliable, facade.Unreliable),
		data:        r.randomBytes(pick(r.random, 0, 1, 1, 4, 40)),
		sentAt:      r.now,
		earlierSets: map[*entity]revision{},
	}
	if c.delivery == facade.Reliable && r.oneIn(40) {
		c.data = r.randomBytes(500)
	}
	for _, e := range from.entities {
		c.earlierSets[e] = e.history.latest()
	}
	lent := bytes.Clone(c.data)
	defer clear(lent)
	if !r.sent(from, what, call(c.name, lent, c.delivery)) {
		return nil
	}
	r.payloads[c.name] = c
	return c
}

// mayOvertake reports whether a payload may come to a player before an earlier one. One entity's events never may. Others may
// across a fault. A message that follows its entity to another owner keeps its order only among the messages to that entity.
func (r *run) mayOvertake(p *player, later, earlier *payload) bool {
	if later.emitter != nil && later.emitter == earlier.emitter {
		return false
	}
	if e := earlier.addressee; e != nil && e != later.addressee && len(e.owners) > 1 && (e.inTransit || e.acquiredAt > earlier.sentAt-r.relinkWithin(e)) {
		return true
	}
	return !r.inTouchSince(earlier.from, p, earlier.sentAt)
}

// deliveries checks what events and messages have in common: they arrive intact, at most once, and
// the reliable ones in the order in which their sender gave them.
func deliveries(r *run) feature {
	reliable := map[pair][]*payload{}
	arrivals := 0
	arrive := func(p *player, name string, data []byte) {
		c := r.payloads[name]
		switch {
		case c == nil || !bytes.Equal(data, c.data):
			r.fail(arrivesOnce, "%v got %q with data that nobody sent", p, name)
			return
		case slices.Contains(c.receivers, p):
			r.fail(arrivesOnce, "%v got %v twice", p, c)
		case c.delivery == facade.Reliable:
			route := pair{c.from, p}
			for _, before := range reliable[route] {
				if before.serial > c.serial && !r.mayOvertake(p, before, c) {
					r.fail(arrivesInOrder, "%v got %v after %v", p, c, before)
					break
				}
			}
			reliable[route] = append(reliable[route], c)
		}
		c.receivers = append(c.receivers, p)
		arrivals++
	}
	return feature{
		observe: func(p *player, _ *listing, event facade.Event) {
			switch event := event.(type) {
			case facade.Emitted:
				arrive(p, event.Name, event.Data)
			case facade.Received:
				arrive(p, event.Name, event.Data)
			}
		},
		finish: func() { r.tell("%d events and messages were sent, and arrived %d times", len(r.payloads), arrivals) },
	}
}

// fewestToJudge keeps a burst that is lost by chance from being most of them.
const fewestToJudge = 6

// An expectation is an unreliable payload that was sent to a player with nothing in its way.
type expectation struct {
	*payload
	to *player
}

// demandMost allows for the network's loss, and for a fault that struck while some were on their way.
func (r *run) demandMost(what string, expectations []expectation) {
	arrived := 0
	for _, h := range expectations {
		if slices.Contains(h.receivers, h.to) {
			arrived++
		}
	}
	r.tell("%d of %d unreliable %s that were sent with no fault in force arrived", arrived, len(expectations), what)
	if len(expectations) >= fewestToJudge && 2*arrived <= len(expectations) {
		r.fail(mostArrive, "only %d of %d unreliable "+what+" that were sent with no fault in force arrived", arrived, len(expectations))
	}
}
