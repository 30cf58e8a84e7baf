package view

import (
	"time"

	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
)

const (
	// A prediction is judged this far ahead: until the tick after next.
	vettedAhead = 200 * time.Millisecond
	// A trail covers about this long, so that many small steps cannot each use up a guard's allowance for error.
	trailTime = 2 * time.Second
	// An owner sends a pose as soon as its entity leaves its course or its place of rest, so no more than this counts as time
	// for the move. In case those poses were lost, the remainder is credited at this rate while the move is refused.
	restCredit     = 2 * time.Second
	restCreditRate = 1.5
	reportEvery    = time.Second
)

// A Guard is a game's judgement of what other peers say. Either function may be nil.
type Guard struct {
	Move     func(of *Snapshot, step *Step) error
	Property func(of *Snapshot, name string, value []byte) error
}

// A Step leads from the last pose that was accepted.
type Step struct {
	// Scene is where it leads.
	Scene    string
	From, To motion.Pose
	Elapsed  time.Duration
	Teleport bool
	// The length and the time of the trail, with this step.
	Distance float64
	Span     time.Duration
}

// A Trail is the moves of an entity that have been accepted.
type Trail struct {
	last      motion.State
	distance  float64
	span      time.Duration
	refusedAt seam.Time
}

// NewTrail starts at a pose.
func NewTrail(now seam.Time, pose motion.Pose) Trail {
	return Trail{last: motion.State{Pose: pose, At: now}}
}

func (t *Trail) step(to motion.Pose, at seam.Time, teleport bool) Step {
	from, elapsed, credit := t.last.Pose, max(at.Sub(t.last.At), 0), restCredit
	if t.refusedAt != 0 {
		credit += time.Duration(restCreditRate * float64(max(at.Sub(t.refusedAt), 0)))
	}
	if elapsed > credit {
		from, elapsed = t.last.Predict(at.Add(-credit)), credit
	}
	return Step{
		From: from, To: to, Elapsed: elapsed, Teleport: teleport,
		Distance: t.distance + from.Position.Distance(to.Position), Span: t.span + elapsed,
	}
}

// Extend asks a guard about the next pose, and takes it if the guard does.
func (t *Trail) Extend(g Guard, of *Snapshot, to motion.Pose, at seam.Time, teleport bool) error {
	return t.ExtendInto(of.Scene, g, of, to, at, teleport)
}

// ExtendInto is Extend for a pose that may be in another scene, which takes a teleport.
func (t *Trail) ExtendInto(scene string, g Guard, of *Snapshot, to motion.Pose, at seam.Time, teleport bool) error {
	teleport = teleport || scene != of.Scene
	step := t.step(to, at, teleport)
	if step.Scene = scene; g.Move == nil {
		return nil
	}
	if err := g.Move(of, &step); err != nil {
		if t.refusedAt == 0 {
			t.refusedAt = at
		}
		return err
	}
	share := min(1, float64(trailTime)/float64(max(step.Span, 1)))
	if teleport {
		step.Distance = t.distance
	}
	*t = Trail{last: motion.State{Pose: to, At: max(at, t.last.At)}, distance: share * step.Distance, span: min(step.Span, trailTime)}
	return nil
}

// Filter returns an entity's properties after those of some changes that the guard accepts, and reports the others.
func (g Guard) Filter(of *Snapshot, changes []property.Entry, refused func(name string, why error)) *property.Set {
	var accepted []property.Entry
	for _, change := range changes {
		if g.Property != nil {
			if err := g.Property(of, change.Name, change.Value); err != nil {
				refused(change.Name, err)
				continue
			}
		}
		accepted = append(accepted, change)
	}
	// Those that were refused deletion may leave no room for the rest.
	if next, err := of.Properties.With(accepted...); err == nil && len(accepted) > 0 {
		return next
	}
	return of.Properties
}

// Guard is the game's.
func (v *View) Guard() Guard { return v.guard }

// vetting stands between a listed replica and what its owner says of its pose.
type vetting struct {
	view  *View
	scene string
	trail Trail
	claim motion.State
	// The claim is a teleport that has yet to be accepted or shown, has been refused, or is not being drawn.
	jumped, refused, held bool
}

func (v *View) startVetting(t *Replica) {
	if v.guard.Move != nil {
		t.setAside = new(*t.state())
		t.vetting = &vetting{view: v, scene: t.Presence.Scene, trail: NewTrail(t.state().At, t.state().Pose), claim: t.blend.State}
	}
}

// stopVetting leaves a replica that is no longer listed where its owner says.
func (t *Replica) stopVetting() {
	if t.vetting != nil && t.vetting.held {
		t.blend.Snap(t.vetting.claim)
	}
	t.vetting = nil
}

func (v *vetting) offer(now seam.Time, t *Replica, state motion.State, jumped bool) {
	if v.scene != t.Presence.Scene {
		t.draw(now, state, true)
		v.view.startVetting(t)
		return
	}
	v.claim, v.jumped = state, v.jumped || jumped
	of := t.snapshot(now, t.properties)
	// Another route may bring an older pose of the same course.
	at := max(state.At, v.trail.last.At)
	err := v.trail.Extend(v.view.guard, &of, state.Predict(at), at, v.jumped)
	if v.refused = err != nil; v.refused {
		v.view.report(now, t, "", err)
	}
	v.review(now, t, true)
}

// review draws the claim while the guard accepts where that leads, and otherwise has the replica stand still.
func (v *vetting) review(now seam.Time, t *Replica, fresh bool) {
	guard, of := v.view.guard, t.snapshot(now, t.properties)
	if v.refused {
		v.refused = v.trail.Extend(guard, &of, v.claim.Predict(now), now, v.jumped) != nil
	}
	fit := !v.refused
	if fit && !v.claim.Still() {
		ahead := now.Add(vettedAhead)
		step := v.trail.step(v.claim.Predict(ahead), ahead, false)
		fit = guard.Move(&of, &step) == nil
	}
	switch {
	case fit && v.jumped:
		t.draw(now, v.claim, true)
		v.jumped = false
	case fit && (fresh || v.held):
		t.draw(now, v.claim, false)
	case !fit && !v.held:
		t.stand(now, now, t.blend.Draw(now))
	}
	if v.held = !fit; v.held {
		v.trail.last.Pose = v.trail.last.Halted() // Its velocity earns it no way.
	}
}

// accepts reports whether the guard, if any, would let the replica have had a pose at some time.
func (t *Replica) accepts(pose *motion.Pose, at seam.Time) bool {
	v := t.vetting
	if v == nil {
		return true
	}
	of, step := t.snapshot(at, t.properties), v.trail.step(*pose, at, false)
	return !v.held && v.view.guard.Move(&of, &step) == nil
}

// VetPredictions asks the guard where the replicas are heading, and reports whether any has been stopped or let go on.
func (v *View) VetPredictions(now seam.Time) (changed bool) {
	if v.guard.Move == nil {
		return false
	}
	for _, l := range v.shown {
		t := l.replica
		if vet := t.vetting; vet != nil && !t.halted && (vet.held || !vet.claim.Still()) {
			wasHeld := vet.held
			if vet.review(now, t, false); vet.held != wasHeld {
				t.Locate(now)
				changed = true
			}
		}
	}
	return changed
}

// vetProperties returns those to show, of a replica whose owner says that they are now these.
func (v *View) vetProperties(now seam.Time, t *Replica, claimed *property.Set) *property.Set {
	if v.guard.Property == nil {
		return claimed
	}
	changes, of := claimed.Since(t.claimed), t.snapshot(now, t.properties)
	t.claimed = claimed
	return v.guard.Filter(&of, changes, func(name string, why error) { v.report(now, t, name, why) })
}

func (v *View) report(now seam.Time, t *Replica, name string, why error) {
	if t.reportedAt == 0 || now.Sub(t.reportedAt) >= reportEvery {
		t.reportedAt = now
		v.Tell(Notice{Kind: Rejected, Peer: t.Owner(), Entity: t.Entity(), Name: name, Err: why})
	}
}
