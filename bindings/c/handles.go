package main

// #include "exports.h"
import "C"

import "sync"

// handles is not runtime/cgo's table, which panics on a stale number and cannot say how many it holds.
var handles = table{named: map[C.uint64_t]any{}}

type table struct {
	mu    sync.RWMutex
	last  C.uint64_t
	named map[C.uint64_t]any
}

func (t *table) add(thing any) C.uint64_t {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last++
	t.named[t.last] = thing
	return t.last
}

// remove reports false if another thread was first.
func (t *table) remove(handle C.uint64_t) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, ok := t.named[handle]
	delete(t.named, handle)
	return ok
}

func (t *table) count() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.named)
}

func lookUp[T any](handle C.uint64_t, what, ended string) T {
	handles.mu.RLock()
	thing, ok := handles.named[handle].(T)
	handles.mu.RUnlock()
	if handle == 0 {
		refuse(errStale, "the handle of the %s is zero", what)
	} else if !ok {
		refuse(errStale, "the %s %s", what, ended)
	}
	return thing
}
