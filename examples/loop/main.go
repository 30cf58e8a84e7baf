// Loop is the smallest game: a player walks in a circle, and prints the others that it sees.
// Run it in two terminals:
//
//	go run ./examples/loop -name ann -listen 127.0.0.1:4700
//	go run ./examples/loop -name bob -join 127.0.0.1:4700
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/signal"
	"time"

	"github.com/throng/throng/facade"
)

const framesPerSecond = 60

func main() {
	name := flag.String("name", "player", "what others call this player")
	listen := flag.String("listen", "127.0.0.1:0", "host:port to listen on")
	join := flag.String("join", "", "host:port of any player; none starts the world")
	flag.Parse()

	config := facade.Config{World: "meadow", Listen: *listen}
	if *join != "" {
		config.Seeds = []string{*join}
	}
	if err := play(config, *name); err != nil {
		log.Fatal(err)
	}
}

func play(config facade.Config, name string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	node, err := facade.Join(ctx, config)
	if err != nil {
		return err
	}
	defer func() { _ = node.Close() }()
	fmt.Println("others can join at", node.Addr())

	me, err := node.Spawn(facade.EntityConfig{
		Kind: "avatar", Pose: circle(0), Radius: 1, Interest: 300,
		Properties: map[string][]byte{"name": []byte(name)},
	})
	if err != nil {
		return err
	}

	start, frames := time.Now(), time.Tick(time.Second/framesPerSecond)
	for frame := 0; ctx.Err() == nil; frame++ {
		<-frames
		// Move every frame: Throng decides what is worth sending.
		if err := me.Move(circle(time.Since(start).Seconds())); err != nil {
			return err
		}
		// Names come from other players, so %q keeps them from steering the terminal.
		for _, event := range node.Poll() {
			switch event := event.(type) {
			case facade.Appeared:
				fmt.Printf("%q appeared\n", event.Replica.Property("name"))
			case facade.Vanished:
				fmt.Printf("%q vanished\n", event.Replica.Property("name"))
			}
		}
		// A real game would draw these every frame.
		if frame%framesPerSecond == 0 {
			for other := range node.Replicas() {
				fmt.Printf("%q is at %.1f, %.1f\n", other.Property("name"), other.Pose.Position.X, other.Pose.Position.Y)
			}
		}
	}
	return nil
}

func circle(seconds float64) facade.Pose {
	const radius = 5
	sin, cos := math.Sincos(seconds)
	return facade.Pose{
		Position: facade.Vec{X: radius * cos, Y: radius * sin},
		Velocity: facade.Vec{X: -radius * sin, Y: radius * cos},
	}
}
