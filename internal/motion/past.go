package motion

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/seam"
)

const (
	// Memory is how far a Past reaches back.
	Memory = 2 * time.Second
	// A state that lasts less than this is not kept, which bounds their number.
	shortestStay = 4 * time.Millisecond
	// What is left between two courses where they come closest is closed over this long.
	joinTime = 100 * time.Millisecond
	// Within this many tolerances, an old course may have been true up to its end.
	driftTolerances = 2
)

// A Past is the states that an entity had before its latest. It says where the entity was at any time between them.
//
// An owner sends a state soon after its entity has left the course of the last. So the entity followed the old course up to
// where that meets the new one, and the new one from there. A ball then turns at the floor, and neither above nor below it.
type Past struct{ samples []sample }

// A sample is a State in half the room, since a crowd has thousands.
type sample struct {
	position                     geom.Vec
	at                           seam.Time
	velocity, acceleration, spin [3]float32
	rotation                     [4]float32
	// No path leads from it to the next.
	jumps bool
}

func narrow(v geom.Vec) [3]float32 { return [3]float32{float32(v.X), float32(v.Y), float32(v.Z)} }

func widen(v [3]float32) geom.Vec {
	return geom.Vec{X: float64(v[0]), Y: float64(v[1]), Z: float64(v[2])}
}

func sampleOf(s *State) sample {
	q := s.Rotation
	return sample{
		position: s.Position, at: s.At, velocity: narrow(s.Velocity), acceleration: narrow(s.Acceleration), spin: narrow(s.Spin),
		rotation: [4]float32{float32(q.X), float32(q.Y), float32(q.Z), float32(q.W)},
	}
}

func (s *sample) state() State {
	q := s.rotation
	rotation, _ := geom.Quat{X: float64(q[0]), Y: float64(q[1]), Z: float64(q[2]), W: float64(q[3])}.Unit()
	return State{Pose: Pose{s.position, widen(s.velocity), rotation, widen(s.spin)}, Acceleration: widen(s.acceleration), At: s.at}
}

// Keep takes the latest state, which is being replaced by one of some time. What it has of later times is forgotten.
func (p *Past) Keep(now seam.Time, latest *State, next seam.Time, jumped bool) {
	count := len(p.samples)
	for count > 0 && p.samples[count-1].at >= next {
		count--
	}
	p.samples = p.samples[:count]
	keeps := latest.At < next && (count == 0 || latest.At.Sub(p.samples[count-1].at) >= shortestStay || p.samples[count-1].jumps)
	old, horizon := 0, now.Add(-Memory)
	for old+1 < count && p.samples[old+1].at <= horizon {
		old++
	}
	if keeps && latest.At <= horizon {
		old = count
	}
	if p.samples = slices.Delete(p.samples, 0, max(old, count-int(Memory/shortestStay))); keeps {
		p.samples = append(p.samples, sampleOf(latest))
	}
	if last := len(p.samples) - 1; last >= 0 && jumped {
		p.samples[last].jumps = true
	}
}

// Foresees reports whether the last state that is kept leads to a later one, to within a distance and as many radians.
func (p *Past) Foresees(later *State, within float64) bool {
	if len(p.samples) == 0 {
		return false
	}
	last := &p.samples[len(p.samples)-1]
	state := last.state()
	pose := state.Predict(later.At)
	return !last.jumps && last.at < later.At && pose.Position.Near(later.Position, within) && pose.Velocity.Near(later.Velocity, within) &&
		pose.Rotation.To(later.Rotation).Length() <= within
}

// Clone returns one that does not change with the other.
func (p *Past) Clone() Past { return Past{slices.Clone(p.samples)} }

// At returns the pose at a time, and false if that is before all that is known.
func (p *Past) At(latest *State, at seam.Time, tolerance float64) (Pose, bool) {
	if at >= latest.At {
		return latest.Predict(at), true
	}
	i := len(p.samples) - 1
	for i >= 0 && p.samples[i].at > at {
		i--
	}
	if i < 0 {
		return Pose{}, false
	}
	from, to := p.samples[i].state(), *latest
	if p.samples[i].jumps {
		return from.Predict(at), true
	}
	if i+1 < len(p.samples) {
		to = p.samples[i+1].state()
	}
	return between(&from, &to, at, tolerance), true
}

// between takes each axis by itself. Two courses always meet along one, so no error along the others can take an entity through a floor.
func between(from, to *State, at seam.Time, tolerance float64) Pose {
	pose, later := from.Predict(at), to.Predict(at)
	miss, _ := divergence(from, to, to.At)
	for axis := range 3 {
		corner := cornerOf(from, to, axis)
		// A course that has only drifted is followed to its end, since a game may have drawn it that far already.
		if to.At.Sub(corner) > joinTime && miss.Length() <= driftTolerances*tolerance && *along(&to.Velocity, axis) != 0 {
			corner = to.At
		}
		start := max(from.At, corner.Add(-joinTime))
		share := shareOf(at, start, min(to.At, max(corner, start.Add(joinTime))))
		position, velocity := along(&pose.Position, axis), along(&pose.Velocity, axis)
		if at >= corner {
			*position, *velocity, share = *along(&later.Position, axis), *along(&later.Velocity, axis), share-1
		}
		gap, _ := divergence(from, to, corner)
		*position += share * *along(&gap, axis)
	}
	pose.Rotation = pose.Rotation.Towards(later.Rotation, shareOf(at, max(from.At, to.At.Add(-joinTime)), to.At))
	return pose
}

func along(v *geom.Vec, axis int) *float64 { return [...]*float64{&v.X, &v.Y, &v.Z}[axis] }

func shareOf(at, start, end seam.Time) float64 {
	return min(max(float64(at-start)/float64(end-start), 0), 1)
}

// cornerOf returns when two courses last meet along an axis, or come closest between their times.
func cornerOf(from, to *State, axis int) seam.Time {
	const steps = 3 // Of Newton's method, which the acceleration makes necessary.
	corner := to.At
	for range steps {
		gap, rate := divergence(from, to, corner)
		if *along(&rate, axis) == 0 {
			break
		}
		back := min(max(*along(&gap, axis) / *along(&rate, axis), seconds(corner-to.At)), seconds(corner-from.At))
		corner = min(max(corner-seam.Time(back*1e9), from.At), to.At)
	}
	return corner
}

// divergence is the way from one course to another at some time, and how fast that grows.
func divergence(from, to *State, at seam.Time) (gap, rate geom.Vec) {
	here, velocity := from.Course(at)
	there, next := to.Course(at)
	return there.Sub(here), next.Sub(velocity)
}
