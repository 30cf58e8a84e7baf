// Loot has two players grab one sword in the same instant, and an operator give it to exactly one. The studio's side is in
// loot.go. It plays on a simulated network, and the same code runs on nodes from facade.Join.
//
//	go run ./examples/loot
package main

import (
	"errors"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
	"github.com/throng/throng/sim"
)

const frame = 20 * time.Millisecond

func main() {
	folder, err := os.MkdirTemp("", "loot")
	if err != nil {
		log.Fatal(err)
	}
	err = play(os.Stdout, filepath.Join(folder, "world.db"), rand.Uint64())
	if err := errors.Join(err, os.RemoveAll(folder)); err != nil {
		log.Fatal(err)
	}
}

func play(out io.Writer, store string, seed uint64) error {
	network := sim.NewNetwork(sim.NetworkConfig{Seed: seed, Delay: 80 * time.Millisecond, Jitter: 30 * time.Millisecond, Loss: 0.02})
	world := facade.Config{World: "dungeon"}
	server, err := network.Join(world)
	if err != nil {
		return err
	}
	op, err := operator.Attach(server, rules(store))
	if err != nil {
		return err
	}
	defer func() { _ = op.Close() }()

	players := []*player{{name: "ann", out: out}, {name: "bob", out: out}}
	for _, p := range players {
		if p.node, err = network.Join(world); err != nil {
			return err
		}
		if _, err := p.node.Spawn(facade.EntityConfig{Kind: "avatar", Interest: 50}); err != nil {
			return err
		}
	}
	run := func(d time.Duration) {
		for range d / frame {
			network.Advance(frame)
			for _, p := range players {
				p.poll()
			}
		}
	}

	run(10 * time.Second)
	for _, p := range players {
		if err := p.grabSwords(); err != nil {
			return err
		}
	}
	run(10 * time.Second)
	return nil
}
