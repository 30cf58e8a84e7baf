package faultrun

import (
	"slices"
	"strconv"
	"time"

	"github.com/throng/throng/facade"
)

const (
	secretName = "inventory"
	// An EmitWithin in the arena reaches the next place, and no further.
	nearbyRadius = 1.5 * arenaSpacing
)

// audiences is what one fighter has told only some.
type audiences struct {
	// Whom each value of its private property was for. The value is its index.
	privateFor   [][]facade.PeerID
	nearbyEvents int
	// The last of each other fighter's nearby events that it has heard.
	heard map[*fighter]int
}

func (a *arena) sendToFew(f *fighter) {
	if a.dice.every(8 * time.Second) {
		peers := []facade.PeerID{pick(a.dice.random, a.fighters...).Node.ID(), pick(a.dice.random, a.fighters...).Node.ID()}
		if a.succeeded(f.player, "SetFor", f.avatar.SetFor(peers, secretName, []byte(strconv.Itoa(len(f.privateFor))))) {
			f.privateFor = append(f.privateFor, peers)
		}
	}
	if a.dice.every(3 * time.Second) {
		f.nearbyEvents++
		a.sent(f.player, "EmitWithin", f.avatar.EmitWithin(nearbyRadius*a.world.cellSize, strconv.Itoa(f.nearbyEvents), nil, facade.Reliable))
	}
}

func (a *arena) takeNearbyEvent(f *fighter, event facade.Event) {
	emitted, ok := event.(facade.Emitted)
	if !ok {
		return
	}
	if f.heard == nil {
		f.heard = map[*fighter]int{}
	}
	speaker := a.withAvatar(emitted.Replica.ID)
	number, _ := strconv.Atoi(emitted.Name)
	// A player that has restarted has the same id, and may be taken for the one that it was.
	near := slices.ContainsFunc(a.fighters, func(as *fighter) bool {
		return as.Node.ID() == f.Node.ID() && max(as.place-speaker.place, speaker.place-as.place) <= 1
	})
	if !near {
		a.fail(keepsToAudience, "%v has heard %v from beyond its radius", f.player, speaker.player)
	} else if number <= f.heard[speaker] {
		a.fail(arrivesInOrder, "%v has heard nearby event %d of %v after %d", f.player, number, speaker.player, f.heard[speaker])
	}
	f.heard[speaker] = number
}

func (a *arena) checkSecrets(f *fighter) {
	for _, other := range a.fighters {
		avatar, listed := f.Node.Replica(other.avatar.ID())
		shown, err := strconv.Atoi(string(avatar.Property(secretName)))
		last := len(other.privateFor) - 1
		switch {
		case err == nil && !slices.Contains(other.privateFor[shown], f.Node.ID()):
			a.fail(keepsToAudience, "%v is shown what %v has set for others", f.player, other.player)
		case !a.rested || !listed || last < 0:
		case slices.Contains(other.privateFor[last], f.Node.ID()) != (err == nil) || err == nil && shown != last:
			a.fail(valuesConverge, "%v shows %q of the private property of %v, whose last is %d", f.player, avatar.Property(secretName), other.player, last)
		}
	}
}
