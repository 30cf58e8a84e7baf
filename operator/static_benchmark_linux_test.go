package operator_test

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/pgtest"
	"github.com/throng/throng/operator"
)

var structures = flag.Int("structures", 0, "measure an operator with a world of this many")

func townCentre(town int) facade.Vec {
	return facade.Vec{X: float64(town%32) * 2000, Y: float64(town/32) * 2000}
}

// The operator has a process of its own, so that the memory is its alone. A hundred players walk about, each in its own town
// if there are enough, and all go to another halfway.
func TestMeasureALargeWorld(t *testing.T) {
	if store := os.Getenv(storeChildVariable); store != "" {
		node := joinOnLoopback(t, facade.Config{Key: storeKey(1), Upstream: facade.Unlimited})
		_, err := operator.Attach(node, operator.Config{Store: store})
		storeMust(t, err)
		fmt.Println(node.Addr())
		_, _ = os.Stdin.Read(make([]byte, 1)) // Its input ends if the parent dies.
		return
	}
	if *structures == 0 {
		t.Skip("give -structures")
	}
	store, random, towns := pgtest.Store(t), rand.New(rand.NewPCG(1, 2)), (*structures+townSize-1)/townSize
	builder := joinOnLoopback(t, facade.Config{Key: storeKey(1)})
	op, err := operator.Attach(builder, operator.Config{Store: store})
	storeMust(t, err)
	began := time.Now()
	for town := range towns {
		storeMust(t, op.Update(func(tx *operator.Tx) error { _, err := buildIn(tx, random, townCentre(town), townSize); return err }))
	}
	t.Logf("%d structures %.0f build-s %d store-mb", op.Stats().Static, time.Since(began).Seconds(), op.Stats().StoreBytes/1e6)
	storeMust(t, builder.Close())

	child := storeChild(t, store)
	_, inErr := child.StdinPipe()
	output, outErr := child.StdoutPipe()
	began = time.Now()
	storeMust(t, errors.Join(inErr, outErr, child.Start()))
	addr, err := bufio.NewReader(output).ReadString('\n')
	storeMust(t, err)
	fmt.Printf(`{"start_s": %.3f}`+"\n", time.Since(began).Seconds())

	var players []*facade.Node
	for range 100 {
		node := joinOnLoopback(t, facade.Config{Seeds: []string{strings.TrimSpace(addr)}})
		_, err := node.Spawn(facade.EntityConfig{Scene: "lobby", Interest: 250})
		storeMust(t, err)
		players = append(players, node)
	}
	for _, first := range []int{0, towns / 2} {
		t.Logf("%.1f fill-s", walkInTowns(t, players, first, towns).Seconds())
	}
	status := storeBytes(t, fmt.Sprintf("/proc/%d/status", child.Process.Pid))
	peak, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	fmt.Printf(`{"peak_mb": %d}`+"\n", peak*1024/1e6)
}

// walkInTowns takes 10 s, and returns how long it was until all players saw their whole towns.
func walkInTowns(t *testing.T, players []*facade.Node, first, towns int) (filled time.Duration) {
	began := time.Now()
	for frame, frames := 0, time.Tick(100*time.Millisecond); filled == 0 || time.Since(began) < 10*time.Second; frame++ {
		angle, whole := time.Since(began).Seconds()/8, true
		for i, node := range players {
			avatar, centre := slices.Collect(node.Entities())[0], townCentre((first+i)%towns)
			if pose := at(centre.X+40*math.Cos(angle), centre.Y+40*math.Sin(angle)); frame == 0 {
				storeMust(t, avatar.Teleport("", pose))
			} else {
				storeMust(t, avatar.Move(pose))
			}
			node.Poll()
			whole = whole && (filled > 0 || avatar.Ready() && len(slices.Collect(node.Replicas())) >= townSize)
		}
		if <-frames; whole && filled == 0 {
			filled = time.Since(began)
		} else if time.Since(began) > time.Minute {
			t.Fatal("some player lacks its town")
		}
	}
	return filled
}
