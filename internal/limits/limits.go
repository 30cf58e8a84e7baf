// Package limits names every bound on what a game or a remote peer can make a node hold. It imports nothing of Throng's.
package limits

// What a game may give. A receiver drops whatever goes beyond these.
const (
	// Name bounds a world, version, scene, kind, property, event or message name, in bytes.
	Name = 128
	// Value bounds one property.
	Value = 16 << 10
	// Properties and PropertyBytes, names included, keep an entity's snapshot within one message.
	Properties    = 256
	PropertyBytes = 64 << 10
	// Reliable keeps an event or a message within one message.
	Reliable = 64 << 10
	// Unreliable keeps one within a datagram, beside its name and address.
	Unreliable = 850
	// Entities bounds a node's originals, and so one peer's replicas: a handle takes two bytes.
	Entities = 16_000
	// Audience bounds the peers that one private property is for, and Audiences their sum over an entity's, which travels in
	// one message with its properties.
	Audience  = 64
	Audiences = 1024
	// Listeners bounds the peers that an event with a radius goes to. Each needs a link.
	Listeners = 128
	// Seats bounds a line of entities of which each rides the next.
	Seats = 8

	// Coordinate leaves float64 a precision of 0.0001.
	Coordinate = 1e12
	// Rate bounds velocity and angular velocity along each axis, as a packed pose does.
	Rate = 1e7
	// MinCellSize keeps a cell's index within an int64.
	MinCellSize = 1e-3
	MaxCellSize = 1e9
	// MinTolerance keeps the step of a packed position above float64's at ordinary coordinates.
	MinTolerance = 1e-6
	MaxTolerance = 1e9
	// Beyond these weights, the lightest entity would as good as starve.
	MinWeight = 0.01
	MaxWeight = 100.0
)

// Links.
const (
	// Links bounds the peers that a node keeps state for.
	Links = 2048
	// Introducers bounds each of the two generations of peers whose introducers it remembers.
	Introducers = 1024
	// Backlog is the unacknowledged bytes on a link at which a game gets ErrBusy: two seconds of
	// a home connection.
	Backlog = 256 << 10
	// HardBacklog is where a link is cut, since the engine's own messages cannot wait.
	HardBacklog = 4 << 20
	// A link is cut once it has brought FloodBurst bytes beyond twice the node's downstream, or beyond FloodRate bytes
	// a second if that is more. BlockedFlooders bounds the peers that are then refused for a while.
	FloodBurst      = 2 * HardBacklog
	FloodRate       = 1 << 20
	BlockedFlooders = 256
	// WaitingDatagrams bounds the unreliable messages that wait for a link to open, or for its turn.
	WaitingDatagrams = 256
	// Addrs, Relays and RelayAddrs bound a contact's lists, and Contact its signed size. Addrs has room for Wi-Fi, a cable and a
	// VPN in both families.
	Addrs      = 8
	Relays     = 4
	RelayAddrs = 3
	Contact    = 1024
	// Abridged bounds the contacts that a link sends as fingerprints, and AbridgedContact their size.
	Abridged        = 192
	AbridgedContact = 256
	// CheckedContacts bounds each of the two generations of contacts whose signatures are known.
	CheckedContacts = 1024
	// OtherIncarnations bounds the contacts of a peer's other incarnations that a link keeps, in case one is the present.
	OtherIncarnations = 3
	// AbandonedCalls bounds the failed calls of which a node remembers the contact that they named.
	AbandonedCalls = 32
)

// Closed worlds.
const (
	// TicketName and Role bound what a ticket says of its holder, so that the whole of it, Ticket, fits a posting.
	TicketName = 64
	Role       = 32
	Ticket     = PostingNote
	// OperatorsNeeded bounds those that a world can wait for.
	OperatorsNeeded = 64
	// Bans bounds those of a world. Every newcomer fetches them all, at about 120 bytes each.
	Bans = 4096
)

// NATs, relays and tunnels.
const (
	// DialBacksPerSecond and STUNAnswersPerSecond bound the packets that a node sends for others.
	DialBacksPerSecond   = 50
	STUNAnswersPerSecond = 500
	// Sightings bounds the observers whose word a node keeps, and Questions its open STUN requests.
	Sightings = 12
	Questions = 32
	// ObserversAtOnce bounds those that a node asks in one test of whether UDP gets out.
	ObserversAtOnce = 3
	// SignalAddrs bounds those that a peer asks to be dialled at, and SignalsPerSecond the signals of one peer that a node passes on.
	SignalAddrs      = 2
	SignalsPerSecond = 400
	// A node dials on one peer's word, as an introducer or as a relay's client, until so many of those dials have gone
	// unanswered, and from then on at this rate. CallsForOthers bounds the calls that may be under way beside a new one.
	Unanswered          = 128
	UnansweredPerSecond = 4
	CallsForOthers      = 256
	// Askers bounds the peers that wait for one call of a relay's.
	Askers = 256
	// SuggestedRelays bounds those named in one answer.
	SuggestedRelays = 2
	// TunnelServers bounds the seeds, and the other peers, that a node would try for a tunnel.
	TunnelServers = 8
)

// The overlay and discovery.
const (
	// Roster bounds the serving peers that a node remembers.
	Roster = 1024
	// CachedKeys bounds the keys whose servers it remembers.
	CachedKeys = 8192
	// WaitingLookups bounds the lookups that wait their turn.
	WaitingLookups = 32
	// Vetting bounds the peers that a closed world dials at once, to see their tickets for the DHT.
	Vetting = 64
	// DirectoryRecords bounds the contacts that a server holds for others.
	DirectoryRecords = 4096
	// Searches bounds the peers that a node looks for at once.
	Searches = 256
	// Watchers bounds the requests to hear of a peer's return that a server holds, and PeerWatchers those for one peer.
	Watchers     = 16_384
	PeerWatchers = 256
	// AskerWatchers bounds those from one peer. It leaves room to change a full list before the old requests lapse.
	AskerWatchers = 2 * Watched
	// Postings bounds those on all of a server's boards, KeyPostings those on one, and PeerPostings those of one peer.
	Postings     = 16_384
	KeyPostings  = 1024
	PeerPostings = 32
	// PostingNote bounds a posting's bytes, and ReadPostings the postings in one answer.
	PostingNote  = 256
	ReadPostings = 200
	// RecentPeers is the length of the peer list that a node publishes, and ListedPeers of one
	// that it reads.
	RecentPeers = 16
	ListedPeers = 64
	// RememberedPeers is the length of the list that it keeps for its next start.
	RememberedPeers = 24
	// NearbyPeers bounds those that it keeps track of on its LAN.
	NearbyPeers = 256
	// ListedServers bounds the servers that a list names. More would take longer to send than a hint.
	ListedServers = 24
)

// Interest management.
const (
	// ReachInCells bounds a subscription's radius: an interest, a group's spread and a margin.
	ReachInCells = 2.0
	// CellEntries bounds the subscriptions in one cell, and ServedEntries those in all the cells
	// of one server.
	CellEntries   = 4096
	ServedEntries = 1 << 16
	// EntriesPerPeer keeps one peer from filling a cell, and ServedPerPeer from filling a server.
	EntriesPerPeer = 1024
	ServedPerPeer  = ServedEntries / 8
	// Introductions bounds those that a subscription keeps from one server.
	Introductions = CellEntries
	// Sampled bounds the members of a crowd that one cell or region remembers.
	Sampled = 256
	// Tags bounds those in one gossip query.
	Tags = 256
	// GossipEntries bounds the introductions that a subscription holds from gossip.
	GossipEntries = 2048
	// Regions bounds those that a node manages. RegionMembers is what one manager carries at a tenth of
	// a home upstream, and Borders bounds the regions that it exchanges members with.
	Regions       = 16
	RegionMembers = 32
	Borders       = 64
	// Memberships bounds the regions that one subscription is a member or a guest of.
	Memberships = 64
	// Unreachable bounds the servers that a subscriber can ask to have passed over.
	Unreachable = 16
)

// Forwarding.
const (
	// Bundles bounds those that a node knows of, and ForwardedBundles those that it is the forwarder of.
	Bundles          = 256
	ForwardedBundles = 64
	// BundleMembers is what a home connection can gather and send to a few listeners. BundleSlots leaves
	// room beside them for those who have just gone.
	BundleMembers = 320
	BundleSlots   = 1024
	// MemberBytes bounds the signed batches that a forwarder keeps of one member, and BundleBytes those of one bundle. A listener
	// allows twice that, since it forgets them later. AllBundleBytes bounds those of all bundles.
	MemberBytes    = 1 << 20
	BundleBytes    = 3 << 20
	AllBundleBytes = 128 << 20
	// Providers bounds the peers that a node remembers as sources of one bundle.
	Providers = 8
	// Departed bounds the entities that a node remembers having dropped, in case a bundle is behind.
	Departed = 8192
	// EntryBytes bounds one batch in a bundle. It holds the largest snapshot, and leaves room in a message for the rest of a version.
	EntryBytes = 100 << 10
	// Exceptions bounds the entities that a Prune asks for directly.
	Exceptions = 64
)

// Replication.
const (
	// Replicas bounds the remote entities that a node follows, interest stubs included.
	Replicas = 1 << 16
	// PeerPropertyBytes bounds the properties of one peer's replicas, and AllPropertyBytes those
	// of all.
	PeerPropertyBytes = 32 << 20
	AllPropertyBytes  = 256 << 20
	// KeptEventBytes bounds the reliable events that an owner keeps for receivers that lack them.
	KeptEventBytes = 16 << 20
	// HeldBytes bounds one sender's events and messages that wait for earlier ones, and AllHeldBytes those of all.
	HeldBytes    = 1 << 20
	AllHeldBytes = 32 << 20
	// Dependencies bounds the other entities that one of them waits for, and the direct messages.
	Dependencies = 32
	// Adoptions bounds those of them that have just changed hands.
	Adoptions = 4
	// Senders bounds the peers whose last direct message a node remembers.
	Senders = 2 * Links
	// QueuedEvents and QueuedBytes bound what waits for a game that has stopped polling.
	QueuedEvents = 1 << 15
	QueuedBytes  = 16 << 20
)

// Static entities.
const (
	// Keepers bounds the operators whose static entities a node follows.
	Keepers = 16
	// FollowedTiles bounds those that it follows at each, which is room for two entities of the largest interest, and
	// FollowedStaticBytes the entities in them.
	FollowedTiles       = 1 << 15
	FollowedStaticBytes = 32 << 20
	// CachedStaticBytes bounds those of the tiles that it has left.
	CachedStaticBytes = 64 << 20
	// KeptWatches bounds the tiles of all of a keeper's followers, and KeptStaticBytes the entities that it has in memory.
	KeptWatches     = 1 << 20
	KeptStaticBytes = 256 << 20
	// StaticSearches bounds the entities that messages and questions have it look for on disk.
	StaticSearches = 4096
)

// Blobs.
const (
	// Blob bounds one, so that the list of its chunks' hashes fits a message.
	Blob = 16 << 20
	// OwnBlobBytes bounds those of a node's entities, and CachedBlobBytes the others that it keeps to pass on.
	OwnBlobBytes    = 256 << 20
	CachedBlobBytes = 64 << 20
	// Fetches and FetchedBytes bound those that it fetches at once.
	Fetches      = 128
	FetchedBytes = 64 << 20
	// BlobPartners bounds the peers that it trades one blob's chunks with.
	BlobPartners = 32
	// WaitingChunks bounds the requests that wait at a node, and PeerChunks those of one peer.
	WaitingChunks = 1024
	PeerChunks    = 64
)

// Hand-overs, loans and requests.
const (
	// Heirs bounds those in a will. That outnumbers a party that quits together, and the last one's turn then comes before replicas expire.
	Heirs = 8
	// Inherited bounds the entities that a node holds by wills. Any more pass to the next heir.
	Inherited = 2048
	// Inquiries bounds the entities that a node asks about at once, and InquiryBytes what it says of its own in asking.
	Inquiries    = 64
	InquiryBytes = 64 << 10
	// Gifts bounds the entities that a node holds without having claimed them, and Claims those that it awaits.
	Gifts  = 256
	Claims = 256
	// Certificates bounds those in the proof of ownership. Each adds 135 bytes to an entity's snapshots.
	Certificates = 4
	// HandOvers bounds those that a node remembers having had a part in, and Loans the entities that one peer has from one operator.
	HandOvers = 2 * Entities
	Loans     = 64
	// Redirects bounds the former owners that a message or a claim passes on its way to an entity.
	Redirects = 16
	// Requests bounds those that one peer has under way, and QueuedRequests and QueuedRequestBytes those that wait at an operator.
	Requests           = 64
	QueuedRequests     = 4096
	QueuedRequestBytes = 32 << 20
	// RequestsPerSecond is what an operator takes from one peer, after twice as many at once.
	RequestsPerSecond = 100
	// Requesters bounds the peers whose pace it remembers.
	Requesters = 16_384
	// Operators bounds those that a node knows of.
	Operators = 64
	// Reason bounds the text with which a service refuses.
	Reason = 512
)

// Chat and rooms.
const (
	// Text bounds what is said, and Shared the data of a message that goes to a whole group or room.
	Text   = 2048
	Shared = 8 << 10
	// Speakers bounds the peers whose pace a node remembers, for each kind of chat.
	Speakers = 4096
	// Whispers bounds those that await their receipts.
	Whispers = 1024
	// Watched and Blocked bound a game's lists of peers.
	Watched = 256
	Blocked = 1 << 16

	// Groups bounds those that a node is in, and those that it has left and remembers. GroupLinks bounds its links in each.
	Groups     = 16
	GroupLinks = 64
	// Streams bounds the senders that a member follows in one group, counting each start of a peer, and PeerStreams
	// those of one peer. GroupBytes bounds the broadcasts that it keeps.
	Streams     = 4096
	PeerStreams = 4
	GroupBytes  = 4 << 20
	// RetiredStreams bounds those that have had to make room, of which a member remembers how far it had got.
	RetiredStreams = 16_384
	// GossipedStreams and GossipedContacts bound one Gossip.
	GossipedStreams  = 128
	GossipedContacts = 8

	// Rooms bounds those that a node is in, and RoomMembers the members of one.
	Rooms       = 4
	RoomMembers = 64
	// LingeringRooms bounds those that the game has left, and in which the node waits for its last notes to arrive.
	LingeringRooms = 8
	// NoteBytes bounds one member's notes that have yet to arrive, and RoomLogBytes the history that some member still lacks.
	NoteBytes    = 64 << 10
	RoomLogBytes = 2 << 20
)
