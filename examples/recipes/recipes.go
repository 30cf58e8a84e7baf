// Package recipes holds the code of docs/recipes.md, so that it is compiled. examples/arena is a whole game made of the same.
package recipes

import (
	"errors"
	"time"

	"github.com/throng/throng/facade"
)

// DrawnBack is how far in the past this game draws other entities.
const DrawnBack = 200 * time.Millisecond

// Draw shows the world as it was.
func Draw(node *facade.Node, show func(facade.Replica)) {
	for it := range node.ReplicasAt(node.Now().Add(-DrawnBack)) {
		show(it)
	}
}

// Hits reports whether a shot along a unit vector has hit one of the node's own entities.
func Hits(node *facade.Node, shot facade.Emitted, aim facade.Vec, target *facade.Entity) bool {
	seen, ok := node.ReplicaAt(target.ID(), node.Now().Add(-shot.Age-DrawnBack))
	way := seen.Pose.Position.Sub(shot.Replica.Pose.Position)
	return ok && way.Dot(aim) > 0 && way.Distance(aim.Scale(way.Dot(aim))) <= seen.Radius
}

// Kick works on a ball that was spawned with StaysClaimable.
func Kick(node *facade.Node, ball facade.Replica, velocity facade.Vec) error {
	pose := facade.Pose{Position: ball.Pose.Position, Velocity: velocity}
	if own, ok := node.Entity(ball.ID); ok {
		return own.Move(pose)
	}
	return node.ClaimWith(ball.ID, pose)
}

// Health is a typed property.
const Health facade.Property[int] = "health"

// SpawnMonster makes one that outlasts this node.
func SpawnMonster(node *facade.Node, at facade.Pose) error {
	monster, err := node.Spawn(facade.EntityConfig{Kind: "monster", Pose: at, Interest: 30, Lasting: true})
	if err != nil {
		return err
	}
	return Health.Set(monster, 100)
}

// RunMonsters is called in every frame, on every node.
func RunMonsters(node *facade.Node, think func(*facade.Entity)) {
	for e := range node.Entities() {
		if e.Replica().Kind == "monster" {
			think(e)
		}
	}
}

// GetIn takes the seat that is a metre behind a car's centre, until player.Detach.
func GetIn(player *facade.Entity, car facade.Replica) error {
	return player.Attach(car.ID, facade.Pose{Position: facade.Vec{X: -1}})
}

// Inventory is what a player carries.
const Inventory facade.Property[[]string] = "inventory"

// ShowParty tells only some peers.
func ShowParty(player *facade.Entity, party []facade.PeerID, items []string) error {
	return Inventory.SetFor(player, party, items)
}

// Speak is called with each 20 ms of encoded sound.
func Speak(player *facade.Entity, frame []byte) error {
	return player.EmitWithin(15, "voice", frame, facade.Unreliable)
}

// Dress is called once.
func Dress(player *facade.Entity, model []byte) error { return player.SetBlob("avatar", model) }

// LoadAvatars is called with each event.
func LoadAvatars(node *facade.Node, event facade.Event, load func(facade.EntityID, []byte)) (err error) {
	switch event := event.(type) {
	case facade.Appeared:
		err = node.Fetch(event.Replica.ID, "avatar")
	case facade.Changed:
		if event.Name == "avatar" {
			err = node.Fetch(event.Replica.ID, "avatar")
		}
	case facade.Fetched:
		if err = event.Err; err == nil {
			load(event.ID, event.Data)
		}
	}
	if errors.Is(err, facade.ErrNotFound) {
		return nil // It has no avatar, or has gone again.
	}
	return err
}

// Hour is the same for all players, and a day takes 24 minutes.
func Hour(node *facade.Node) float64 {
	return (node.WorldTime() % (24 * time.Minute)).Minutes()
}

// Config is that of a release such as 1.4.
func Config(version string) facade.Config {
	return facade.Config{World: "meadow", Version: version, Compatible: facade.Versions("1.*")}
}
