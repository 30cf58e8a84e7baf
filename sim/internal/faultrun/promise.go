package faultrun

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/throng/throng/facade"
)

// A promise is something that a game may rely on. Its value names the kind of failure.
type promise string

const (
	listsTheNear     promise = "not listed"
	dropsTheFar      promise = "listed from afar"
	staysListed      promise = "flicker"
	changesInPoll    promise = "changed outside Poll"
	appearsFirst     promise = "events and replicas disagree"
	posesConverge    promise = "stale pose"
	valuesConverge   promise = "stale property"
	eventsArrive     promise = "lost event"
	gapsAreReported  promise = "silent gap"
	arrivesOnce      promise = "repeated or altered"
	arrivesInOrder   promise = "out of order"
	messagesArrive   promise = "lost message"
	mostArrive       promise = "lost unreliable"
	showsSpawnsSoon  promise = "late spawn"
	despawnsInTime   promise = "late despawn"
	leavesNoGhost    promise = "ghost"
	chatArrives      promise = "chat"
	tellsPresence    promise = "presence"
	roomsAgree       promise = "room"
	keepsOneOwner    promise = "two owners"
	survivesHandOver promise = "hand-over"
	requestsRunOnce  promise = "request"
	hidesCheats      promise = "cheat shown"
	passesTheHonest  promise = "honest refused"
	keepsTime        promise = "clock"
	keepsToAudience  promise = "leak"
	staysSeated      promise = "off its seat"
	outlastsOwners   promise = "lasting"
	answersQuestions promise = "fetch or explain"
	refusesBadInput  promise = "bad input taken"
	acceptsGoodInput promise = "valid call refused"
)

var wording = map[promise]string{
	listsTheNear:     "a node lists every entity in range",
	dropsTheFar:      "a node lists nothing hidden, or far beyond its range",
	staysListed:      "a replica stays listed while its owner is in touch and in range",
	changesInPoll:    "replicas and their properties change only in Poll",
	appearsFirst:     "Appeared comes first, with every property, and no change is dropped",
	posesConverge:    "replicas come to the pose of an original at rest",
	valuesConverge:   "replicas come to the properties of their original, and never go back",
	eventsArrive:     "reliable events arrive while both stay in touch",
	gapsAreReported:  "reliable events reach all who list the entity, or Vanished or Missed tells of the gap",
	arrivesOnce:      "events and messages arrive at most once, as they were sent",
	arrivesInOrder:   "one sender's reliable events and messages arrive in order, and after its earlier Sets",
	messagesArrive:   "a reliable message arrives, or is reported with cause",
	mostArrive:       "most unreliable events and messages arrive while nothing is in their way",
	showsSpawnsSoon:  "what a node spawns beside a seen entity is seen within one trip",
	despawnsInTime:   "a replica vanishes within 1 s of a despawn or Close on a working path",
	leavesNoGhost:    "a replica vanishes within 8 s of its original",
	chatArrives:      "chat arrives once and in order, or is reported",
	tellsPresence:    "presence follows who is online",
	roomsAgree:       "a room's members hear in one order, and its roster drops the dead",
	keepsOneOwner:    "an entity has one owner at a time",
	survivesHandOver: "an entity that changes hands keeps its state, and gets an owner whom its replicas name",
	requestsRunOnce:  "a request is answered within 30 s, and takes effect once",
	hidesCheats:      "what a guard refuses is not shown",
	passesTheHonest:  "a guard is shown only what an entity did",
	keepsTime:        "a node's clock and the world's never go back, and neighbours agree on the world's",
	keepsToAudience:  "what is for a smaller audience reaches nobody else",
	staysSeated:      "an attached entity is exactly on its parent",
	outlastsOwners:   "a lasting entity outlasts its owners, and comes to have one",
	answersQuestions: "a Fetch and an Explain end, and with the truth",
	refusesBadInput:  "a bad value is an error, and changes nothing",
	acceptsGoodInput: "a valid call succeeds",
}

// A verdict holds every failure, so that an early one hides no other.
type verdict struct {
	failures map[promise][]string
	broken   []promise // In the order of their first failures.
	// seen keeps a failure that lasts from counting in each frame.
	seen map[string]bool
}

func (r *run) fail(p promise, format string, args ...any) {
	subject := format
	for _, arg := range args {
		switch arg.(type) {
		case *player, *entity, *payload, *chatLine:
			subject += fmt.Sprint(" ", arg)
		}
	}
	if r.seen[subject] {
		return
	}
	r.seen[subject] = true
	what := fmt.Sprintf(format, args...)
	if len(r.failures[p]) == 0 {
		r.broken = append(r.broken, p)
	}
	r.tell("BROKEN (%s): %s", p, what)
	r.failures[p] = append(r.failures[p], fmt.Sprintf("at %v (%s), broke the promise that %s: %s", r.now, r.describeFaults(), wording[p], what))
}

// err gives the first failure, and counts those of each kind.
func (v *verdict) err() error {
	if len(v.broken) == 0 {
		return nil
	}
	var counts []string
	for _, p := range slices.Sorted(slices.Values(v.broken)) {
		counts = append(counts, fmt.Sprintf("%s (%d)", p, len(v.failures[p])))
	}
	return &brokenError{fmt.Sprintf("%s\nall failures: %s", v.failures[v.broken[0]][0], strings.Join(counts, ", ")), v.broken}
}

type brokenError struct {
	text   string
	broken []promise
}

func (e *brokenError) Error() string { return e.text }

// Kinds names the kinds of failure in order, as the list of known failures does.
func (e *brokenError) Kinds() string {
	var kinds []string
	for _, p := range slices.Sorted(slices.Values(e.broken)) {
		kinds = append(kinds, string(p))
	}
	return strings.Join(kinds, ", ")
}

// succeeded reports whether a valid call took effect.
func (r *run) succeeded(who fmt.Stringer, call string, err error) bool {
	if err != nil {
		r.fail(acceptsGoodInput, "%s of %v: %v", call, who, err)
	}
	return err == nil
}

// sent is succeeded for the calls that may find the sender too far ahead.
func (r *run) sent(who fmt.Stringer, call string, err error) bool {
	return !errors.Is(err, facade.ErrBusy) && r.succeeded(who, call, err)
}
