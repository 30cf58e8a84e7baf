package scenario

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/throng/throng/sim/internal/course"
)

const (
	// A slow peer has 128 kbit/s up or less, and the pairs that it is in have longer to find each other.
	slowUpstream = 16_000
	slowGrace    = 10 * time.Second
	// VolunteerRate is a volunteer's bytes a second each way: 100 Mbit/s.
	VolunteerRate    = 12_500_000
	cellsPerInterest = 4
	// A walker takes at least this many seconds to cross its square, so that its path has a bounded number of bounces.
	crossingTime = 10
)

func (f *file) cellSize() float64 {
	return cmp.Or(f.World.CellSize, cellsPerInterest*f.Entity.Interest)
}

func (f *file) side() float64 {
	return cmp.Or(f.World.Side, math.Sqrt(f.World.AreaPerPlayer)*math.Sqrt(float64(f.Players.Count)))
}

func (f *file) topSpeed() float64 { return min(f.side()/crossingTime, maxInterest) }

// joinEvery is zero if the players join beforehand.
func (f *file) joinEvery() time.Duration {
	return cmp.Or(f.Players.JoinEvery.length(), f.Players.ArriveOver.length()/time.Duration(max(f.Players.Count, 1)))
}

// length is zero for a trace that is played to its end.
func (f *file) length() time.Duration {
	if f.Players.Stay == "" {
		return f.Duration.length()
	}
	return time.Duration(f.Players.Count)*f.joinEvery() + f.Players.Stay.length()
}

func (f *file) layOut(options Options) (s *Script, err error) {
	s = &Script{
		Title: f.Title, Duration: f.length(), CellSize: f.cellSize(), Grace: f.Players.Grace.length(), Entity: f.Entity,
		Loss: f.Network.Loss, NATs: f.NATs, Values: f.Values, Events: f.Events, MeasureFrom: f.MeasureFrom.length(), SeedUpstream: f.Network.SeedUpstream,
	}
	if f.Network.Delay != "" {
		s.Delay = new(f.Network.Delay.length())
	}
	if f.Network.Jitter != "" {
		s.Jitter = new(f.Network.Jitter.length())
	}
	s.addFaults(f.Faults)
	if f.replays() {
		err = f.replay(s, options.Trace)
	} else {
		err = f.populate(s, options.Seed)
	}
	inOrder := func() { slices.SortStableFunc(s.Faults, func(a, b Fault) int { return cmp.Compare(a.At, b.At) }) }
	if inOrder(); err == nil && options.Crash > 0 {
		err = s.crash(options.Crash, time.Duration(s.Peers)*f.joinEvery())
	}
	// Only a duration that was asked for may cut a scenario short.
	if err == nil && options.Duration == 0 {
		err = f.checkWhole(s)
	}
	if err != nil {
		return nil, err
	}
	inOrder()
	s.Faults, s.Setup = slices.DeleteFunc(s.Faults, func(fault Fault) bool { return fault.At >= s.Duration }), f.describe()
	s.connect(f.Bandwidths, options.Seed)
	s.addVolunteers(f.Network.Volunteers)
	return s, nil
}

func (s *Script) checkSize(actors int) error {
	if s.Duration > maxDuration || actors > 2*maxPeers || float64(actors)*s.Duration.Hours() > maxPeerHours {
		return invalid("size: %d peers for %v is over the limit of %d peers, %v or %d peer-hours; use fewer peers or a shorter run",
			actors, s.Duration, 2*maxPeers, maxDuration, maxPeerHours)
	}
	return nil
}

func (f *file) checkWhole(s *Script) error {
	if s.Peers < f.Players.Count {
		return f.source.Errorf("duration", "only %d of the %d players have arrived by %v; give a longer one, or stay", s.Peers, f.Players.Count, s.Duration)
	}
	if s.MeasureFrom > 0 && s.MeasureFrom >= s.Duration {
		return f.source.Errorf("measure_from", "the run ends at %v", s.Duration)
	}
	for i, fault := range f.Faults {
		if fault.At.length() >= s.Duration {
			return f.source.Errorf(fmt.Sprintf("fault.%d.at", i), "the run ends at %v", s.Duration)
		}
	}
	return nil
}

// addFaults puts the ends first, so that a fault may begin at the instant when another ends.
func (s *Script) addFaults(faults []fault) {
	for _, f := range faults {
		if end, lasts := map[string]FaultKind{"partition": Heal, "loss": LossEnds}[f.Kind]; lasts {
			s.Faults = append(s.Faults, Fault{At: f.At.length() + f.For.length(), Kind: end})
		}
	}
	kinds := map[string]FaultKind{"leave": Leave, "crash": Crash, "partition": Cut, "loss": LossBegins, "kill_seed": KillSeed}
	for _, f := range faults {
		s.Faults = append(s.Faults, Fault{At: f.At.length(), Kind: kinds[f.Kind], Share: f.Share})
	}
}

func (f *file) populate(s *Script, seed uint64) error {
	joinEvery, replaceEvery, actors := f.joinEvery(), f.Players.ReplaceEvery.length(), f.Players.Count
	if replaceEvery > 0 {
		actors += int(s.Duration / replaceEvery)
	}
	if err := s.checkSize(actors); err != nil {
		return err
	}
	path := f.paths(seed, s.Duration+Overtime)
	add := func(at time.Duration) {
		s.Actors = append(s.Actors, Actor{Join: at, Spawn: at, Despawn: Never, Path: path(len(s.Actors), at)})
	}
	for at := joinEvery; len(s.Actors) < f.Players.Count && at < s.Duration; at += joinEvery {
		add(at)
	}
	if s.Peers = len(s.Actors); joinEvery == 0 {
		joinBeforehand(s.Actors)
	}
	for at := time.Duration(s.Peers)*joinEvery + replaceEvery; replaceEvery > 0 && at < s.Duration; at += replaceEvery {
		s.Faults = append(s.Faults, Fault{At: at, Kind: Leave})
		add(at)
	}
	return nil
}

// paths returns a function that lays out the path of one actor, from the time when it spawns.
func (f *file) paths(seed uint64, until time.Duration) func(index int, from time.Duration) *course.Path {
	ground, start := newGround(seed, f.side()), starts[cmp.Or(f.Movement.Start, "uniform")]
	return func(index int, from time.Duration) *course.Path {
		if f.Movement.Kind == "wander" {
			random := Random(seed, "wander", index)
			return wander{ground.side, f.Movement.Speed}.path(random, start(ground, random, index), from, until)
		}
		random := Random(seed, "rueda", index)
		walker := stepper{
			ground: ground, random: random, position: start(ground, random, index),
			stride: f.Movement.Speed * stepTime.Seconds(), attraction: attractions[f.Movement.Kind] * ground.scale,
		}
		return walker.path(from, until)
	}
}

// connect deals the bandwidths out in exact shares. The rest of the players keep the default.
func (s *Script) connect(mix []bandwidth, seed uint64) {
	for i := range s.Actors {
		s.Actors[i].Grace = s.Grace
	}
	order, sum, dealt := Random(seed, "slow", 0).Perm(len(s.Actors)), 0.0, 0
	for _, b := range mix {
		sum += b.Share
		for until := min(len(order), int(math.Round(sum*float64(len(order))))); dealt < until; dealt++ {
			actor := &s.Actors[order[dealt]]
			actor.Upstream, actor.Downstream, actor.Undeclared = b.Upstream, b.Downstream, b.Undeclared
			if b.Upstream != 0 && b.Upstream <= slowUpstream {
				actor.Slow, actor.Grace = true, max(s.Grace, slowGrace)
			}
		}
	}
}

// addVolunteers has them join before the players.
func (s *Script) addVolunteers(count int) {
	settled := s.Start() - LeadInRest
	for left := count; left > 0; left-- {
		s.Volunteers = append(s.Volunteers, settled-time.Duration(left)*leadInJoinEvery)
	}
}
