package transport

import (
	"encoding/binary"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// The flags in a datagram's first byte.
const (
	pingFlag    = 1 << iota // Answer at once.
	legFlag                 // The sender's clock leg follows the fixed part of the header.
	overdueFlag             // Then come the count and the age of an urgent message that has not been acknowledged.
)

const (
	// Flags, number, clock, the last number heard, the gaps before it, the message count, a leg, an
	// overdue message.
	maxHeader = 1 + 2 + 4 + 2 + binary.MaxVarintLen32 + binary.MaxVarintLen64 + 4 + binary.MaxVarintLen64 + 2
	// MaxPayload is the room in one datagram.
	MaxPayload = seam.MaxDatagram - maxHeader
	// A receipt covers this many datagrams, and one is sent before half of them have gone by.
	receiptSpan = 32
	// A circuit loses nothing, so a slow one would queue stale poses without end. With this many beyond the
	// last receipt, further ones are dropped instead.
	streamedDatagrams = 3 * receiptSpan / 2
	// One that has waited this long for upstream is dropped, as by a full router.
	datagramPatience = 300 * time.Millisecond
	// How often a datagram asks for an answer, to keep the clock's estimate fresh.
	calibrateEvery = 12 * time.Second
)

// datagrams numbers a link's unreliable traffic, and tells the peer which of its own arrived.
type datagrams struct {
	waiting []payload
	// The last number given out. A pose does not wait for those before it, so they may leave out of order.
	sent uint64
	// Some of those that wait hold poses.
	posed bool
	// Set when one must go even with no payload.
	answerDue, pingDue bool
	pingedAt           seam.Time
	// The datagram whose answer is being timed.
	timed uint64
	// The numbers of those with a payload that went as frames, and that no receipt covers yet.
	streamed []uint64

	// The peer's last number, and a bit for it and for each before it that is missing.
	heard     uint16
	heardAny  bool
	missing   uint32
	owed      int
	owedSince seam.Time
}

type payload struct {
	data   []byte
	class  seam.Class
	posed  bool
	number uint64
	// When it first could not go. Zero: it has not been tried.
	heldAt seam.Time
}

// A Receipt says which of the latest datagrams the peer has used.
type Receipt struct {
	latest  uint64
	missing uint32
}

// Covers reports whether the receipt is late enough to speak of a datagram.
func (r Receipt) Covers(number uint64) bool { return number <= r.latest }

// Arrived reports whether a datagram that the receipt Covers is known to have arrived.
func (r Receipt) Arrived(number uint64) bool {
	back := r.latest - number
	return back < receiptSpan && r.missing>>back&1 == 0
}

// Post copies an item of at most MaxPayload into the next datagram, and returns that datagram's
// number. It returns zero, and drops the item, if too many are waiting.
func (l *Link) Post(class seam.Class, item []byte) uint64 {
	d := &l.datagrams
	if last := len(d.waiting) - 1; last < 0 || len(d.waiting[last].data)+len(item) > MaxPayload || d.waiting[last].number != d.sent {
		if len(d.waiting) == limits.WaitingDatagrams {
			return 0
		}
		d.sent++
		d.waiting = append(d.waiting, payload{class: class, number: d.sent})
	}
	last := &d.waiting[len(d.waiting)-1]
	last.data = append(last.data, item...)
	l.markBusy()
	return last.number
}

// MessageItem begins an item that is a message. Any other varint there is a pose's handle.
const MessageItem = 0

// PostMessage is Post for an unreliable message.
func (l *Link) PostMessage(class seam.Class, message *proto.Message) {
	l.Post(class, protowire.AppendBytes([]byte{MessageItem}, proto.Encode(message)))
}

// Expedite follows the Post of a pose, which has had its turn already. Its datagram goes at the next flush.
func (l *Link) Expedite() {
	d := &l.datagrams
	d.posed, d.waiting[len(d.waiting)-1].posed = true, true
}

// answer has a datagram sent at the next flush, for the acknowledgements in its header.
func (l *Link) answer() {
	l.datagrams.answerDue = true
	l.markBusy()
}

func (l *Link) writePoses(now seam.Time) {
	d := &l.datagrams
	d.posed = false
	d.waiting = slices.DeleteFunc(d.waiting, func(next payload) bool {
		if next.posed {
			l.writePayload(now, Poses, next)
		}
		return next.posed
	})
}

// writeDatagrams writes the oldest while there is room.
func (l *Link) writeDatagrams(now seam.Time, kind Kind, room int) {
	d, taken := &l.datagrams, 0
	for ; taken < len(d.waiting) && room > 0; taken++ {
		if next := d.waiting[taken]; !next.stale(now) {
			room -= l.writePayload(now, kind, next)
		}
	}
	d.waiting = slices.Delete(d.waiting, 0, taken)
}

// writeUpkeep ends a flush. It sends a datagram for its header alone if none has gone.
func (l *Link) writeUpkeep(now seam.Time) {
	d := &l.datagrams
	d.waiting = slices.DeleteFunc(d.waiting, func(next payload) bool { return next.stale(now) })
	for i := len(d.waiting) - 1; i >= 0 && d.waiting[i].heldAt == 0; i-- {
		d.waiting[i].heldAt = now
	}
	if d.answerDue || d.pingDue {
		d.sent++
		l.writeDatagram(now, Upkeep, payload{class: seam.Links, number: d.sent})
	}
}

func (p *payload) stale(now seam.Time) bool {
	return !p.posed && p.heldAt != 0 && now.Sub(p.heldAt) > datagramPatience
}

func (l *Link) writePayload(now seam.Time, kind Kind, next payload) int {
	d := &l.datagrams
	if !l.conn.datagrams {
		if len(d.streamed) == streamedDatagrams {
			return 0
		}
		d.streamed = append(d.streamed, next.number)
	}
	if d.pingedAt == 0 || now.Sub(d.pingedAt) >= calibrateEvery {
		d.pingDue, d.timed = true, next.number
	}
	return l.writeDatagram(now, kind, next)
}

func (l *Link) writeDatagram(now seam.Time, kind Kind, next payload) int {
	d := &l.datagrams
	var flags byte
	if d.pingDue {
		flags, d.pingedAt = pingFlag, now
	}
	if d.pingDue || d.answerDue || l.clock.leg() != l.clock.told {
		flags, l.clock.told = flags|legFlag, l.clock.leg()
	}
	overdue, overdueMillis := l.overdue(now)
	if overdue != 0 {
		flags |= overdueFlag
	}
	out := make([]byte, 0, 1+maxHeader+len(next.data))
	if !l.conn.datagrams {
		out = append(out, datagramFrame)
	}
	out = binary.LittleEndian.AppendUint16(append(out, flags), uint16(next.number))
	out = binary.LittleEndian.AppendUint32(out, Clock(now))
	out = binary.LittleEndian.AppendUint16(out, d.heard)
	out = binary.AppendUvarint(out, d.gaps())
	out = binary.AppendUvarint(out, l.stream.received)
	if flags&legFlag != 0 {
		out = binary.LittleEndian.AppendUint32(out, l.clock.leg())
	}
	if overdue != 0 {
		out = binary.AppendUvarint(binary.AppendUvarint(out, overdue), overdueMillis)
	}
	d.answerDue, d.pingDue, d.owed, d.owedSince = false, false, 0, 0
	return l.emit(now, kind, seam.Send{Data: append(out, next.data...), Datagram: l.conn.datagrams, Class: next.class})
}

// gaps is the missing mask plus one, or zero if no datagram has come.
func (d *datagrams) gaps() uint64 {
	if !d.heardAny {
		return 0
	}
	return uint64(d.missing) + 1
}

func (ls *Links) readDatagram(now seam.Time, link *Link, data []byte) {
	d, r := &link.datagrams, reader{rest: data}
	flags, number, sentAt, heard := r.fixed(1), uint16(r.fixed(2)), r.fixed(4), uint16(r.fixed(2))
	gaps, received := r.varint(), r.varint()
	var leg uint32
	if flags&legFlag != 0 {
		leg = r.fixed(4)
	}
	var overdue, overdueMillis uint64
	if flags&overdueFlag != 0 {
		overdue, overdueMillis = r.varint(), r.varint()
	}
	if r.short || len(data) > seam.MaxDatagram || gaps > 1<<receiptSpan || !link.stream.acknowledge(received) {
		ls.node.Reject(link.peer, "malformed datagram")
		return
	}
	link.hear(now)
	link.noticeSleep(now, sentAt)
	link.clock.sample(now, sentAt)
	if flags&legFlag != 0 {
		link.clock.calibrate(leg)
	}
	departed := link.LocalTime(now, sentAt)
	link.stream.noteOverdue(departed, overdue, overdueMillis)
	if back := uint64(uint16(d.sent) - heard); gaps != 0 && back < d.sent {
		ls.readReceipt(now, link, Receipt{latest: d.sent - back, missing: uint32(gaps - 1)})
	}
	used := len(r.rest) == 0 || ls.listener.Datagram(now, link, departed, r.rest)
	gap := d.note(number, used)
	if len(r.rest) > 0 {
		if d.owed++; d.owedSince == 0 {
			d.owedSince = now
		}
	}
	if len(r.rest) == 0 && flags&pingFlag != 0 {
		link.wantedAt = now
	}
	if gap || flags&pingFlag != 0 || d.owed >= receiptSpan/2 {
		link.answer()
	}
}

func (ls *Links) readReceipt(now seam.Time, link *Link, receipt Receipt) {
	if d := &link.datagrams; d.timed != 0 && receipt.Covers(d.timed) {
		if receipt.Arrived(d.timed) {
			ls.node.Counters.Responses++
			ls.node.Counters.ResponseTime += now.Sub(d.pingedAt)
		}
		d.timed = 0
	}
	link.datagrams.streamed = slices.DeleteFunc(link.datagrams.streamed, receipt.Covers)
	ls.listener.Receipt(now, link, receipt)
}

// note records one of the peer's datagrams, and reports whether the peer has something to repeat.
func (d *datagrams) note(number uint16, used bool) bool {
	ahead := int(int16(number - d.heard))
	if !d.heardAny {
		ahead, d.heardAny = max(int(number), 1), true
	}
	if ahead > 0 {
		d.heard, d.missing = number, d.missing<<ahead|(1<<ahead-1)
	}
	if used {
		d.missing &^= 1 << max(-ahead, 0)
	}
	return ahead > 1 || !used
}

// Lost passes on the driver's hint.
func (ls *Links) Lost(now seam.Time, id seam.ConnID) {
	if c := ls.conns.Get(id); c != nil && c.admitted {
		ls.listener.Lost(now, c.link)
	}
}
