package room

import (
	"time"

	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/proto"
)

const (
	// A member that leaves something unacknowledged for this long is dropped.
	lagPatience = 20 * time.Second
	// A host that cannot reach half of the room may be the one that is cut off. It gives those that it loses this long
	// to come back, or to say that they have gone on without it.
	doubtGrace = 4 * time.Second
	// A member counts as out of reach once its link's heartbeat is overdue.
	doubtSilence = 3200 * time.Millisecond
)

// hostState is what a host keeps of the room. Notes are signed, so it can read, delay, reorder or withhold them, but not forge one.
type hostState struct {
	postings []*overlay.BoardTask
	// The host that it has taken most of the members from, for its advert.
	replaces uint64
	// How far the turns have come, in the measure of turns.served.
	turnsAt uint64
	// When it last could not reach half of the room.
	doubtedAt seam.Time
	joiners   talk.Speakers[talk.Meter]
}

// hostedMember is what a host keeps of a member.
type hostedMember struct {
	turns
	passing
	sendState
	// Not nil until another member knows that it has joined. A next host would otherwise not wait for what it has seen.
	admission *proto.Admission
}

func (r *Room) hosting() bool { return r.own != nil && r.leader == r.own && !r.claiming() }

func (r *Room) runHost(now seam.Time) {
	r.giveTurns(now)
	for m := range r.others {
		if r.dueToGo(now, m) {
			r.dismiss(now, m)
		}
	}
	r.publish(now)
	for m := range r.others {
		if r.sendReceipts(m); m.fate == staying && r.lags(now, m) {
			m.fate = dropped
		}
	}
}

func (r *Room) tendDoubt(now seam.Time) {
	unreached := 0
	for m := range r.others {
		if m.fate == staying && (m.link == nil || !m.link.Open() || now.Sub(m.link.HeardAt()) >= doubtSilence) {
			unreached++
		}
	}
	if 2*unreached >= len(r.members) {
		r.doubtedAt = now
	}
}

func (r *Room) dueToGo(now seam.Time, m *member) bool {
	switch {
	case m.fate == left:
		return len(m.queue) == 0 // It can add no more.
	case m.fate == defected:
		return now.Sub(m.lostAt) >= doubtGrace // The rest may be about to say the same.
	case m.fate == staying && m.lost:
		return now.Sub(m.lostAt) >= doubtGrace || r.doubtedAt == 0 || now.Sub(r.doubtedAt) >= doubtGrace
	}
	return m.fate == dropped
}

func (r *Room) lags(now seam.Time, m *member) bool {
	return m.awaitedAt != 0 && now.Sub(m.awaitedAt) >= lagPatience ||
		len(m.passed) > 0 && now.Sub(m.passed[0].at) >= lagPatience ||
		r.bytes > limits.RoomLogBytes && m.progress <= r.base.count
}

// record writes a log entry of the node's own.
func (r *Room) record(now seam.Time, logEntry *proto.LogEntry) {
	if err := r.write(now, logEntry); err != nil {
		r.node.Log.Error("own log entry refused", "room", r.ID, "error", err)
	}
	if logEntry.GetNote() == nil {
		r.advertise()
	}
}

func (r *Room) dismiss(now seam.Time, m *member) {
	logEntry := &proto.LogEntry{Body: &proto.LogEntry_Dropped{Dropped: m.slot}}
	if m.fate == left {
		logEntry.Body = &proto.LogEntry_Left{Left: m.slot}
	} else if m.link != nil && m.link.Open() {
		send(m.link, r.stranger()) // Even on a congested link, which is what a laggard has.
	}
	m.forgetPassed(func(passedNote) bool { return true })
	r.record(now, logEntry)
	for other := range r.others {
		other.forgetPassed(func(p passedNote) bool { return p.author == m })
		other.forgetReceipt(m.slot)
	}
}
