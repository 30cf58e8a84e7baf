package facade_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

// BenchmarkRoom has one member, or all, broadcast 20 reliable bytes a few times a frame, which is more than a host with 1 Mbit/s up
// passes on. It reports how many reach the last member in a virtual second. Run it with -benchtime 1x.
func BenchmarkRoom(b *testing.B) {
	const warmUp, measured = 10 * time.Second, 10 * time.Second
	for _, c := range []struct{ size, senders, times int }{{8, 1, 5}, {8, 8, 1}, {8, 8, 5}, {64, 1, 5}, {64, 64, 1}, {64, 64, 5}} {
		b.Run(fmt.Sprintf("%d-of-%d-times-%d", c.senders, c.size, c.times), func(b *testing.B) {
			for b.Loop() {
				s := newStageFor(b, 1, 0.01)
				members := s.match(c.size)
				s.network.SetLink(members[0].Node, sim.LinkConfig{Upstream: 125_000})
				flood := func() {
					for _, m := range slices.Repeat(members[c.size-c.senders:], c.times) {
						if err := m.room.Broadcast("move", make([]byte, 20), facade.Reliable); !errors.Is(err, facade.ErrBusy) {
							s.must(err)
						}
					}
				}
				s.watch(warmUp, flood)
				last := members[c.size-1]
				last.events = nil
				s.watch(measured, flood)
				if left := len(last.room.Members()); left != c.size {
					b.Fatalf("%d members are left", left)
				}
				b.ReportMetric(float64(len(eventsOf[facade.RoomReceived](last.game)))/measured.Seconds(), "messages/s")
			}
		})
	}
}
