package sim_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/throng/throng/sim"
)

func TestPromisesHoldUnderFaults(t *testing.T) {
	// The later ones have each shown a fault: a slow recovery from back-off, events out of order, and a stale first view.
	for _, seed := range []uint64{1, 2, 3, 4, 11, 32, 52} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			if err := sim.RunFaults(t.Context(), seed, nil); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestFaultRunRepeats(t *testing.T) {
	story := func() string {
		var log strings.Builder
		err := sim.RunFaults(t.Context(), 5, &log)
		return fmt.Sprint(log.String(), err)
	}
	first := story()
	if second := story(); first != second || !strings.Contains(first, "FAULT") {
		t.Errorf("one seed told\n%s\nand then\n%s", first, second)
	}
}

func TestFaultRunStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := sim.RunFaults(ctx, 1, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}
