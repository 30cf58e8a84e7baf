package faultrun

import (
	"iter"
	"slices"

	"github.com/throng/throng/facade"
)

const (
	arenaScene = "arena"
	// A few players stand in a row there, this share of a cell apart. All see all.
	arenaPlayers, arenaSpacing = 6, 0.01
)

// An arena is a scene of its own, in which some players use the calls for action games. The other checks hear nothing of it.
type arena struct {
	*run
	dice     dice
	fighters []*fighter
	// All the entities that have been there.
	ids  map[facade.EntityID]bool
	ball ball
	// The blobs that have been set, by their size.
	blobs map[int][]byte
}

// A fighter is one player's part in the arena. It is also that player's view of all the rest.
type fighter struct {
	*player
	arena       *arena
	avatar, hat *facade.Entity
	place       int
	events      []facade.Event
	audiences
	questions
}

func (a *arena) position(place int) facade.Vec {
	return a.world.corner.Add(facade.Vec{X: float64(place)}.Scale(arenaSpacing * a.world.cellSize))
}

func (a *arena) spawnIn(f *fighter, config facade.EntityConfig) *facade.Entity {
	config.Scene, config.Pose.Position, config.Tolerance = arenaScene, a.position(f.place), 1e-4*a.world.cellSize
	e, err := f.Node.Spawn(config)
	if a.succeeded(f.player, "Spawn", err) {
		a.ids[e.ID()] = true
	}
	return e
}

// admit returns a player's view. The arena may be nil.
func (a *arena) admit(p *player) view {
	if a == nil || p.slow() || p.key.Equal(a.studio.key) || len(a.present()) >= arenaPlayers {
		return p.Node
	}
	f := &fighter{player: p, arena: a, place: len(a.fighters) % arenaPlayers}
	if f.avatar, f.hat = a.spawnIn(f, facade.EntityConfig{Interest: 0.2 * a.world.cellSize}), a.spawnIn(f, facade.EntityConfig{}); f.avatar == nil || f.hat == nil {
		return p.Node
	}
	a.fighters = append(a.fighters, f)
	return f
}

func (a *arena) present() []*fighter {
	return slices.DeleteFunc(slices.Clone(a.fighters), func(f *fighter) bool { return f.stopped })
}

// withAvatar returns nil for any other entity.
func (a *arena) withAvatar(id facade.EntityID) *fighter {
	if i := slices.IndexFunc(a.fighters, func(f *fighter) bool { return f.avatar.ID() == id }); i >= 0 {
		return a.fighters[i]
	}
	return nil
}

func (f *fighter) Poll() []facade.Event {
	return slices.DeleteFunc(f.Node.Poll(), func(event facade.Event) bool {
		ofArena := f.arena.ids[subjectOf(event)]
		if ofArena {
			f.events = append(f.events, event)
		}
		return ofArena
	})
}

func (f *fighter) Replicas() iter.Seq[facade.Replica] {
	return slices.Values(slices.DeleteFunc(slices.Collect(f.Node.Replicas()), func(r facade.Replica) bool { return f.arena.ids[r.ID] }))
}

func (f *fighter) Entity(id facade.EntityID) (*facade.Entity, bool) { return f.Node.Entity(id) }

// has returns an entity as the player has it now, whether it is a replica or its own.
func (f *fighter) has(id facade.EntityID) (facade.Replica, bool) {
	if own, ok := f.Node.Entity(id); ok {
		return own.Replica(), true
	}
	return f.Node.Replica(id)
}

func subjectOf(event facade.Event) (id facade.EntityID) {
	switch event := event.(type) {
	case facade.Appeared:
		id = event.Replica.ID
	case facade.Vanished:
		id = event.Replica.ID
	case facade.Changed:
		id = event.Replica.ID
	case facade.Emitted:
		id = event.Replica.ID
	case facade.OwnerChanged:
		id = event.Replica.ID
	case facade.Acquired:
		id = event.Entity.ID()
	case facade.Released:
		id = event.ID
	case facade.HandOverFailed:
		id = event.ID
	case facade.Undelivered:
		id = event.Emitter
	case facade.GuardRefused:
		id = event.Entity
	case facade.ViewIncomplete:
		id = event.ID
	case facade.Fetched:
		id = event.ID
	case facade.Explained:
		id = event.ID
	case facade.Detached:
		id = event.ID
	}
	return id
}

// action plays the arena, if the world has one.
func action(r *run) feature {
	if !r.world.hasArena {
		return feature{}
	}
	a := &arena{run: r, dice: newDice(r.seed, arenaDice), ids: map[facade.EntityID]bool{}, blobs: map[int][]byte{}}
	r.arena = a
	as := func(do func(*fighter)) func(*player) {
		return func(p *player) {
			if i := slices.IndexFunc(a.fighters, func(f *fighter) bool { return f.player == p }); i >= 0 {
				do(a.fighters[i])
			}
		}
	}
	return feature{
		frame: a.followBall,
		play: as(func(f *fighter) {
			a.playBall(f)
			a.sendToFew(f)
			a.askAbout(f)
		}),
		check: as(func(f *fighter) {
			for _, event := range f.events {
				a.takeNearbyEvent(f, event)
				a.takeAnswer(f, event)
			}
			f.events = nil
			a.checkSeats(f)
			a.checkSecrets(f)
			a.checkQuestions(f)
		}),
		finish: a.checkBall,
	}
}
