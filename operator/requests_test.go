package operator_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
)

func TestAServiceKnowsWhoAsksAndItsAnswerArrives(t *testing.T) {
	s := newStoreStage(t, operator.Config{Services: map[string]operator.Service{
		"who":  func(_ *operator.Tx, r operator.Request) ([]byte, error) { return r.From.Peer.MarshalText() },
		"echo": func(_ *operator.Tx, r operator.Request) ([]byte, error) { return r.Data, nil },
	}})
	for _, p := range []*storePlayer{s.player(), s.playerOn(s.op.Node())} {
		if a := p.ask("who", ""); a.Err != nil || string(a.Data) != p.ID().String() || a.Service != "who" || a.Operator != s.op.Node().ID() {
			t.Errorf("the answer is %+v", a)
		}
		for _, size := range []int{0, facade.MaxReliableSize} {
			data := bytes.Repeat([]byte{'x'}, size)
			id := p.send(facade.Request{Service: "echo", Data: data})
			clear(data)
			p.expectAnswer(id, strings.Repeat("x", size))
		}
	}
}

func TestARefusalIsRolledBackAndItsReasonShown(t *testing.T) {
	s := newStoreStage(t, operator.Config{Services: map[string]operator.Service{
		"buy": func(tx *operator.Tx, r operator.Request) ([]byte, error) {
			_, err := raiseStoredCount(tx, "sold")
			return []byte("a sword"), errors.Join(err, operator.Refuse(string(r.Data)))
		},
	}})
	a := s.player().ask("buy", "too dear\x1b[31m"+strings.Repeat("ż", 1000))
	storeExpect(t, "a refusal", a.Err, facade.ErrRefused)
	if text := fmt.Sprint(a.Err); !strings.Contains(text, "too dear") || strings.Contains(text, "\x1b") || len(text) > 600 || !strings.HasSuffix(text, string(a.Data)) || a.Data == nil {
		t.Errorf("the answer is %q and %q", a.Data, text)
	}
	s.expectCount("sold", 0)
}

func TestAServicesOwnErrorIsKeptFromThePlayer(t *testing.T) {
	s := newStoreStage(t, operator.Config{Services: map[string]operator.Service{
		"buy": func(*operator.Tx, operator.Request) ([]byte, error) { return nil, errors.New("secret") },
	}})
	a := s.player().ask("buy", "")
	if storeExpect(t, "an error", a.Err, facade.ErrFailed); strings.Contains(fmt.Sprint(a.Err, string(a.Data)), "secret") {
		t.Error(a.Err)
	}
}

func TestARequestThatNobodyCanServeSaysWhy(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	p, own := s.player(), s.playerOn(s.op.Node())
	s.run(3 * time.Second)
	began := s.network.Now()
	storeExpect(t, "an unknown service", p.ask("bank", "").Err, facade.ErrNotFound)
	storeExpect(t, "an unknown service of the node's own operator", own.ask("bank", "").Err, facade.ErrNotFound)
	storeExpect(t, "an unknown service of a named operator", p.await(p.send(facade.Request{Service: "bank", Operator: own.ID()})).Err, facade.ErrNotFound)
	if took := s.network.Now().Sub(began); took > 5*time.Second {
		t.Errorf("those took %v", took)
	}
	idle := s.join(storeKey(9))
	storeExpect(t, "a peer that is no operator", own.await(own.send(facade.Request{Service: "count", Operator: idle.ID()})).Err, facade.ErrUnreachable)

	s.stop()
	s.run(time.Second)
	for _, p := range []*storePlayer{p, s.player()} {
		if err := p.ask("count", "n").Err; !errors.Is(err, facade.ErrUnreachable) || !strings.Contains(err.Error(), "no effect") {
			t.Errorf("with no operator: %v", err)
		}
	}
}

func TestARequestFindsTheOperatorWithItsService(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	config := countingOperator()
	config.Store, config.Services["bank"] = filepath.Join(t.TempDir(), "bank.db"), config.Services["count"]
	bank, p := s.attach(s.join(storeKey(9)), config), s.player()
	s.run(3 * time.Second)
	for _, op := range []*operator.Operator{s.op, bank} {
		p.expectAnswer(p.send(facade.Request{Service: "count", Data: []byte("n"), Operator: op.Node().ID()}), "1")
	}
	if a := p.ask("bank", "n"); string(a.Data) != "2" || a.Operator != bank.Node().ID() {
		t.Errorf("the answer is %+v", a)
	}
}

func TestARequestSentAgainTakesEffectOnce(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	p, request := s.playerOn(s.join(storeKey(2))), countingRequest("n", "first")
	together := []facade.RequestID{p.send(request), p.send(request)}
	p.expectAnswer(together[0], "1")
	p.expectAnswer(together[1], "1")
	p.expectAnswer(p.send(request), "1")
	storeExpect(t, "the key with other data", p.await(p.send(countingRequest("m", "first"))).Err, facade.ErrInvalid)

	s.crash()
	s.network.Crash(p.Node)
	s.start()
	p = s.playerOn(s.join(storeKey(2)))
	p.expectAnswer(p.send(request), "1")

	// A key is one peer's, and a request without one is always new.
	other := s.player()
	other.expectAnswer(other.send(request), "2")
	p.expectAnswer(p.send(countingRequest("n", "")), "3")
	if stats := s.op.Stats(); stats.RequestsDone != 3 || stats.RequestsRepeated != 1 {
		t.Errorf("the counts are %+v", stats)
	}
}

func TestAnAnswerLostInACrashComesAfterTheRestart(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	p := s.player()
	p.expectAnswer(p.send(countingRequest("n", "")), "1")
	id := p.send(countingRequest("n", ""))
	for s.op.Stats().RequestsDone < 2 {
		s.network.Advance(time.Millisecond)
	}
	s.network.Freeze(p.Node, time.Second)
	s.crash()
	s.run(2 * time.Second)
	s.start()
	p.expectAnswer(id, "2")
	if s.expectCount("n", 2); s.op.Stats().RequestsRepeated != 1 {
		t.Errorf("the request did not come again: %+v", s.op.Stats())
	}
}

func TestRequestsTakeEffectOnceThroughLossAndCrashes(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newStoreStageOn(t, seed, 0.1, countingOperator())
			p, random := s.player(), rand.New(rand.NewPCG(seed, 0))
			answers := map[string]bool{}
			const rounds, each = 6, 10
			for round := range rounds {
				ids := map[string]facade.RequestID{}
				key := func(i int) string { return fmt.Sprint(round, "/", i) }
				for i := range each {
					ids[key(i)] = p.send(countingRequest("n", key(i)))
					s.network.Advance(time.Duration(random.IntN(40)) * time.Millisecond)
				}
				if random.IntN(3) == 0 {
					s.network.Readdress(p.Node)
				} else {
					s.crash()
					s.run(time.Duration(random.IntN(5)) * time.Second)
					s.start()
				}
				for i := range each {
					a := p.await(ids[key(i)])
					if errors.Is(a.Err, facade.ErrUnreachable) {
						a = p.await(p.send(countingRequest("n", key(i))))
					}
					storeMust(t, a.Err)
					answers[string(a.Data)] = true
				}
			}
			if s.expectCount("n", rounds*each); len(answers) != rounds*each {
				t.Errorf("there are %d different answers", len(answers))
			}
		})
	}
}

func TestARequestOutlastsAnOperatorThatIsReplacedOnItsNode(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	node := s.op.Node()
	own, p := s.playerOn(node), s.player()
	p.expectAnswer(p.send(countingRequest("far", "")), "1")
	queued := own.send(countingRequest("own", ""))
	storeMust(t, s.op.Close())
	meanwhile := p.send(countingRequest("far", ""))
	s.run(2 * time.Second)
	s.op = s.attach(node, s.config)
	own.expectAnswer(queued, "1")
	p.expectAnswer(meanwhile, "2")
}

func TestAReceiptIsKeptForADay(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	askAfter := func(down time.Duration, want string) {
		t.Helper()
		s.stop()
		s.players = nil
		s.network.Advance(down)
		s.start()
		p := s.playerOn(s.join(storeKey(2)))
		storeMust(t, p.ask("count", "other").Err) // Old receipts go as new ones come.
		p.expectAnswer(p.send(countingRequest("n", "key")), want)
		storeMust(t, p.Close())
	}
	storeMust(t, s.seed.Close()) // Time passes quickly in an empty world.
	askAfter(0, "1")
	askAfter(23*time.Hour, "1")
	askAfter(2*time.Hour, "2")
}

func TestAReceiptOutlastsALongSleepOfItsOperator(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	ask := func() {
		t.Helper()
		p := s.playerOn(s.join(storeKey(2)))
		p.expectAnswer(p.send(countingRequest("n", "key")), "1")
		storeMust(t, p.Close())
		s.players = nil
	}
	ask()
	s.network.Freeze(s.op.Node(), 25*time.Hour)
	s.network.Advance(25 * time.Hour)
	s.run(time.Minute)
	ask()
}

func TestOfManyWhoGrabOneItemOneGetsIt(t *testing.T) {
	var item facade.EntityID
	s := newStoreStage(t, operator.Config{
		Setup: func(tx *operator.Tx) error {
			e, err := tx.Spawn(facade.EntityConfig{Kind: "sword"})
			item = e.ID()
			return err
		},
		Services: map[string]operator.Service{"grab": func(tx *operator.Tx, _ operator.Request) ([]byte, error) {
			if e, ok := tx.Entity(item); ok {
				return nil, e.Despawn()
			}
			return nil, operator.Refuse("gone")
		}},
	})
	// The two of the operator's own node share a commit.
	own := s.playerOn(s.op.Node())
	grabbers := []*storePlayer{s.player(), s.player(), own, own}
	s.within(5*time.Second, "the item shows", func() bool { return grabbers[0].lists(item) && grabbers[1].lists(item) })
	var ids []facade.RequestID
	for _, p := range grabbers {
		ids = append(ids, p.send(facade.Request{Service: "grab"}))
	}
	winners := 0
	for i, p := range grabbers {
		if err := p.await(ids[i]).Err; err == nil {
			winners++
		} else {
			storeExpect(t, "a loser", err, facade.ErrRefused)
		}
	}
	if winners != 1 {
		t.Errorf("%d have the item", winners)
	}
	s.within(time.Second, "the item goes", func() bool { return !grabbers[0].lists(item) && !grabbers[1].lists(item) })
}

func TestAPeerThatAsksTooOftenIsBusyAndOthersAreNot(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	greedy, modest := s.player(), s.player()
	storeMust(t, errors.Join(greedy.ask("count", "first").Err, modest.ask("count", "first").Err))
	clear(greedy.answers)
	const seconds = 4
	for range seconds * time.Second / storeFrame {
		for sent := 0; ; sent++ {
			if _, err := greedy.Request(countingRequest("greedy", "")); err != nil {
				if storeExpect(t, "one request too many", err, facade.ErrBusy); sent > facade.MaxRequests {
					t.Fatalf("%d requests are under way", sent)
				}
				break
			}
		}
		s.run(storeFrame)
	}
	modest.expectAnswer(modest.send(countingRequest("modest", "")), "1")
	s.run(3 * time.Second)
	done := 0
	for _, a := range greedy.answers {
		if a.Err == nil {
			done++
		} else {
			storeExpect(t, "beyond the pace", a.Err, facade.ErrBusy)
		}
	}
	// 200 at once, and then 100 a second.
	if s.expectCount("greedy", done); done < 100*seconds || done > 250+100*seconds || done == len(greedy.answers) {
		t.Errorf("%d of %d requests were served", done, len(greedy.answers))
	}
	greedy.expectAnswer(greedy.send(countingRequest("greedy", "")), strconv.Itoa(done+1))
}

func TestTheLargestAnswersAllArrive(t *testing.T) {
	s := newStoreStage(t, operator.Config{Services: map[string]operator.Service{
		"map": func(*operator.Tx, operator.Request) ([]byte, error) { return make([]byte, facade.MaxReliableSize), nil },
	}})
	s.stop()
	fast := facade.Config{World: storeWorld, Key: storeKey(1), Upstream: 10e6}
	node, err := s.network.Join(fast)
	storeMust(t, err)
	s.op = s.attach(node, s.config)
	s.network.SetLoss(0)
	p := s.player()
	s.run(3 * time.Second)
	var ids []facade.RequestID
	for range facade.MaxRequests {
		ids = append(ids, p.send(facade.Request{Service: "map"}))
	}
	for _, id := range ids {
		storeMust(t, p.await(id).Err)
	}
}

func TestABadRequestIsNotSent(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	p, long := s.player(), strings.Repeat("x", facade.MaxNameSize+1)
	for what, bad := range map[string]struct {
		request facade.Request
		want    error
	}{
		"no service":          {facade.Request{}, facade.ErrInvalid},
		"a long service":      {facade.Request{Service: long}, facade.ErrTooLarge},
		"a service not UTF-8": {facade.Request{Service: "\xff"}, facade.ErrInvalid},
		"a long key":          {facade.Request{Service: "count", Key: long}, facade.ErrTooLarge},
		"too much data":       {facade.Request{Service: "count", Data: make([]byte, facade.MaxReliableSize+1)}, facade.ErrTooLarge},
	} {
		_, err := p.Request(bad.request)
		storeExpect(t, what, err, bad.want)
	}
	storeMust(t, p.Close())
	_, err := p.Request(countingRequest("n", ""))
	storeExpect(t, "a closed node", err, facade.ErrClosed)
}

func TestARequestThatOnlyReadsWritesNothing(t *testing.T) {
	s := newStoreStage(t, operator.Config{Services: map[string]operator.Service{
		"look": func(*operator.Tx, operator.Request) ([]byte, error) { return []byte("a door"), nil },
	}})
	p, before := s.player(), s.op.Stats().Saves
	if p.expectAnswer(p.send(facade.Request{Service: "look"}), "a door"); s.op.Stats().Saves != before {
		t.Error("it has caused a commit")
	}
}
