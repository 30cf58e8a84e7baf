package facade_test

import (
	"fmt"
	"log"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

// Ann opens a room, and Bob finds it, joins and moves. He is left as its host when she goes.
func ExampleRoom() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	network := sim.NewNetwork(sim.NetworkConfig{Seed: 1, Delay: 50 * time.Millisecond})
	ann, err := network.Join(facade.Config{World: "meadow"})
	check(err)
	bob, err := network.Join(facade.Config{World: "meadow"})
	check(err)
	_, err = ann.CreateRoom(facade.RoomConfig{Name: "chess", Capacity: 2})
	check(err)
	check(bob.ListRooms())

	var room *facade.Room
	for range 100 {
		network.Advance(50 * time.Millisecond)
		for _, event := range bob.Poll() {
			switch event := event.(type) {
			case facade.RoomsListed:
				fmt.Printf("found %q\n", event.Rooms[0].Name)
				room, err = bob.JoinRoom(event.Rooms[0].ID)
				check(err)
			case facade.RoomEntered:
				check(room.Broadcast("move", []byte("e2e4"), facade.Reliable))
			case facade.RoomReceived:
				fmt.Printf("%s %s\n", event.Name, event.Data)
				check(ann.Close())
			case facade.HostChanged:
				fmt.Println("Bob is the host:", event.Host == bob.ID())
			case facade.RoomClosed:
				log.Fatal(event.Err)
			}
		}
	}
	// Output: found "chess"
	// move e2e4
	// Bob is the host: true
}
