package operator_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
)

// changeOneOfEach changes all that a transaction can.
func changeOneOfEach(tx *operator.Tx, committed *bool) error {
	tx.OnCommit(func() { *committed = true })
	_, countErr := raiseStoredCount(tx, "n")
	_, spawnErr := tx.Spawn(facade.EntityConfig{Kind: "ghost"})
	return errors.Join(countErr, spawnErr, tx.Schedule(countingTask("n", time.Hour, 0)))
}

func (s *storeStage) expectNoChange(committed bool) {
	s.Helper()
	if s.expectCount("n", 0); committed || s.op.Stats().Entities+s.op.Stats().Tasks > 0 {
		s.Errorf("OnCommit was called: %v; the operator has %+v", committed, s.op.Stats())
	}
}

func TestAHandlerThatFailsIsRolledBack(t *testing.T) {
	for name, fail := range map[string]func() ([]byte, error){
		"panic":            func() ([]byte, error) { panic("a secret") },
		"Goexit":           func() ([]byte, error) { runtime.Goexit(); return nil, nil },
		"nil error":        func() ([]byte, error) { return nil, (*fs.PathError)(nil) },
		"oversized answer": func() ([]byte, error) { return make([]byte, facade.MaxReliableSize+1), nil },
	} {
		t.Run(name, func(t *testing.T) {
			config, committed := countingOperator(), false
			config.Services["fail"] = func(tx *operator.Tx, _ operator.Request) ([]byte, error) {
				if err := changeOneOfEach(tx, &committed); err != nil {
					return nil, err
				}
				return fail()
			}
			s := newStoreStage(t, config)
			// Its neighbours in the commit are unharmed.
			p := s.playerOn(s.op.Node())
			before, failing, after := p.send(countingRequest("m", "")), p.send(facade.Request{Service: "fail"}), p.send(countingRequest("m", ""))
			if err := p.await(failing).Err; !errors.Is(err, facade.ErrFailed) || strings.Contains(err.Error(), "secret") {
				t.Errorf("the player is told: %v", err)
			}
			p.expectAnswer(before, "1")
			p.expectAnswer(after, "2")
			s.expectNoChange(committed)
		})
	}
}

func TestAHandlerThatOverrunsIsRolledBackAndCannotWriteAfterwards(t *testing.T) {
	config, committed := countingOperator(), false
	goOn, late := make(chan struct{}), make(chan []error)
	config.Timeout = 200 * time.Millisecond
	config.Services["slow"] = func(tx *operator.Tx, _ operator.Request) ([]byte, error) {
		err := changeOneOfEach(tx, &committed)
		ghosts := slices.Collect(tx.Entities(""))
		<-tx.Context().Done()
		<-goOn
		_, spawnErr := tx.Spawn(facade.EntityConfig{})
		errs := []error{spawnErr, tx.Put("n", []byte("7")), tx.Schedule(countingTask("n", 0, 0)), tx.Cancel("n")}
		for _, ghost := range ghosts {
			errs = append(errs, ghost.Move(facade.Pose{}), ghost.Set("a", nil), ghost.Emit("boo", nil), ghost.Despawn())
		}
		late <- errs
		return nil, err
	}
	s := newStoreStage(t, config)
	storeExpect(t, "the request", s.player().ask("slow", "").Err, facade.ErrFailed)
	close(goOn)
	for i, err := range <-late {
		storeExpect(t, fmt.Sprint("late call ", i), err, facade.ErrClosed)
	}
	s.run(2 * time.Second)
	s.expectNoChange(committed)
}

func TestAHandlerThatNeverReturnsIsCalledOnlyAFewTimes(t *testing.T) {
	calls := make(chan struct{}, 20)
	s := newStoreStage(t, operator.Config{Timeout: 10 * time.Millisecond, Services: map[string]operator.Service{
		"stuck": func(*operator.Tx, operator.Request) ([]byte, error) {
			calls <- struct{}{}
			<-t.Context().Done()
			return nil, nil
		},
	}})
	p := s.player()
	for range cap(calls) {
		storeExpect(t, "the request", p.ask("stuck", "").Err, facade.ErrFailed)
	}
	if len(calls) > 8 {
		t.Errorf("%d calls are stuck", len(calls))
	}
}

func TestAnUpdateThatFailsIsRolledBack(t *testing.T) {
	s, committed, no := newStoreStage(t, countingOperator()), false, errors.New("no")
	storeExpect(t, "Update", s.op.Update(func(tx *operator.Tx) error { return errors.Join(changeOneOfEach(tx, &committed), no) }), no)
	func() {
		defer func() { storeExpect(t, "the panic", recover().(error), no) }()
		_ = s.op.Update(func(tx *operator.Tx) error { panic(errors.Join(changeOneOfEach(tx, &committed), no)) })
	}()
	s.expectNoChange(committed)
}

func TestSetupRunsUntilItHasOnceSucceeded(t *testing.T) {
	s, no := newStoreStage(t, countingOperator()), errors.New("no")
	s.stop()
	node := s.join(storeKey(1))
	s.config.Setup = func(*operator.Tx) error { return no }
	_, err := operator.Attach(node, s.config)
	storeExpect(t, "an error", err, no)
	s.config.Setup = func(*operator.Tx) error { panic(no) }
	_, err = operator.Attach(node, s.config)
	storeExpect(t, "a panic", err, facade.ErrFailed)

	s.config.Setup = func(tx *operator.Tx) error {
		_, err := raiseStoredCount(tx, "n")
		return err
	}
	s.op = s.attach(node, s.config)
	s.crash()
	s.start()
	s.expectCount("n", 1)
}

func TestOnCommitMayUseTheNodeAndTheOperator(t *testing.T) {
	var s *storeStage
	s = newStoreStage(t, operator.Config{Services: map[string]operator.Service{
		"greet": func(tx *operator.Tx, r operator.Request) ([]byte, error) {
			tx.OnCommit(func() { panic("this stops no other") })
			tx.OnCommit(func() {
				storeMust(t, s.op.Node().Send(r.From.Peer, "welcome", nil, facade.Reliable))
				s.update(func(tx *operator.Tx) error { return tx.Put("n", tx.Get("m")) })
			})
			return raiseStoredCount(tx, "m")
		},
	}})
	p := s.player()
	storeMust(t, p.ask("greet", "").Err)
	s.within(time.Second, "the welcome", func() bool {
		return slices.ContainsFunc(p.events, func(e facade.Event) bool { _, ok := e.(facade.Received); return ok })
	})
	s.expectCount("n", 1)
}

func TestAScanMergesATransactionsChangesWithTheDisk(t *testing.T) {
	s, want := newStoreStage(t, countingOperator()), []string(nil)
	key := func(i int) string { return fmt.Sprintf("bag/%04d", i) }
	s.update(func(tx *operator.Tx) error {
		err := errors.Join(tx.Put("bad", []byte{1}), tx.Put("bah", []byte{1}))
		for i := 0; i < 1500; i += 2 {
			err = errors.Join(err, tx.Put(key(i), []byte{}))
		}
		return err
	})
	check := func(tx *operator.Tx) error {
		var got []string
		for key := range tx.Scan("bag/") {
			got = append(got, key)
		}
		if !slices.Equal(got, want) || tx.Get(key(2)) == nil || tx.Get(key(6)) != nil {
			return fmt.Errorf("the scan has %d keys, want %d, or Get confuses empty and absent", len(got), len(want))
		}
		return nil
	}
	s.update(func(tx *operator.Tx) (err error) {
		for i := range 1500 {
			switch {
			case i%6 == 0:
				err = errors.Join(err, tx.Put(key(i), nil))
			case i%3 == 0:
				err, want = errors.Join(err, tx.Put(key(i), []byte{1})), append(want, key(i))
			case i%2 == 0:
				want = append(want, key(i))
			}
		}
		return errors.Join(err, check(tx))
	})
	s.update(check)
}

func TestBadCallsInATransactionChangeNothing(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	long, nowhere := strings.Repeat("x", operator.MaxKeySize+1), facade.Pose{Position: facade.Vec{X: math.NaN()}}
	own, err := s.op.Node().Spawn(facade.EntityConfig{})
	storeMust(t, err)
	s.update(func(tx *operator.Tx) error {
		e, err := tx.Spawn(facade.EntityConfig{Scene: "hall", Pose: facade.Pose{Position: facade.Vec{X: 1}}})
		storeMust(t, err)
		spawn := func(config facade.EntityConfig) error { _, err := tx.Spawn(config); return err }
		for want, errs := range map[error][]error{
			facade.ErrInvalid: {
				tx.Put("", nil), tx.Cancel(""), spawn(facade.EntityConfig{Pose: nowhere}), spawn(facade.EntityConfig{Radius: -1}),
				tx.Schedule(countingTask("n", -1, 0)), tx.Schedule(countingTask("n", 0, -1)), tx.Schedule(countingTask("n", 0, time.Millisecond)),
				tx.Schedule(countingTask("n", math.MaxInt64, 0)), e.Move(nowhere), e.Teleport("cave", nowhere), e.Teleport("\xff", facade.Pose{}),
				e.Set("\xff", []byte{1}), e.Emit("\xff", nil), e.Lend(facade.PeerID{}), e.Lend(s.op.Node().ID()),
			},
			facade.ErrTooLarge: {
				tx.Put(long, nil), tx.Put("n", make([]byte, operator.MaxValueSize+1)), tx.Schedule(countingTask(long, 0, 0)),
				tx.Schedule(operator.Task{Handler: "count", Data: make([]byte, facade.MaxReliableSize+1)}),
				e.Set("a", make([]byte, facade.MaxPropertySize+1)), e.Emit("a", make([]byte, facade.MaxReliableSize+1)),
			},
			facade.ErrNotFound: {tx.Schedule(operator.Task{Handler: "none"}), tx.Schedule(operator.Task{Handler: "count", Entity: own.ID()})},
		} {
			for i, err := range errs {
				storeExpect(t, fmt.Sprint("call ", i), err, want)
			}
		}
		if r := e.Replica(); r.Scene != "hall" || r.Pose.Position.X != 1 || tx.Get("") != nil || tx.Get(long) != nil {
			t.Errorf("the entity is now %+v", r)
		}
		return nil
	})
	if stats := s.op.Stats(); stats.Entities != 1 || stats.Tasks != 0 {
		t.Errorf("the operator has %+v", stats)
	}
}

func TestBadCallsOnAnOperatorAreErrors(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	node, path := s.join(nil), filepath.Join(t.TempDir(), "other.db")
	for what, config := range map[string]operator.Config{
		"no store":             {},
		"a folder":             {Store: t.TempDir()},
		"a negative timeout":   {Store: path, Timeout: -1},
		"a negative SaveEvery": {Store: path, SaveEvery: -1},
		"a nil service":        {Store: path, Services: map[string]operator.Service{"a": nil}},
		"a nameless task":      {Store: path, Tasks: map[string]operator.TaskHandler{"": s.config.Tasks["count"]}},
	} {
		_, err := operator.Attach(node, config)
		storeExpect(t, what, err, facade.ErrInvalid)
	}
	_, err := operator.Attach(nil, operator.Config{Store: path})
	storeExpect(t, "no node", err, facade.ErrInvalid)
	_, err = operator.Attach(s.op.Node(), operator.Config{Store: path})
	storeExpect(t, "a second operator", err, facade.ErrInvalid)
	storeExpect(t, "no transaction", s.op.Update(nil), facade.ErrInvalid)
	storeExpect(t, "no writer", s.op.Backup(nil), facade.ErrInvalid)

	s.stop()
	_, err = operator.Attach(s.op.Node(), s.config)
	for _, err := range []error{err, s.op.Update(func(*operator.Tx) error { return nil }), s.op.Backup(new(strings.Builder)), s.op.Err()} {
		storeExpect(t, "after the node has closed", err, facade.ErrClosed)
	}
	storeMust(t, s.op.Close())
}
