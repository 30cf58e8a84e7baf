package main

// #include "exports.h"
import "C"

import (
	"errors"
	"fmt"
	"runtime/debug"
	"unsafe"

	"github.com/throng/throng/facade"
)

var (
	errIncomplete = errors.New("incomplete")
	errStale      = errors.New("stale handle")
	errWrongType  = errors.New("wrong type")
	errInternal   = errors.New("a fault in Throng")
)

// An error may wrap several of these, so the more telling comes first.
var statuses = []struct {
	err    error
	status C.throng_status
}{
	{errIncomplete, C.THRONG_INCOMPLETE}, {errStale, C.THRONG_STALE}, {errWrongType, C.THRONG_WRONG_TYPE}, {errInternal, C.THRONG_INTERNAL},
	{facade.ErrKeyInUse, C.THRONG_KEY_IN_USE}, {facade.ErrBanned, C.THRONG_BANNED}, {facade.ErrNotOpenYet, C.THRONG_NOT_OPEN_YET},
	{facade.ErrTicket, C.THRONG_TICKET}, {facade.ErrVersion, C.THRONG_VERSION}, {facade.ErrWorld, C.THRONG_WORLD},
	{facade.ErrTooLarge, C.THRONG_TOO_LARGE}, {facade.ErrInvalid, C.THRONG_INVALID}, {facade.ErrBusy, C.THRONG_BUSY},
	{facade.ErrNotOwner, C.THRONG_NOT_OWNER}, {facade.ErrClosed, C.THRONG_CLOSED}, {facade.ErrFull, C.THRONG_FULL},
	{facade.ErrNotFound, C.THRONG_NOT_FOUND}, {facade.ErrRefused, C.THRONG_REFUSED}, {facade.ErrFailed, C.THRONG_FAILED},
	{facade.ErrUnreachable, C.THRONG_UNREACHABLE},
}

func statusOf(err error) C.throng_status {
	if err == nil {
		return C.THRONG_OK
	}
	for _, known := range statuses {
		if errors.Is(err, known.err) {
			return known.status
		}
	}
	return C.THRONG_SYSTEM
}

// call runs an export, and keeps its error's message for the calling thread.
func call(export func() error) C.throng_status {
	err := recovered(export)
	if err != nil {
		message := err.Error()
		C.keep_error((*C.char)(unsafe.Pointer(unsafe.StringData(message))), C.size_t(len(message)))
	}
	return statusOf(err)
}

// slowCall is call for an export that waits.
func slowCall(export func() error) C.throng_status {
	return call(func() error { return aside(export) })
}

// A badArgument is the panic that ends a call early.
type badArgument struct{ err error }

func refuse(kind error, format string, args ...any) {
	panic(badArgument{fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))})
}

func recovered(run func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case badArgument:
			err = cause.err
		default:
			err = fmt.Errorf("%w: %v\n%s", errInternal, cause, debug.Stack())
		}
	}()
	return run()
}
