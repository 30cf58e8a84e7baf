package simtest

import (
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

func TestTheDoorOpensForAPlayerAndShutsWhenTheyCrash(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}

	// A poor connection, the same one on every run.
	network := sim.NewNetwork(sim.NetworkConfig{Seed: 1, Delay: 80 * time.Millisecond, Loss: 0.05})
	host, err := network.Join(facade.Config{World: "keep"})
	check(err)
	guest, err := network.Join(facade.Config{World: "keep"})
	check(err)

	door, err := SpawnDoor(host)
	check(err)
	avatar, err := guest.Spawn(facade.EntityConfig{Kind: "avatar", Interest: 50, Pose: facade.Pose{Position: facade.Vec{X: 20}}})
	check(err)

	// play runs both games for a while. It takes next to no real time.
	play := func(d time.Duration) {
		const frame = 20 * time.Millisecond
		for range d / frame {
			host.Poll()
			guest.Poll()
			check(UpdateDoor(door))
			network.Advance(frame)
		}
	}
	expect := func(door facade.Replica, want string) {
		t.Helper()
		if got := string(door.Property("state")); got != want {
			t.Fatalf("the door is %q, want %q", got, want)
		}
	}

	play(5 * time.Second)
	seen, _ := guest.Replica(door.ID())
	expect(seen, "shut")

	check(avatar.Move(facade.Pose{Position: facade.Vec{X: 2}}))
	play(2 * time.Second)
	seen, _ = guest.Replica(door.ID())
	expect(seen, "open")

	network.Crash(guest)
	play(9 * time.Second)
	expect(door.Replica(), "shut")
}
