package view

import (
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
)

// Assume has an entity drawn from a state of the game's own, whatever its owner says, if it is shown.
func (v *View) Assume(id ident.EntityID, state *motion.State) {
	if l := v.Listing(id); l != nil {
		l.assumed = state
	}
}

// Undo ends that, and blends back to what the owner says.
func (v *View) Undo(now seam.Time, id ident.EntityID) {
	l := v.Listing(id)
	if l == nil || l.assumed == nil {
		return
	}
	if t := l.replica; !l.ended {
		truth := t.blend.State
		t.blend.Snap(*l.assumed)
		t.blend.Steer(now, truth)
	}
	l.assumed = nil
}
