package operator_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
	"github.com/throng/throng/sim"
)

// Studios have stores like these, so none is ever made again. A new format gets a fixture beside them.
var storeFixtures = []string{"testdata/format-1.db.gz", "testdata/format-2.db.gz"}

var newStoreFixture = flag.String("new-store-fixture", "", "write a fixture of the present format to this new file")

var (
	fixtureAuthority, fixtureOperator, fixturePlayer, fixtureOutlaw = storeKey(9), storeKey(1), storeKey(2), storeKey(3)

	fixturePose = facade.Pose{Position: facade.Vec{X: 10, Y: -20, Z: 3}, Rotation: facade.Quat{Z: 1}}
)

// A fixtureStage is a closed world, since only that has bans.
type fixtureStage struct {
	*storeStage
	authority *operator.Authority
}

func newFixtureStage(t *testing.T, store string, setup func(*operator.Tx) error) fixtureStage {
	authority, err := operator.NewAuthority(storeWorld, fixtureAuthority, operator.Rules{})
	storeMust(t, err)
	s := fixtureStage{&storeStage{T: t, config: countingOperator(), network: sim.NewNetwork(sim.NetworkConfig{Seed: 1})}, authority}
	s.config.Store, s.config.Setup = store, setup
	node, err := s.admit(fixtureOperator, facade.RoleOperator)
	storeMust(t, err)
	s.op = s.attach(node, s.config)
	return s
}

func (s fixtureStage) admit(key []byte, role string) (*facade.Node, error) {
	ticket, err := s.authority.Issue(facade.Holder{Peer: facade.PeerIDOf(key), Role: role, Expires: s.network.Now().Add(24 * time.Hour)})
	storeMust(s, err)
	return s.network.Join(facade.Config{World: storeWorld, Key: key, Authority: s.authority.PublicKey(), Ticket: ticket})
}

func (s fixtureStage) admitPlayer() *storePlayer {
	node, err := s.admit(fixturePlayer, "")
	storeMust(s, err)
	return s.playerOn(node)
}

func writeStoreFixture(t *testing.T, path string) {
	s := newFixtureStage(t, filepath.Join(t.TempDir(), "world.db"), func(tx *operator.Tx) error {
		door, err := tx.Spawn(facade.EntityConfig{Kind: "door", Pose: fixturePose, Radius: 2, Properties: map[string][]byte{"state": []byte("open")}})
		storeMust(t, err)
		_, cartErr := tx.Spawn(facade.EntityConfig{Kind: "cart", Claimable: true})
		_, ratErr := tx.Spawn(facade.EntityConfig{Kind: "rat", Scene: "cellar", Pose: facade.Pose{Velocity: facade.Vec{X: 1}}})
		tick := countingTask("tick", 0, time.Second)
		tick.Entity = door.ID()
		return errors.Join(cartErr, ratErr, tx.Put("purse", []byte("100 gold")), tx.Put("empty", []byte{}),
			tx.Schedule(tick), tx.Schedule(countingTask("once", 5*time.Minute, 0)), tx.Schedule(countingTask("hourly", 5*time.Minute, time.Hour)))
	})
	p := s.admitPlayer()
	p.expectAnswer(p.send(countingRequest("n", "remembered")), "1")
	storeMust(t, s.op.PublishBan(s.authority.Ban(facade.PeerIDOf(fixtureOutlaw), time.Time{})))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	storeMust(t, err)
	packed := gzip.NewWriter(file)
	storeMust(t, errors.Join(s.op.Backup(packed), packed.Close(), file.Close()))
}

func TestAStoreOfEachFormatOpensWhole(t *testing.T) {
	if *newStoreFixture != "" {
		writeStoreFixture(t, *newStoreFixture)
	}
	t.Parallel()
	for _, fixture := range storeFixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) { expectFixtureWhole(t, unpackFixture(t, fixture)) })
	}
}

func unpackFixture(t *testing.T, fixture string) (path string) {
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		t.Skip("the fixture is little-endian")
	}
	packed, err := gzip.NewReader(bytes.NewReader(storeBytes(t, fixture)))
	storeMust(t, err)
	data, err := io.ReadAll(packed)
	path = filepath.Join(t.TempDir(), "world.db")
	storeMust(t, errors.Join(err, os.WriteFile(path, data, 0o600)))
	return path
}

func expectFixtureWhole(t *testing.T, path string) {
	s := newFixtureStage(t, path, func(*operator.Tx) error { return errors.New("it has been set up before") })

	var door, cart, rat facade.Replica
	s.update(func(tx *operator.Tx) error {
		if string(tx.Get("purse")) != "100 gold" || tx.Get("empty") == nil {
			t.Errorf("the values are %q and %#v", tx.Get("purse"), tx.Get("empty"))
		}
		only := func(kind string) facade.Replica { return slices.Collect(tx.Entities(kind))[0].Replica() }
		door, cart, rat = only("door"), only("cart"), only("rat")
		return nil
	})
	if door.Pose != fixturePose || door.Radius != 2 || string(door.Property("state")) != "open" || rat.Scene != "cellar" || rat.Pose.Velocity.X != 1 {
		t.Errorf("the door is %+v, and the rat %+v", door, rat)
	}
	if stats := s.op.Stats(); stats.Entities != 3 || stats.Tasks != 3 {
		t.Errorf("the operator has %+v", stats)
	}

	p := s.admitPlayer()
	p.expectAnswer(p.send(countingRequest("n", "remembered")), "1")
	s.expectCount("n", 1)
	s.within(5*time.Second, "the entities show", func() bool { return p.lists(door.ID) && p.lists(cart.ID) })
	storeMust(t, p.Claim(cart.ID))
	s.within(5*time.Second, "the cart is lent", func() bool { return s.op.Stats().Lent == 1 })

	outlaw, err := s.admit(fixtureOutlaw, "")
	storeMust(t, err)
	s.within(5*time.Second, "the outlaw is turned away", func() bool {
		return slices.ContainsFunc(outlaw.Poll(), func(event facade.Event) bool {
			status, _ := event.(facade.StatusChanged)
			return errors.Is(status.Err, facade.ErrBanned)
		})
	})

	s.expectCount("once", 0)
	s.run(6 * time.Minute)
	s.expectCount("once", 1)
	s.expectCount("hourly", 1)
	ticks := s.count("tick")
	s.changePersistent(door.ID, (*operator.Entity).Despawn)
	if tasks := s.op.Stats().Tasks; ticks < 360 || tasks != 1 {
		t.Errorf("the door has ticked %d times, and %d tasks outlast it", ticks, tasks)
	}
}
