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
	// Each has broken a promise. Those that still do are in docs/figures.md.
	for _, seed := range []uint64{
		11, 15, 32, 41, 52, 53, 55, 57, 58, 61, 64, 66, 71, 74, 77, 94, 100, 139, 149, 218, 226, 242, 253, 263, 294, 311, 326,
		337, 356, 383, 393, 427, 450, 460, 468, 485, 499,
	} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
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
