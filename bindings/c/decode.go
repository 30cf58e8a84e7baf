package main

// #include "exports.h"
import "C"

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/fxamacker/cbor/v2"

	"github.com/throng/throng/facade"
)

// handOut runs an export whose result is a value that the caller frees.
func handOut(place *C.throng_value, export func(*arena) (C.throng_value, error)) C.throng_status {
	return call(func() error {
		*need(place, "the place for the value") = C.throng_value{}
		var memory arena
		defer memory.free()
		value, err := export(&memory)
		if err == nil {
			value.memory, memory = memory.chain, arena{}
			*place = value
		}
		return err
	})
}

func valueOf[T any](kind C.throng_type, content T) (value C.throng_value) {
	value._type, *as[T](&value) = kind, content
	return value
}

func sized(kind C.throng_type, start unsafe.Pointer, size int) C.throng_value {
	value := valueOf(kind, uintptr(start))
	value.size = C.size_t(size)
	return value
}

func textValue(memory *arena, text string) C.throng_value {
	return sized(C.THRONG_TEXT, copyOf(memory, text), len(text))
}

func rawValue(memory *arena, data []byte) C.throng_value {
	if data == nil {
		return C.throng_value{}
	}
	return sized(C.THRONG_RAW, copyOf(memory, data), len(data))
}

// decode reads with the Go type that stands for each of C's, so that the two languages agree on what is of a type.
func decode(memory *arena, data []byte, kind C.throng_type) (value C.throng_value, err error) {
	var content any
	ok := false
	switch kind {
	case C.THRONG_RAW:
		return rawValue(memory, data), nil
	case C.THRONG_ANY, C.THRONG_NULL:
		content, ok = decodeAs[any](data)
		ok = ok && (kind == C.THRONG_ANY || content == nil)
	case C.THRONG_BOOL:
		content, ok = decodeAs[bool](data)
	case C.THRONG_INT:
		content, ok = decodeAs[int64](data)
	case C.THRONG_UINT:
		if natural, ok := facade.Property[uint64]("").Decode(data); ok {
			return valueOf(C.THRONG_UINT, natural), nil
		}
	case C.THRONG_FLOAT:
		content, ok = decodeAs[float64](data)
	case C.THRONG_TEXT:
		content, ok = decodeAs[string](data)
	case C.THRONG_BYTES:
		content, ok = decodeAs[[]byte](data)
	case C.THRONG_VEC:
		content, ok = decodeAs[facade.Vec](data)
	case C.THRONG_QUAT:
		content, ok = decodeAs[facade.Quat](data)
	case C.THRONG_ARRAY:
		content, ok = decodeAs[[]any](data)
	case C.THRONG_MAP:
		var entries map[any]any
		if entries, ok = facade.Property[map[any]any]("").Decode(data); ok {
			return mapValue(memory, entries), nil
		}
	default:
		return value, fmt.Errorf("%w: a value cannot be read as type %d", facade.ErrInvalid, kind)
	}
	if !ok {
		return value, fmt.Errorf("%w: the value is not of the type that was asked for", errWrongType)
	}
	return typedValue(memory, content), nil
}

func decodeAs[T any](data []byte) (any, bool) { return facade.Property[T]("").Decode(data) }

func typedValue(memory *arena, content any) C.throng_value {
	switch content := content.(type) {
	case nil:
		return C.throng_value{_type: C.THRONG_NULL}
	case bool:
		return valueOf(C.THRONG_BOOL, content)
	case int64:
		return valueOf(C.THRONG_INT, content)
	case uint64:
		if content > math.MaxInt64 {
			return valueOf(C.THRONG_UINT, content)
		}
		return valueOf(C.THRONG_INT, content)
	case float64:
		return valueOf(C.THRONG_FLOAT, content)
	case string:
		return textValue(memory, content)
	case time.Time:
		return textValue(memory, content.Format(time.RFC3339Nano))
	case []byte:
		return sized(C.THRONG_BYTES, copyOf(memory, content), len(content))
	case cbor.ByteString:
		return typedValue(memory, content.Bytes())
	case facade.Vec:
		return valueOf(C.THRONG_VEC, content)
	case facade.Quat:
		return valueOf(C.THRONG_QUAT, content)
	case []any:
		items := allocate[C.throng_value](memory, len(content))
		for i, item := range content {
			items[i] = typedValue(memory, item)
		}
		return sized(C.THRONG_ARRAY, unsafe.Pointer(unsafe.SliceData(items)), len(items))
	case map[any]any:
		if vector, ok := vectorIn(content); ok {
			return typedValue(memory, vector)
		}
		return mapValue(memory, content)
	}
	refuse(errWrongType, "the value holds a %T, which only Go can read", content)
	return C.throng_value{}
}

// vectorIn finds the maps that a Vec and a Quat travel as.
func vectorIn(entries map[any]any) (any, bool) {
	x, hasX := entries["X"].(float64)
	y, hasY := entries["Y"].(float64)
	z, hasZ := entries["Z"].(float64)
	if w, hasW := entries["W"].(float64); hasW {
		return facade.Quat{X: x, Y: y, Z: z, W: w}, hasX && hasY && hasZ && len(entries) == 4
	}
	return facade.Vec{X: x, Y: y, Z: z}, hasX && hasY && hasZ && len(entries) == 3
}

// mapValue sorts the keys, so that a run on the virtual network repeats.
func mapValue(memory *arena, entries map[any]any) C.throng_value {
	keys := make([]mapKey, 0, len(entries))
	for key := range entries {
		keys = append(keys, mapKeyOf(key))
	}
	slices.SortFunc(keys, func(a, b mapKey) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.number, b.number), cmp.Compare(a.text, b.text))
	})
	items := allocate[C.throng_value](memory, 2*len(entries))
	for i, key := range keys {
		items[2*i], items[2*i+1] = typedValue(memory, key.key), typedValue(memory, entries[key.key])
	}
	return sized(C.THRONG_MAP, unsafe.Pointer(unsafe.SliceData(items)), len(entries))
}

type mapKey struct {
	key    any
	kind   C.throng_type
	number uint64
	text   string
}

func mapKeyOf(key any) mapKey {
	switch k := key.(type) {
	case int64: // Only a negative one is decoded so.
		return mapKey{key: key, kind: C.THRONG_INT, number: uint64(k)}
	case uint64:
		return mapKey{key: key, kind: C.THRONG_UINT, number: k}
	case string:
		return mapKey{key: key, kind: C.THRONG_TEXT, text: k}
	case cbor.ByteString:
		return mapKey{key: key, kind: C.THRONG_BYTES, text: string(k)}
	}
	refuse(errWrongType, "a map's key is neither text, bytes nor a whole number")
	return mapKey{}
}

//export throng_decode
func throng_decode(raw C.throng_value, kind C.throng_type, value *C.throng_value) C.throng_status {
	return handOut(value, func(memory *arena) (C.throng_value, error) {
		switch raw._type {
		case C.THRONG_NONE:
			refuse(facade.ErrNotFound, "there is no value")
		case C.THRONG_RAW:
		default:
			refuse(facade.ErrInvalid, "the value to decode has type %d, and must be THRONG_RAW", raw._type)
		}
		return decode(memory, contentOf(&raw), kind)
	})
}
