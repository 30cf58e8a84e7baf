package transport

import (
	"testing"
	"time"
)

func TestALinkThatBroughtOnlyFramesIsRedialledInTime(t *testing.T) {
	w, a, b := linked(t)
	a.to(b).Tend(true)
	w.Loss = 1
	for range 38 {
		a.send(b)
		b.send(a)
		w.Advance(100 * time.Millisecond)
	}
	w.Break(b.Host, false)
	w.Loss = 0
	w.Advance(10 * time.Second)
	wantEndings(t, a)
	wantReceived(t, a, 39)
}
