package transport

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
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
	// How often a datagram asks for an answer, to keep the clock's estimate fresh.
	calibrateEvery = 12 * time.Second
)

// datagrams numbers a link's unreliable traffic, and tells the peer which of its own arrived.
type datagrams struct {
	waiting []payload
	sent    uint64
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
	data  []byte
	class seam.Class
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
	if last := len(d.waiting) - 1; last < 0 || len(d.waiting[last].data)+len(item) > MaxPayload {
		if len(d.waiting) == limits.WaitingDatagrams {
			return 0
		}
		d.waiting = append(d.waiting, payload{class: class})
	}
	last := &d.waiting[len(d.waiting)-1]
	last.data = append(last.data, item...)
	l.markBusy()
	return d.sent + uint64(len(d.waiting))
}

// answer has a datagram sent at the next flush, for the acknowledgements in its header.
func (l *Link) answer() {
	l.datagrams.answerDue = true
	l.markBusy()
}

func (l *Link) writeDatagrams(now seam.Time) {
	d := &l.datagrams
	for _, next := range d.waiting {
		if !l.conn.datagrams {
			if len(d.streamed) == streamedDatagrams {
				d.sent++
				continue
			}
			d.streamed = append(d.streamed, d.sent+1)
		}
		if d.pingedAt == 0 || now.Sub(d.pingedAt) >= calibrateEvery {
			d.pingDue, d.timed = true, d.sent+1
		}
		l.writeDatagram(now, next)
	}
	if d.answerDue || d.pingDue {
		l.writeDatagram(now, payload{class: seam.Links})
	}
	clear(d.waiting)
	d.waiting = d.waiting[:0]
}

func (l *Link) writeDatagram(now seam.Time, next payload) {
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
	d.sent++
	out := make([]byte, 0, 1+maxHeader+len(next.data))
	if !l.conn.datagrams {
		out = append(out, datagramFrame)
	}
	out = binary.LittleEndian.AppendUint16(append(out, flags), uint16(d.sent))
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
	l.owner.node.Out.Push(seam.Send{Conn: l.conn.id, Data: append(out, next.data...), Datagram: l.conn.datagrams, Class: next.class})
	d.answerDue, d.pingDue, d.owed, d.owedSince = false, false, 0, 0
	l.stream.owedBytes, l.stream.owedSince, l.usedAt = 0, 0, now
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
	link.stream.noteOverdue(now, overdue, overdueMillis)
	link.clock.sample(now, sentAt)
	if flags&legFlag != 0 {
		link.clock.calibrate(leg)
	}
	if back := uint64(uint16(d.sent) - heard); gaps != 0 && back < d.sent {
		ls.readReceipt(now, link, Receipt{latest: d.sent - back, missing: uint32(gaps - 1)})
	}
	used := len(r.rest) == 0 || ls.listener.Datagram(now, link, link.LocalTime(now, sentAt), r.rest)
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
