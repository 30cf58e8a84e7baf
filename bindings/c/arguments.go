package main

// #include "exports.h"
import "C"

import (
	"fmt"
	"math"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/throng/throng/facade"
)

const (
	// No list that a call takes is nearly this long, so a larger count is a mistake.
	longestList = 1 << 17
	// Well within a time.Duration.
	mostSeconds = 1e9
)

func need[T any](pointer *T, what string) *T {
	if pointer == nil {
		refuse(facade.ErrInvalid, "%s is NULL", what)
	}
	return pointer
}

// optionalText reads NULL as empty.
func optionalText(text *C.char, what string) string {
	read := C.GoString(text)
	if !utf8.ValidString(read) {
		refuse(facade.ErrInvalid, "%s is not UTF-8: %.40q", what, read)
	}
	return read
}

func textOf(text *C.char, what string) string { return optionalText(need(text, what), what) }

// span copies nothing.
func span[T any](first *T, count, limit C.size_t, what string) []T {
	if count > limit {
		refuse(facade.ErrTooLarge, "the size of %s is %d, and the limit is %d", what, count, limit)
	}
	if count == 0 {
		return []T{}
	}
	return unsafe.Slice(need(first, what), count)
}

func listOf[T, U any](first *T, count C.size_t, what string, read func(*T) U) []U {
	var list []U
	items := span(first, count, longestList, what)
	for i := range items {
		list = append(list, read(&items[i]))
	}
	return list
}

func textsOf(first **C.char, count C.size_t, what string) []string {
	return listOf(first, count, what, func(text **C.char) string { return textOf(*text, "one of "+what) })
}

func durationOf(seconds C.double, what string) time.Duration {
	if !(math.Abs(float64(seconds)) <= mostSeconds) {
		refuse(facade.ErrInvalid, "%s is %g seconds", what, float64(seconds))
	}
	return time.Duration(math.Round(float64(seconds) * float64(time.Second)))
}

func lengthOf(seconds C.double, what string) time.Duration {
	if seconds < 0 {
		refuse(facade.ErrInvalid, "%s is %g seconds, and must not be negative", what, float64(seconds))
	}
	return durationOf(seconds, what)
}

// A pose is the same thirteen numbers on both sides. This does not compile if their sizes part.
var _ [unsafe.Sizeof(facade.Pose{})]byte = [C.sizeof_throng_pose]byte{}

func poseOf(pose *C.throng_pose) facade.Pose {
	return *(*facade.Pose)(unsafe.Pointer(need(pose, "pose")))
}

func deliveryOf(delivery C.throng_delivery) facade.Delivery { return facade.Delivery(delivery) }

// An array is one of the caller's, being filled.
type array[T any] struct {
	places []T
	count  *C.size_t
	// The caller wants only the count.
	counting bool
	offered  int
}

func arrayOf[T any](first *T, capacity C.size_t, count *C.size_t) array[T] {
	*need(count, "count") = 0
	return array[T]{places: span(first, min(capacity, math.MaxInt32), math.MaxInt32, "the array"), count: count, counting: first == nil}
}

// next returns nil once the array is full.
func (a *array[T]) next() *T {
	if a.offered++; a.offered > len(a.places) {
		return nil
	}
	return &a.places[a.offered-1]
}

func (a *array[T]) add(item T) {
	if place := a.next(); place != nil {
		*place = item
	}
}

func (a *array[T]) finish() error {
	if a.counting || a.offered <= len(a.places) {
		*a.count = C.size_t(a.offered)
		return nil
	}
	*a.count = C.size_t(len(a.places))
	return fmt.Errorf("%w: the array has room for %d of %d", errIncomplete, len(a.places), a.offered)
}
