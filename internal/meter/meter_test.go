package meter

import (
	"testing"
	"time"

	"github.com/throng/throng/internal/seam"
)

const start = seam.Time(time.Hour)

func TestTakeAllowsABurstAndThenTheRate(t *testing.T) {
	var b Bucket
	want := func(after time.Duration, count int) {
		t.Helper()
		taken := 0
		for b.Take(start.Add(after), 4, 10) {
			taken++
		}
		if taken != count {
			t.Errorf("after %v it gives %d, not %d", after, taken, count)
		}
	}
	want(0, 10)
	want(time.Second, 4)
	b.Refund()
	want(time.Second, 1)
	b.Fill(start.Add(time.Minute), 4, 0)
	b.Refund()
	want(time.Minute, 10)
}

func TestABucketPaysItsDebtAtThePresentRate(t *testing.T) {
	var b Bucket
	b.Fill(start, 100, 50)
	b.Tokens -= 250
	if tokens := b.Fill(start.Add(time.Second), 10, 5); tokens != -190 {
		t.Errorf("it has %g tokens", tokens)
	}
}

func TestAMeterSavesOnlySoMuch(t *testing.T) {
	var m Meter
	if m.Spend(start, 300, 100, time.Second); m.Debt(start) != 2*time.Second {
		t.Errorf("it owes %v", m.Debt(start))
	}
}
