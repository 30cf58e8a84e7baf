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
	// Events, and members that have gone, are kept this long, for listeners that
	// are behind. None is behind for longer than OrphanTime.
	memory = OrphanTime + 2*time.Second
	// What an entry costs to keep, beside its batch.
	entryOverhead = 160
	// A newcomer, who may have lost a member's last bundle, is sent about this many bytes of its latest events.
	retoldBytes = 2048
)

// A member is what a node keeps of one entity beside its row, so that it can pass it on. Each part has a stamp: the version
// that brought it.
type member struct {
	// The latest of its stamps. Zero: the slot is empty.
	stamp, contactStamp uint64
	stream              ident.EntityID
	// Nil unless its row is live.
	follower Follower
	contact  []byte
	// Those that no later one has replaced.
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
	// The position that its state starts from.
	from uint64
	kind entryKind
}

type entryKind uint8

const (
	stateEntry entryKind = iota // A later one that starts no later replaces it.
	eventEntry                  // It has only events, and is kept for a while.
	lastEntry
)

func kindOf(batch *proto.Batch) entryKind {
	switch {
	case batch == nil || batch.GetEnd() != nil:
		return lastEntry
	case batch.GetFrom() == batch.GetTo():
		return eventEntry
	}
	return stateEntry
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
		if r.poseStamp == b.version {
			m.stamp = b.version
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
		from: a.batch.GetFrom(), kind: kindOf(a.batch),
	}
	if e.kind == stateEntry {
		x.drop(b, m, func(_ int, old *keptEntry) bool { return old.kind == stateEntry && old.from >= e.from })
	} else {
		b.pruneAt = cmp.Or(b.pruneAt, now.Add(memory))
	}
	m.entries, m.stamp = append(m.entries, e), b.version
	x.charge(b, m, e.size())
	if a.batch == nil {
		b.unfollow(now, m, false)
		return
	}
	if m.follower == nil {
		m.follower, b.JoinedAt = x.audience.Follow(b, slot), now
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

func (x *Exchange) drop(b *Bundle, m *member, matches func(int, *keptEntry) bool) {
	index := -1
	m.entries = slices.DeleteFunc(m.entries, func(e keptEntry) bool {
		if index++; !matches(index, &e) {
			return false
		}
		x.charge(b, m, -e.size())
		return true
	})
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
		// The last is what the forwarder has signed for.
		last := len(m.entries) - 1
		x.drop(b, m, func(i int, e *keptEntry) bool { return e.kind != stateEntry && i != last && expired(e) })
	}
}

// appendEntries lists what a listener with some version lacks of a member.
func (b *Bundle) appendEntries(entries []*proto.Entry, slot int, since uint64) []*proto.Entry {
	m := &b.members[slot]
	if m.contactStamp > since {
		entries = append(entries, &proto.Entry{Slot: uint32(slot), Contact: m.contact, Stream: m.stream.Counter})
	}
	first, room := len(m.entries)-1, retoldBytes
	for ; first > 0 && (since != 0 || room > 0); first-- {
		if e := &m.entries[first-1]; e.kind == eventEntry {
			room -= e.size()
		}
	}
	for i, e := range m.entries {
		if e.stamp > since && (i >= first || e.kind == stateEntry) {
			entries = append(entries, &proto.Entry{
				Slot: uint32(slot), Serial: e.serial, Batch: e.batch, Signature: e.signature, AgeMs: log.Millis(b.issuedAt.Sub(e.at)),
			})
		}
	}
	return entries
}
