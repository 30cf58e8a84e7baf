package sim_test

import (
	"fmt"
	"log"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Two players meet over a poor connection, and one of them crashes. It all takes next to no real time.
func ExampleNetwork() {
	network := sim.NewNetwork(sim.NetworkConfig{Seed: 1, Delay: 80 * time.Millisecond, Loss: 0.05})
	ann := must(network.Join(facade.Config{World: "meadow"}))
	bob := must(network.Join(facade.Config{World: "meadow"}))
	must(ann.Spawn(facade.EntityConfig{Kind: "avatar", Interest: 100}))
	avatar := must(bob.Spawn(facade.EntityConfig{Kind: "avatar", Pose: facade.Pose{Position: facade.Vec{X: 30}}}))

	network.Advance(3 * time.Second)
	ann.Poll() // What a node lists changes only here.
	_, listed := ann.Replica(avatar.ID())
	fmt.Println("Ann sees Bob:", listed)

	network.Crash(bob)
	network.Advance(8 * time.Second)
	ann.Poll()
	_, listed = ann.Replica(avatar.ID())
	fmt.Println("Ann sees Bob:", listed)
	// Output: Ann sees Bob: true
	// Ann sees Bob: false
}
