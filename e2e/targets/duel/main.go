// Duel prints what the two players of the shots benchmark send, as JSON. It uses only calls that the last release has too,
// so that it can be built against either. Looking back sends nothing, so the players here do without.
package main

import (
	"encoding/json"
	"errors"
	"log"
	"math/rand/v2"
	"os"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

const (
	frame = time.Second / 60
	shots = 1000
	// In frames.
	shotEvery, warmUp = 12, 600
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	network := sim.NewNetwork(sim.NetworkConfig{Seed: 1, Delay: 75 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.01})
	var nodes [3]*facade.Node // The seed comes first.
	for i := range nodes {
		if nodes[i], err = network.Join(facade.Config{World: "duel"}); err != nil {
			return err
		}
	}
	shooter, target := nodes[1], nodes[2]
	pose := facade.Pose{Position: facade.Vec{X: 10}, Velocity: facade.Vec{Y: 6}}
	_, shooterErr := shooter.Spawn(facade.EntityConfig{Interest: 100})
	avatar, targetErr := target.Spawn(facade.EntityConfig{Pose: pose, Interest: 100})
	if err := errors.Join(shooterErr, targetErr); err != nil {
		return err
	}

	random, turnsIn, arrived := rand.New(rand.NewPCG(1, 7)), time.Duration(0), 0
	var shooterBefore, targetBefore uint64
	for i := -warmUp; i < shots*shotEvery; i++ {
		if i == 0 {
			shooterBefore, targetBefore = shooter.Stats().BytesSent, target.Stats().BytesSent
		}
		if turnsIn -= frame; turnsIn <= 0 {
			pose.Velocity.Y, turnsIn = -pose.Velocity.Y, time.Duration(200+random.IntN(800))*time.Millisecond
		}
		pose.Position.Y += pose.Velocity.Y * frame.Seconds()
		if err = avatar.Move(pose); err == nil && i >= 0 && i%shotEvery == 0 {
			err = shooter.SendEntity(avatar.ID(), "shot", make([]byte, 8), facade.Reliable)
		}
		if err != nil {
			return err
		}
		network.Advance(frame)
		shooter.Poll()
		for _, event := range target.Poll() {
			if _, ok := event.(facade.Received); ok {
				arrived++
			}
		}
	}
	if arrived < shots*99/100 {
		return errors.New("the shots have not arrived")
	}
	byShooter, byTarget := shooter.Stats().BytesSent-shooterBefore, target.Stats().BytesSent-targetBefore
	return json.NewEncoder(os.Stdout).Encode(map[string]uint64{"shooter_bytes": byShooter, "target_bytes": byTarget})
}
