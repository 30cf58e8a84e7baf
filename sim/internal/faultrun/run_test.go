package faultrun

import (
	"flag"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

var lossSeeds = flag.Int("loss-seeds", 2, "drop every fifth reliable event in this many `seeds`")

// A defect stands between a game and its node, and makes a sound engine look broken. It tells a consistent
// story, as such an engine would: its replicas are those that its events have told of.
type defect struct {
	view
	run *run
	// rewrite returns what the game gets in the place of one event.
	rewrite func(*defect, facade.Event) []facade.Event
	count   int
	held    []facade.Event
	// frozen replicas are shown as they were, whatever the node has.
	frozen map[facade.EntityID]facade.Replica
	// kept entities are still said to be the game's own.
	kept    map[facade.EntityID]*facade.Entity
	dropped *[]string
}

func (d *defect) Poll() (events []facade.Event) {
	for _, event := range d.view.Poll() {
		events = append(events, d.rewrite(d, event)...)
	}
	return events
}

func (d *defect) Replicas() iter.Seq[facade.Replica] {
	replicas := slices.DeleteFunc(slices.Collect(d.view.Replicas()), func(r facade.Replica) bool { _, frozen := d.frozen[r.ID]; return frozen })
	for _, replica := range d.frozen {
		replicas = append(replicas, replica)
	}
	return slices.Values(replicas)
}

func (d *defect) Entity(id facade.EntityID) (*facade.Entity, bool) {
	if e := d.kept[id]; e != nil {
		return e, true
	}
	return d.view.Entity(id)
}

func (d *defect) reliable(event facade.Event) (facade.Emitted, bool) {
	emitted, ok := event.(facade.Emitted)
	return emitted, ok && d.run.payloads[emitted.Name].delivery == facade.Reliable
}

func (d *defect) everyFifth() bool { d.count++; return d.count%5 == 0 }

func one(event facade.Event) []facade.Event { return []facade.Event{event} }

func dropEveryFifthEvent(d *defect, event facade.Event) []facade.Event {
	if emitted, ok := d.reliable(event); ok && d.everyFifth() {
		*d.dropped = append(*d.dropped, emitted.Name)
		return nil
	}
	return one(event)
}

func repeatEvents(d *defect, event facade.Event) []facade.Event {
	if _, ok := d.reliable(event); ok && d.everyFifth() {
		return []facade.Event{event, event}
	}
	return one(event)
}

// swapEvents holds an event back until the next of its entity has passed, or that vanishes.
func swapEvents(d *defect, event facade.Event) []facade.Event {
	held := d.held
	heldOf := func(id facade.EntityID) bool { return len(held) > 0 && held[0].(facade.Emitted).Replica.ID == id }
	if vanished, ok := event.(facade.Vanished); ok && heldOf(vanished.Replica.ID) {
		d.held = nil
		return append(held, event)
	}
	switch emitted, ok := d.reliable(event); {
	case ok && heldOf(emitted.Replica.ID):
		d.held = nil
		return append(one(event), held...)
	case ok && len(held) == 0 && d.everyFifth():
		d.held = one(event)
		return nil
	}
	return one(event)
}

// blink has a replica vanish and appear again after one of its changes.
func blink(d *defect, event facade.Event) []facade.Event {
	if changed, ok := event.(facade.Changed); ok && d.everyFifth() {
		return []facade.Event{event, facade.Vanished{Replica: changed.Replica, Reason: facade.OutOfRange}, facade.Appeared{Replica: changed.Replica}}
	}
	return one(event)
}

// blinkOverEvents loses an event while its replica is away.
func blinkOverEvents(d *defect, event facade.Event) []facade.Event {
	if emitted, ok := d.reliable(event); ok && d.everyFifth() {
		return []facade.Event{facade.Vanished{Replica: emitted.Replica, Reason: facade.OwnerLost}, facade.Appeared{Replica: emitted.Replica}}
	}
	return one(event)
}

// claimToOwn loses an event behind a Vanished that needs no fault.
func claimToOwn(d *defect, event facade.Event) []facade.Event {
	if emitted, ok := d.reliable(event); ok && d.everyFifth() {
		return []facade.Event{facade.Vanished{Replica: emitted.Replica, Reason: facade.Owned}, facade.Appeared{Replica: emitted.Replica}}
	}
	return one(event)
}

func dropUnreliableEvents(d *defect, event facade.Event) []facade.Event {
	if emitted, ok := event.(facade.Emitted); ok && d.run.payloads[emitted.Name].delivery != facade.Reliable {
		return nil
	}
	return one(event)
}

func dropUnreliableMessages(d *defect, event facade.Event) []facade.Event {
	if received, ok := event.(facade.Received); ok && d.run.payloads[received.Name].delivery != facade.Reliable {
		return nil
	}
	return one(event)
}

func changeNothing(_ *defect, event facade.Event) []facade.Event { return one(event) }

func keepTheDespawned(d *defect, event facade.Event) []facade.Event {
	if vanished, ok := event.(facade.Vanished); ok && vanished.Reason == facade.Despawned {
		d.frozen[vanished.Replica.ID] = vanished.Replica
		return nil
	}
	return one(event)
}

// ignoreChanges shows each replica as it first appeared.
func ignoreChanges(d *defect, event facade.Event) []facade.Event {
	switch event := event.(type) {
	case facade.Appeared:
		d.frozen[event.Replica.ID] = event.Replica
	case facade.Vanished:
		delete(d.frozen, event.Replica.ID)
	case facade.Changed:
		return nil
	}
	return one(event)
}

func neverRelease(d *defect, event facade.Event) []facade.Event {
	if released, ok := event.(facade.Released); ok {
		d.kept[released.ID] = d.run.entities[released.ID].original
		return nil
	}
	return one(event)
}

func dropMessages(d *defect, event facade.Event) []facade.Event {
	if _, ok := event.(facade.Received); ok && d.everyFifth() {
		return nil
	}
	return one(event)
}

func countTwice(_ *defect, event facade.Event) []facade.Event {
	if answer, ok := event.(facade.Answered); ok {
		answer.Data = slices.Repeat(answer.Data, 2)
		return one(answer)
	}
	return one(event)
}

// playWith plays a world with a defect in every node, and returns the names of the events that it dropped.
func playWith(t *testing.T, seed uint64, w world, rewrite func(*defect, facade.Event) []facade.Event) (r *run, dropped []string) {
	t.Helper()
	r, err := newRun(seed, w, nil)
	if err != nil {
		t.Fatal(err)
	}
	r.wrap = func(_ *player, node view) view {
		return &defect{
			view: node, run: r, rewrite: rewrite, dropped: &dropped,
			frozen: map[facade.EntityID]facade.Replica{}, kept: map[facade.EntityID]*facade.Entity{},
		}
	}
	if err := r.play(t.Context()); err != nil && len(r.broken) == 0 {
		t.Fatal(err)
	}
	return r, dropped
}

// gentleWorld is small and close, so that it is quick, and every defect has something to spoil.
func gentleWorld() world {
	w := world{peers: minPeers, cellSize: 1000, side: 600, flat: true, scenes: []string{""}, nats: publicMix, guarded: true, hasOperator: true}
	w.path.Delay = 20 * time.Millisecond
	return w
}

// soundSeed returns the first seed in which the gentle world keeps every promise, and sends enough unreliable messages for their
// loss to be judged.
func soundSeed(t *testing.T) uint64 {
	t.Helper()
	const most = 20
	for seed := uint64(1); seed <= most; seed++ {
		var log strings.Builder
		r, err := newRun(seed, gentleWorld(), &log)
		if err != nil {
			t.Fatal(err)
		}
		if r.play(t.Context()) != nil || r.err() != nil {
			continue
		}
		counted := regexp.MustCompile(`of (\d+) unreliable messages`).FindStringSubmatch(log.String())
		if sent, _ := strconv.Atoi(counted[1]); sent >= 2*fewestToJudge {
			return seed
		}
	}
	t.Fatalf("each of %d seeds fails with nothing planted", most)
	return 0
}

func TestPlantedDefectsAreCaught(t *testing.T) {
	seed := soundSeed(t)
	for name, planted := range map[string]struct {
		rewrite func(*defect, facade.Event) []facade.Event
		breaks  promise
	}{
		"every fifth reliable event dropped": {dropEveryFifthEvent, eventsArrive},
		"events lost across a reappearance":  {blinkOverEvents, eventsArrive},
		"events lost behind a false Owned":   {claimToOwn, eventsArrive},
		"a false Owned":                      {claimToOwn, staysListed},
		"unreliable events dropped":          {dropUnreliableEvents, mostArrive},
		"unreliable messages dropped":        {dropUnreliableMessages, mostArrive},
		"events repeated":                    {repeatEvents, arrivesOnce},
		"events swapped":                     {swapEvents, arrivesInOrder},
		"messages dropped":                   {dropMessages, messagesArrive},
		"flicker":                            {blink, staysListed},
		"ghosts":                             {keepTheDespawned, leavesNoGhost},
		"stale properties":                   {ignoreChanges, valuesConverge},
		"two owners":                         {neverRelease, keepsOneOwner},
		"requests counted twice":             {countTwice, requestsRunOnce},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if r, _ := playWith(t, seed, gentleWorld(), planted.rewrite); len(r.failures[planted.breaks]) == 0 {
				t.Errorf("seed %d has no failure of the kind %q, and ended with: %v", seed, planted.breaks, r.err())
			}
		})
	}
}

// The seeds' own failures do not count: the verdict must name most events that the defect dropped.
func TestDroppedEventsAreCaughtInAnyWorld(t *testing.T) {
	for seed := range uint64(*lossSeeds) {
		seed++
		r, dropped := playWith(t, seed, randomWorld(seed), dropEveryFifthEvent)
		lost := strings.Join(slices.Concat(r.failures[eventsArrive], r.failures[gapsAreReported]), "\n")
		missed := slices.DeleteFunc(slices.Clone(dropped), func(name string) bool { return strings.Contains(lost, name+" ") })
		t.Logf("seed %d: %d of %d dropped events were named", seed, len(dropped)-len(missed), len(dropped))
		if len(dropped) == 0 || 4*len(missed) > len(dropped) {
			t.Errorf("seed %d: want some drops, and three quarters of them named", seed)
		}
	}
}

// The rest are newly placed, or excused by a fault.
func TestAwarenessIsCheckedForTwoFifthsOfPairs(t *testing.T) {
	var pairs, checked int
	for seed := uint64(1); seed <= 12; seed++ {
		r, _ := playWith(t, seed, randomWorld(seed), changeNothing)
		pairs, checked = pairs+r.awareness.pairs, checked+r.awareness.checkedPairs
	}
	t.Logf("%d of %d pairs in range were checked", checked, pairs)
	if 5*checked < 2*pairs {
		t.Error("want two fifths of them at least")
	}
}
