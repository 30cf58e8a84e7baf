package forward

import (
	"cmp"
	"slices"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// A batch is cut into messages of about this size, so that the largest entry still fits one.
	partBytes = 8 << 10
	// An entry's numbers and tags take about this many bytes, and a batch's own fields the second number.
	entryFraming, batchFraming = 14, 100
)

func entrySize(entry *proto.Entry) int {
	return len(entry.GetBatch()) + len(entry.GetContact()) + len(entry.GetSignature()) + entryFraming
}

// write encodes all that has changed since a version.
func (b *Bundle) write(since uint64, depth int) [][]byte {
	m := &proto.BundleBatch{Silent: b.silent, Signature: b.signature}
	for slot := range b.members {
		b.appendMember(m, slot, since)
	}
	return b.encode(m, since, depth)
}

// appendMember adds what has changed of one since a version.
func (b *Bundle) appendMember(m *proto.BundleBatch, slot int, since uint64) {
	if r := &b.rows[slot]; b.members[slot].stamp > since && (since != 0 || r.live) {
		if m.Entries = b.appendEntries(m.Entries, slot, since); r.live && r.poseStamp > since {
			m.Poses = motion.AppendItem(m.Poses, uint32(slot), b.poseAge(r), r.pose[:r.poseSize])
		}
	}
}

// encode gives a batch its heading, and cuts it into messages.
func (b *Bundle) encode(last *proto.BundleBatch, since uint64, depth int) (parts [][]byte) {
	entries := last.GetEntries()
	// Contacts have no serial, and so come first.
	slices.SortStableFunc(entries, func(a, b *proto.Entry) int { return cmp.Compare(a.GetSerial(), b.GetSerial()) })
	m := &proto.BundleBatch{}
	finish := func() {
		m.Bundle, m.Since, m.Version, m.Part = uint64(b.ID), since, max(b.version, since), uint32(len(parts))
		parts = append(parts, proto.Encode(&proto.Message{Body: &proto.Message_BundleBatch{BundleBatch: m}}))
	}
	size := 0
	for _, entry := range entries {
		if size += entrySize(entry); size > partBytes && len(m.GetEntries()) > 0 {
			m.More = true
			finish()
			m, size = &proto.BundleBatch{}, entrySize(entry)
		}
		m.Entries = append(m.Entries, entry)
	}
	last.Entries, m = m.GetEntries(), last
	m.Depth, m.ClockMs, m.IssuedMs = uint32(depth), transport.Clock(b.issuedAt), b.issuedMs
	if m.Open, m.Last = b.open, b.ended; b.boundsStamp > since {
		m.Bounds = b.bounds
	}
	if since == 0 {
		m.Rate = uint32(b.rate)
	}
	if b.forwarderStamp > since {
		m.Charter = &proto.Charter{Contact: b.Forwarder.Signed, Nonce: b.nonce}
	}
	finish()
	return parts
}

// readBatch takes one from one of the bundle's sources. A source that is at fault is given up.
func (x *Exchange) readBatch(now seam.Time, link *transport.Link, m *proto.BundleBatch) error {
	b := x.bundles.Get(ID(m.GetBundle()))
	if b == nil || link != b.parent && link != b.candidate || m.GetSince() > b.version {
		return nil // It crossed a request to stop.
	}
	if m.GetPart() != 0 && (link != b.parent || m.GetPart() != b.parts) {
		return nil // Its start came before the node asked again.
	}
	if m.GetPart() == 0 {
		x.dropPartial(b)
	}
	if link == b.candidate {
		x.adopt(b)
	}
	b.progressAt, b.partial, b.parts = now, append(b.partial, m.GetEntries()...), b.parts+1
	for _, entry := range m.GetEntries() {
		b.partialBytes, x.bytes = b.partialBytes+entrySize(entry)+entryOverhead, x.bytes+entrySize(entry)+entryOverhead
	}
	var err error
	switch {
	case b.bytes+b.partialBytes > 2*limits.BundleBytes || x.bytes > limits.AllBundleBytes:
		err = errTooLarge
	case m.GetMore():
		return nil
	case m.GetAbridged() && !b.viewing:
		err = errForged
	case m.GetAbridged() != b.abridged && m.GetSince() != 0:
		// It answers a request that the node has since changed.
	case m.GetVersion() <= b.version && m.GetSince() == 0 && (m.GetAbridged() || b.abridged):
		// What follows would build on a whole that the node cannot take.
		x.leaveSource(b, link)
	case m.GetVersion() <= b.version:
	default:
		m.Entries = b.partial
		err = x.apply(now, b, m, link.LocalTime(now, m.GetClockMs()))
	}
	if x.dropPartial(b); err != nil {
		x.distrust(now, b, link)
		return err
	}
	b.depth = int(min(m.GetDepth(), deepest-1)) + 1
	return nil
}

func (x *Exchange) dropPartial(b *Bundle) {
	x.bytes -= b.partialBytes
	b.partial, b.partialBytes, b.parts = nil, 0, 0
}

// apply takes a bundle to a later version, or does nothing.
func (x *Exchange) apply(now seam.Time, b *Bundle, m *proto.BundleBatch, issuedAt seam.Time) error {
	forwarder := b.Forwarder
	if charter := m.GetCharter(); charter != nil || b.version == 0 {
		var ok bool
		if forwarder, ok = x.node.Contacts.Open(charter.GetContact()); !ok || IDOf(forwarder, charter.GetNonce()) != b.ID {
			return errMalformed
		}
	}
	next := x.takeChange()
	defer x.keepChange(next)
	bounds, err := x.check(b, next, m, forwarder.Peer)
	if err != nil {
		next.undo()
		return err
	}
	if b.Bounds = bounds; len(m.GetBounds()) > 0 {
		b.boundsStamp = next.version
	}
	if m.GetCharter() != nil {
		b.Forwarder, b.nonce, b.forwarderStamp = forwarder, m.GetCharter().GetNonce(), next.version
	}
	first := b.version == 0
	if b.abridged = m.GetAbridged(); b.abridged {
		b.offeredSize = int(min(m.GetMembers(), limits.BundleMembers))
	}
	// A source could otherwise make the poses seem so old that they are predicted far off their course.
	x.commit(now, b, next, max(issuedAt, now.Add(-OrphanTime)))
	b.stale, x.due = 0, x.due || len(b.children) > 0
	if m.GetSince() != 0 {
		b.measure(m)
		return nil
	}
	// A whole batch does not say how those who have gone did so, which a difference would have to.
	if b.floor, b.rate = b.version, float64(min(m.GetRate(), limits.MemberBytes)); first {
		if x.lending.growing {
			b.expectedSize = growingSize
		}
		x.announce(b)
	}
	return nil
}

// takeChange reuses the room of the last change, since a node makes dozens a second.
func (x *Exchange) takeChange() *change {
	next := x.spareChange
	if x.spareChange = nil; next == nil {
		return new(change)
	}
	return next
}

func (x *Exchange) keepChange(done *change) {
	*done = change{posed: done.posed[:0], replaced: done.replaced[:0]}
	x.spareChange = done
}

// check begins the change that a batch brings, and returns the bounds that it leads to.
func (x *Exchange) check(b *Bundle, next *change, m *proto.BundleBatch, forwarder ident.PeerID) (bounds interest.Bounds, err error) {
	if err := next.begin(&b.state, m, func(stream ident.EntityID, entry *proto.Entry) (*proto.Batch, error) {
		return x.open(b.ID, stream, entry)
	}); err != nil {
		return bounds, err
	}
	bounds, ok := b.Bounds, true
	if len(m.GetBounds()) > 0 || b.version == 0 {
		bounds, ok = x.decodeBounds(next.bounds)
	}
	if !ok || len(next.silent) > limits.BundleMembers || len(m.GetDropped()) > 0 && !m.GetAbridged() || slices.ContainsFunc(next.silent, func(slot uint32) bool { return slot >= uint32(len(next.rows)) }) {
		return bounds, errMalformed
	}
	if !m.GetAbridged() && !x.node.Verify(forwarder, next.transcript(x.node.World, b.ID, b.Scene), next.signature) {
		return bounds, errForged
	}
	return bounds, nil
}

// measure adds a batch to what the bundle costs to pass on.
func (b *Bundle) measure(m *proto.BundleBatch) {
	size := len(m.GetPoses())
	for _, entry := range m.GetEntries() {
		size += entrySize(entry)
	}
	if size >= transport.MaxPayload {
		size += batchFraming // It has come ahead of the beat.
	}
	b.recent += size + 2*transport.PacketOverhead*(size/transport.MaxPayload)
}

func (x *Exchange) decodeBounds(encoded []byte) (interest.Bounds, bool) {
	m := &proto.Bounds{}
	if len(encoded) == 0 || len(encoded) > limits.Name || !proto.Decode(encoded, m) {
		return interest.Bounds{}, false
	}
	return x.readBounds(m)
}
