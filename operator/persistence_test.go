package operator_test

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
)

func (s *storeStage) spawnPersistent(config facade.EntityConfig) (id facade.EntityID) {
	s.Helper()
	s.update(func(tx *operator.Tx) error {
		e, err := tx.Spawn(config)
		if err == nil {
			id = e.ID()
		}
		return err
	})
	return id
}

func (s *storeStage) changePersistent(id facade.EntityID, change func(*operator.Entity) error) {
	s.Helper()
	s.update(func(tx *operator.Tx) error {
		if e, ok := tx.Entity(id); ok {
			return change(e)
		}
		return errors.New("the entity is missing")
	})
}

func TestPersistentEntitiesOutlastPlayersAndRestarts(t *testing.T) {
	for name, restart := range map[string]func(*storeStage){
		"stop":  func(s *storeStage) { s.stop(); s.start() },
		"crash": func(s *storeStage) { s.crash(); s.start() },
		"the whole world down": func(s *storeStage) {
			s.crash()
			for _, p := range s.players {
				s.network.Crash(p.Node)
			}
			s.network.Crash(s.seed)
			s.players = nil
			s.network.Advance(time.Hour)
			s.start()
		},
		"on the same node": func(s *storeStage) {
			storeMust(s, s.op.Close())
			s.op = s.attach(s.op.Node(), s.config)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStoreStage(t, countingOperator())
			pose := facade.Pose{Position: facade.Vec{X: 10, Y: -20, Z: 3}, Rotation: facade.Quat{Z: 1}}
			door := s.spawnPersistent(facade.EntityConfig{Kind: "door", Radius: 2, Properties: map[string][]byte{"state": []byte("shut"), "mark": {}}})
			rat := s.spawnPersistent(facade.EntityConfig{Kind: "rat"})
			s.run(time.Minute)
			early := s.player()
			s.within(3*time.Second, "both show", func() bool { return early.lists(door) && early.lists(rat) })
			s.changePersistent(door, func(e *operator.Entity) error { return errors.Join(e.Move(pose), e.Set("state", []byte("open"))) })
			s.changePersistent(rat, (*operator.Entity).Despawn)

			restart(s)
			chest := s.spawnPersistent(facade.EntityConfig{Kind: "chest"})
			s.changePersistent(door, func(e *operator.Entity) error { return e.Set("new", []byte{1}) })
			s.player()
			s.run(10 * time.Second)
			want := map[string][]byte{"state": []byte("open"), "mark": {}, "new": {1}}
			for i, p := range s.players {
				r, _ := p.Replica(door)
				if r.Kind != "door" || r.Radius != 2 || r.Owner != s.op.Node().ID() || r.Pose.Position.Y > -19.9 || r.Pose.Rotation.Z*r.Pose.Rotation.Z < 0.99 ||
					!reflect.DeepEqual(maps.Collect(r.Properties()), want) || p.lists(rat) || !p.lists(chest) {
					t.Errorf("player %d has the door as %+v, the rat: %v, the chest: %v", i, r, p.lists(rat), p.lists(chest))
				}
			}
			if chest == door || chest == rat || s.op.Stats().Entities != 2 {
				t.Errorf("an id is used again, or an entity is lost: %+v", s.op.Stats())
			}
		})
	}
}

func TestAPersistentEntitysEventFollowsItsChangesAndPrecedesItsGoing(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	bomb, p := s.spawnPersistent(facade.EntityConfig{Kind: "bomb"}), s.player()
	s.within(5*time.Second, "it shows", func() bool { return p.lists(bomb) })
	p.events = nil
	s.changePersistent(bomb, func(e *operator.Entity) error {
		return errors.Join(e.Set("lit", []byte("yes")), e.Emit("bang", nil), e.Despawn())
	})
	s.run(time.Second)
	var story []string
	for _, event := range p.events {
		switch event := event.(type) {
		case facade.Emitted:
			story = append(story, event.Name, string(event.Replica.Property("lit")))
		case facade.Vanished:
			story = append(story, "gone")
		}
	}
	if want := []string{"bang", "yes", "gone"}; !slices.Equal(story, want) {
		t.Errorf("the player is told %q, want %q", story, want)
	}
}

func TestAWatcherThatIsBehindCostsNobodyAPersistentEntitysEvents(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	bell, quick, slow := s.spawnPersistent(facade.EntityConfig{Kind: "bell"}), s.player(), s.player()
	s.within(5*time.Second, "it shows", func() bool { return quick.lists(bell) && slow.lists(bell) })
	s.network.Freeze(slow.Node, 4*time.Second)
	const rings = 40
	for range rings {
		s.changePersistent(bell, func(e *operator.Entity) error { return e.Emit("ring", make([]byte, 10_000)) })
	}
	s.run(15 * time.Second)
	for i, p := range []*storePlayer{quick, slow} {
		heard := 0
		for _, event := range p.events {
			if _, ok := event.(facade.Emitted); ok {
				heard++
			}
		}
		if heard != rings {
			t.Errorf("player %d has heard %d of %d", i, heard, rings)
		}
	}
}

func TestAPersistentEntitySeesPlayersAndTeleports(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	guard, p := s.spawnPersistent(facade.EntityConfig{Kind: "guard", Interest: 50}), s.player()
	s.run(5 * time.Second)
	s.op.Node().Poll()
	s.changePersistent(guard, func(e *operator.Entity) error {
		if seen := e.Sees(); len(seen) != 1 || seen[0].Owner != p.ID() || !p.lists(guard) {
			t.Errorf("the guard sees %+v, and is seen: %v", seen, p.lists(guard))
		}
		return e.Teleport("cellar", facade.Pose{})
	})
	s.within(3*time.Second, "it leaves the scene", func() bool { return !p.lists(guard) })
}

func TestAnOperatorHoldsItsMostEntitiesAndNoMore(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	s.update(func(tx *operator.Tx) error {
		for i := range operator.MaxEntities {
			if _, err := tx.Spawn(facade.EntityConfig{Pose: facade.Pose{Position: facade.Vec{X: float64(i)}, Velocity: facade.Vec{Y: 1}}}); err != nil {
				return err
			}
		}
		return nil
	})
	s.crash()
	s.start()
	s.update(func(tx *operator.Tx) error {
		oldest, moving := slices.Collect(tx.Entities(""))[0], facade.Pose{Velocity: facade.Vec{Y: 1}}
		_, err := tx.Spawn(facade.EntityConfig{Pose: moving})
		storeExpect(t, "one more", err, facade.ErrTooLarge)
		static, err := tx.Spawn(facade.EntityConfig{})
		storeMust(t, errors.Join(err, static.Move(at(1, 1))))
		storeExpect(t, "a velocity for a static one", static.Move(moving), facade.ErrTooLarge)
		storeExpect(t, "a task for it", tx.Schedule(operator.Task{Handler: "count", Entity: static.ID()}), facade.ErrTooLarge)
		return errors.Join(oldest.Despawn(), static.Move(moving))
	})
}
