package operator_test

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
)

const (
	ledgerKills   = 50
	ledgerPlayers = 4
	// Each player has this many requests under way.
	ledgerWindow = 8
)

// ledgerOperator counts how often each payment has been made, and how many there are in all. A chain of tasks does likewise
// with its links, so that one which was lost or ran twice shows.
func ledgerOperator(store string) operator.Config {
	config := countingOperator()
	record := func(tx *operator.Tx, book, entry string) ([]byte, error) {
		_, entryErr := raiseStoredCount(tx, book+"/"+entry)
		total, err := raiseStoredCount(tx, book)
		return total, errors.Join(entryErr, err)
	}
	link := func(number int) operator.Task {
		return operator.Task{Handler: "link", Data: []byte(strconv.Itoa(number)), After: time.Millisecond}
	}
	config.Store, config.SaveEvery = store, 20*time.Millisecond
	config.Setup = func(tx *operator.Tx) error {
		return errors.Join(tx.Schedule(link(0)), tx.Schedule(countingTask("tick", 0, 10*time.Millisecond)))
	}
	config.Services["pay"] = func(tx *operator.Tx, r operator.Request) ([]byte, error) { return record(tx, "paid", string(r.Data)) }
	config.Tasks["link"] = func(tx *operator.Tx, task operator.Task) error {
		number, numberErr := strconv.Atoi(string(task.Data))
		_, err := record(tx, "links", string(task.Data))
		return errors.Join(numberErr, err, tx.Schedule(link(number+1)))
	}
	return config
}

// serveLedger is the child. It gives its address once both kinds of task have resumed, and runs until it is killed.
func serveLedger(t *testing.T, store string) {
	node := joinOnLoopback(t, facade.Config{Key: storeKey(1)})
	op, err := operator.Attach(node, ledgerOperator(store))
	storeMust(t, err)
	links, ticks, frames := storedCountIn(t, op, "links"), storedCountIn(t, op, "tick"), time.Tick(time.Millisecond)
	for storedCountIn(t, op, "links") == links || storedCountIn(t, op, "tick") == ticks {
		<-frames
	}
	fmt.Println(node.Addr())
	// Its input ends if the parent dies.
	_, _ = os.Stdin.Read(make([]byte, 1))
}

// A ledgerPlayer outlasts the operator's processes, and sends what had no answer again under the same key.
type ledgerPlayer struct {
	number, sent int
	unanswered   map[string]bool
	node         *facade.Node
	underWay     map[facade.RequestID]string
}

func (p *ledgerPlayer) join(t *testing.T, addr string) {
	p.node, p.underWay = joinOnLoopback(t, facade.Config{Key: storeKey(byte(10 + p.number)), Seeds: []string{addr}}), map[facade.RequestID]string{}
	for payment := range p.unanswered {
		p.pay(t, payment)
	}
}

func (p *ledgerPlayer) pay(t *testing.T, payment string) {
	id, err := p.node.Request(facade.Request{Service: "pay", Key: payment, Data: []byte(payment), Operator: facade.PeerIDOf(storeKey(1))})
	storeMust(t, err)
	p.underWay[id], p.unanswered[payment] = payment, true
}

func (p *ledgerPlayer) fillWindow(t *testing.T) {
	for ; len(p.unanswered) < ledgerWindow; p.sent++ {
		p.pay(t, fmt.Sprint(p.number, "-", p.sent))
	}
}

// poll notes the place in the ledger that each answer gives its payment.
func (p *ledgerPlayer) poll(t *testing.T, places map[string]string) {
	for _, event := range p.node.Poll() {
		answer, ok := event.(facade.Answered)
		if !ok {
			continue
		}
		payment, place := p.underWay[answer.ID], string(answer.Data)
		if errors.Is(answer.Err, facade.ErrBusy) || errors.Is(answer.Err, facade.ErrUnreachable) {
			p.pay(t, payment)
			continue
		}
		storeMust(t, answer.Err)
		if earlier, taken := places[place]; taken {
			t.Fatalf("payment %s was acknowledged as number %s and lost, since %s has that now", earlier, place, payment)
		}
		places[place] = payment
		delete(p.unanswered, payment)
	}
}

func startLedger(t *testing.T, store string) (addr string, kill func()) {
	child := storeChild(t, store)
	child.Stderr = os.Stderr
	_, inErr := child.StdinPipe()
	output, outErr := child.StdoutPipe()
	storeMust(t, errors.Join(inErr, outErr, child.Start()))
	lines := bufio.NewReader(output)
	addr, _ = lines.ReadString('\n')
	if !strings.Contains(addr, "127.0.0.1") {
		rest, _ := lines.ReadString(0)
		t.Fatalf("the operator has not started: %v\n%s%s", child.Wait(), addr, rest)
	}
	return strings.TrimSpace(addr), func() {
		storeMust(t, child.Process.Kill())
		if child.Wait() == nil {
			t.Fatal("the operator had ended by itself")
		}
	}
}

func TestKillsUnderLoadLoseNoAcknowledgedWriteAndRepeatNone(t *testing.T) {
	if store := os.Getenv(storeChildVariable); store != "" {
		serveLedger(t, store)
		return
	}
	onlyOnFiles(t)
	t.Parallel()
	store, places, frames := filepath.Join(t.TempDir(), "ledger.db"), map[string]string{}, time.Tick(time.Millisecond)
	var players []*ledgerPlayer
	for number := range ledgerPlayers {
		players = append(players, &ledgerPlayer{number: number, unanswered: map[string]bool{}})
	}
	for range ledgerKills {
		addr, kill := startLedger(t, store)
		for _, p := range players {
			p.join(t, addr)
		}
		for enough := len(places) + 1 + rand.IntN(200); len(places) < enough; <-frames {
			for _, p := range players {
				p.poll(t, places)
				p.fillWindow(t)
			}
		}
		kill()
		for _, p := range players {
			p.poll(t, places)
			// A goodbye to the dead operator takes its time, and nothing waits for it but the test's end.
			go func(node *facade.Node) { _ = node.Close() }(p.node)
		}
	}

	node := joinOnLoopback(t, facade.Config{Key: storeKey(1)})
	op, err := operator.Attach(node, ledgerOperator(store))
	storeMust(t, err)
	storeMust(t, op.Update(func(tx *operator.Tx) error {
		for _, payment := range places {
			if tx.Get("paid/"+payment) == nil {
				t.Errorf("payment %s was acknowledged, and is lost", payment)
			}
		}
		return nil
	}))
	sent := 0
	for _, p := range players {
		for p.join(t, node.Addr()); len(p.unanswered) > 0; <-frames {
			p.poll(t, places)
		}
		sent += p.sent
	}
	storeMust(t, op.Update(func(tx *operator.Tx) error {
		auditLedger(t, tx, sent)
		return nil
	}))
	t.Logf("%d kills, %d payments and %d links of the chain", ledgerKills, sent, storedCountIn(t, op, "links"))
}

func auditLedger(t *testing.T, tx *operator.Tx, payments int) {
	for book, want := range map[string]int{"paid": payments, "links": max(storedCount(tx, "links"), ledgerKills)} {
		entries := 0
		for entry, times := range tx.Scan(book + "/") {
			if entries++; string(times) != "1" {
				t.Errorf("%s has taken effect %s times", entry, times)
			}
		}
		if total := storedCount(tx, book); entries != want || total != want {
			t.Errorf("%q has %d entries and a total of %d, want %d", book, entries, total, want)
		}
	}
}
