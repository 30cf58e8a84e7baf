package demo

import (
	"testing"
	"time"
)

func TestAnActionStaysInTheEventLogWhileTheChartsCoverIt(t *testing.T) {
	var d eventLog
	d.write(0, "action", "pressed")
	for second := 1; second <= 2*chartSeconds; second++ {
		d.write(time.Duration(second)*time.Second, "cell", "news")
		if kept := d.entries[0].Kind == "action"; kept != (second <= chartSeconds) || len(d.entries) > keptEvents {
			t.Fatalf("after %d s, %d entries begin with %+v", second, len(d.entries), d.entries[0])
		}
	}
}
