package transport

import (
	"encoding/binary"

	"github.com/throng/throng/internal/seam"
)

// A message that is larger than its turn goes in pieces, as QUIC would send all of it at once and every pose would
// queue behind it. None but the last is smaller than this, which fills a packet.
const leastPiece = 1080

// writePiece sends the next bytes of the first message that waits, and returns what they cost.
func (l *Link) writePiece(now seam.Time, kind Kind, size int) int {
	s := &l.stream
	next := &s.unacknowledged[s.written]
	piece := next.data[s.cut:min(s.cut+size, len(next.data))]
	frame := s.beginFrame(pieceFrame, len(piece))
	frame = binary.AppendUvarint(binary.AppendUvarint(frame, uint64(len(next.data))), uint64(s.cut))
	if s.cut += len(piece); s.cut == len(next.data) {
		s.markWritten(now)
	}
	return l.emit(now, kind, seam.Send{Data: append(frame, piece...), Class: next.class})
}

// readPiece gathers on the connection, since the sender starts a message afresh on each.
func (ls *Links) readPiece(now seam.Time, c *conn, frame []byte) {
	link, r := c.link, reader{rest: frame}
	number, received, size, offset := r.varint(), r.varint(), r.varint(), r.varint()
	if offset == 0 {
		c.pieces = nil
	}
	fits := size <= seam.MaxFrame && offset == uint64(len(c.pieces)) && offset+uint64(len(r.rest)) <= size
	if r.short || !fits || number > link.stream.received || !link.stream.acknowledge(received) {
		c.pieces = nil
		ls.node.Reject(link.peer, "piece out of step")
		return
	}
	link.hear(now)
	if c.pieces = append(c.pieces, r.rest...); uint64(len(c.pieces)) == size {
		message := c.pieces
		c.pieces = nil
		ls.takeMessage(now, link, number, message)
		link.oweAcknowledgement(now)
	}
}
