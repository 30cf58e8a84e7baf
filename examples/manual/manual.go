// Package manual holds the short pieces of Go that the docs show, so that they are compiled. It is not meant to be imported.
package manual

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"os"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
)

// PlayFrame is from docs/games.md.
func PlayFrame(node *facade.Node, me *facade.Entity, pose facade.Pose, handle func(facade.Event), draw func(facade.Replica)) error {
	if err := me.Move(pose); err != nil {
		return err
	}
	for _, event := range node.Poll() {
		handle(event)
	}
	for other := range node.Replicas() {
		draw(other)
	}
	return nil
}

// Ceilings is from docs/games.md.
func Ceilings() []facade.Config {
	usual := facade.Config{World: "meadow"}                            // at most 125,000 bytes a second
	metered := facade.Config{World: "meadow", Upstream: 30_000}        // a lower ceiling
	open := facade.Config{World: "meadow", Upstream: facade.Unlimited} // whatever the line carries
	return []facade.Config{usual, metered, open}
}

// Greet is from docs/first-game.md.
func Greet(me *facade.Entity, event facade.Event) error {
	switch event := event.(type) {
	case facade.Appeared:
		if err := me.Emit("wave", nil, facade.Reliable); err != nil {
			return err
		}
	case facade.Emitted:
		fmt.Printf("%q does a %q\n", event.Replica.Property("name"), event.Name)
	}
	return nil
}

// PickUp is from docs/ownership.md.
func PickUp(node *facade.Node, ball facade.Replica) error {
	if err := node.Claim(ball.ID); err != nil {
		return err
	}
	return nil
}

// Seeded is from docs/seeds.md.
func Seeded() facade.Config {
	config := facade.Config{World: "meadow", Seeds: []string{"seed.example.org:4700"}}
	return config
}

// Closed is from docs/operating.md.
func Closed(seeds []string, authority, ticket string, key ed25519.PrivateKey) facade.Config {
	config := facade.Config{World: "meadow", Seeds: seeds, Authority: authority, Key: key, Ticket: ticket}
	return config
}

// Operate is from docs/operating.md.
func Operate(ctx context.Context, services map[string]operator.Service) error {
	settings, err := operator.LoadSettings("throng.toml", os.Stderr)
	if err != nil {
		return err
	}
	settings.Operator.Services = services
	return settings.Run(ctx)
}

// Attach is from docs/operators.md.
func Attach(node *facade.Node, dropSword func(*operator.Tx) error, grab operator.Service) (*operator.Operator, error) {
	op, err := operator.Attach(node, operator.Config{
		Store:    "world.db",
		Setup:    dropSword,
		Services: map[string]operator.Service{"grab": grab},
	})
	return op, err
}

// Wander is from docs/operators.md.
func Wander(tx *operator.Tx, rat *operator.Entity) error {
	return tx.Schedule(operator.Task{Handler: "wander", Entity: rat.ID(), Every: 250 * time.Millisecond})
}

// WithShop is from docs/operators.md.
func WithShop(seeds []string, shop facade.PeerID) facade.Config {
	config := facade.Config{World: "meadow", Seeds: seeds, Operators: []facade.PeerID{shop}}
	return config
}
