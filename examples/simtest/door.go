// Package simtest is one rule of a game, with a test that plays it on a simulated network.
// Start with door_test.go.
package simtest

import "github.com/throng/throng/facade"

// doorReach is how close an avatar must come.
const doorReach = 5

// SpawnDoor puts a shut door at the origin.
func SpawnDoor(node *facade.Node) (*facade.Entity, error) {
	return node.Spawn(facade.EntityConfig{
		Kind: "door", Interest: 50,
		Properties: map[string][]byte{"state": []byte("shut")},
	})
}

// UpdateDoor opens the door while an avatar is near. Call it every frame: setting a property to
// the value that it has sends nothing.
func UpdateDoor(door *facade.Entity) error {
	state := "shut"
	for other := range door.Sees() {
		if p := other.Pose.Position; other.Kind == "avatar" && p.X*p.X+p.Y*p.Y <= doorReach*doorReach {
			state = "open"
		}
	}
	return door.Set("state", []byte(state))
}
