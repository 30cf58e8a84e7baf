package faultrun

import (
	"errors"
	"fmt"

	"github.com/throng/throng/facade"
)

// A promise is something that a game may rely on.
type promise string

const (
	listsTheNear     promise = "a node lists every entity in range, and none far beyond it"
	changesInPoll    promise = "replicas and their properties change only in Poll"
	appearsFirst     promise = "Appeared comes first, with every property, and no change is dropped"
	converges        promise = "replicas come to the pose and properties of an original at rest"
	deliversInOrder  promise = "reliable events and messages arrive once and in order, or are reported"
	showsSpawnsSoon  promise = "what a node spawns beside a seen entity is seen within one trip"
	vanishesInTime   promise = "a replica vanishes within 1 s on a working path, and otherwise within 8 s"
	chatArrives      promise = "chat arrives once and in order, or is reported"
	tellsPresence    promise = "presence follows who is online"
	roomsAgree       promise = "a room's members hear in one order, and its roster drops the dead"
	keepsOneOwner    promise = "an entity that is handed on keeps its state, and comes to have one owner"
	keepsTime        promise = "a node's clock never goes back"
	refusesBadInput  promise = "a bad value is an error, and changes nothing"
	acceptsGoodInput promise = "a valid call succeeds"
)

// fail keeps the first failure, since later ones mostly follow from it.
func (r *run) fail(p promise, format string, args ...any) {
	if r.broken == nil {
		what := fmt.Sprintf(format, args...)
		r.tell("BROKEN: %s", what)
		r.broken = fmt.Errorf("at %v (%s), broke the promise that %s: %s", r.now, r.describeWeather(), p, what)
	}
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
