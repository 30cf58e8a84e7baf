package forward

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/log"
)

const (
	// Entries that a snapshot has replaced, and members that have gone, are kept this long, for listeners that
	// are behind. None is behind for longer than OrphanTime.
	memory = OrphanTime + 2*time.Second
	// What an entry costs to keep, beside its batch.
	entryOverhead = 160
)

// A member is what a node keeps of one entity beside its row, so that it can pass it on. Each part has a stamp: the version
// that brought it.
type member struct {
	// The latest of its stamps. Zero: the slot is empty.
	stamp, poseStamp, contactStamp uint64
	stream                         ident.EntityID
	// Nil unless its row is live.
	follower Follower
	contact  []byte
	// The first has a snapshot.
	entries []keptEntry
	bytes   int
	// While the forwarder calls it silent: when it last did not.
	vouchedAt seam.Time
}

type keptEntry struct {
	batch, signature []byte
	// When its owner made it, and when it came.
	at, cameAt    seam.Time
	stamp, serial uint64
	// It has a snapshot, or something that a later snapshot does not make up for.
	snapshot, eventful bool
}

func (e *keptEntry) size() int { return len(e.batch) + entryOverhead }

// commit takes a bundle to its next state, which was issued at some time, and tells its members' followers.
func (x *Exchange) commit(now seam.Time, b *Bundle, next *state, news []arrival, issuedAt seam.Time) {
	last, lastVouched, stalled := b.state, b.vouchedAt(), b.stalled
	if last.version == 0 {
		lastVouched = issuedAt.Add(suspectAfter - dropAfter)
	}
	b.members = append(b.members, make([]member, len(next.rows)-len(b.members))...)
	b.state, b.heardAt, b.issuedAt, b.stalled = *next, now, issuedAt, false
	for _, slot := range b.silent {
		if m := &b.members[slot]; m.vouchedAt == 0 {
			m.vouchedAt = lastVouched
		}
	}
	for _, a := range news {
		x.keep(now, b, a, last.version == 0, lastVouched)
	}
	for slot := range b.members {
		m, r := &b.members[slot], &b.rows[slot]
		if m.follower == nil {
			continue
		}
		silent := slices.Contains(b.silent, uint32(slot))
		if m.poseStamp == 0 || r.poseMs != last.rows[slot].poseMs || r.pose != last.rows[slot].pose {
			m.poseStamp, m.stamp = b.version, b.version
			b.Repose(now, slot)
		}
		if stalled || silent || m.vouchedAt != 0 {
			if !silent {
				m.vouchedAt = 0
			}
			m.follower.Doubt()
		}
	}
}

func (x *Exchange) keep(now seam.Time, b *Bundle, a arrival, whole bool, lastVouched seam.Time) {
	slot := int(a.GetSlot())
	m := &b.members[slot]
	if len(a.GetContact()) > 0 {
		if m.stream != a.stream {
			b.floor = max(b.floor, m.stamp)
			x.vacate(now, b, m, false)
			if m.stream = a.stream; slices.Contains(b.silent, a.GetSlot()) {
				m.vouchedAt = lastVouched
			}
		}
		m.contact, m.contactStamp, m.stamp = a.GetContact(), b.version, b.version
		return
	}
	e := keptEntry{
		batch: a.GetBatch(), signature: a.GetSignature(), at: log.Before(b.issuedAt, a.GetAgeMs()), cameAt: now, stamp: b.version, serial: a.GetSerial(),
		snapshot: a.batch.GetSnapshot() != nil, eventful: len(a.batch.GetEvents()) > 0 || a.batch.GetEnd() != nil || a.batch == nil,
	}
	if a.batch == nil || e.snapshot && len(m.entries) > 0 {
		b.pruneAt = cmp.Or(b.pruneAt, now.Add(memory))
	}
	m.entries, m.stamp = append(m.entries, e), b.version
	x.charge(b, m, e.size())
	if a.batch == nil {
		b.unfollow(now, m, false)
		return
	}
	if m.follower == nil {
		m.follower, m.poseStamp, b.JoinedAt = x.audience.Follow(b, slot), 0, now
		b.size++
	}
	m.follower.Batch(now, a.batch, e.at, whole)
}

// Repose shows a member's follower its latest pose again.
func (b *Bundle) Repose(now seam.Time, slot int) {
	r := &b.rows[slot]
	if pose, size := motion.Unpack(r.pose[:r.poseSize]); size > 0 && b.members[slot].follower != nil {
		b.members[slot].follower.Posed(now, &pose, b.issuedAt.Add(-b.poseAge(r)))
	}
}

func (b *Bundle) unfollow(now seam.Time, m *member, unneeded bool) {
	if follower := m.follower; follower != nil {
		m.follower = nil
		b.size--
		follower.Gone(now, unneeded)
	}
}

func (x *Exchange) vacate(now seam.Time, b *Bundle, m *member, unneeded bool) {
	b.unfollow(now, m, unneeded)
	x.charge(b, m, -m.bytes)
	*m = member{}
}

func (x *Exchange) charge(b *Bundle, m *member, bytes int) {
	m.bytes, b.bytes, x.bytes = m.bytes+bytes, b.bytes+bytes, x.bytes+bytes
}

// prune forgets what only a listener that is too far behind could need.
func (x *Exchange) prune(now seam.Time, b *Bundle) {
	b.pruneAt = 0
	expired := func(e *keptEntry) bool {
		if now.Sub(e.cameAt) < memory {
			b.pruneAt = now.Add(memory / 4)
			return false
		}
		b.floor = max(b.floor, e.stamp)
		return true
	}
	for slot := range b.members {
		m := &b.members[slot]
		if len(m.entries) > 0 && m.follower == nil && expired(&m.entries[len(m.entries)-1]) {
			x.vacate(now, b, m, false)
			b.rows[slot] = row{}
		}
		for i := len(m.entries) - 1; i > 0; i-- {
			if m.entries[i].snapshot && expired(&m.entries[i]) {
				for _, e := range m.entries[:i] {
					x.charge(b, m, -e.size())
				}
				m.entries = slices.Delete(m.entries, 0, i)
				break
			}
		}
	}
}

// appendEntries lists what a listener with some version lacks of a member. It leaves out the state that a snapshot has replaced.
func (b *Bundle) appendEntries(entries []*proto.Entry, slot int, since uint64) []*proto.Entry {
	m := &b.members[slot]
	if m.contactStamp > since {
		entries = append(entries, &proto.Entry{Slot: uint32(slot), Contact: m.contact, Stream: m.stream.Counter})
	}
	latest := len(m.entries) - 1
	for latest > 0 && !m.entries[latest].snapshot {
		latest--
	}
	// An event is of no use without the state before it, so the entries that are left out come after the last of those.
	eventful := -1
	for i := range max(latest, 0) {
		if m.entries[i].eventful && since != 0 {
			eventful = i
		}
	}
	for i, e := range m.entries {
		if e.stamp > since && (i <= eventful || i >= latest) {
			entries = append(entries, &proto.Entry{
				Slot: uint32(slot), Serial: e.serial, Batch: e.batch, Signature: e.signature, AgeMs: log.Millis(b.issuedAt.Sub(e.at)),
			})
		}
	}
	return entries
}
