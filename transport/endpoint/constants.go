package endpoint

import "time"

const (
	// A dial is given up after this long, and a response waits as long for its confirmation.
	handshakeTimeout = 5 * time.Second
	// A link that is kept is pinged after this much silence. The end with the higher key waits a little longer, so that
	// only one pings.
	keepAliveAfter, deference = 2 * time.Second, 500 * time.Millisecond
	// A confirmation is repeated at least this often, so that several fit the time for which it is awaited.
	confirmEvery = time.Second
	// When an answer has been overdue for this long, a router may have changed the node's address. A new handshake proves the
	// new one to the peer.
	rekeyWhenOverdue = time.Second
	// A link fails after this silence, in time for a peer's replicas to go within 8 s even if its goodbye, which it repeats for a
	// second, was lost. The peer must have been asked for an answer so long before, which is time for it to find another path.
	failAfter, answerWithin = 6700 * time.Millisecond, 4200 * time.Millisecond
	// Checks are this far apart.
	checkEvery = 400 * time.Millisecond
	// A link that carries nothing is closed, just before routers forget it.
	idleTimeout = 27 * time.Second

	// Keys are replaced at this age, which bounds what stolen ones can read. Older ones open nothing, and a link with no others ends.
	// WireGuard takes two minutes, but a node has hundreds of links.
	rekeyAfter  = 10 * time.Minute
	rejectAfter = rekeyAfter + 2*time.Minute
)

const (
	// An address that has not been proven is sent at most this many times what has come from it.
	amplification = 3
	// The keys of one link: those in use each way, which differ if two handshakes cross, and those before them.
	maxKeys = 4
	// The paths that one handshake tries.
	maxPaths = 12
	// One that would only move an open link is sent this often.
	moveSendings = 4
	// Responses that await their confirmation. The oldest gives way.
	maxPending = 1024
	// One is repeated no more often than an honest dial is.
	maxRepeats = 16
	// Beyond so many initiations in a second, their senders must prove their addresses. Each costs under a millisecond. As many
	// again are answered with a mismatch.
	unprovenPerSecond = 100
	// Of those that have, so many are read in a second: from one address, and from all. So it takes eight addresses
	// to shut the others out.
	provenPerAddress = 50
	provenPerSecond  = 400
)

// The first byte of an initiation's payload.
const (
	opens = iota
	rekeys
)

// The first byte of a response's.
const (
	admitted = iota
	refused
	unknown // The link to be rekeyed.
)
