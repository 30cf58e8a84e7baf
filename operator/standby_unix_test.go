//go:build unix

package operator_test

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/pgtest"
	"github.com/throng/throng/operator"
)

var (
	failovers = flag.Int("failovers", 4, "kill or pause the active operator this many times")
	childLogs = flag.Bool("child-logs", false, "show the logs of the operator and its standby")
)

// standByLedger is the child. It says when it stands by and when it serves, and runs until it is killed.
func standByLedger(t *testing.T, store, seed string) {
	settings := operator.Settings{
		Node:     facade.Config{World: storeWorld, Key: storeKey(1), Listen: "127.0.0.1:0", Seeds: []string{seed}, Upstream: facade.Unlimited},
		Operator: ledgerOperator(store),
		OnStart:  func(*operator.Operator) { fmt.Println("active") },
	}
	settings.Operator.Logger = slog.New(slog.NewTextHandler(os.Stdout, nil))
	settings.Node.Logger = settings.Operator.Logger
	go func() {
		_, _ = os.Stdin.Read(make([]byte, 1)) // Its input ends if the parent dies.
		os.Exit(1)
	}()
	storeMust(t, settings.Run(t.Context()))
}

// A pair is an operator and its standby, under the load of some players.
type pair struct {
	*testing.T
	order           string
	active, standby *exec.Cmd
	said            chan said
	players         []*ledgerPlayer
	places          map[string]string
}

type said struct {
	by   *exec.Cmd
	line string
}

func (p *pair) launch() {
	child := storeChild(p.T, p.order)
	child.Stderr = os.Stderr
	_, inErr := child.StdinPipe()
	output, outErr := child.StdoutPipe()
	storeMust(p, errors.Join(inErr, outErr, child.Start()))
	go func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			p.said <- said{child, lines.Text()}
		}
		_ = child.Wait()
	}()
}

func (p *pair) await(what string, done func() bool) {
	p.Helper()
	for frames, deadline := time.Tick(2*time.Millisecond), time.Now().Add(time.Minute); !done(); {
		select {
		case s := <-p.said:
			if *childLogs || strings.Contains(s.line, "_test.go") {
				p.Log(s.by.Process.Pid, s.line)
			}
			if s.line == "active" {
				p.active = s.by
			} else if strings.Contains(s.line, "standing by") {
				p.standby = s.by
			}
		case now := <-frames:
			if now.After(deadline) {
				p.Fatalf("not in a minute: %s", what)
			}
			for _, player := range p.players {
				player.poll(p.T, p.places)
				player.fillWindow(p.T)
			}
		}
	}
}

// awaitService returns how long it takes until each player has the answer to a payment that it makes from now on.
func (p *pair) awaitService() time.Duration {
	began := time.Now()
	var next []int
	for _, player := range p.players {
		next = append(next, player.sent)
	}
	p.await("every player is served", func() bool {
		return !slices.ContainsFunc(p.players, func(player *ledgerPlayer) bool {
			return player.sent <= next[player.number] || player.unanswered[fmt.Sprint(player.number, "-", next[player.number])]
		})
	})
	return time.Since(began)
}

func (p *pair) settle() {
	p.await("one serves and one stands by", func() bool { return p.active != nil && p.standby != nil && p.active != p.standby })
	enough := len(p.places) + 100 + rand.IntN(200)
	p.await("some payments", func() bool { return len(p.places) >= enough })
}

// It restarts the server, and so is not parallel.
func TestAStandbyTakesOverAndNoPaymentIsLostOrRepeated(t *testing.T) {
	if store, seed, ok := strings.Cut(os.Getenv(storeChildVariable), " "); ok {
		standByLedger(t, store, seed)
		return
	}
	store, seed := pgtest.URL(t), joinOnLoopback(t, facade.Config{})
	p := &pair{T: t, order: store + " " + seed.Addr(), said: make(chan said, 1024), places: map[string]string{}}
	p.launch()
	p.launch()
	for number := range ledgerPlayers {
		p.players = append(p.players, &ledgerPlayer{number: number, unanswered: map[string]bool{}})
		p.players[number].join(t, seed.Addr())
	}
	waits := map[string][]time.Duration{}
	for round := range *failovers {
		p.settle()
		old := p.active
		if p.active, p.standby = nil, nil; round%2 == 0 {
			storeMust(t, old.Process.Kill())
			waits["kill"] = append(waits["kill"], p.awaitService())
			p.launch()
		} else {
			storeMust(t, old.Process.Signal(syscall.SIGSTOP))
			waits["pause"] = append(waits["pause"], p.awaitService())
			storeMust(t, old.Process.Signal(syscall.SIGCONT))
			p.await("the old one stands by", func() bool { return p.standby == old })
			waits["waking"] = append(waits["waking"], p.awaitService())
		}
		if round%4 == 3 {
			p.settle()
			pgtest.Control(t, "restart", "-m", []string{"immediate", "fast"}[round/4%2])
			waits["restart"] = append(waits["restart"], p.awaitService())
		}
	}
	p.settle()
	storeMust(t, errors.Join(p.standby.Process.Kill(), p.active.Process.Kill()))

	op, err := operator.Attach(joinOnLoopback(t, facade.Config{Key: storeKey(1), Seeds: []string{seed.Addr()}}), ledgerOperator(store))
	storeMust(t, err)
	sent := 0
	for _, player := range p.players {
		for frames := time.Tick(time.Millisecond); len(player.unanswered) > 0; <-frames {
			player.poll(t, p.places)
		}
		sent += player.sent
	}
	storeMust(t, op.Update(func(tx *operator.Tx) error {
		auditLedger(t, tx, sent)
		return nil
	}))
	t.Logf("%d payments", sent)
	for fault, took := range waits {
		slices.Sort(took)
		t.Logf("%d %s: served after %.2f median-s-%[2]s %.2[4]f worst-s-%[2]s", len(took), fault, took[len(took)/2].Seconds(), took[len(took)-1].Seconds())
		fmt.Printf(`{"served_after_%s_max_s": %.3f}`+"\n", fault, took[len(took)-1].Seconds())
	}
}
