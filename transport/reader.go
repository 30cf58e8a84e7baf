package transport

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"
)

// A reader takes a header apart. Past the end it yields zeros, so the caller checks short once.
type reader struct {
	rest  []byte
	short bool
}

func (r *reader) advance(size int) {
	if size < 0 || size > len(r.rest) {
		r.rest, r.short = nil, true
		return
	}
	r.rest = r.rest[size:]
}

func (r *reader) varint() uint64 {
	value, size := protowire.ConsumeVarint(r.rest)
	r.advance(size)
	return value
}

func (r *reader) bytes() []byte {
	value, size := protowire.ConsumeBytes(r.rest)
	r.advance(size)
	return value
}

// fixed reads a little-endian number of up to four bytes.
func (r *reader) fixed(size int) uint32 {
	var value [4]byte
	copy(value[:size], r.rest)
	r.advance(size)
	return binary.LittleEndian.Uint32(value[:])
}
