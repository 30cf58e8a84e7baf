package operator_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"flag"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/pgtest"
	"github.com/throng/throng/internal/story"
	"github.com/throng/throng/operator"
	"github.com/throng/throng/sim"
)

const (
	storeWorld = "keep"
	storeFrame = 50 * time.Millisecond
)

// storeOperators are those that the tests' games name. The second seldom runs.
var storeOperators = []facade.PeerID{facade.PeerIDOf(storeKey(1)), facade.PeerIDOf(storeKey(9))}

// A storeStage is an open world with a seed, and an operator that can be restarted on its store.
type storeStage struct {
	*testing.T
	network *sim.Network
	seed    *facade.Node
	config  operator.Config
	op      *operator.Operator
	players []*storePlayer
}

// A storePlayer is a node and all that it has been told.
type storePlayer struct {
	*facade.Node
	stage   *storeStage
	events  []facade.Event
	answers map[facade.RequestID]facade.Answered
}

func storeMust(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func storeExpect(tb testing.TB, what string, err, want error) {
	tb.Helper()
	if !errors.Is(err, want) {
		tb.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func storeKey(number byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{number}, ed25519.SeedSize))
}

func joinOnLoopback(tb testing.TB, config facade.Config) *facade.Node {
	tb.Helper()
	if config.World, config.Operators = storeWorld, storeOperators; config.Listen == "" {
		config.Listen = "127.0.0.1:0"
	}
	node, err := facade.Join(tb.Context(), config)
	storeMust(tb, err)
	tb.Cleanup(func() { _ = node.Close() })
	return node
}

func newStoreStage(t *testing.T, config operator.Config) *storeStage {
	return newStoreStageOn(t, 1, 0.01, config)
}

// newFileStage is for a test of what only a file has.
func newFileStage(t *testing.T, config operator.Config) *storeStage {
	onlyOnFiles(t)
	return newStoreStage(t, config)
}

func onlyOnFiles(t *testing.T) {
	if pgtest.Available() {
		t.Skip("it is about the file")
	}
}

func newStoreStageOn(t *testing.T, seed uint64, loss float64, config operator.Config) *storeStage {
	t.Parallel()
	if config.Store == "" {
		config.Store = pgtest.Store(t)
	}
	s := &storeStage{T: t, config: config, network: sim.NewNetwork(sim.NetworkConfig{
		Seed: story.Variant(t, seed), Delay: 50 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: loss,
	})}
	s.seed = s.join(nil)
	s.start()
	s.run(2 * time.Second) // It serves once it has joined, and found no other with its key.
	return s
}

func (s *storeStage) join(key ed25519.PrivateKey) *facade.Node {
	s.Helper()
	node, err := s.network.Join(facade.Config{World: storeWorld, Key: key, Operators: storeOperators})
	storeMust(s, err)
	return node
}

func (s *storeStage) attach(node *facade.Node, config operator.Config) *operator.Operator {
	s.Helper()
	op, err := operator.Attach(node, config)
	storeMust(s, err)
	s.Cleanup(func() { _ = op.Close() })
	return op
}

func (s *storeStage) start() {
	s.Helper()
	s.op = s.attach(s.join(storeKey(1)), s.config)
}

func (s *storeStage) stop() { storeMust(s, s.op.Node().Close()) }

// crash leaves the store as it is on disk now, which Close alone would add to.
func (s *storeStage) crash() {
	s.network.Crash(s.op.Node())
	if pgtest.Available() {
		pgtest.Exec(s, s.config.Store, `UPDATE throng_stores SET holder = ''; UPDATE throng_leases SET holder = ''`)
		_ = s.op.Close()
		return
	}
	onDisk := storeDataOf(s, s.config.Store, s.op.Stats().StoreBytes)
	storeMust(s, s.op.Close())
	storeMust(s, os.WriteFile(s.config.Store, onDisk, 0o600))
}

// storeDataOf leaves out the megabytes that a store's file has in reserve.
func storeDataOf(tb testing.TB, path string, size int64) []byte {
	file, err := os.Open(path)
	storeMust(tb, err)
	data := make([]byte, size)
	_, err = file.ReadAt(data, 0)
	storeMust(tb, errors.Join(err, file.Close()))
	return data
}

// player joins a game whose avatar sees 100 units from the origin.
func (s *storeStage) player() *storePlayer { return s.playerOn(s.join(nil)) }

func (s *storeStage) playerOn(node *facade.Node) *storePlayer {
	p := &storePlayer{Node: node, stage: s, answers: map[facade.RequestID]facade.Answered{}}
	_, err := p.Spawn(facade.EntityConfig{Kind: "avatar", Interest: 100})
	storeMust(s, err)
	s.players = append(s.players, p)
	return p
}

func (s *storeStage) run(d time.Duration) {
	for range d / storeFrame {
		s.network.Advance(storeFrame)
		for _, p := range s.players {
			for _, event := range p.Poll() {
				if answer, ok := event.(facade.Answered); ok {
					if _, again := p.answers[answer.ID]; again {
						s.Errorf("request %d is answered twice", answer.ID)
					}
					p.answers[answer.ID] = answer
				}
				p.events = append(p.events, event)
			}
		}
	}
}

func (s *storeStage) within(d time.Duration, what string, done func() bool) {
	s.Helper()
	for ; !done(); d -= storeFrame {
		if d <= 0 {
			s.Fatalf("not in time: %s", what)
		}
		s.run(storeFrame)
	}
}

func (s *storeStage) update(change func(*operator.Tx) error) {
	s.Helper()
	storeMust(s, s.op.Update(change))
}

func (s *storeStage) count(key string) int { return storedCountIn(s, s.op, key) }

func (s *storeStage) expectCount(key string, want int) {
	s.Helper()
	if got := s.count(key); got != want {
		s.Errorf("%q has been counted %d times, want %d", key, got, want)
	}
}

func (p *storePlayer) send(request facade.Request) facade.RequestID {
	p.stage.Helper()
	id, err := p.Request(request)
	storeMust(p.stage, err)
	return id
}

func (p *storePlayer) await(id facade.RequestID) facade.Answered {
	p.stage.Helper()
	p.stage.within(31*time.Second, "an answer", func() bool { return p.answers[id].ID == id })
	return p.answers[id]
}

func (p *storePlayer) ask(service, data string) facade.Answered {
	p.stage.Helper()
	return p.await(p.send(facade.Request{Service: service, Data: []byte(data)}))
}

func (p *storePlayer) expectAnswer(id facade.RequestID, want string) {
	p.stage.Helper()
	if answer := p.await(id); answer.Err != nil || string(answer.Data) != want {
		p.stage.Errorf("the answer is %q and %v, want %q", answer.Data, answer.Err, want)
	}
}

func (p *storePlayer) lists(id facade.EntityID) bool {
	_, ok := p.Replica(id)
	return ok
}

func storedCount(tx *operator.Tx, key string) int {
	count, _ := strconv.Atoi(string(tx.Get(key)))
	return count
}

func storedCountIn(tb testing.TB, op *operator.Operator, key string) (count int) {
	tb.Helper()
	storeMust(tb, op.Update(func(tx *operator.Tx) error {
		count = storedCount(tx, key)
		return nil
	}))
	return count
}

func raiseStoredCount(tx *operator.Tx, key string) ([]byte, error) {
	raised := []byte(strconv.Itoa(storedCount(tx, key) + 1))
	return raised, tx.Put(key, raised)
}

// countingOperator has a service and a task "count", which add one to the value that their data names.
func countingOperator() operator.Config {
	return operator.Config{
		// No handler overruns just because the machine is busy.
		Timeout: time.Minute,
		Services: map[string]operator.Service{
			"count": func(tx *operator.Tx, r operator.Request) ([]byte, error) { return raiseStoredCount(tx, string(r.Data)) },
		},
		Tasks: map[string]operator.TaskHandler{
			"count": func(tx *operator.Tx, task operator.Task) error {
				_, err := raiseStoredCount(tx, string(task.Data))
				return err
			},
		},
	}
}

func countingRequest(name, key string) facade.Request {
	return facade.Request{Service: "count", Data: []byte(name), Key: key}
}

func countingTask(name string, after, every time.Duration) operator.Task {
	return operator.Task{Key: name, Handler: "count", Data: []byte(name), After: after, Every: every}
}

// storeChildVariable tells a test that it is the child process, and what to do.
const storeChildVariable = "THRONG_TEST_STORE_CHILD"

// storeChild runs the same test in a process that does not outlast it.
func storeChild(t *testing.T, order string) *exec.Cmd {
	binary, err := os.Executable()
	storeMust(t, err)
	child := exec.CommandContext(t.Context(), binary, "-test.run=^"+t.Name()+"$", "-test.timeout="+flag.Lookup("test.timeout").Value.String())
	child.Env = append(os.Environ(), storeChildVariable+"="+order)
	return child
}
