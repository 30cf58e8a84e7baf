package main

// #include "exports.h"
import "C"

import (
	"strings"
	"unsafe"
)

const (
	smallestBlock = 1024
	alignment     = 8
)

// An arena hands out zeroed C memory, and frees all of it at once.
type arena struct {
	chain C.uintptr_t
	spare []byte
}

func (a *arena) take(size int) unsafe.Pointer {
	size = max(size+alignment-1, alignment) &^ (alignment - 1)
	if size > len(a.spare) {
		chain, length := a.chain, max(size, smallestBlock)
		block := C.add_block(&chain, C.size_t(length))
		if block == nil {
			panic("out of memory")
		}
		a.chain, a.spare = chain, unsafe.Slice((*byte)(block), length)
	}
	taken := unsafe.Pointer(&a.spare[0])
	a.spare = a.spare[size:]
	return taken
}

func (a *arena) free() {
	if a.chain != 0 {
		C.free_blocks(a.chain)
	}
	*a = arena{}
}

func allocate[T any](a *arena, count int) []T {
	if count == 0 {
		return nil
	}
	var item T
	return unsafe.Slice((*T)(a.take(count*int(unsafe.Sizeof(item)))), count)
}

// copyOf adds a zero, so that text is a C string.
func copyOf[T string | []byte](a *arena, content T) unsafe.Pointer {
	start := a.take(len(content) + 1)
	copy(unsafe.Slice((*byte)(start), len(content)), content)
	return start
}

func (a *arena) text(text string) *C.char { return (*C.char)(copyOf(a, withoutZeroes(text))) }

// withoutZeroes keeps C from cutting a peer's text short, and so from taking one name for another.
func withoutZeroes(text string) string { return strings.ReplaceAll(text, "\x00", "\uFFFD") }

// putText fills a field of a zeroed struct.
func putText(field []C.char, text string) {
	text = withoutZeroes(text)
	text = strings.ToValidUTF8(text[:min(len(text), len(field)-1)], "")
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&field[0])), len(field)), text)
}

// putPointer writes to the caller's memory. An assignment would show the collector whatever lay there before, as a pointer.
func putPointer[T any](place **T, pointer *T) {
	*(*uintptr)(unsafe.Pointer(place)) = uintptr(unsafe.Pointer(pointer))
}
