package measure

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throng/throng/sim/internal/course"
)

// BenchmarkASecondOfACrowd judges 1,000 peers who all see and list each other: 20 checks and a sample.
func BenchmarkASecondOfACrowd(b *testing.B) {
	const peers = 1000
	random := rand.New(rand.NewPCG(1, 1))
	place := func() course.Vec { return course.Vec{X: 200 * random.Float64(), Y: 200 * random.Float64()} }
	j := NewJudge(peers, Span{0, time.Hour})
	replicas := make([]Replica, peers)
	for peer, entity := range random.Perm(peers) {
		from := place()
		j.Spawn(entity, longAgo, Entity{Interest: 300, Path: course.NewPath([]course.Waypoint{{Position: from}, {At: time.Hour, Position: place()}})})
		replicas[peer] = Replica{entity, from}
		for other := range peers {
			j.Appeared(peer, other)
		}
	}
	for now := second; b.Loop(); now += second {
		checkThrough(j, now-second+step, now)
		j.Sample(now, func(yield func(View) bool) {
			for peer := 0; peer < peers && yield(View{Peer: peer, At: now, Replicas: replicas}); {
				peer++
			}
		})
	}
	if aware := j.aware.value(); aware != 1 {
		b.Errorf("awareness is %v", aware)
	}
}
