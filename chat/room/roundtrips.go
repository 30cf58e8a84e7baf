package room

import (
	"slices"
	"time"

	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

const (
	// Round trips are sent this often if they have changed by the share and the margin, and otherwise seldom.
	measureEvery, repeatEvery = 3 * time.Second, 30 * time.Second
	changeShare               = 0.15
	changeMargin              = 3 // Milliseconds.
)

// roundTrips is a member's row of the table, in milliseconds.
type roundTrips struct {
	slots, millis []uint32
	// When it was last sent the node's row, and whether that has changed since.
	toldAt seam.Time
	stale  bool
}

func (t *roundTrips) to(slot uint32) (uint32, bool) {
	if i := slices.Index(t.slots, slot); i >= 0 {
		return t.millis[i], true
	}
	return 0, false
}

func (t *roundTrips) readRoundTrips(row *proto.RoundTrips) error {
	if len(row.GetSeats()) > limits.RoomMembers || len(row.GetSeats()) != len(row.GetMillis()) {
		return errMalformed
	}
	t.slots, t.millis = row.GetSeats(), row.GetMillis()
	return nil
}

func (r *Room) tendRoundTrips(now seam.Time) {
	if now.Sub(r.measuredAt) < measureEvery {
		return
	}
	r.measuredAt = now
	row, changed := &proto.RoundTrips{}, false
	for m := range r.others {
		if trip, ok := m.measured(); ok {
			millis := talk.Millis(trip)
			told, known := r.own.to(m.slot)
			changed = changed || !known || float64(max(millis, told)-min(millis, told)) > changeMargin+changeShare*float64(told)
			row.Seats, row.Millis = append(row.Seats, m.slot), append(row.Millis, millis)
		}
	}
	if changed {
		r.own.slots, r.own.millis = row.GetSeats(), row.GetMillis()
	}
	for m := range r.others {
		// A row that comes before the log entry of its sender's joining is dropped, so the first goes twice.
		if m.stale = m.stale || changed; m.link != nil && m.link.Open() && (m.stale || now.Sub(m.toldAt) >= repeatEvery) {
			r.send(m, &proto.RoomMessage{Body: &proto.RoomMessage_RoundTrips{RoundTrips: row}})
			m.stale, m.toldAt = m.toldAt == 0, now
		}
	}
}

func (m *member) measured() (time.Duration, bool) {
	if m.link == nil || !m.link.Open() || !m.link.Timed() {
		return 0, false
	}
	return m.link.RoundTrip(), true
}

// RoundTrip reports false unless both are members, and one of them has measured it.
func (r *Room) RoundTrip(a, b ident.PeerID) (time.Duration, bool) {
	from, to := r.member(a), r.member(b)
	if from == nil || to == nil || from == to {
		return 0, from != nil && from == to
	}
	if from.slot > to.slot {
		from, to = to, from
	}
	switch r.own {
	case from:
		return to.measured()
	case to:
		return from.measured()
	}
	millis, ok := from.to(to.slot)
	if !ok {
		millis, ok = to.to(from.slot)
	}
	return talk.Duration(millis), ok
}
