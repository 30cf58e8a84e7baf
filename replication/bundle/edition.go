package bundle

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// An edition is cut into messages of about this size, so that its first members show while the rest travel, and
// so that the largest change still fits a frame.
// A first edition is cut between members up to the second size, since half a member's story would show its past.
const partBytes, longestPart = 8 << 10, 48 << 10

// An entry's numbers and tags take about this many bytes.
const entryFraming = 12

// A piece is an entry, with its place among the bundle's and the pose that is to follow it.
type piece struct {
	entry  *proto.Entry
	serial uint64
	posed  *member
}

// write encodes all that has changed since a version.
func (b *Bundle) write(now seam.Time, since uint64) (parts [][]byte) {
	clock, size := transport.OnClock(now), 0
	start := func() *proto.Edition {
		return &proto.Edition{Bundle: uint64(b.ID), Since: since, Version: max(b.version, since), Depth: uint32(b.depth), ClockMs: transport.Clock(now)}
	}
	edition := start()
	finish := func() {
		parts = append(parts, proto.Encode(&proto.Message{Body: &proto.Message_Edition{Edition: edition}}))
	}
	if b.boundsStamp > since {
		edition.Bounds, edition.Scene = b.Bounds.Proto(), b.Scene
	}
	if b.charterStamp > since {
		edition.Charter = &proto.Charter{Contact: b.Forwarder.Signed, Nonce: b.nonce}
	}
	var pieces []piece
	for slot := range b.members {
		if m := &b.members[slot]; m.stamp > since && (since != 0 || m.follower != nil) {
			count := len(pieces)
			if pieces = b.appendPieces(pieces, slot, since, clock); len(pieces) > count {
				pieces[len(pieces)-1].posed = m
			} else {
				edition.Poses = m.appendPose(edition.Poses, uint32(slot), since, clock)
			}
		}
	}
	if since != 0 {
		// One owner's entities must not overtake each other.
		slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(a.serial, b.serial) })
	}
	for i, p := range pieces {
		limit := partBytes
		if since == 0 && i > 0 && pieces[i-1].posed == nil {
			limit = longestPart
		}
		if size += entrySize(p.entry); size > limit && len(edition.GetEntries()) > 0 {
			edition.More = true
			finish()
			edition, size = start(), entrySize(p.entry)
		}
		if edition.Entries = append(edition.Entries, p.entry); p.posed != nil {
			edition.Poses = p.posed.appendPose(edition.Poses, p.entry.GetSlot(), since, clock)
		}
	}
	edition.AgeMs, edition.Silent, edition.Open, edition.Last = Millis(clock.Sub(b.issuedAt)), b.silent, b.Open, b.ended
	finish()
	return parts
}

func entrySize(entry *proto.Entry) int {
	return len(entry.GetChange()) + len(entry.GetContact()) + len(entry.GetSignature()) + entryFraming
}

func (m *member) appendPose(items []byte, slot uint32, since uint64, clock seam.Time) []byte {
	if m.poseStamp <= since || m.poseSize == 0 {
		return items
	}
	return motion.AppendItem(items, slot, clock.Sub(m.poseAt), m.pose[:m.poseSize])
}

// appendPieces lists what a listener with some version lacks of a member, but for its pose. A first edition has the
// reliable events that are remembered, since the listener may have lost the member's last bundle before they came.
func (b *Bundle) appendPieces(pieces []piece, slot int, since uint64, clock seam.Time) []piece {
	m, first := &b.members[slot], len(pieces)
	records := m.records
	if since == 0 {
		records = m.story(b.version)
	}
	for i := range records {
		if r := &records[i]; r.stamp > since && (since != 0 || !r.event || r.reliable || r.stamp > b.version) {
			entry := &proto.Entry{Slot: uint32(slot), Change: r.change, Signature: r.signature, AgeMs: Millis(clock.Sub(r.at))}
			pieces = append(pieces, piece{entry: entry, serial: r.serial})
		}
	}
	if m.contactStamp <= since && m.goneStamp <= since {
		return pieces
	}
	if len(pieces) == first {
		pieces = append(pieces, piece{entry: &proto.Entry{Slot: uint32(slot)}})
	}
	if m.contactStamp > since {
		pieces[first].entry.Contact, pieces[first].entry.Counter = m.contact, m.id.Counter
	}
	last := pieces[len(pieces)-1].entry
	if last.Gone = m.goneStamp > since; since == 0 {
		last.Events = m.events
	}
	return pieces
}

// Millis is an age as it travels.
func Millis(age time.Duration) uint32 {
	return uint32(min(max(age, 0), motion.OldestItem).Milliseconds())
}

func before(clock seam.Time, millis uint32) seam.Time {
	return clock.Add(-min(time.Duration(millis)*time.Millisecond, motion.OldestItem))
}

// readEdition applies an edition from one of the bundle's sources. One that is at fault is given up.
func (x *Exchange) readEdition(now seam.Time, link *transport.Link, edition *proto.Edition) error {
	b := x.bundles.Get(ID(edition.GetBundle()))
	if b == nil || link != b.parent && link != b.candidate || edition.GetSince() > b.version {
		return nil // It crossed a request to stop.
	}
	if link == b.candidate {
		x.adopt(b)
	}
	b.depth, b.progressAt = int(min(edition.GetDepth()+1, deepest)), now
	if edition.GetVersion() <= b.version {
		return nil
	}
	if edition.GetSince() == 0 && b.version != 0 {
		// The node has asked twice. A second whole edition does not say who has left since the first.
		if !edition.GetMore() {
			link.Send(seam.Interest, listenMessage(&proto.Listen{Bundle: uint64(b.ID), Since: b.version}))
		}
		return nil
	}
	clock := link.LocalTime(now, edition.GetClockMs())
	x.resume(now, b)
	if err := x.apply(now, b, edition, clock); err != nil {
		x.distrust(now, b, link)
		return err
	}
	if edition.GetMore() {
		return nil
	}
	first := b.version == 0
	b.version, b.heardAt, b.issuedAt = edition.GetVersion(), now, before(clock, edition.GetAgeMs())
	b.silent, b.Open, b.ended, b.stale = edition.GetSilent(), edition.GetOpen(), edition.GetLast(), 0
	if len(b.children) > 0 && !slices.Contains(x.issued, b) {
		x.issued = append(x.issued, b)
	}
	if first {
		b.floor, b.recent, b.rate = b.version, 0, usualRate*float64(b.size)
		if now.Sub(b.issuedAt) >= suspectTime {
			b.suspend(now) // It had stalled before it came.
		}
		x.announce(b)
	}
	return nil
}

func (x *Exchange) apply(now seam.Time, b *Bundle, edition *proto.Edition, clock seam.Time) error {
	stamp := edition.GetVersion()
	if len(edition.GetSilent()) > limits.BundleMembers {
		return errMalformed
	}
	if err := x.applyHeading(b, edition); err != nil {
		return err
	}
	for _, entry := range edition.GetEntries() {
		if err := x.applyEntry(now, b, entry, clock, stamp); err != nil {
			return err
		}
		b.recent += entrySize(entry)
	}
	b.recent += len(edition.GetPoses())
	for items := edition.GetPoses(); len(items) > 0; {
		item, size := motion.ReadItem(items)
		if size == 0 {
			return errMalformed
		}
		if items = items[size:]; int(item.Handle) < len(b.members) && b.members[item.Handle].follower != nil {
			b.members[item.Handle].setPose(now, item.Packed, &item.Pose, clock.Add(-item.Age), stamp)
		}
	}
	return nil
}

func (x *Exchange) applyHeading(b *Bundle, edition *proto.Edition) error {
	if edition.GetBounds() != nil {
		bounds, ok := x.readBounds(edition.GetBounds())
		if !ok || edition.GetScene() != b.Scene {
			return errMalformed
		}
		b.Bounds, b.boundsStamp = bounds, edition.GetVersion()
	}
	if charter := edition.GetCharter(); charter != nil {
		forwarder, ok := x.node.Contacts.Open(charter.GetContact())
		if !ok || IDOf(forwarder, charter.GetNonce()) != b.ID {
			return errMalformed
		}
		b.Forwarder, b.nonce, b.charterStamp = forwarder, charter.GetNonce(), edition.GetVersion()
	}
	if b.boundsStamp == 0 || b.charterStamp == 0 {
		return errMalformed
	}
	return nil
}

func (x *Exchange) applyEntry(now seam.Time, b *Bundle, entry *proto.Entry, clock seam.Time, stamp uint64) error {
	if entry.GetSlot() >= limits.BundleSlots {
		return errMalformed
	}
	slot := int(entry.GetSlot())
	if len(entry.GetContact()) > 0 {
		if err := x.seat(now, b, slot, entry.GetContact(), entry.GetCounter(), stamp); err != nil {
			return err
		}
	}
	if slot >= len(b.members) || b.members[slot].stamp == 0 {
		return nil // The last news of one that had gone before the node's first edition.
	}
	if len(entry.GetChange()) > 0 {
		if _, err := x.record(now, b, slot, entry, before(clock, entry.GetAgeMs()), stamp); err != nil {
			return err
		}
	}
	if m := &b.members[slot]; m.follower != nil && entry.GetEvents() > m.events {
		m.events = entry.GetEvents()
		m.follower.Passed(now, m.events)
	}
	if entry.GetGone() {
		b.dismiss(now, slot, stamp)
	}
	return nil
}
