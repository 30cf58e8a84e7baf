package operator_test

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/story"
	"github.com/throng/throng/operator"
	"github.com/throng/throng/sim"
)

func TestOneStoreServesCompatibleVersions(t *testing.T) {
	network := sim.NewNetwork(sim.NetworkConfig{Seed: story.Seed(t), Delay: 50 * time.Millisecond})
	store := filepath.Join(t.TempDir(), "store")
	join := func(version string, key []byte) *facade.Node {
		node, err := network.Join(facade.Config{
			World: "test", Version: version, Compatible: facade.Versions("1.*"), Key: key, Operators: []facade.PeerID{facade.PeerIDOf(storeKey(1))},
		})
		storeMust(t, err)
		return node
	}
	var answers []string
	for _, own := range []string{"1.0", "1.1"} {
		node := join(own, storeKey(1))
		sign := func(tx *operator.Tx, request operator.Request) ([]byte, error) {
			version, _ := node.VersionOf(request.From.Peer)
			book := slices.Concat(tx.Get("book"), []byte(" "+version))
			return book, tx.Put("book", book)
		}
		op, err := operator.Attach(node, operator.Config{Store: store, Services: map[string]operator.Service{"sign": sign}})
		storeMust(t, err)
		for _, theirs := range []string{"1.0", "1.1"} {
			player := join(theirs, nil)
			network.Advance(3 * time.Second)
			_, err := player.Request(facade.Request{Service: "sign"})
			storeMust(t, err)
			network.Advance(3 * time.Second)
			for _, event := range player.Poll() {
				if answer, ok := event.(facade.Answered); ok {
					storeMust(t, answer.Err)
					answers = append(answers, string(answer.Data))
				}
			}
			storeMust(t, player.Close())
		}
		storeMust(t, op.Close())
		storeMust(t, node.Close())
		network.Advance(3 * time.Second)
	}
	if len(answers) != 4 || answers[3] != " 1.0 1.1 1.0 1.1" {
		t.Errorf("the answers are %q", answers)
	}
}
