package transport

import "github.com/throng/throng/internal/limits"

const (
	// A node with homeUpstream bytes a second, or fewer, has at most homeConnections open. More upstream
	// allows more in proportion.
	homeUpstream    = 125_000
	homeConnections = 192
	// One connection in passingShare is kept from needed links, for lookups, strangers and those that are closing.
	passingShare = 6
)

// capacity holds a node's connections to what its upstream can keep up.
type capacity struct {
	connections int
	// The links that were needed when last looked at.
	needed int
}

// Limit sets the most connections by the node's upstream, in bytes a second.
func (ls *Links) Limit(upstream int) {
	ls.capacity.connections = int(min(limits.Links, homeConnections*max(1, float64(upstream)/homeUpstream)))
}

// Room returns how many more needed links the node can take. Warm links take none, since they give way.
// A Tend counts at once, and a message from the next Flush.
func (ls *Links) Room() int {
	return max(0, ls.capacity.connections-ls.capacity.connections/passingShare-ls.capacity.needed)
}

// recount brings the number of needed links up to date with this one.
func (l *Link) recount() {
	needed := !l.ended && l.needed()
	switch {
	case needed && !l.counted:
		l.owner.capacity.needed++
	case !needed && l.counted:
		l.owner.capacity.needed--
	}
	l.counted = needed
}
