package virtual

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	_ "github.com/throng/throng/internal/seeded"
)

func TestQueueAgreesWithASortedList(t *testing.T) {
	spans := rapid.SampledFrom([]time.Duration{2, time.Millisecond, time.Second, time.Hour})
	rapid.Check(t, func(t *rapid.T) {
		q := new(queue)
		var list []event
		var now instant
		later := func() instant {
			return now + instant(rapid.Int64Range(0, int64(spans.Draw(t, "span"))).Draw(t, "wait"))
		}
		t.Repeat(map[string]func(*rapid.T){
			"push": func(*rapid.T) {
				at := later()
				q.push(at, nil)
				list = append(list, event{at: at, order: q.scheduled})
				slices.SortStableFunc(list, func(a, b event) int { return cmp.Compare(a.at, b.at) })
			},
			"pop": func(t *rapid.T) {
				limit := later()
				var want event
				due := len(list) > 0 && list[0].at <= limit
				if now = limit; due {
					want, list = list[0], list[1:]
					now = want.at
				}
				if got, ok := q.pop(limit); ok != due || got != want {
					t.Fatalf("popped %v, %v; want %v, %v", got, ok, want, due)
				}
			},
		})
	})
}
