package priority

import (
	"testing"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/seam"
)

const home = 125_000

// dialsIn counts those that a node starts in ten seconds, if it always has one waiting and sends so many bytes a second.
func dialsIn(sending uint64, refused bool) (dials int, b *Budget) {
	b, now, total := NewBudget(home), seam.Time(time.Hour), uint64(0)
	for range 100 {
		now, total = now.Add(100*time.Millisecond), total+sending/10
		for b.Spent(now, seam.Spent{Total: total}); b.Dial(now, 0); dials++ {
			if refused {
				b.Caused(now, seam.DialFailed{Err: failure.ErrBusy})
			}
		}
	}
	return dials, b
}

func TestHandshakesGiveWayButNeverStop(t *testing.T) {
	free, idle := dialsIn(home/2, false)
	if free*DialCost < 9*home*9/10 || free*DialCost > 10*home {
		t.Errorf("%d dials went on an uplink with room", free)
	}
	few, full := dialsIn(2*home, false)
	if few < 20 || few > 40 {
		t.Errorf("%d dials went on a full uplink", few)
	}
	if slow := full.Answers(); slow.PerSecond <= 0 || slow.Burst < 1 || slow.PerSecond > idle.Answers().PerSecond*2/3 {
		t.Errorf("it answers at %+v, and otherwise at %+v", slow, idle.Answers())
	}
	if refused, _ := dialsIn(home/2, true); refused > free/2 || refused < few {
		t.Errorf("%d dials went while all were refused", refused)
	}
}
