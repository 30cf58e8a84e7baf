package measure

import "time"

// A window follows a node's bytes over a fixed length of time. Windows that slide catch a burst that fixed
// ones would cut in two.
type window struct {
	readings []sentBy // Oldest first, and reaching back the whole length if the span does.
}

type sentBy struct {
	at    time.Duration
	bytes uint64
}

// slide returns the bytes a second over the length up to next.
func (w *window) slide(length time.Duration, last, next *Reading) float64 {
	w.readings = append(w.readings, sentBy{last.At, last.Traffic.Sent})
	for len(w.readings) > 1 && next.At-w.readings[1].at >= length {
		w.readings = w.readings[1:]
	}
	oldest := w.readings[0]
	return float64(next.Traffic.Sent-oldest.bytes) / max(length, next.At-oldest.at).Seconds()
}
