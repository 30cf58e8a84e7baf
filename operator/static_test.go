package operator_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/story"
	"github.com/throng/throng/operator"
	"github.com/throng/throng/sim"
)

const townSize, townRadius = 1500, 200

func at(x, y float64) facade.Pose { return facade.Pose{Position: facade.Vec{X: x, Y: y}} }

// structure is one of a town's, with what a building game might keep of it.
func structure(random *rand.Rand, centre facade.Vec) facade.EntityConfig {
	away, angle := townRadius*math.Sqrt(random.Float64()), 2*math.Pi*random.Float64()
	pose := at(centre.X+away*math.Cos(angle), centre.Y+away*math.Sin(angle))
	pose.Rotation = facade.Quat{Z: math.Sin(angle), W: math.Cos(angle)}
	return facade.EntityConfig{
		Kind: []string{"wall", "door", "roof"}[random.IntN(3)], Pose: pose, Radius: 1 + 3*random.Float64(),
		Properties: map[string][]byte{"health": []byte(strconv.Itoa(random.IntN(1000))), "builder": fmt.Appendf(nil, "player-%d", random.IntN(100))},
	}
}

func buildIn(tx *operator.Tx, random *rand.Rand, centre facade.Vec, count int) (ids []facade.EntityID, err error) {
	for range count {
		e, err := tx.Spawn(structure(random, centre))
		if err != nil {
			return nil, err
		}
		ids = append(ids, e.ID())
	}
	return ids, nil
}

func (s *storeStage) build(random *rand.Rand, count int) (ids []facade.EntityID) {
	s.update(func(tx *operator.Tx) (err error) { ids, err = buildIn(tx, random, facade.Vec{}, count); return err })
	return ids
}

func (p *storePlayer) avatar() *facade.Entity { return slices.Collect(p.Entities())[0] }

// expectTrueView compares what the player is shown with what the operator has.
func (p *storePlayer) expectTrueView(interest float64) {
	s, eye := p.stage, p.avatar().Replica()
	s.Helper()
	shown := map[facade.EntityID]facade.Replica{}
	for r := range p.Replicas() {
		if r.Kind != "avatar" {
			shown[r.ID] = r
		}
	}
	s.update(func(tx *operator.Tx) error {
		for e := range tx.Entities("") {
			want := e.Replica()
			got, listed := shown[want.ID]
			delete(shown, want.ID)
			switch ranges := want.Pose.Position.Distance(eye.Pose.Position) / (interest + want.Radius); {
			case !listed && ranges <= 1 && want.Scene == eye.Scene, listed && (ranges > 1.5 || want.Scene != eye.Scene):
				s.Errorf("%v is %.2f ranges away in scene %q, and listed: %v", want.ID, ranges, want.Scene, listed)
			case listed && (got.Pose.Position.Distance(want.Pose.Position) > 0.2 || got.Kind != want.Kind || got.Radius != want.Radius ||
				!reflect.DeepEqual(maps.Collect(got.Properties()), maps.Collect(want.Properties()))):
				s.Errorf("the player is shown %+v, want %+v", got, want)
			}
		}
		return nil
	})
	if len(shown) > 0 {
		s.Errorf("%d entities are shown that are no more", len(shown))
	}
}

// visit returns the bytes, both ways, from a teleport into town until the view is whole.
func (p *storePlayer) visit() uint64 {
	s, before := p.stage, p.Stats()
	storeMust(s, p.avatar().Teleport("", facade.Pose{}))
	s.within(10*time.Second, "the view is whole", p.avatar().Ready)
	after := p.Stats()
	p.expectTrueView(250)
	storeMust(s, p.avatar().Teleport("", at(5000, 0)))
	if s.run(10 * time.Second); s.op.Stats().Loaded > 0 || len(slices.Collect(p.Replicas())) > 0 {
		s.Errorf("with nobody in town, the operator has %+v", s.op.Stats())
	}
	return after.BytesReceived + after.BytesSent - before.BytesReceived - before.BytesSent
}

func TestASecondVisitFetchesOnlyWhatHasChanged(t *testing.T) {
	s, random, cache := newStoreStage(t, countingOperator()), rand.New(rand.NewPCG(1, 2)), filepath.Join(t.TempDir(), "cache")
	town := s.build(random, townSize)
	arrive := func() *storePlayer {
		node, err := s.network.Join(facade.Config{World: storeWorld, CacheFile: cache})
		storeMust(t, err)
		p := s.playerOn(node)
		storeMust(t, errors.Join(p.avatar().Teleport("", at(5000, 0)), p.avatar().SetInterest(250)))
		s.run(10 * time.Second)
		return p
	}
	change := func() (razed []facade.EntityID) {
		random.Shuffle(len(town), func(i, j int) { town[i], town[j] = town[j], town[i] })
		razed, town = town[:10], append(town[10:], s.build(random, 10)...)
		for _, id := range razed {
			s.changePersistent(id, (*operator.Entity).Despawn)
		}
		return razed
	}
	p := arrive()
	first, unchanged := p.visit(), p.visit()
	razed := change()
	p.events = nil
	second := p.visit()
	if slices.ContainsFunc(p.events, func(e facade.Event) bool {
		a, ok := e.(facade.Appeared)
		return ok && slices.Contains(razed, a.Replica.ID)
	}) {
		t.Error("what was razed has been shown from the cache")
	}
	storeMust(t, p.Close())
	s.crash()
	s.start()
	change()
	third := arrive().visit()
	percent := func(bytes uint64) float64 { return 100 * float64(bytes) / float64(first) }
	t.Logf("%d first-bytes %.1f unchanged-percent %.1f second-percent %.1f restarted-percent", first, percent(unchanged), percent(second), percent(third))
	fmt.Printf(`{"second_visit_percent": %.3f, "restarted_visit_percent": %.3f}`+"\n", percent(second), percent(third))
	if max(second, third) > first/10 {
		t.Errorf("the first visit took %d bytes, the second %d, and one after both have restarted %d", first, second, third)
	}
}

func TestADamagedCacheIsFetchedAgainAndAnotherFileIsLeftAlone(t *testing.T) {
	s, cache := newStoreStage(t, countingOperator()), filepath.Join(t.TempDir(), "saves", "cache")
	s.build(rand.New(rand.NewPCG(1, 2)), 100)
	for _, spoil := range []func([]byte) []byte{
		func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("player-"), []byte("hacker-")) },
		func(b []byte) []byte { return b[:len(b)/2] },
		func([]byte) []byte { return nil },
		func([]byte) []byte { return []byte("my diary") },
	} {
		node, err := s.network.Join(facade.Config{World: storeWorld, CacheFile: cache})
		storeMust(t, err)
		p := s.playerOn(node)
		s.within(5*time.Second, "the view is whole", p.avatar().Ready)
		p.expectTrueView(100)
		storeMust(t, errors.Join(p.Close(), os.WriteFile(cache, spoil(storeBytes(t, cache)), 0o600)))
	}
	expectStoreRefused(t, cache, facade.ErrInvalid, func() error {
		_, err := s.network.Join(facade.Config{World: storeWorld, CacheFile: cache})
		return err
	})
}

func TestAStaticEntityStaysListedAsItWakesAndRests(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	cart, p, borrower := s.spawnPersistent(facade.EntityConfig{Kind: "cart", Claimable: true}), s.player(), s.player()
	s.within(5*time.Second, "it shows", func() bool { return p.lists(cart) && borrower.lists(cart) })
	p.events = nil
	for _, wake := range []func(){
		func() { s.changePersistent(cart, func(e *operator.Entity) error { return e.Emit("creak", nil) }) },
		func() { s.changePersistent(cart, func(e *operator.Entity) error { return e.Move(at(5, 0)) }) },
		func() {
			s.schedule(operator.Task{Handler: "count", Entity: cart, Data: []byte("n"), After: 3 * time.Second})
		},
		func() {
			storeMust(t, borrower.Claim(cart))
			s.run(2 * time.Second)
			borrowed, _ := borrower.Entity(cart)
			storeMust(t, errors.Join(borrowed.Set("load", []byte("hay")), borrowed.Despawn()))
		},
	} {
		wake()
		if s.run(time.Second); s.op.Stats().Static != 0 {
			t.Error("it is still static")
		}
		s.within(15*time.Second, "it rests", func() bool { return s.op.Stats().Static == 1 })
		s.run(10 * time.Second)
		p.expectTrueView(100)
		borrower.expectTrueView(100)
	}
	s.changePersistent(cart, func(e *operator.Entity) error { return errors.Join(e.Set("by", []byte("fire")), e.Despawn()) })
	s.run(time.Second)
	var told []string
	for _, event := range p.events {
		switch event := event.(type) {
		case facade.Emitted:
			told = append(told, event.Name)
		case facade.Changed:
			told = append(told, event.Name)
		case facade.Vanished:
			told = append(told, event.Reason.String())
		}
	}
	if want := []string{"creak", "load", "by", facade.Despawned.String()}; !slices.Equal(told, want) {
		t.Errorf("the player is told %q, want %q", told, want)
	}
}

func TestAStaticEntityStaysListedThroughItsOperatorsRestart(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	wall, p := s.spawnPersistent(facade.EntityConfig{Kind: "wall"}), s.player()
	s.within(20*time.Second, "it shows, and rests", func() bool { return p.lists(wall) && s.op.Stats().Static == 1 })
	s.run(5 * time.Second)
	p.events = nil
	s.crash()
	s.start()
	s.run(20 * time.Second)
	for _, event := range p.events {
		if vanished, ok := event.(facade.Vanished); ok {
			t.Errorf("it vanished: %v", vanished.Reason)
		}
	}
	p.expectTrueView(100)
}

func TestAStaticEntityTakesMessagesClaimsAndQuestionsFromNearAndFar(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	near, far := s.spawnPersistent(facade.EntityConfig{}), s.spawnPersistent(facade.EntityConfig{Pose: at(9000, 0)})
	hidden, gone := s.spawnPersistent(facade.EntityConfig{Hidden: true}), s.spawnPersistent(facade.EntityConfig{})
	s.changePersistent(gone, (*operator.Entity).Despawn)
	p := s.player()
	s.within(5*time.Second, "it shows", func() bool { return p.lists(near) })
	for _, id := range []facade.EntityID{near, far, hidden, gone} {
		storeMust(t, errors.Join(p.SendEntity(id, "knock", nil, facade.Reliable), p.Claim(id), p.Explain(id)))
	}
	s.run(3 * time.Second)
	told := map[facade.EntityID][]string{}
	for _, event := range append(s.op.Node().Poll(), p.events...) {
		switch event := event.(type) {
		case facade.Received:
			told[event.Entity] = append(told[event.Entity], "received")
		case facade.Undelivered:
			told[event.Entity] = append(told[event.Entity], "undelivered")
		case facade.Explained:
			told[event.ID] = append(told[event.ID], event.Cause.String())
		case facade.HandOverFailed:
			told[event.ID] = append(told[event.ID], fmt.Sprint("refused: ", errors.Is(event.Err, facade.ErrRefused)))
		}
	}
	for id, want := range map[facade.EntityID][]string{
		near: {"listed", "received", "refused: true"}, far: {"received", "refused: true", "too far"},
		hidden: {"hidden", "received", "refused: true"}, gone: {"no such entity", "refused: false", "undelivered"},
	} {
		if slices.Sort(told[id]); !slices.Equal(told[id], want) || p.lists(hidden) {
			t.Errorf("got %q, want %q; the hidden one is listed: %v", told[id], want, p.lists(hidden))
		}
	}
}

func TestQuickTeleportsWithTheLargestInterestEndInAWholeView(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	wall, p := s.spawnPersistent(facade.EntityConfig{Pose: at(90_001, 1)}), s.player()
	storeMust(t, p.avatar().SetInterest(p.CellSize()))
	for i := range 10 {
		storeMust(t, p.avatar().Teleport("", at(float64(i)*10_000, 0)))
		s.run(300 * time.Millisecond)
	}
	s.within(15*time.Second, "the view is whole", func() bool { return p.avatar().Ready() && p.lists(wall) })
}

func TestAnOperatorsOwnEntitiesSeeTheStaticOnes(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	guard, wall := s.spawnPersistent(facade.EntityConfig{Interest: 50}), s.spawnPersistent(facade.EntityConfig{Pose: at(20, 0)})
	s.spawnPersistent(facade.EntityConfig{Pose: at(200, 0)})
	s.run(time.Second)
	s.op.Node().Poll()
	s.changePersistent(guard, func(e *operator.Entity) error {
		if seen := e.Sees(); len(seen) != 1 || seen[0].ID != wall {
			t.Errorf("the guard sees %+v", seen)
		}
		return nil
	})
}

func TestStaticEntitiesFollowAChangeOfTheCellSize(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	s.build(rand.New(rand.NewPCG(1, 2)), 300)
	s.stop()
	s.network = sim.NewNetwork(sim.NetworkConfig{Seed: 1})
	node, err := s.network.Join(facade.Config{World: storeWorld, Key: storeKey(1), CellSize: 300})
	storeMust(t, err)
	s.op = s.attach(node, s.config)
	p := s.player()
	s.within(5*time.Second, "the view is whole", p.avatar().Ready)
	if p.expectTrueView(100); s.op.Stats().Static != 300 || len(slices.Collect(p.Replicas())) == 0 {
		t.Errorf("the operator has %+v", s.op.Stats())
	}
}

// shuffleTown changes some entities in every way that there is.
func shuffleTown(tx *operator.Tx, random *rand.Rand) error {
	config := structure(random, facade.Vec{})
	config.Radius = []float64{1, 30, 200}[random.IntN(3)]
	_, err := tx.Spawn(config)
	all := slices.Collect(tx.Entities(""))
	for range 3 {
		e, pose := all[random.IntN(len(all))], structure(random, facade.Vec{}).Pose
		switch random.IntN(8) {
		case 0, 1:
			_ = e.Despawn() // It may be gone already, as for all that follow.
		case 2:
			_ = e.Move(pose)
		case 3:
			_ = e.Teleport([]string{"", "cellar"}[random.IntN(2)], pose)
		case 4:
			_ = tx.Schedule(operator.Task{Handler: "count", Entity: e.ID(), Data: []byte("n"), After: time.Second})
		default:
			_ = e.Set("health", []byte(strconv.Itoa(random.Int())))
		}
	}
	return err
}

func TestPlayersAgreeWithTheStoreWhateverHasHappened(t *testing.T) {
	random, config := rand.New(rand.NewPCG(story.Variant(t, 1), 2)), countingOperator()
	config.Tasks["shuffle"] = func(tx *operator.Tx, _ operator.Task) error { return shuffleTown(tx, random) }
	s := newStoreStage(t, config)
	s.build(random, 200)
	var backup bytes.Buffer
	storeMust(t, s.op.Backup(&backup))
	s.player()
	s.player()
	for round := range 8 {
		s.schedule(operator.Task{Key: "shuffle", Handler: "shuffle", Every: 300 * time.Millisecond})
		for range 8 {
			s.update(func(tx *operator.Tx) error { return shuffleTown(tx, random) })
			pose := structure(random, facade.Vec{X: float64(600 * random.IntN(2))}).Pose
			pose.Velocity.X = 50 * random.NormFloat64()
			storeMust(t, s.players[random.IntN(2)].avatar().Teleport([]string{"", "", "cellar"}[random.IntN(3)], pose))
			s.run(time.Duration(random.IntN(2000)) * time.Millisecond)
		}
		if round%2 == 1 {
			if s.crash(); round%4 == 3 {
				path := filepath.Join(t.TempDir(), "backup")
				_, err := operator.Move(s.config.Store, path+".old", s.op.Node().ID())
				storeMust(t, errors.Join(err, os.WriteFile(path, backup.Bytes(), 0o600), operator.Restore(path, s.config.Store)))
			}
			s.network.Advance(2 * time.Minute * time.Duration(round%4/3)) // A restore is told from its past by the clock.
			s.start()
		}
		s.update(func(tx *operator.Tx) error { return tx.Cancel("shuffle") })
		for _, p := range s.players {
			storeMust(t, p.avatar().Move(structure(random, facade.Vec{}).Pose))
		}
		s.run(time.Duration(15+10*(round%2)) * time.Second)
		for _, p := range s.players {
			p.expectTrueView(100)
		}
	}
}
