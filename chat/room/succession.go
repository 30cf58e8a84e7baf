package room

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// A member that has no leader asks the one that it expects for a claim, and answers that with a vote. The same
// three steps bring a member back in step with its host after their link has been replaced.
const (
	// Claims and requests for them are repeated this often, since the other end may not have noticed the loss yet.
	repeatPause = 500 * time.Millisecond
	// A claimant gives those whose links have failed the first time to come back, and the rest the second.
	lostGrace, claimPatience = 1500 * time.Millisecond, 15 * time.Second
	// A member gives the room up if nobody has claimed it in this time, which outlasts two claimants.
	leaderPatience = 40 * time.Second
)

type succession struct {
	// The host, or whoever is taking over. Nil: the node is waiting for one.
	leader       *member
	leaderlessAt seam.Time
	// When the node began to take over. Zero: it is not doing so.
	claimedAt  seam.Time
	repeatedAt seam.Time
	withheld   []delivery
}

func (s *succession) claiming() bool { return s.claimedAt != 0 }

// expected is the host, or else the oldest member that is still there.
func (r *Room) expected() *member {
	if host := r.inSlot(r.end().host); host != nil && !host.out() {
		return host
	}
	return r.members[slices.IndexFunc(r.members, func(m *member) bool { return !m.out() })]
}

func (r *Room) claimOverdue(now seam.Time) bool {
	return r.leader == nil && now.Sub(r.leaderlessAt) >= doubtGrace
}

func (r *Room) loseLeader(now seam.Time) { r.leader, r.leaderlessAt, r.repeatedAt = nil, now, 0 }

func (r *Room) tendSuccession(now seam.Time) {
	if r.leader != nil && r.leader.out() {
		r.loseLeader(now)
	}
	if r.leader == nil && r.expected() == r.own {
		r.node.Log.Debug("taking over", "room", r.ID)
		r.leader, r.claimedAt, r.repeatedAt = r.own, now, 0
		r.resubmit()
	}
	if now.Sub(r.repeatedAt) >= repeatPause {
		if r.repeatedAt = now; r.leader == nil {
			r.requestClaim(now)
		}
		for m := range r.others {
			if !m.out() {
				r.claim(m)
			}
		}
	}
	if r.claiming() && r.heardAll(now) {
		r.takeOver(now)
	}
}

// requestClaim asks the expected member, and after a while all. The expected one may have joined anew, and then cannot
// know that the room has dropped the node.
func (r *Room) requestClaim(now seam.Time) {
	expected := r.expected()
	for m := range r.others {
		if m == expected || !m.out() && r.claimOverdue(now) {
			r.send(m, &proto.RoomMessage{Body: &proto.RoomMessage_ClaimRequest{ClaimRequest: true}})
		}
	}
}

func (r *Room) resubmit() {
	for _, n := range slices.Clone(r.unconfirmed) {
		r.submit(n)
	}
}

// unsync follows the end of a member's link, with which messages may have been lost either way.
func (r *Room) unsync(now seam.Time, m *member) {
	switch {
	case m == r.leader:
		r.loseLeader(now)
	case m.admission != nil:
		m.fate = cmp.Or(m.fate, dropped)
	case r.leader == r.own:
		m.synced, m.relinked, m.awaitedAt = false, true, cmp.Or(m.awaitedAt, now)
	}
}

func (r *Room) claim(m *member) {
	if r.leader == r.own && !m.synced && m.admission == nil && !r.linkTo(m).Congested() {
		r.send(m, &proto.RoomMessage{Body: &proto.RoomMessage_Claim{Claim: r.end().proto()}})
	}
}

func (r *Room) readClaimRequest(now seam.Time, m *member) {
	r.tendSuccession(now)
	if r.leader == r.own && !m.removed {
		m.synced, m.awaitedAt = false, cmp.Or(m.awaitedAt, now)
		r.claim(m)
	}
}

func (r *Room) readClaim(now seam.Time, m *member, theirs mark) {
	if r.claiming() && r.expected() == m {
		r.standDown(now)
	}
	if r.leader != nil && r.leader.out() {
		r.loseLeader(now)
	}
	if m != r.leader && (r.leader != nil || r.expected() != m) || r.linkTo(m).Congested() {
		return
	}
	if m != r.leader {
		if r.leader = m; r.passes(theirs) {
			for _, message := range r.encodeEntries(theirs.count, r.end().count) {
				r.linkTo(m).SendEncoded(seam.Chat, message)
			}
		}
		r.resubmit()
	}
	r.reported, r.reportedAt = r.end().count, now
	r.send(m, &proto.RoomMessage{Body: &proto.RoomMessage_Vote{Vote: r.end().proto()}})
}

// standDown gives way to the host, or to an older member, that has come back. The node has written nothing yet.
func (r *Room) standDown(now seam.Time) {
	for _, m := range r.members {
		if m.synced {
			r.sendStepDown(r.linkTo(m))
		}
		m.hostedMember = hostedMember{}
	}
	r.claimedAt = 0
	r.loseLeader(now)
}

func (r *Room) readVote(now seam.Time, m *member, theirs mark) {
	switch {
	case r.leader != r.own:
		r.sendStepDown(r.linkTo(m))
	case m.synced || m.admission != nil || m.fate != staying:
	case !r.passes(theirs) || theirs.count < m.progress:
		m.fate = dropped // It has seen what this room never will, or goes back on its word.
	case r.claiming():
		m.synced, m.sent, m.progress, m.awaitedAt = true, theirs.count, theirs.count, 0
		r.tendSuccession(now)
	default:
		m.sent = theirs.count
		m.advance(now, theirs.count, r.end().count)
		r.resume(now, m)
	}
}

func (r *Room) heardAll(now seam.Time) bool {
	waited := now.Sub(r.claimedAt)
	for m := range r.others {
		excused := m.fate != staying || m.lost && (waited >= lostGrace || m.slot == r.end().host)
		if !m.synced && !excused && waited < claimPatience {
			return false
		}
	}
	return true
}

func (r *Room) takeOver(now seam.Time) {
	r.claimedAt = 0
	r.showWithheld()
	// A note for one member may be older than log entries that it lacks, so it goes ahead of those.
	for _, author := range r.members {
		author.queue = slices.DeleteFunc(author.queue, func(n *proto.Note) bool {
			reader := r.inSlot(n.GetTo())
			if reader != nil {
				reader.passed = append(reader.passed, passedNote{n, author, now})
			}
			return reader != nil
		})
	}
	if r.leadsMost() {
		r.replaces = shortName(r.host)
	}
	r.record(now, &proto.LogEntry{Body: &proto.LogEntry_NewHost{NewHost: r.own.slot}})
	for m := range r.others {
		if m.synced {
			r.resume(now, m)
		} else if m.fate != left {
			m.fate = dropped
		}
	}
	r.runHost(now)
}

// leadsMost reports whether those who have voted are, with the node, more than the last host can have kept.
func (r *Room) leadsMost() bool {
	lead := 1
	for m := range r.others {
		if m.synced {
			lead++
		} else if m.fate != left {
			lead--
		}
	}
	return lead > 0
}
