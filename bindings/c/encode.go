package main

// #include "exports.h"
import "C"

import (
	"unsafe"

	"github.com/fxamacker/cbor/v2"

	"github.com/throng/throng/facade"
)

// What Go's decoder accepts.
const deepestValue = 32

// as is the union of a value. Go sees that as bytes, so a member that the caller left unset is never taken for a pointer.
func as[T any](value *C.throng_value) *T { return (*T)(unsafe.Pointer(&value.as)) }

func contentOf(value *C.throng_value) []byte {
	if value.size == 0 {
		return []byte{}
	}
	return span(*as[*byte](value), value.size, facade.MaxBlobSize, "a value's content")
}

// dataOf returns the bytes that a value travels as. They may be the caller's own.
func dataOf(name string, value *C.throng_value) []byte {
	switch value._type {
	case C.THRONG_NONE:
		return nil
	case C.THRONG_RAW:
		return contentOf(value)
	}
	reader := valueReader{items: longestList, bytes: facade.MaxBlobSize}
	data, err := facade.Property[any](name).Encode(reader.read(value, 0))
	if err != nil {
		panic(badArgument{err})
	}
	return data
}

// A valueReader counts down what it may still read, since the items of a value can point at each other.
type valueReader struct{ items, bytes int }

func (r *valueReader) read(value *C.throng_value, depth int) any {
	if r.items--; r.items < 0 || depth > deepestValue {
		refuse(facade.ErrTooLarge, "a value has at most %d items, and nests at most %d deep", longestList, deepestValue)
	}
	switch value._type {
	case C.THRONG_NULL:
		return nil
	case C.THRONG_BOOL:
		return *as[byte](value) != 0
	case C.THRONG_INT:
		return *as[int64](value)
	case C.THRONG_UINT:
		return *as[uint64](value)
	case C.THRONG_FLOAT:
		return *as[float64](value)
	case C.THRONG_TEXT:
		return string(r.content(value))
	case C.THRONG_BYTES:
		return r.content(value)
	case C.THRONG_VEC:
		return *as[facade.Vec](value)
	case C.THRONG_QUAT:
		return *as[facade.Quat](value)
	case C.THRONG_ARRAY:
		items := itemsOf(value, 1)
		read := make([]any, len(items))
		for i := range items {
			read[i] = r.read(&items[i], depth+1)
		}
		return read
	case C.THRONG_MAP:
		return r.readMap(itemsOf(value, 2), depth+1)
	}
	refuse(facade.ErrInvalid, "a value of type %d cannot be sent here", value._type)
	return nil
}

func (r *valueReader) content(value *C.throng_value) []byte {
	content := contentOf(value)
	if r.bytes -= len(content); r.bytes < 0 {
		refuse(facade.ErrTooLarge, "a value has at most %d bytes", facade.MaxBlobSize)
	}
	return content
}

func itemsOf(value *C.throng_value, each C.size_t) []C.throng_value {
	if value.size == 0 {
		return nil
	}
	first := span(*as[*C.throng_value](value), value.size, longestList, "a value's items")
	return unsafe.Slice(&first[0], value.size*each)
}

func (r *valueReader) readMap(items []C.throng_value, depth int) map[any]any {
	read := map[any]any{}
	for i := 0; i < len(items); i += 2 {
		var key any
		switch given := r.read(&items[i], depth).(type) {
		case string, uint64:
			key = given
		case []byte:
			key = cbor.ByteString(given)
		case int64:
			if key = given; given >= 0 {
				key = uint64(given)
			}
		default:
			refuse(facade.ErrInvalid, "a map's key must be text, bytes or a whole number")
		}
		if _, twice := read[key]; twice {
			refuse(facade.ErrInvalid, "a map has the key %v twice", key)
		}
		read[key] = r.read(&items[i+1], depth)
	}
	return read
}

//export throng_encode
func throng_encode(value C.throng_value, raw *C.throng_value) C.throng_status {
	return handOut(raw, func(memory *arena) (C.throng_value, error) { return rawValue(memory, dataOf("value", &value)), nil })
}
