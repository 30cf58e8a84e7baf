package priority

import (
	"testing"
	"time"

	"github.com/throng/throng/internal/seam"
)

const (
	upstream = 100_000
	start    = seam.Time(time.Hour)
)

func TestGreedySenderGetsTheUsableShare(t *testing.T) {
	b, sent := NewBudget(upstream), 0
	for now := start; now < start.Add(100*time.Second); now = now.Add(16 * time.Millisecond) {
		for b.Spare(now) > 0 {
			b.Sent(now, seam.Send{Data: make([]byte, 100)})
			sent += 100 + PacketOverhead
		}
	}
	if share := float64(sent) / 100 / upstream; share < usableShare-0.01 || share > usableShare+0.01 {
		t.Fatalf("%.3f of the upstream was used", share)
	}
}

func TestDebtIsForgivenAndSavingsLapse(t *testing.T) {
	b := NewBudget(upstream)
	for range 1000 {
		b.Sent(start, seam.Dial{})
		b.Caused(start, seam.Connected{})
	}
	if b.Spare(start.Add(debtTime/2)) >= 0 || b.Spare(start.Add(debtTime+time.Millisecond)) <= 0 {
		t.Fatal("the debt should last for debtTime")
	}
	if saved := b.Spare(start.Add(time.Hour)); saved != int(usableShare*upstream*savingTime.Seconds()) {
		t.Fatalf("%d bytes were saved", saved)
	}
}
