package sim

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/throng/throng/facade"
)

func TestHomeMixIsDealtExactly(t *testing.T) {
	var orders [2][]NAT
	for seed := range orders {
		dealer, err := RunConfig{NAT: "home", Seed: uint64(seed)}.natDealer(100, nil)
		if err != nil {
			t.Fatal(err)
		}
		var counts natMix
		for range 100 {
			kind := dealer.deal()
			orders[seed] = append(orders[seed], kind)
			counts[kind]++
		}
		if counts != homeMix {
			t.Errorf("dealt %v", counts)
		}
	}
	if slices.Equal(orders[0], orders[1]) {
		t.Error("two seeds gave one order")
	}
}

func TestRunTakesAndReportsItsNAT(t *testing.T) {
	for _, bad := range []RunConfig{{Scenario: "walk", NAT: "cone"}, {Scenario: "walk", NAT: "home", Real: true}} {
		if _, err := Run(t.Context(), bad); !errors.Is(err, facade.ErrInvalid) || !strings.Contains(err.Error(), "NAT") {
			t.Errorf("%+v gave %v", bad, err)
		}
	}
	config := RunConfig{Scenario: "walk", NAT: "home", Peers: 10}
	if got := jsonOf(t, mustRun(t, config)); !strings.Contains(got, `"nat":"home"`) || got != jsonOf(t, mustRun(t, config)) {
		t.Errorf("the run does not name its NAT, or does not repeat: %s", got)
	}
}
