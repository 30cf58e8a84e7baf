package scenario

import (
	"cmp"
	"time"
)

// The world of the Badumna paper.
const (
	badumnaCellSize = 1000
	badumnaSpeed    = 10
)

var badumnaEntity = Entity{Radius: 1, Interest: 300, Tolerance: 0.5, MaxRate: 5, TurnBytes: 100}

// An arrivals scenario lets wanderers join one by one, and goes on for a while after the last.
type arrivals struct {
	movement  wander
	entity    Entity
	peers     int
	joinEvery time.Duration
	stay      time.Duration
}

var (
	badumna      = arrivals{movement: wander{5000, badumnaSpeed}, entity: badumnaEntity, peers: 100, joinEvery: 30 * time.Second, stay: 300 * time.Second}
	badumnaDense = arrivals{movement: wander{900, badumnaSpeed}, entity: badumnaEntity, peers: 100, joinEvery: 30 * time.Second, stay: 300 * time.Second}
	// The diagonal of walk is within the interest, so that all see all.
	walk = arrivals{
		movement: wander{200, badumnaSpeed}, entity: badumnaEntity,
		peers: 12, joinEvery: 100 * time.Millisecond, stay: 8800 * time.Millisecond,
	}
)

func (a arrivals) build(options Options) (*Script, error) {
	joinEvery := cmp.Or(options.JoinEvery, a.joinEvery)
	peers := cmp.Or(options.Peers, a.peers)
	script := newScript(options, peers, time.Duration(peers)*joinEvery+a.stay)
	script.CellSize, script.Entity = badumnaCellSize, a.entity
	if err := script.checkSize(peers); err != nil {
		return nil, err
	}
	for at := joinEvery; len(script.Actors) < peers && at < script.Duration; at += joinEvery {
		script.Actors = append(script.Actors, a.movement.actor(script, options.Seed, at))
	}
	script.Peers = len(script.Actors)
	return script, script.crashAfterLastArrival(options)
}
