// Package pdu reads and writes the messages of IEEE 1278.1 DIS, versions 5 to 7, as far as a gateway needs to.
//
// Of Throng it imports only package globe.
package pdu

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/spatial/r3"
)

// Sizes in bytes.
const (
	HeaderSize = 12
	MaxSize    = 8192
	// MaxDatagram fits an Ethernet frame. A longer PDU travels alone.
	MaxDatagram = 1472
	// Version 7 starts each PDU of a bundle on a multiple of this.
	alignment = 8
)

// The versions that are read.
const (
	OldestVersion = 5
	NewestVersion = 7
)

// A Type says what a PDU is.
type Type uint8

// The types that a gateway looks into.
const (
	TypeEntityState       Type = 1
	TypeFire              Type = 2
	TypeDetonation        Type = 3
	TypeCollision         Type = 4
	TypeEmission          Type = 23
	TypeDesignator        Type = 24
	TypeTransmitter       Type = 25
	TypeIntercomControl   Type = 32
	TypeAggregateState    Type = 33
	TypeCollisionElastic  Type = 66
	TypeEntityStateUpdate Type = 67
	TypeAttribute         Type = 72
)

// The ways for a PDU to be bad.
var (
	ErrShort   = errors.New("too short")
	ErrLong    = errors.New("too long")
	ErrVersion = errors.New("of an unknown version")
	ErrNumber  = errors.New("not finite")
)

var order = binary.BigEndian

// A PDU is one whole message. Get it from Split or Whole, since its methods trust its size.
type PDU []byte

// Version is the protocol's.
func (p PDU) Version() uint8 { return p[0] }

// Exercise tells apart the simulations on one network.
func (p PDU) Exercise() uint8 { return p[1] }

// Type says what it is.
func (p PDU) Type() Type { return Type(p[2]) }

// Timestamp is when it was sent.
func (p PDU) Timestamp() Timestamp { return Timestamp(order.Uint32(p[4:])) }

// Split yields the PDUs of a datagram, which share its bytes. It goes on after a bad one if that says where it ends.
func Split(datagram []byte) iter.Seq2[PDU, error] {
	return func(yield func(PDU, error) bool) {
		for at := 0; at < len(datagram) || at == 0; {
			rest := datagram[at:]
			if len(rest) < HeaderSize {
				yield(nil, ErrShort)
				return
			}
			// Some senders leave the length out.
			length := int(order.Uint16(rest[8:]))
			if length == 0 {
				length = len(rest)
			}
			if length < HeaderSize || length > len(rest) {
				yield(nil, ErrShort)
				return
			}
			p := PDU(rest[:length:length])
			if err := p.check(); err != nil && !yield(nil, err) || err == nil && !yield(p, nil) {
				return
			}
			// No PDU starts with a zero, so that is padding.
			for at += length; at%alignment != 0 && at < len(datagram) && datagram[at] == 0; {
				at++
			}
		}
	}
}

// Whole returns the one PDU that some bytes are.
func Whole(data []byte) (PDU, error) {
	for p, err := range Split(data) {
		if err == nil && len(p) != len(data) {
			return nil, ErrLong
		}
		return p, err
	}
	return nil, ErrShort
}

// fixedSizes are the least that a type needs. countsAt says where one has the number of its parameters.
var (
	fixedSizes = map[Type]int{
		TypeEntityState: entityStateSize, TypeFire: 96, TypeDetonation: 104, TypeCollision: 60, TypeCollisionElastic: 100, TypeEntityStateUpdate: updateSize,
	}
	countsAt = map[Type]int{TypeEntityState: 19, TypeDetonation: 101, TypeEntityStateUpdate: 19}
)

// LeastSize is what a PDU needs, as far as its type and its number of parameters tell. It can be asked of a header alone.
func (p PDU) LeastSize() int {
	size := max(fixedSizes[p.Type()], HeaderSize)
	if at, counted := countsAt[p.Type()]; counted {
		size += ParameterSize * p.number(at, 1)
	}
	return size
}

func (p PDU) check() error {
	size := p.LeastSize()
	switch {
	case p.Version() < OldestVersion || p.Version() > NewestVersion:
		return ErrVersion
	case len(p) > MaxSize, size > HeaderSize && len(p) >= size+alignment:
		return ErrLong
	case len(p) < size:
		return ErrShort
	}
	if at, located := p.Location(); located && !finite(at.X, at.Y, at.Z) {
		return ErrNumber
	}
	return nil
}

// Location is that of a Fire or a Detonation.
func (p PDU) Location() (at r3.Vec, located bool) {
	switch p.Type() {
	case TypeFire:
		return readLocation(p[40:]), true
	case TypeDetonation:
		return readLocation(p[48:]), true
	}
	return at, false
}

// IssuerLocation is that of a Transmitter's antenna, or of an aggregate's centre of mass. One that is left at zero is none.
func (p PDU) IssuerLocation() (at r3.Vec, located bool) {
	const locationSize = 24
	if offset, has := issuerLocationsAt[p.Type()]; has && len(p) >= offset+locationSize {
		at = readLocation(p[offset:])
	}
	return at, at != r3.Vec{}
}

var issuerLocationsAt = map[Type]int{TypeTransmitter: 32, TypeAggregateState: 88}

// Bundle appends a PDU to a datagram, or reports that it must start another.
func Bundle(datagram []byte, p PDU) ([]byte, bool) {
	// Older versions know no padding, and one with no length must come last.
	if len(datagram)%alignment != 0 || len(datagram)+len(p) > MaxDatagram || order.Uint16(p[8:]) == 0 ||
		len(datagram) > 0 && order.Uint16(datagram[8:]) == 0 {
		return datagram, false
	}
	return append(datagram, p...), true
}

// A Timestamp counts 2³¹ steps to the hour. Its lowest bit says that the sender's clock is synchronised.
type Timestamp uint32

// TimestampAt returns a relative one.
func TimestampAt(t time.Time) Timestamp {
	return Timestamp(float64(t.Sub(t.Truncate(time.Hour)))/float64(time.Hour)*(1<<31)) << 1
}

// Since takes the shorter way round the hour, and so may be negative.
func (t Timestamp) Since(earlier Timestamp) time.Duration {
	return time.Duration(float64(int32(t&^1-earlier&^1)) / (1 << 32) * float64(time.Hour))
}

const idSize = 6

// An EntityID names an entity within an exercise.
type EntityID struct{ Site, Application, Entity uint16 }

func (id EntityID) String() string {
	return fmt.Sprintf("%d:%d:%d", id.Site, id.Application, id.Entity)
}

func readID(b []byte) EntityID {
	return EntityID{order.Uint16(b), order.Uint16(b[2:]), order.Uint16(b[4:])}
}

func readLocation(b []byte) r3.Vec {
	axis := func(at int) float64 { return math.Float64frombits(order.Uint64(b[at:])) }
	return r3.Vec{X: axis(0), Y: axis(8), Z: axis(16)}
}

func finite(values ...float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
}
