package forward

import (
	"cmp"
	"crypto/ed25519"
	"slices"
	"time"
	"unique"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/log"
)

const (
	// Events, and members that have gone, are kept this long, for listeners that
	// are behind. None is behind for longer than OrphanTime.
	memory = OrphanTime + 2*time.Second
	// What an entry costs to keep, beside its batch.
	entryOverhead = 96
	// A newcomer, who may have lost a member's last bundle, is sent about this many bytes of its latest events.
	retoldBytes = 2048
)

// A member is what a node keeps of one entity beside its row, so that it can pass it on. Each part has a stamp: the version
// that brought it.
type member struct {
	// The latest of its stamps. Zero: the slot is empty.
	stamp, contactStamp uint64
	stream              unique.Handle[ident.EntityID]
	// Nil unless its row is live.
	follower Follower
	contact  contact.Signed
	// Those that no later one has replaced.
	entries []keptEntry
	bytes   int32
	// Its owner cannot pass the bundle on.
	leaf bool
	// While the forwarder calls it silent: when it last did not.
	vouchedAt seam.Time
}

type keptEntry struct {
	// Its signature and then its batch, or nothing.
	signed unique.Handle[string]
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

func (e *keptEntry) size() int { return len(e.signed.Value()) + entryOverhead }

// commit takes a bundle to its next state, which was issued at some time, and tells its members' followers.
func (x *Exchange) commit(now seam.Time, b *Bundle, next *change, issuedAt seam.Time) {
	last, lastVouched, stalled := b.state, b.vouchedAt(), b.stalled
	if last.version == 0 {
		lastVouched = issuedAt.Add(suspectAfter - dropAfter)
	}
	b.members = extended(b.members, len(next.rows))
	b.state, b.heardAt, b.issuedAt, b.stalled = next.state, now, issuedAt, false
	for _, slot := range b.silent {
		if m := &b.members[slot]; m.vouchedAt == 0 {
			m.vouchedAt = lastVouched
		}
	}
	for _, slot := range next.dropped {
		x.vacate(now, b, &b.members[slot], true)
	}
	for _, a := range next.news {
		x.keep(now, b, a, next.whole || a.GetRetold(), lastVouched)
	}
	for _, slot := range next.posed {
		if m := &b.members[slot]; m.follower != nil {
			m.stamp = b.version
			b.ReplayPose(now, slot)
		}
	}
	if !stalled && len(last.silent)+len(b.silent) == 0 {
		return
	}
	for slot := range b.members {
		m, silent := &b.members[slot], slices.Contains(b.silent, uint32(slot))
		if m.follower != nil && (stalled || silent || m.vouchedAt != 0) {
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
		if m.follower != nil {
			b.carriers += carries(a.leaf) - carries(m.leaf)
		}
		m.leaf = a.leaf
		m.contact, m.contactStamp, m.stamp = contact.Share(a.GetContact()), b.version, b.version
		return
	}
	e := keptEntry{
		at: log.Before(b.issuedAt, a.GetAgeMs()), cameAt: now, stamp: b.version, serial: a.GetSerial(),
		from: a.batch.GetFrom(), kind: kindOf(a.batch), signed: unique.Make(""),
	}
	if a.batch != nil {
		e.signed = unique.Make(string(a.GetSignature()) + string(a.GetBatch()))
	}
	if e.kind == stateEntry {
		x.drop(b, m, func(_ int, old *keptEntry) bool { return old.kind == stateEntry && old.from >= e.from })
	} else {
		b.pruneAt, b.pressedStamp = cmp.Or(b.pruneAt, now.Add(memory)), b.version
	}
	if e.kind == lastEntry {
		b.endedStamp = b.version
	}
	m.entries, m.stamp = append(m.entries, e), b.version
	x.charge(b, m, e.size())
	if a.batch == nil {
		b.unfollow(now, m, false)
		return
	}
	if m.follower == nil {
		m.follower, b.JoinedAt = x.audience.Follow(b, slot), now
		b.size, b.carriers = b.size+1, b.carriers+carries(m.leaf)
	}
	m.follower.Batch(now, a.batch, e.at, whole)
}

func carries(leaf bool) int {
	if leaf {
		return 0
	}
	return 1
}

// ReplayPose shows a member's follower its latest pose again.
func (b *Bundle) ReplayPose(now seam.Time, slot int) {
	if r := &b.rows[slot]; r.poseSize > 0 && b.members[slot].follower != nil {
		b.members[slot].follower.Posed(now, r.pose[:r.poseSize], b.issuedAt.Add(-b.poseAge(r)))
	}
}

func (b *Bundle) unfollow(now seam.Time, m *member, unneeded bool) {
	if follower := m.follower; follower != nil {
		m.follower = nil
		b.size, b.carriers = b.size-1, b.carriers-carries(m.leaf)
		follower.Gone(now, unneeded)
	}
}

func (x *Exchange) vacate(now seam.Time, b *Bundle, m *member, unneeded bool) {
	b.unfollow(now, m, unneeded)
	x.charge(b, m, -int(m.bytes))
	*m = member{}
}

func (x *Exchange) charge(b *Bundle, m *member, bytes int) {
	m.bytes, b.bytes, x.bytes = m.bytes+int32(bytes), b.bytes+bytes, x.bytes+bytes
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
		entries = append(entries, &proto.Entry{Slot: uint32(slot), Contact: m.contact.Bytes(), Stream: m.stream.Value().Counter})
	}
	first, room := len(m.entries)-1, retoldBytes
	for ; first > 0 && (since != 0 || room > 0); first-- {
		if e := &m.entries[first-1]; e.kind == eventEntry {
			room -= e.size()
		}
	}
	for i, e := range m.entries {
		if e.stamp > since && (i >= first || e.kind == stateEntry) {
			signed := []byte(e.signed.Value())
			cut := min(len(signed), ed25519.SignatureSize)
			entries = append(entries, &proto.Entry{
				Slot: uint32(slot), Serial: e.serial, Batch: signed[cut:], Signature: signed[:cut], AgeMs: log.Millis(b.issuedAt.Sub(e.at)),
			})
		}
	}
	return entries
}
