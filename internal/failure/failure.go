// Package failure holds the errors that the engine wraps and package facade documents. It imports nothing of Throng's.
package failure

import "errors"

// The kinds of failure.
var (
	ErrClosed      = errors.New("closed")
	ErrInvalid     = errors.New("invalid")
	ErrTooLarge    = errors.New("too large")
	ErrBusy        = errors.New("busy")
	ErrNotOwner    = errors.New("not the owner")
	ErrVersion     = errors.New("another version")
	ErrWorld       = errors.New("another world")
	ErrRefused     = errors.New("refused")
	ErrFull        = errors.New("full")
	ErrNotFound    = errors.New("not found")
	ErrUnreachable = errors.New("unreachable")
	ErrTicket      = errors.New("not admitted")
	ErrBanned      = errors.New("banned")
	ErrFailed      = errors.New("failed")
	ErrKeyInUse    = errors.New("key in use")
	ErrNotOpenYet  = errors.New("not open yet")
)
