package view

import (
	"slices"

	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
)

// draw has the replica follow a state from now on, and remembers the last. Only what a game may be shown comes here.
func (t *Replica) draw(now seam.Time, state motion.State, jumped bool) {
	if t.listing == nil {
		t.blend.Snap(state)
		return
	}
	if t.past.Keep(now, &t.blend.State, state.At, jumped); jumped {
		t.blend.Snap(state)
	} else {
		t.blend.Steer(now, state)
	}
}

// stand has the replica stand still from some time on.
func (t *Replica) stand(now, from seam.Time, pose motion.Pose) {
	if t.listing != nil {
		t.past.Keep(now, &t.blend.State, from, false)
	}
	t.blend.Snap(motion.State{Pose: pose.Halted(), At: from})
}

// Was returns where a listed replica was, without regard to its seat, and false if that is not known.
func (t *Replica) Was(at seam.Time) (motion.Pose, bool) {
	return t.past.At(&t.blend.State, at, t.anchor.Tolerance)
}

// Was implements Mount.
func (l *Listing) Was(at seam.Time) (motion.Pose, bool) {
	switch t := l.replica; {
	case l.ended && at > t.blend.At:
		return t.blend.Pose, l.shown
	case l.assumed != nil && at >= l.assumed.At:
		return l.assumed.Predict(at), true
	}
	return l.replica.Was(at)
}

// SnapshotAt is the replica with the pose that it had at a time. It reports false if it was not listed then.
func (l *Listing) SnapshotAt(at seam.Time) (Snapshot, bool) {
	s := l.Snapshot(at)
	var ok bool
	s.Pose, s.Seat, ok = PoseAt(l, at)
	return s, ok
}

// Former returns the listings that the game has lately been told the end of, oldest first. It is valid until the next Poll.
func (v *View) Former() []*Listing { return v.former }

func (v *View) forgetFormer(now seam.Time) {
	old := 0
	for old < len(v.former) && now.Sub(v.former[old].replica.blend.At) > motion.Memory {
		old++
	}
	v.former = slices.Delete(v.former, 0, old)
}
