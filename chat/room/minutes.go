package room

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

const (
	// Minutes share a message up to this size.
	fullMessage = 32 << 10
	// What a minute or a note costs beside its bytes.
	overhead = 64
	// An honest host keeps half of this. A follower forgets what is beyond it, and a claimant takes no more.
	mostKept = 2 * limits.MinutesBytes
	// A member reports its progress this often, and at once after a join, which the newcomer's admission waits for.
	reportEvery = time.Second
	// It repeats the report this often, so that a leader who no longer leads it has something to answer.
	repeatReportEvery = 5 * time.Second
)

// A mark is a place in the minutes.
type mark struct {
	count uint64
	host  uint32
}

func markOf(m *proto.Mark) mark { return mark{m.GetCount(), m.GetHost()} }

func (m mark) proto() *proto.Mark { return &proto.Mark{Count: m.count, Host: m.host} }

// minutes is the end of the room's history, from where some member may lack it.
type minutes struct {
	base  mark
	kept  []keptMinute
	bytes int
	// What the leader was last told of it, and when.
	reported   uint64
	reportedAt seam.Time
}

type keptMinute struct {
	*proto.Minute
	host uint32
}

func sizeOf(n *proto.Note) int {
	return len(n.GetName()) + len(n.GetData()) + len(n.GetSignature()) + overhead
}

func (k keptMinute) size() int { return sizeOf(k.GetNote()) + len(k.GetJoined()) + overhead }

func (ms *minutes) end() mark { return ms.markAt(ms.base.count + uint64(len(ms.kept))) }

func (ms *minutes) markAt(count uint64) mark {
	if count == ms.base.count {
		return ms.base
	}
	return mark{count, ms.kept[count-ms.base.count-1].host}
}

// passes reports whether the minutes go through a mark, as far as they are kept.
func (ms *minutes) passes(m mark) bool {
	return m.count >= ms.base.count && m.count <= ms.end().count && ms.markAt(m.count) == m
}

// settle forgets those that all members have.
func (ms *minutes) settle(count uint64) {
	for len(ms.kept) > 0 && (ms.base.count < count || ms.bytes > mostKept) {
		ms.base, ms.bytes = ms.markAt(ms.base.count+1), ms.bytes-ms.kept[0].size()
		ms.kept[0], ms.kept = keptMinute{}, ms.kept[1:]
	}
}

// excerpt encodes the minutes that follow the first so many, up to some count. It is empty if their start has been forgotten.
func (r *Room) excerpt(count, end uint64) (messages [][]byte) {
	for count >= r.base.count && count < end {
		part, size := &proto.Minutes{After: r.markAt(count).proto(), Settled: r.base.count}, 0
		for ; count < end && size < fullMessage; count++ {
			next := r.kept[count-r.base.count]
			part.Minutes, size = append(part.Minutes, next.Minute), size+next.size()
		}
		message := &proto.RoomMessage{Room: r.tag(), Body: &proto.RoomMessage_Minutes{Minutes: part}}
		messages = append(messages, proto.Encode(&proto.Message{Body: &proto.Message_Room{Room: message}}))
	}
	return messages
}

func (r *Room) readMinutes(now seam.Time, from *member, m *proto.Minutes) error {
	at := markOf(m.GetAfter())
	if heeded := from == r.leader || r.claiming() && from.fate != dropped; !heeded || !r.passes(at) {
		return nil
	}
	var fault error
	joined := false
	for _, minute := range m.GetMinutes() {
		if at.count++; minute.GetNewHost() != 0 {
			at.host = minute.GetNewHost()
		}
		if at.count <= r.end().count {
			if !r.passes(at) {
				return nil
			}
			continue
		}
		if r.claiming() && (fault != nil || r.bytes > mostKept) {
			fault = cmp.Or(fault, errMalformed)
			break
		}
		if err := r.write(now, minute); r.closed {
			return nil
		} else if err != nil {
			fault = err
		}
		joined = joined || minute.GetJoined() != nil
	}
	if r.claiming() {
		// All would have to be sent whatever else it makes up.
		if fault != nil {
			from.fate = dropped
		}
		return fault
	}
	r.showWithheld()
	if r.settle(m.GetSettled()); joined {
		r.reportedAt = 0
		r.acknowledge(now)
	}
	if from.removed {
		r.tendSuccession(now)
	}
	return fault
}

func (ms *minutes) keep(minute *proto.Minute) {
	next := keptMinute{minute, cmp.Or(minute.GetNewHost(), ms.end().host)}
	ms.kept, ms.bytes = append(ms.kept, next), ms.bytes+next.size()
}

// write adds a minute, and acts on it. A bad one takes its place all the same, as it does at every other member.
func (r *Room) write(now seam.Time, minute *proto.Minute) error {
	r.keep(minute)
	switch body := minute.GetBody().(type) {
	case *proto.Minute_Note:
		return r.writeNote(body.Note)
	case *proto.Minute_Joined:
		c, ok := r.node.Contacts.Open(body.Joined)
		if !ok || len(r.members) >= r.capacity || r.member(c.Peer) != nil || r.lastSeat == math.MaxUint32 {
			return errMalformed
		}
		r.lastSeat++
		m := &member{seat: r.lastSeat, contact: c, joinedAt: r.end().count, unannounced: true, reach: reach{dialAt: now.Add(newcomerHeadStart)}}
		r.members = append(r.members, m)
		r.show(showing{notice: talk.Notice{Kind: talk.MemberJoined, Peer: c.Peer}, author: m})
	case *proto.Minute_Left:
		return r.unseat(now, body.Left, talk.MemberLeft)
	case *proto.Minute_Dropped:
		return r.unseat(now, body.Dropped, talk.MemberDropped)
	case *proto.Minute_NewHost:
		m := r.seated(body.NewHost)
		if m == nil {
			return errMalformed
		}
		r.host, r.term = m.contact.Peer, r.term+1
		r.show(showing{notice: talk.Notice{Kind: talk.HostChanged, Peer: r.host}})
	default:
		return errMalformed
	}
	return nil
}

func (r *Room) unseat(now seam.Time, seat uint32, how talk.Kind) error {
	switch m := r.seated(seat); m {
	case nil:
		return errMalformed
	case r.own:
		r.close(now, errDropped)
	default:
		m.remove()
		r.members = slices.DeleteFunc(slices.Clone(r.members), func(other *member) bool { return other == m })
		r.gone = append(r.gone[max(len(r.gone)-limits.RoomMembers, 0):], m.contact.Peer)
		r.confirm(func(n *proto.Note) bool { return n.GetTo() == seat })
		r.show(showing{notice: talk.Notice{Kind: how, Peer: m.contact.Peer}})
	}
	return nil
}

// acknowledge tells the leader what has arrived.
func (r *Room) acknowledge(now seam.Time) {
	if r.leader == nil || r.claiming() {
		return
	}
	count, since := r.end().count, now.Sub(r.reportedAt)
	if r.leader != r.own && (count != r.reported && since >= reportEvery || since >= repeatReportEvery) {
		r.reported, r.reportedAt = count, now
		r.send(r.leader, &proto.RoomMessage{Body: &proto.RoomMessage_Progress{Progress: count}})
	}
	for _, m := range r.members {
		if !m.receiptDue {
			continue
		}
		m.receiptDue = false
		if receipt := (&proto.NoteReceipt{Seat: m.seat, Number: m.had}); r.hosting() {
			r.passReceipt(r.own, receipt)
		} else {
			r.send(r.leader, &proto.RoomMessage{Body: &proto.RoomMessage_Receipt{Receipt: receipt}})
		}
	}
}
