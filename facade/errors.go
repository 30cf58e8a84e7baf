package facade

import (
	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/limits"
)

// Errors wrap these. Test for them with errors.Is.
var (
	// ErrClosed means that the node has been closed, or the entity despawned.
	ErrClosed = failure.ErrClosed
	// ErrInvalid means a value that makes no sense, such as NaN or a negative radius.
	ErrInvalid = failure.ErrInvalid
	// ErrTooLarge means a value beyond one of the limits.
	ErrTooLarge = failure.ErrTooLarge
	// ErrBusy means that too much is already on its way. The same call may succeed later.
	ErrBusy = failure.ErrBusy
	// ErrNotOwner means that a message reached a peer that does not have the entity.
	ErrNotOwner = failure.ErrNotOwner
	// ErrVersion means that a seed runs another version of the game, or of Throng's protocol.
	ErrVersion = failure.ErrVersion
	// ErrWorld means that a seed belongs to another world.
	ErrWorld = failure.ErrWorld
	// ErrUnreachable means that a seed or a peer could not be found, or did not answer.
	ErrUnreachable = failure.ErrUnreachable
)

// Limits of size, in bytes unless they count things.
const (
	// MaxNameSize bounds a world, version, scene or kind, and the name of a property, event or message.
	// Names are UTF-8.
	MaxNameSize = limits.Name
	// MaxPropertySize bounds one property's value.
	MaxPropertySize = limits.Value
	// MaxProperties bounds the count of one entity's properties, and MaxPropertiesSize their names and
	// values together.
	MaxProperties     = limits.Properties
	MaxPropertiesSize = limits.PropertyBytes
	// MaxReliableSize and MaxUnreliableSize bound the data of an event or a message.
	MaxReliableSize   = limits.Reliable
	MaxUnreliableSize = limits.Unreliable
	// MaxEntities bounds the count of one node's entities.
	MaxEntities = limits.Entities
)

// Limits of a Pose, along each axis.
const (
	MaxCoordinate = limits.Coordinate
	// MaxSpeed bounds both Velocity and AngularVelocity.
	MaxSpeed = limits.Rate
)
