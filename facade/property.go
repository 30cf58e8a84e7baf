package facade

import (
	"bytes"
	"fmt"

	"github.com/fxamacker/cbor/v2"
)

// The same value must give the same bytes, or setting it again would cost a message. These options are valid.
var (
	propertyEncoding, _ = cbor.EncOptions{
		Sort: cbor.SortCoreDeterministic, ShortestFloat: cbor.ShortestFloat16, IndefLength: cbor.IndefLengthForbidden,
		Time: cbor.TimeRFC3339Nano, TimeTag: cbor.EncTagRequired,
	}.EncMode()
	propertyDecoding, _ = cbor.DecOptions{}.DecMode()
)

// What CBOR has for no value. A decoder takes either for any type.
const cborNull, cborUndefined = 0xf6, 0xf7

// A Property is the name of one whose values have a type:
//
//	const health facade.Property[int] = "health"
//
// Values travel as CBOR (RFC 8949), so that every language reads the same bytes. A struct is a map of its exported fields.
type Property[T any] string

// Set is Entity.Set for a typed value.
func (p Property[T]) Set(e *Entity, value T) error {
	encoded, err := p.Encode(value)
	if err != nil {
		return err
	}
	return e.Set(string(p), encoded)
}

// SetFor is Entity.SetFor for a typed value.
func (p Property[T]) SetFor(e *Entity, peers []PeerID, value T) error {
	encoded, err := p.Encode(value)
	if err != nil {
		return err
	}
	return e.SetFor(peers, string(p), encoded)
}

// Get returns a replica's value, and false if that is missing or not a T.
func (p Property[T]) Get(r Replica) (T, bool) { return p.Decode(r.Property(string(p))) }

// Encode returns a value's bytes, as for EntityConfig.Properties or for the data of an event. It fails for a value that could not
// be read back, such as a function or text that is not UTF-8.
func (p Property[T]) Encode(value T) ([]byte, error) {
	encoded, err := propertyEncoding.Marshal(value)
	if err == nil {
		err = propertyDecoding.Unmarshal(encoded, new(T))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: the value of %.40q: %w", ErrInvalid, string(p), err)
	}
	return encoded, nil
}

// Decode undoes Encode, as for Changed.Value or in a Guard. It reports false for bytes that are not a T.
func (p Property[T]) Decode(encoded []byte) (T, bool) {
	var value, zero T
	if len(encoded) == 1 && (encoded[0] == cborNull || encoded[0] == cborUndefined) {
		ofZero, err := propertyEncoding.Marshal(zero)
		return zero, err == nil && bytes.Equal(ofZero, encoded)
	}
	if propertyDecoding.Unmarshal(encoded, &value) != nil {
		return zero, false
	}
	return value, true
}
