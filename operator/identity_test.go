package operator_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
	"github.com/throng/throng/sim"
)

func TestOnlyANamedOperatorAnswers(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	config := countingOperator()
	config.Store = filepath.Join(t.TempDir(), "forged.db")
	impostor := s.attach(s.join(nil), config)
	s.run(3 * time.Second)
	for range 20 {
		if a := s.player().ask("count", "n"); a.Err != nil || a.Operator != s.op.Node().ID() {
			t.Fatalf("the answer is %+v", a)
		}
	}
	_, err := s.player().Request(facade.Request{Service: "count", Operator: impostor.Node().ID()})
	storeExpect(t, "a request to one that the game's config does not name", err, facade.ErrInvalid)

	node, err := s.network.Join(facade.Config{World: storeWorld})
	storeMust(t, err)
	unaware := s.playerOn(node)
	_, err = unaware.Request(countingRequest("n", ""))
	storeExpect(t, "a request of a game that names no operator", err, facade.ErrInvalid)
	unaware.expectAnswer(unaware.send(facade.Request{Service: "count", Data: []byte("n"), Operator: s.op.Node().ID()}), "21")

	s.stop()
	storeExpect(t, "a request while only the impostor runs", s.player().ask("count", "n").Err, facade.ErrUnreachable)
	if done := impostor.Stats().RequestsDone; done > 0 {
		t.Errorf("the impostor has answered %d", done)
	}
}

func TestPlayersWhoMayNotServeFindTheirOperatorsSuccessorAmongTheirSeeds(t *testing.T) {
	authority, err := operator.NewAuthority(storeWorld, fixtureAuthority, operator.Rules{OperatorsServe: true})
	storeMust(t, err)
	s := &storeStage{T: t, config: countingOperator(), network: sim.NewNetwork(sim.NetworkConfig{Seed: 1, Delay: 20 * time.Millisecond})}
	join := func(key byte, role string, seeds ...string) *facade.Node {
		ticket, err := authority.Issue(facade.Holder{Peer: facade.PeerIDOf(storeKey(key)), Role: role, Expires: s.network.Now().Add(time.Hour)})
		storeMust(t, err)
		node, err := s.network.Join(facade.Config{World: storeWorld, Key: storeKey(key), Authority: authority.PublicKey(), Ticket: ticket, Seeds: seeds, Compatible: facade.Versions("2")})
		storeMust(t, err)
		return node
	}
	s.config.Store = filepath.Join(t.TempDir(), "world.db")
	s.op = s.attach(join(1, facade.RoleOperator), s.config)
	// The network gives out its addresses in order, so this is the fourth node's.
	const standby = "198.18.0.4:4700"
	ann, bob := s.playerOn(join(2, "", s.op.Node().Addr(), standby)), s.playerOn(join(3, "", s.op.Node().Addr(), standby))
	s.within(5*time.Second, "they meet", func() bool { return ann.lists(bob.avatar().ID()) })
	s.network.Crash(s.op.Node())
	storeMust(t, s.op.Close())
	successor := s.joinAsFounder(authority)
	if s.op = s.attach(successor, s.config); successor.Addr() != standby {
		t.Fatalf("the successor is at %s", successor.Addr())
	}
	ann.expectAnswer(ann.send(countingRequest("n", "")), "1")
}

// joinAsFounder has a version of its own, or the network would give it the running players for seeds.
func (s *storeStage) joinAsFounder(authority *operator.Authority) *facade.Node {
	ticket, err := authority.Issue(facade.Holder{Peer: facade.PeerIDOf(storeKey(1)), Role: facade.RoleOperator, Expires: s.network.Now().Add(time.Hour)})
	storeMust(s, err)
	joined := false
	node, err := s.network.Join(facade.Config{
		World: storeWorld, Key: storeKey(1), Authority: authority.PublicKey(), Ticket: ticket, Version: "2", Compatible: func(string) bool { return joined },
	})
	storeMust(s, err)
	joined = true
	return node
}

// oneSword is an operator whose service gives away its only entity, and whose tick counts.
func oneSword() operator.Config {
	config := countingOperator()
	config.Setup = func(tx *operator.Tx) error {
		if _, err := tx.Spawn(facade.EntityConfig{Kind: "sword"}); err != nil {
			return err
		}
		return tx.Schedule(countingTask("ticks", 0, 100*time.Millisecond))
	}
	config.Services["grab"] = func(tx *operator.Tx, _ operator.Request) ([]byte, error) {
		for sword := range tx.Entities("sword") {
			return nil, sword.Despawn()
		}
		return nil, operator.Refuse("it is gone")
	}
	return config
}

func TestACopyOfARunningOperatorDoesNotServe(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newStoreStageOn(t, seed, 0.02, oneSword())
			first := s.op
			for range seed {
				s.player()
			}
			s.run(time.Duration(5+5*seed) * time.Second)
			config := s.config
			config.Store = filepath.Join(t.TempDir(), "copy.db")
			var backup bytes.Buffer
			storeMust(t, first.Backup(&backup))
			storeMust(t, os.WriteFile(config.Store, backup.Bytes(), 0o600))
			second := s.attach(s.join(storeKey(1)), config)

			grabs := map[*storePlayer]facade.RequestID{}
			for range 12 {
				p := s.player()
				grabs[p] = p.send(facade.Request{Service: "grab"})
				s.run(100 * time.Millisecond)
			}
			given := 0
			for p, id := range grabs {
				if err := p.await(id).Err; err == nil {
					given++
				} else {
					storeExpect(t, "a late grab", err, facade.ErrRefused)
				}
			}
			storeExpect(t, "the copy", second.Err(), facade.ErrKeyInUse)
			storeExpect(t, "an update of the copy", second.Update(func(*operator.Tx) error { return nil }), facade.ErrKeyInUse)
			if did := second.Stats(); given != 1 || did.RequestsDone+did.RequestsRefused+did.TaskRuns > 0 || first.Err() != nil {
				t.Errorf("the sword is given %d times, the copy has done %+v, and the first has the error %v", given, did, first.Err())
			}
		})
	}
}

func TestAnOperatorThatHearsFromNobodyServesInTheEnd(t *testing.T) {
	s := newStoreStage(t, oneSword())
	s.stop()
	s.start()
	s.network.Crash(s.seed)
	s.within(11*time.Second, "its ticks run", func() bool { return s.op.Stats().TaskRuns > 0 })
}

func TestRealAttachRefusesACopy(t *testing.T) {
	seeds := []string{joinOnLoopback(t, facade.Config{}).Addr()}
	attach := func() (*operator.Operator, error) {
		config := oneSword()
		config.Store = filepath.Join(t.TempDir(), "world.db")
		return operator.Attach(joinOnLoopback(t, facade.Config{Key: storeKey(1), Seeds: seeds}), config)
	}
	first, err := attach()
	storeMust(t, err)
	_, err = attach()
	storeExpect(t, "the copy", err, facade.ErrKeyInUse)
	storeMust(t, first.Err())
}

func TestRealACopyThatFoundsItsOwnWorldIsRefusedWhileTheFirstRuns(t *testing.T) {
	config := oneSword()
	config.Store = filepath.Join(t.TempDir(), "world.db")
	attach := func() (*operator.Operator, error) {
		return operator.Attach(joinOnLoopback(t, facade.Config{Key: storeKey(1)}), config)
	}
	first, err := attach()
	storeMust(t, err)
	var backup bytes.Buffer
	storeMust(t, first.Backup(&backup))
	config.Store = filepath.Join(t.TempDir(), "copy.db")
	storeMust(t, os.WriteFile(config.Store, backup.Bytes(), 0o600))
	for range 2 {
		_, err = attach()
		storeExpect(t, "the copy", err, facade.ErrKeyInUse)
	}
	storeMust(t, first.Node().Close())
	_, err = attach()
	storeMust(t, err)
}

func TestANodeTakesOneOperatorAndNoneOnceClosed(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	config := operator.Config{Store: filepath.Join(t.TempDir(), "other.db")}
	_, err := operator.Attach(s.op.Node(), config)
	storeExpect(t, "a second operator", err, facade.ErrInvalid)
	s.stop()
	_, err = operator.Attach(s.op.Node(), config)
	storeExpect(t, "a closed node", err, facade.ErrClosed)
}
