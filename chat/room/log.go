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
	// Entries share a message up to this size.
	fullMessage = 32 << 10
	// What an entry or a note costs beside its bytes.
	overhead = 64
	// An honest host keeps half of this. A follower forgets what is beyond it, and a claimant takes no more.
	mostKept = 2 * limits.RoomLogBytes
	// A member reports its progress this often, and at once after a join, which the newcomer's admission waits for.
	reportEvery = time.Second
	// It repeats the report this often, so that a leader who no longer leads it has something to answer.
	repeatReportEvery = 5 * time.Second
)

// A mark is a place in the log.
type mark struct {
	count uint64
	host  uint32
}

func markOf(m *proto.Mark) mark { return mark{m.GetCount(), m.GetHost()} }

func (m mark) proto() *proto.Mark { return &proto.Mark{Count: m.count, Host: m.host} }

// roomLog is the end of the room's history, from where some member may lack it.
type roomLog struct {
	base  mark
	kept  []keptEntry
	bytes int
	// What the leader was last told of it, and when.
	reported   uint64
	reportedAt seam.Time
}

type keptEntry struct {
	*proto.LogEntry
	host uint32
}

func sizeOf(n *proto.Note) int {
	return len(n.GetName()) + len(n.GetData()) + len(n.GetSignature()) + overhead
}

func (k keptEntry) size() int { return sizeOf(k.GetNote()) + len(k.GetJoined()) + overhead }

func (l *roomLog) end() mark { return l.markAt(l.base.count + uint64(len(l.kept))) }

func (l *roomLog) markAt(count uint64) mark {
	if count == l.base.count {
		return l.base
	}
	return mark{count, l.kept[count-l.base.count-1].host}
}

// passes reports whether the log goes through a mark, as far as it is kept.
func (l *roomLog) passes(m mark) bool {
	return m.count >= l.base.count && m.count <= l.end().count && l.markAt(m.count) == m
}

// settle forgets those that all members have.
func (l *roomLog) settle(count uint64) {
	for len(l.kept) > 0 && (l.base.count < count || l.bytes > mostKept) {
		l.base, l.bytes = l.markAt(l.base.count+1), l.bytes-l.kept[0].size()
		l.kept[0], l.kept = keptEntry{}, l.kept[1:]
	}
}

// encodeEntries encodes the entries that follow the first so many, up to some count. It is empty if their start has been forgotten.
func (r *Room) encodeEntries(count, end uint64) (messages [][]byte) {
	for count >= r.base.count && count < end {
		part, size := &proto.LogEntries{After: r.markAt(count).proto(), Settled: r.base.count}, 0
		for ; count < end && size < fullMessage; count++ {
			next := r.kept[count-r.base.count]
			part.Entries, size = append(part.Entries, next.LogEntry), size+next.size()
		}
		message := &proto.RoomMessage{Room: r.tag(), Body: &proto.RoomMessage_LogEntries{LogEntries: part}}
		messages = append(messages, proto.Encode(&proto.Message{Body: &proto.Message_Room{Room: message}}))
	}
	return messages
}

func (r *Room) readEntries(now seam.Time, from *member, m *proto.LogEntries) error {
	at := markOf(m.GetAfter())
	if heeded := from == r.leader || r.claiming() && from.fate != dropped; !heeded || !r.passes(at) {
		return nil
	}
	var fault error
	joined := false
	for _, logEntry := range m.GetEntries() {
		if at.count++; logEntry.GetNewHost() != 0 {
			at.host = logEntry.GetNewHost()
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
		if err := r.write(now, logEntry); r.closed {
			return nil
		} else if err != nil {
			fault = err
		}
		joined = joined || logEntry.GetJoined() != nil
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

func (l *roomLog) keep(logEntry *proto.LogEntry) {
	next := keptEntry{logEntry, cmp.Or(logEntry.GetNewHost(), l.end().host)}
	l.kept, l.bytes = append(l.kept, next), l.bytes+next.size()
}

// write adds an entry, and acts on it. A bad one takes its place all the same, as it does at every other member.
func (r *Room) write(now seam.Time, logEntry *proto.LogEntry) error {
	r.keep(logEntry)
	switch body := logEntry.GetBody().(type) {
	case *proto.LogEntry_Note:
		return r.writeNote(body.Note)
	case *proto.LogEntry_Joined:
		c, ok := r.node.Contacts.Open(body.Joined)
		if !ok || len(r.members) >= r.capacity || r.member(c.Peer) != nil || r.lastSlot == math.MaxUint32 {
			return errMalformed
		}
		r.lastSlot++
		m := &member{slot: r.lastSlot, contact: c, joinedAt: r.end().count, unannounced: true, reach: reach{dialAt: now.Add(newcomerHeadStart)}}
		r.members = append(r.members, m)
		r.show(delivery{notice: talk.Notice{Kind: talk.MemberJoined, Peer: c.Peer}, author: m})
	case *proto.LogEntry_Left:
		return r.removeMember(now, body.Left, talk.MemberLeft)
	case *proto.LogEntry_Dropped:
		return r.removeMember(now, body.Dropped, talk.MemberDropped)
	case *proto.LogEntry_NewHost:
		m := r.inSlot(body.NewHost)
		if m == nil {
			return errMalformed
		}
		r.host, r.term = m.contact.Peer, r.term+1
		r.show(delivery{notice: talk.Notice{Kind: talk.HostChanged, Peer: r.host}})
	default:
		return errMalformed
	}
	return nil
}

func (r *Room) removeMember(now seam.Time, slot uint32, how talk.Kind) error {
	switch m := r.inSlot(slot); m {
	case nil:
		return errMalformed
	case r.own:
		r.close(now, errDropped)
	default:
		m.remove()
		r.members = slices.DeleteFunc(slices.Clone(r.members), func(other *member) bool { return other == m })
		r.gone = append(r.gone[max(len(r.gone)-limits.RoomMembers, 0):], m.contact.Peer)
		r.confirm(func(n *proto.Note) bool { return n.GetTo() == slot })
		r.show(delivery{notice: talk.Notice{Kind: how, Peer: m.contact.Peer}})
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
		if receipt := (&proto.NoteReceipt{Seat: m.slot, Number: m.had}); r.hosting() {
			r.passReceipt(r.own, receipt)
		} else {
			r.send(r.leader, &proto.RoomMessage{Body: &proto.RoomMessage_Receipt{Receipt: receipt}})
		}
	}
}
