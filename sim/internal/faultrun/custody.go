package faultrun

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/facade"
)

const (
	// Tokens change owners, as other entities here do not, so the other checks pass over their replicas.
	tokenKind = "token"
	maxTokens = 4
)

// A token rests where it was spawned, and goes from hand to hand.
type token struct {
	id   facade.EntityID
	name string
	// touched holds all who have had it, or been offered it while they ran.
	touched []*player
}

type custodyCheck struct {
	*run
	dice
	tokens    []*token
	handOvers int
}

func aboutToken(event facade.Event) bool {
	switch event := event.(type) {
	case facade.Appeared:
		return event.Replica.Kind == tokenKind
	case facade.Changed:
		return event.Replica.Kind == tokenKind
	case facade.Vanished:
		return event.Replica.Kind == tokenKind
	}
	return false
}

// custody gives and claims entities, and checks that each ends with one owner, whom its replicas name.
func custody(r *run) feature {
	c := &custodyCheck{run: r, dice: newDice(r.seed, custodyDice)}
	return feature{play: c.play, observe: c.observe, finish: c.finish}
}

func (c *custodyCheck) play(p *player) {
	if len(c.tokens) < maxTokens && len(p.entities) > 0 && c.every(time.Minute) {
		c.mint(p, p.entities[0])
	}
	for _, t := range c.tokens {
		if held, ok := p.Node.Entity(t.id); ok && c.every(10*time.Second) {
			if to := pick(c.random, c.players...); to.Node.ID() != p.Node.ID() {
				c.tell("%v gives %s to %v", p, t.name, to)
				if !to.stopped {
					t.touched = append(t.touched, to)
				}
				c.sent(p, "Give", held.Give(to.Node.ID()))
			}
		} else if _, listed := p.Node.Replica(t.id); listed && !ok && c.every(30*time.Second) {
			c.tell("%v claims %s", p, t.name)
			t.touched = append(t.touched, p)
			// The replica may have gone since the last Poll.
			if err := p.Node.Claim(t.id); !errors.Is(err, facade.ErrNotFound) {
				c.sent(p, "Claim", err)
			}
		}
	}
}

func (c *custodyCheck) mint(p *player, beside *entity) {
	t := &token{name: fmt.Sprintf("token%d", len(c.tokens)), touched: []*player{p}}
	spawned, err := p.Node.Spawn(facade.EntityConfig{
		Scene: beside.scene, Kind: tokenKind, Pose: facade.Pose{Position: beside.pose.Position}, Tolerance: beside.tolerance,
		Claimable: true, Properties: map[string][]byte{"name": []byte(t.name)},
	})
	if c.succeeded(p, "Spawn", err) {
		c.tell("%v spawns %s", p, t.name)
		t.id, c.tokens = spawned.ID(), append(c.tokens, t)
	}
}

func (c *custodyCheck) observe(p *player, _ *listing, event facade.Event) {
	acquired, ok := event.(facade.Acquired)
	if !ok {
		return
	}
	i := slices.IndexFunc(c.tokens, func(t *token) bool { return t.id == acquired.Entity.ID() })
	if i < 0 || string(acquired.Entity.Replica().Property("name")) != c.tokens[i].name {
		c.fail(keepsOneOwner, "%v acquired %v, which is no token or has lost its name", p, acquired.Entity.ID())
		return
	}
	c.tell("%v acquires %s", p, c.tokens[i].name)
	c.handOvers++
	// It may have gone again already.
	if err := acquired.Entity.SetClaimable(true); !errors.Is(err, facade.ErrNotOwner) {
		c.sent(p, "SetClaimable", err)
	}
}

func (c *custodyCheck) finish() {
	for _, t := range c.tokens {
		owners := slices.DeleteFunc(c.running(), func(p *player) bool { _, owns := p.Node.Entity(t.id); return !owns })
		mayHaveEnded := slices.ContainsFunc(t.touched, func(p *player) bool { return p.stopped })
		if len(owners) > 1 || len(owners) == 0 && !mayHaveEnded {
			c.fail(keepsOneOwner, "%s is owned by %v", t.name, owners)
		}
		for _, p := range c.running() {
			if replica, listed := p.Node.Replica(t.id); listed && (len(owners) == 0 || replica.Owner != owners[0].Node.ID()) {
				c.fail(keepsOneOwner, "%v lists %s as owned by %.8s, but its owners are %v", p, t.name, replica.Owner, owners)
			}
		}
	}
	c.tell("%d tokens changed hands %d times", len(c.tokens), c.handOvers)
}
