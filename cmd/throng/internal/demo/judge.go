package demo

import (
	"math"
	"time"

	"github.com/throng/throng/facade"
)

// The judge follows the simulator's measures, as sim.Measure defines them. It cannot tell a goodbye from a crash,
// and so gives each the longer time to vanish.
const (
	sampleEvery      = 250 * time.Millisecond
	spawnGrace       = 3 * time.Second
	vanishAfterCrash = 8 * time.Second
	surplusFactor    = 1.5
)

// The charts show this many seconds.
const chartSeconds = 120

// A tally adds up what some samples have found.
type tally struct {
	visible, seen, listed, surplus int
	errors                         float64
	sent                           uint64
	peerTime                       time.Duration
}

func (t *tally) add(u tally) {
	*t = tally{
		t.visible + u.visible, t.seen + u.seen, t.listed + u.listed, t.surplus + u.surplus, t.errors + u.errors, t.sent + u.sent, t.peerTime + u.peerTime,
	}
}

func (t tally) awareness() float64    { return float64(t.seen) / float64(t.visible) }
func (t tally) surplusShare() float64 { return float64(t.surplus) / float64(t.listed) }
func (t tally) meanError() float64    { return t.errors / float64(t.seen) }
func (t tally) upstream() float64     { return float64(t.sent) / t.peerTime.Seconds() }

// A judge compares what each node lists with the truth.
type judge struct {
	sampledAt time.Duration
	lives     map[facade.EntityID]life
	sent      map[*member]uint64
	// seconds are those that have ended, and the last of them is number count-1.
	seconds []tally
	count   int
	current tally
}

type life struct {
	from, until time.Duration
	last        body
}

func newJudge() judge { return judge{lives: map[facade.EntityID]life{}} }

func (j *judge) sample(now time.Duration, states []state) {
	for ; j.count < int(now/time.Second); j.count++ {
		j.seconds, j.current = append(j.seconds[max(0, len(j.seconds)+1-chartSeconds):], j.current), tally{}
	}
	j.noteLives(now, states)
	sent := make(map[*member]uint64, len(states))
	for i := range states {
		s := &states[i]
		if sent[s.member] = s.node.Stats().BytesSent; j.sent[s.member] != 0 {
			j.current.sent, j.current.peerTime = j.current.sent+sent[s.member]-j.sent[s.member], j.current.peerTime+now-j.sampledAt
		}
		if len(s.bodies) > 0 {
			j.judgeView(now, s)
		}
	}
	j.sent, j.sampledAt = sent, now
}

func (j *judge) noteLives(now time.Duration, states []state) {
	for _, s := range states {
		for _, b := range s.bodies {
			known, old := j.lives[b.ID]
			if !old {
				known.from = now
			}
			j.lives[b.ID] = life{known.from, now, b}
		}
	}
	for id, l := range j.lives {
		if now-l.until > vanishAfterCrash {
			delete(j.lives, id)
		}
	}
}

func (j *judge) judgeView(now time.Duration, s *state) {
	listed := map[facade.EntityID]facade.Vec{}
	for r := range s.node.Replicas() {
		listed[r.ID] = r.Pose.Position
		if l, lately := j.lives[r.ID]; !lately || l.until == now && !s.sees(&l.last, surplusFactor, func(*body) bool { return true }) {
			j.current.surplus++
		}
	}
	j.current.listed += len(listed)
	settled := func(b *body) bool { return now-j.lives[b.ID].from >= spawnGrace }
	for id, l := range j.lives {
		if l.until < now || l.last.Owner == s.node.ID() || !settled(&l.last) || !s.sees(&l.last, 1, settled) {
			continue
		}
		j.current.visible++
		if at, ok := listed[id]; ok {
			j.current.seen, j.current.errors = j.current.seen+1, j.current.errors+distance(at, l.last.Pose.Position)
		}
	}
}

// sees reports whether one of a node's entities that counts has another within so many times its range.
func (s *state) sees(other *body, factor float64, counts func(*body) bool) bool {
	for i := range s.bodies {
		own := &s.bodies[i]
		inRange := distance(own.Pose.Position, other.Pose.Position) <= factor*(own.about.Interest+other.Radius)
		if inRange && own.about.Interest > 0 && !other.about.Hidden && own.Scene == other.Scene && counts(own) {
			return true
		}
	}
	return false
}

func distance(a, b facade.Vec) float64 { return math.Hypot(math.Hypot(a.X-b.X, a.Y-b.Y), a.Z-b.Z) }
