package interest

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// Those who are told of a new large subscription all dial its peer. They are told this far apart, or
// the handshakes would choke its upstream.
const callPause = 150 * time.Millisecond

// An Entry is a subscription as a server holds it.
type Entry struct {
	Introduction
	Sequence uint64
	Expires  seam.Time
	// Client is nil for a copy, whose subscriber hears from another server.
	Client *Client
	since  seam.Time
}

// A Client is what a server remembers of a subscriber that it reports to.
type Client struct {
	// NewsSince is when something came that the subscriber has not been told of. Zero: nothing has.
	NewsSince seam.Time
	// CopiedAt is when the entry was last copied to other servers in full.
	CopiedAt seam.Time
	told     []ID // Sorted.
}

// NewClient returns a client that has been told of some ids already.
func NewClient(known []uint64) *Client {
	c := &Client{told: make([]ID, len(known))}
	for i, id := range known {
		c.told[i] = ID(id)
	}
	slices.Sort(c.told)
	c.told = slices.Compact(c.told)
	return c
}

// A Table holds the subscriptions of one place, and finds the changes in their intersections.
//
// It is a list sorted by id, and each change scans it. A place is about the size of an interest, so
// a tree would prune little, and the order lets a report be merged with the last in one pass.
type Table struct {
	entries  []*Entry
	lastCall seam.Time
}

// Entries is valid until the table changes.
func (t *Table) Entries() []*Entry { return t.entries }

// Get returns nil for an id that is not held.
func (t *Table) Get(id ID) *Entry {
	if i, ok := t.find(id); ok {
		return t.entries[i]
	}
	return nil
}

// CountOf counts one peer's entries.
func (t *Table) CountOf(peer ident.PeerID) int {
	count := 0
	for _, e := range t.entries {
		if e.Contact.Peer == peer {
			count++
		}
	}
	return count
}

// Put enters or moves a subscription, unless a later version is held, and returns its entry. The
// clients that it newly meets are marked as having news.
func (t *Table) Put(now seam.Time, subscription Introduction, sequence uint64, expires seam.Time) *Entry {
	i, held := t.find(subscription.ID)
	if !held {
		t.entries = slices.Insert(t.entries, i, &Entry{since: now})
	}
	e := t.entries[i]
	if held && sequence < e.Sequence {
		return e
	}
	moved := !held || e.Bounds != subscription.Bounds
	e.Introduction, e.Sequence, e.Expires = subscription, sequence, expires
	if moved {
		for _, other := range t.entries {
			if c := other.Client; c != nil && c.NewsSince == 0 && meet(e, other) && !c.knows(e.ID) {
				if c.NewsSince = now; !held && Large(e.Number) {
					t.lastCall = max(t.lastCall.Add(callPause), now)
					c.NewsSince = t.lastCall
				}
			}
		}
	}
	return e
}

// DeleteFunc removes the entries that del picks, and returns how many.
func (t *Table) DeleteFunc(del func(*Entry) bool) int {
	before := len(t.entries)
	t.entries = slices.DeleteFunc(t.entries, del)
	return before - len(t.entries)
}

// Changes returns what a client's intersections have gained and lost since it was last told, and
// takes it as told.
func (t *Table) Changes(e *Entry) (added []*Entry, removed []ID) {
	before := e.Client.told
	told := make([]ID, 0, len(before))
	for _, other := range t.entries {
		if !meet(e, other) {
			continue
		}
		for len(before) > 0 && before[0] < other.ID {
			removed, before = append(removed, before[0]), before[1:]
		}
		if len(before) > 0 && before[0] == other.ID {
			before = before[1:]
		} else {
			added = append(added, other)
		}
		told = append(told, other.ID)
	}
	e.Client.told, e.Client.NewsSince = told, 0
	return added, append(removed, before...)
}

// meet leaves out a peer's own subscriptions, which need no introduction.
func meet(a, b *Entry) bool { return a.Bounds.Meets(b.Bounds) && a.Contact.Peer != b.Contact.Peer }

func (c *Client) knows(id ID) bool {
	_, ok := slices.BinarySearch(c.told, id)
	return ok
}

func (t *Table) find(id ID) (int, bool) {
	return slices.BinarySearchFunc(t.entries, id, func(e *Entry, id ID) int { return cmp.Compare(e.ID, id) })
}
