package facade

import (
	"github.com/throng/throng/internal/failure"
)

// Errors wrap these. Test for them with errors.Is.
var (
	// ErrClosed means that the node has been closed, the entity despawned, or the group or room left.
	ErrClosed = failure.ErrClosed
	// ErrInvalid means a value that makes no sense, such as NaN or a negative radius.
	ErrInvalid = failure.ErrInvalid
	// ErrTooLarge means a value beyond one of the limits.
	ErrTooLarge = failure.ErrTooLarge
	// ErrBusy means that too much is already on its way. The same call may succeed later.
	ErrBusy = failure.ErrBusy
	// ErrNotOwner means that this node, or the peer that a message or a claim reached, does not own the entity.
	ErrNotOwner = failure.ErrNotOwner
	// ErrVersion means that a seed runs another version of the game, or of Throng's protocol.
	ErrVersion = failure.ErrVersion
	// ErrWorld means that a seed belongs to another world.
	ErrWorld = failure.ErrWorld
	// ErrUnreachable means that a seed or a peer could not be found, or did not answer.
	ErrUnreachable = failure.ErrUnreachable
	// ErrTicket means that a closed world does not admit this node. The error says what is wrong with its ticket.
	ErrTicket = failure.ErrTicket
	// ErrBanned comes with ErrTicket when no new ticket would help.
	ErrBanned = failure.ErrBanned
	// ErrNotOpenYet means that a world lets no player in until its operators are up.
	ErrNotOpenYet = failure.ErrNotOpenYet
	// ErrKeyInUse means that another running node has this node's key, and was there first. This node has left its world.
	ErrKeyInUse = failure.ErrKeyInUse
	// ErrRefused means that a peer has blocked this node or said no to a request, a claim or a gift, or a room has dropped it.
	ErrRefused = failure.ErrRefused
	// ErrFailed means that an operator's handler has panicked or overrun, or its store could not be written.
	ErrFailed = failure.ErrFailed
	// ErrFull means that a room has no place left.
	ErrFull = failure.ErrFull
	// ErrNotFound means that there is no such room, member of it, service or blob, or that the node does not list an entity.
	ErrNotFound = failure.ErrNotFound
)
