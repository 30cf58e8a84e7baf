package facade

// The limits stand here as numbers, so that go doc shows them. A test holds them to those that the engine keeps to.

// Limits of size, in bytes unless they count things.
const (
	// MaxNameSize bounds a world, version, scene or kind, and the name of a property, event or message.
	// Names are UTF-8.
	MaxNameSize = 128
	// MaxPropertySize bounds one property's value.
	MaxPropertySize = 16_384
	// MaxProperties bounds the count of one entity's properties, and MaxPropertiesSize their names and
	// values together.
	MaxProperties     = 256
	MaxPropertiesSize = 65_536
	// MaxReliableSize and MaxUnreliableSize bound the data of an event or a message.
	MaxReliableSize   = 65_536
	MaxUnreliableSize = 850
	// MaxEntities bounds the count of one node's entities.
	MaxEntities = 16_000
)

// Limits of smaller audiences, blobs and seats.
const (
	// MaxAudience bounds the peers of one SetFor, and MaxAudiences their sum over an entity's private properties.
	MaxAudience  = 64
	MaxAudiences = 1024
	// MaxListeners bounds the peers that one EmitWithin reaches.
	MaxListeners = 128
	// MaxBlobSize bounds one blob to 16 MiB, and MaxBlobsSize those of a node's entities to 256 MiB.
	MaxBlobSize  = 16_777_216
	MaxBlobsSize = 268_435_456
	// MaxFetches bounds the blobs that a node fetches at once, and MaxFetchesSize their size to 64 MiB.
	MaxFetches     = 128
	MaxFetchesSize = 67_108_864
	// MaxSeats bounds a line of entities of which each is attached to the next.
	MaxSeats = 8
)

// Limits of chat and rooms.
const (
	// MaxTextSize bounds the bytes of what is said or whispered.
	MaxTextSize = 2048
	// MaxSharedSize bounds the bytes of a message in a group, and of a reliable one in a room.
	MaxSharedSize = 8192
	// MaxWatched, MaxGroups and MaxRooms bound the peers that one node watches, and what it is in at once.
	MaxWatched = 256
	MaxGroups  = 16
	MaxRooms   = 4
	// MaxRoomMembers bounds a room's capacity.
	MaxRoomMembers = 64
)

// Limits of hand-overs and requests.
const (
	// MaxGifts bounds the entities that a node holds without having claimed them, and MaxLoans the persistent ones that it
	// has from one operator.
	MaxGifts = 256
	MaxLoans = 64
	// MaxInherited bounds the Lasting entities that it holds from owners that have gone. Any more pass to another peer.
	MaxInherited = 2048
	// MaxRequests bounds those of one node that await their answers.
	MaxRequests = 64
)

// Limits of a Pose, along each axis.
const (
	MaxCoordinate = 1e12
	// MaxSpeed bounds both Velocity and AngularVelocity.
	MaxSpeed = 1e7
)
