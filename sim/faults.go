package sim

import (
	"context"
	"io"

	"github.com/throng/throng/sim/internal/faultrun"
)

// RunFaults makes a small random world from seed, and plays it through bursts of loss, duplication,
// reordering, partitions, crashes, restarts, sleeps, changes of address and leaps of clocks. It
// checks what package facade promises throughout, and that all is well again within 20 s of the
// last fault. A seed takes about a second.
//
// The story of the run goes to log, which may be nil. The error names the first promise that was
// broken, when, and the command that replays the run; or it is the context's.
func RunFaults(ctx context.Context, seed uint64, log io.Writer) error {
	return faultrun.Run(ctx, seed, log)
}
