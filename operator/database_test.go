package operator_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/pgtest"
	"github.com/throng/throng/operator"
)

// A cable leads to the database, and can be pulled.
type cable struct {
	url  string
	down atomic.Bool
	// The next statement with these bytes pulls it: before it has arrived, or before its answer has.
	trap    atomic.Pointer[[]byte]
	deliver atomic.Bool
	// It then cuts only that statement's connection.
	brief atomic.Bool

	mu    sync.Mutex
	conns []net.Conn
}

func newCable(t *testing.T) *cable {
	database, err := url.Parse(pgtest.URL(t))
	storeMust(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	storeMust(t, err)
	c, server := &cable{}, database.Host
	database.Host = listener.Addr().String()
	c.url = database.String()
	t.Cleanup(func() { _ = listener.Close(); c.pull() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go c.carry(near, server)
		}
	}()
	return c
}

func (c *cable) carry(near net.Conn, server string) {
	defer func() { _ = near.Close() }()
	far, err := net.Dial("tcp", server)
	if err != nil {
		return
	}
	defer func() { _ = far.Close() }()
	c.mu.Lock()
	c.conns = append(c.conns, near)
	c.mu.Unlock()
	answered := make(chan struct{})
	go func() { _, _ = io.Copy(near, far); close(answered) }()
	for sent := make([]byte, 1<<16); !c.down.Load(); {
		n, err := near.Read(sent)
		if trap := c.trap.Load(); trap != nil && bytes.Contains(sent[:n], *trap) {
			c.trap.Store(nil)
			if !c.brief.Load() {
				c.pull()
			}
			_ = near.Close()
			if c.deliver.Load() {
				_, _ = far.Write(sent[:n])
				<-answered
			}
			return
		}
		if _, writeErr := far.Write(sent[:n]); err != nil || writeErr != nil {
			return
		}
	}
}

func (c *cable) pull() {
	c.down.Store(true)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.conns {
		_ = conn.Close()
	}
}

// mend waits for the lease's next beat, which is in real time.
func (c *cable) mend(s *storeStage) {
	c.down.Store(false)
	for look := time.Tick(10 * time.Millisecond); s.op.Update(func(tx *operator.Tx) error { tx.Get("n"); return nil }) != nil; {
		<-look
	}
}

func newCableStage(t *testing.T, config operator.Config) (*storeStage, *cable) {
	c := newCable(t)
	config.Store = c.url
	return newStoreStage(t, config), c
}

func TestWithTheDatabaseDownRequestsGetAClearErrorAndNothingIsLost(t *testing.T) {
	config := countingOperator()
	config.Services["spend"] = func(tx *operator.Tx, _ operator.Request) ([]byte, error) {
		if storedCount(tx, "purse") == 0 {
			return nil, operator.Refuse("the purse is empty")
		}
		return nil, nil
	}
	s, c := newCableStage(t, config)
	door, p := s.spawnPersistent(facade.EntityConfig{Kind: "door"}), s.player()
	p.expectAnswer(p.send(countingRequest("purse", "")), "1")
	s.schedule(countingTask("once", 3*time.Second, 0))

	c.trap.Store(new([]byte("purse")))
	for _, service := range []string{"spend", "count"} {
		if err := p.ask(service, "purse").Err; !errors.Is(err, facade.ErrUnreachable) || !strings.Contains(err.Error(), "database is down; the request has had no effect") {
			t.Errorf("%s: %v", service, err)
		}
	}
	err := s.op.Update(func(tx *operator.Tx) error { return tx.Put("purse", nil) })
	if storeExpect(t, "an update", err, facade.ErrFailed); s.op.Err() == nil || !p.lists(door) {
		t.Errorf("the operator's health is %v, and the door shows: %v", s.op.Err(), p.lists(door))
	}
	database, _ := url.Parse(c.url)
	if password, _ := database.User.Password(); strings.Contains(errors.Join(err, s.op.Err()).Error(), password) {
		t.Errorf("the password is in %q", err)
	}

	late := p.send(countingRequest("purse", ""))
	s.run(2 * time.Second)
	c.mend(s)
	p.expectAnswer(late, "2")
	s.within(3*time.Second, "the task runs and all is well", func() bool { return s.count("once") == 1 && s.op.Err() == nil })
}

func TestACommitThatIsCutOffTakesEffectOnce(t *testing.T) {
	for name, deliver := range map[string]bool{"before it arrives": false, "before its answer": true} {
		t.Run(name, func(t *testing.T) {
			var told atomic.Int64
			config := countingOperator()
			config.Services["build"] = func(tx *operator.Tx, _ operator.Request) ([]byte, error) {
				tx.OnCommit(func() { told.Add(1) })
				_, spawnErr := tx.Spawn(facade.EntityConfig{Kind: "hut"})
				count, err := raiseStoredCount(tx, "n")
				return count, errors.Join(spawnErr, err, tx.Put("trap", count))
			}
			s, c := newCableStage(t, config)
			p := s.player()
			p.expectAnswer(p.send(facade.Request{Service: "build"}), "1")
			c.deliver.Store(deliver)
			c.trap.Store(new([]byte("trap")))
			build := p.send(facade.Request{Service: "build"})
			if s.run(10 * time.Second); !c.down.Load() || p.answers[build].ID == build {
				t.Fatalf("the cable is pulled: %v, and the answer is %+v", c.down.Load(), p.answers[build])
			}
			c.mend(s)
			p.expectAnswer(build, "2")

			c.trap.Store(new([]byte("trap")))
			go func() {
				for look := time.Tick(time.Millisecond); c.trap.Load() != nil || !c.down.Swap(false); {
					<-look
				}
			}()
			s.update(func(tx *operator.Tx) error { _, err := config.Services["build"](tx, operator.Request{}); return err })
			s.stop()
			s.start()
			if s.expectCount("n", 3); told.Load() != 3 || s.op.Stats().Entities != 3 {
				t.Errorf("OnCommit has run %d times, and the operator has %+v", told.Load(), s.op.Stats())
			}
		})
	}
}

func TestNoTileIsReadWhileACommitIsInDoubt(t *testing.T) {
	var huts []facade.EntityID
	config := countingOperator()
	config.Services["paint"] = func(tx *operator.Tx, _ operator.Request) ([]byte, error) {
		for hut := range tx.Entities("") {
			storeMust(t, hut.Set("colour", []byte("red")))
		}
		return nil, tx.Put("trap", []byte{})
	}
	s, c := newCableStage(t, config)
	for range 2 {
		huts = append(huts, s.spawnPersistent(facade.EntityConfig{Pose: at(5000, 1)}))
	}
	p := s.player()
	p.expectAnswer(p.send(countingRequest("n", "")), "1")
	c.deliver.Store(true)
	c.brief.Store(true)
	c.trap.Store(new([]byte("trap")))
	storeMust(t, p.avatar().Teleport("", at(5000, 0)))
	paint := p.send(facade.Request{Service: "paint"})
	s.run(5 * time.Second)
	c.mend(s)
	p.expectAnswer(paint, "")
	s.changePersistent(huts[0], func(e *operator.Entity) error { return e.Set("colour", []byte("blue")) })
	s.run(3 * time.Second)
	p.expectTrueView(100)
}

func TestAnOperatorThatHasBeenReplacedCommitsNothing(t *testing.T) {
	s, c := newCableStage(t, countingOperator())
	s.update(func(tx *operator.Tx) error { _, err := raiseStoredCount(tx, "n"); return err })
	_, err := operator.Attach(s.join(storeKey(1)), s.config)
	storeExpect(t, "a second operator", err, operator.ErrLocked)

	// It is as if the first had been paused between its last read and its commit.
	err = s.op.Update(func(tx *operator.Tx) error {
		_, err := raiseStoredCount(tx, "n")
		pgtest.Exec(t, c.url, `UPDATE throng_stores SET holder = 'the standby'`)
		return err
	})
	storeExpect(t, "the commit", err, facade.ErrKeyInUse)
	storeExpect(t, "the health", s.op.Err(), facade.ErrKeyInUse)
	s.crash()
	s.start()
	s.expectCount("n", 1)
}

func TestOperatorsOnOneDatabaseKeepApart(t *testing.T) {
	config := countingOperator()
	config.Store = pgtest.URL(t)
	s := newStoreStage(t, config)
	second := s.attach(s.join(storeKey(9)), config)
	s.spawnPersistent(facade.EntityConfig{Kind: "door"})
	p := s.player()
	for i, op := range []*operator.Operator{s.op, second, s.op} {
		p.expectAnswer(p.send(facade.Request{Service: "count", Data: []byte("n"), Operator: op.Node().ID()}), []string{"1", "1", "2"}[i])
	}
	if second.Stats().Entities != 0 {
		t.Errorf("the second has %+v", second.Stats())
	}
}

func TestAReleasedStoreSurvivesAMoveToTheDatabaseAndBack(t *testing.T) {
	database, peer := pgtest.URL(t), facade.PeerIDOf(fixtureOperator)
	t.Parallel()
	file, back := unpackFixture(t, storeFixtures[0]), filepath.Join(t.TempDir(), "back.db")
	_, err := operator.Move(file, database, facade.PeerIDOf(fixturePlayer))
	storeExpect(t, "a move for another operator", err, facade.ErrInvalid)
	there, err := operator.Move(file, database, peer)
	storeMust(t, err)
	_, err = os.Stat(file)
	storeExpect(t, "the old file", err, fs.ErrNotExist)
	_, err = operator.Move(there.Old, database, peer)
	storeExpect(t, "a move over a store", err, fs.ErrExist)

	s := newFixtureStage(t, database, nil)
	_, err = operator.Move(database, back, peer)
	storeExpect(t, "a move of a running operator", err, operator.ErrLocked)
	s.stop()
	home, err := operator.Move(database, back, peer)
	if storeMust(t, err); there.Records == 0 || home.Records < there.Records {
		t.Errorf("%d records went there, and %d came back", there.Records, home.Records)
	}
	storeMust(t, operator.Restore(there.Old, database))

	free, err := os.ReadFile("../deploy/free-moved-stores.sql")
	storeMust(t, err)
	expectStores(t, database, 2)
	pgtest.Exec(t, database, string(free))
	expectStores(t, database, 1)
	expectFixtureWhole(t, back)
	expectFixtureWhole(t, database)
}

// expectStores counts them in each of a database's three tables.
func expectStores(t *testing.T, database string, want int) {
	t.Helper()
	pgtest.Exec(t, database, fmt.Sprintf(`DO $$
		DECLARE counts bigint[] := ARRAY[
			(SELECT count(*) FROM throng_stores), (SELECT count(*) FROM throng_leases), (SELECT count(DISTINCT store) FROM throng_records)];
		BEGIN
			IF %d <> ANY (counts) THEN RAISE 'the tables have %% stores, and should have %[1]d each', counts; END IF;
		END $$`, want))
}

func TestAStoresLocationIsCheckedAndItsSecretsAreNotShown(t *testing.T) {
	node := joinOnLoopback(t, facade.Config{})
	for _, location := range []string{
		"mysql://ann:secret@127.0.0.1/world", "Postgres://ann:secret@127.0.0.1/world", " postgres://ann:secret@127.0.0.1/world",
		"jdbc:postgresql://127.0.0.1/world?password=secret", "host=127.0.0.1 password=secret",
		"postgres:/ann:secret@127.0.0.1/world", "postgres:ann:secret@127.0.0.1/world",
		"postgres://ann:se/secret@127.0.0.1/world", "postgres://ann:secret@127.0.0.1:port/world",
	} {
		if _, err := operator.Attach(node, operator.Config{Store: location}); !errors.Is(err, facade.ErrInvalid) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", location, err)
		}
	}
	if name := operator.StoreName("postgres://ann:secret@127.0.0.1:5432/world?password=secret"); name != "postgres://127.0.0.1:5432/world" {
		t.Errorf("the name is %q", name)
	}
}
