package faultrun

import (
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

// Each case makes the run believe what its nodes were not told, or the reverse, which looks from
// outside like an engine that breaks a promise.
func TestChecksNoticeABrokenPromise(t *testing.T) {
	for want, deceive := range map[promise]func(*run, *player, *listing){
		listsTheNear:   func(_ *run, _ *player, l *listing) { _ = l.entity.original.Teleport("elsewhere", l.entity.pose) },
		changesInPoll:  func(_ *run, _ *player, l *listing) { l.properties["unheard of"] = []byte{} },
		converges:      func(_ *run, _ *player, l *listing) { l.entity.pose.Position.X += 2 * l.entity.tolerance },
		vanishesInTime: func(r *run, _ *player, l *listing) { r.stop(l.entity.owner, true) },
		deliversInOrder: func(r *run, p *player, l *listing) {
			twice := func(name string, data []byte, _ facade.Delivery) error {
				_ = p.Node.Send(l.entity.owner.Node.ID(), name, data, facade.Reliable)
				return p.Node.Send(l.entity.owner.Node.ID(), name, data, facade.Reliable)
			}
			r.send(p, "Send", twice)
		},
	} {
		t.Run(string(want), func(t *testing.T) {
			r, err := newRun(1, nil)
			if err != nil {
				t.Fatal(err)
			}
			r.world.scenes, r.world.side, r.resting = []string{""}, r.world.cellSize/100, true
			for range 4 {
				r.arrive()
			}
			playFor := func(d time.Duration) {
				end := r.now + d
				r.playWhile(t.Context(), func() bool { return r.now < end })
			}
			playFor(calmPlay)
			for _, p := range r.players {
				if r.broken == nil && len(p.listings) > 0 {
					deceive(r, p, p.listings[0])
					playFor(calmPlay)
					if r.broken == nil || !strings.Contains(r.broken.Error(), string(want)) {
						t.Fatalf("the run ended with %v", r.broken)
					}
					return
				}
			}
			t.Fatalf("nobody listed anything, or the run broke too soon: %v", r.broken)
		})
	}
}
