package virtual

import "github.com/throng/throng/internal/seam"

// A doorway is the token bucket of a seam.Accept. The zero value admits all.
type doorway struct {
	pace   seam.Accept
	tokens float64
	at     seam.Time
}

func (w *doorway) set(now seam.Time, pace seam.Accept) {
	if w.fill(now); w.pace.Burst == 0 {
		w.tokens = float64(pace.Burst)
	}
	w.pace = pace
}

func (w *doorway) fill(now seam.Time) {
	w.tokens, w.at = min(w.tokens+w.pace.PerSecond*now.Sub(w.at).Seconds(), float64(w.pace.Burst)), now
}

func (w *doorway) admits(now seam.Time) bool {
	if w.fill(now); w.pace.Burst > 0 && w.tokens < 1 {
		return false
	}
	w.tokens--
	return true
}

// reached reports whether the host has as many connections as one of a seam.Cap's bounds, where zero is none.
func (h *Host) reached(bound int) bool { return bound > 0 && h.connections.Load() >= int64(bound) }

func (h *Host) full() bool { return h.reached(h.cap.Connections) }
