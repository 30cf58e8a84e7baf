// Package addrquota shares a server's places among network addresses, so that no one address can take them all. It imports
// nothing of Throng's.
package addrquota

import "net/netip"

const (
	// A home or a small office is given a whole /56, and can call from any address in it.
	ipv6Bits = 56
	// However few the places, a developer can open two pages.
	leastShare = 2
)

// A Source is the addresses that count as one. Those that are not IP, such as a Unix socket's, are all one Source.
type Source = netip.Prefix

// SourceOf returns the source that an address belongs to.
func SourceOf(addr netip.Addr) Source {
	addr = addr.Unmap()
	source, _ := addr.Prefix(min(addr.BitLen(), ipv6Bits)) // The length fits the address.
	return source
}

// A Quota counts the places that each source holds. It is not safe for concurrent use.
type Quota struct {
	places, each int
	taken        int
	held         map[Source]int
}

// New returns a quota that gives a source at most each places. If each is 0, a source gets another place while it
// holds fewer than are free. A school behind one router then has half of them, and the next such crowd a quarter.
func New(places, each int) *Quota {
	return &Quota{places: places, each: each, held: map[Source]int{}}
}

// Full reports whether every place is taken.
func (q *Quota) Full() bool { return q.taken >= q.places }

// Most is how many places a source gets while it is alone.
func (q *Quota) Most() int {
	if q.each > 0 {
		return q.each
	}
	return max((q.places+1)/2, leastShare)
}

// Allows reports whether a source may take another place.
func (q *Quota) Allows(source Source) bool {
	limit := q.each
	if limit == 0 {
		limit = max(q.places-q.taken, leastShare)
	}
	return !q.Full() && q.held[source] < limit
}

// Take gives a source a place that Allows has granted.
func (q *Quota) Take(source Source) {
	q.taken++
	q.held[source]++
}

// Release frees a place that a source has taken.
func (q *Quota) Release(source Source) {
	q.taken--
	if q.held[source]--; q.held[source] == 0 {
		delete(q.held, source)
	}
}
