package interest

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
)

const (
	// Two subscriptions come to meet when one of them asks, and that one is answered at once and dials
	// the other. The other is told this much later, so that the two do not both dial, and so that its
	// news can ride on an answer.
	pushDelay = time.Second
	// A region or a large subscription dials nobody, so those that it meets are told without that delay.
	// They are told this far apart, since each then asks it for many introductions or entities.
	largePause  = 150 * time.Millisecond
	regionPause = 30 * time.Millisecond
)

// An Entry is a subscription as a cell or a region holds it.
type Entry struct {
	Introduction
	Sequence uint64
	Expires  seam.Time
	// Client is nil for a copy, whose subscriber hears from another server, and for a sample.
	Client *Client
	// Outsider marks one that only looks in: its body is outside the cell, or it is no member of the region.
	// Two outsiders meet elsewhere, so they are not introduced here.
	Outsider bool
	// CopiedAt is when it was last copied to other servers.
	CopiedAt seam.Time
	// CopiedBy is the peer that it came from, if it is a copy.
	CopiedBy ident.PeerID
	// The peer whose copy of it has been set aside, since it spoke for itself. No other comes until it changes.
	offeredBy ident.PeerID
	// It stands for a crowd in gossip, and is given only to a few.
	sampled bool
	// Its last request said that it is arriving.
	newcomer bool
	since    seam.Time
	// The oldest contact that clients may have for it, and the table's count of moves when that was set.
	introducedAs *contact.Contact
	moves        uint64
}

// A Client is what a server remembers of a subscriber that it reports to.
type Client struct {
	// When to tell it of something new. Zero: there is nothing.
	pushAt seam.Time
	// The news is such as gossip would not bring, and goes whatever the allowance says.
	pressing bool
	told     []ID // Sorted.
	crowded  bool
	// It has had its first report.
	served bool
	// The table's count of moves when it was last told.
	moves uint64
}

// A Table holds the subscriptions of one place, and finds the changes in their intersections. A report has only those, and
// removals wait for the next one that is sent anyway.
//
// It is a list sorted by id, and each change scans it. A place is about the size of an interest, so
// a tree would prune little, and the order lets a report be merged with the last in one pass.
type Table struct {
	Allowance *Allowance

	entries  []*Entry
	lastPush seam.Time
	pace     pace
	// Until when it counts as overloaded, for having left news out of a report.
	overloadedUntil seam.Time
	// Counts the entries' changes of contact that call for another introduction.
	moves uint64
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

// put enters or moves a subscription, and returns nil if there is no room. The clients that it newly
// meets will be told.
func (t *Table) put(now seam.Time, update Entry) *Entry {
	i, held := t.find(update.ID)
	if !held {
		if !t.makeRoom(&update) {
			return nil
		}
		i, _ = t.find(update.ID)
		t.entries = slices.Insert(t.entries, i, &Entry{since: now, introducedAs: update.Contact})
	}
	e := t.entries[i]
	changed := !held || e.Bounds != update.Bounds || e.sampled != update.sampled || e.Outsider != update.Outsider
	update.Client, update.CopiedAt, update.since = e.Client, e.CopiedAt, e.since
	update.introducedAs, update.moves = e.introducedAs, e.moves
	if update.Contact != e.introducedAs && update.Contact.Outdates(e.introducedAs.Addressing) {
		t.moves++
		update.introducedAs, update.moves, changed = update.Contact, t.moves, true
	}
	if *e = update; changed {
		t.announce(now, e)
	}
	return e
}

// Readdress gives a subscriber's entries its new contact. A newcomer's request overtakes its first word on its router.
func (t *Table) Readdress(now seam.Time, to *contact.Contact) {
	for _, e := range t.entries {
		if e.Client != nil && e.Contact.Peer == to.Peer && to.Supersedes(e.Contact) {
			update := *e
			update.Contact = to
			t.put(now, update)
		}
	}
}

// makeRoom reports whether there is room for a new entry. Anyone can send copies, so they neither count
// against the peer that they name, nor keep out one that speaks for itself.
func (t *Table) makeRoom(e *Entry) bool {
	alike := 0
	for _, other := range t.entries {
		if other.Contact.Peer == e.Contact.Peer && other.CopiedBy == e.CopiedBy {
			alike++
		}
	}
	if alike >= limits.EntriesPerPeer {
		return false
	}
	if len(t.entries) >= limits.CellEntries && !e.copied() {
		if i := slices.IndexFunc(t.entries, (*Entry).copied); i >= 0 {
			t.entries = slices.Delete(t.entries, i, i+1)
		}
	}
	return len(t.entries) < limits.CellEntries
}

// Age is how long the place has held the entry.
func (e *Entry) Age(now seam.Time) time.Duration { return now.Sub(e.since) }

// HeldAt reports whether a peer has sent a copy of the entry as it is.
func (e *Entry) HeldAt(peer ident.PeerID) bool { return e.CopiedBy == peer || e.offeredBy == peer }

func (e *Entry) copied() bool { return e.CopiedBy != ident.PeerID{} }

func (t *Table) announce(now seam.Time, e *Entry) {
	for _, other := range t.entries {
		c := other.Client
		switch {
		case c == nil || !concerns(other, e):
		case e.sampled:
			// A crowd is announced once. Its members come and go from the sample unannounced.
			if !c.crowded && c.pushAt == 0 && remoteness(other, e) <= crowdReach {
				c.pushAt, c.pressing = now, true
			}
		case !e.Bounds.Meets(other.Bounds) || c.knows(e.ID) && c.moves >= e.moves:
		case IsRegion(e.Number):
			t.pushSoon(now, c, regionPause)
		case Large(e.Number):
			t.pushSoon(now, c, largePause)
		case c.knows(e.ID):
			c.pushAt, c.pressing = now, true // Its calls are going to where the peer no longer is.
		case e.arriving(now) && t.Allowance.ample(now):
			// Both ends dial, so that neither a lost packet nor a punch costs the newcomer a round trip.
			c.pushAt = now
		case e.copied() && other.ID < e.ID:
			// Across a border it may be that neither has asked, so one of the two is told at once.
			c.pushAt = now
		case c.pushAt == 0:
			c.pushAt = now.Add(pushDelay)
		}
	}
}

func (t *Table) pushSoon(now seam.Time, c *Client, pause time.Duration) {
	c.pressing = true
	// A renewal brings the news in any case, so the queue is never longer than that takes.
	if at := min(max(t.lastPush.Add(pause), now), now.Add(RenewEvery)); c.pushAt == 0 || c.pushAt > at {
		c.pushAt, t.lastPush = at, at
	}
}

// DeleteFunc removes the entries that del picks.
func (t *Table) DeleteFunc(del func(*Entry) bool) { t.entries = slices.DeleteFunc(t.entries, del) }

// Delete removes an entry.
func (t *Table) Delete(e *Entry) { t.DeleteFunc(func(other *Entry) bool { return other == e }) }

// Expire removes the entries whose leases have run out.
func (t *Table) Expire(now seam.Time) { t.DeleteFunc(func(e *Entry) bool { return now >= e.Expires }) }

// changes returns what a client's intersections have gained and lost since it was last told, and takes
// it as told. What the allowance has no room for remains news.
func (t *Table) changes(now seam.Time, e *Entry) (added []*Entry, removed []ID) {
	c, sample := e.Client, t.sampleFor(e)
	before, told := c.told, make([]ID, 0, len(c.told))
	for _, other := range t.entries {
		named := !other.sampled && e.Bounds.Meets(other.Bounds) && concerns(e, other) || other.sampled && slices.Contains(sample, other)
		if !named {
			continue
		}
		for len(before) > 0 && before[0] < other.ID {
			removed, before = append(removed, before[0]), before[1:]
		}
		known := len(before) > 0 && before[0] == other.ID
		if known {
			before = before[1:]
		}
		if !known || other.moves > c.moves {
			added = append(added, other)
		}
		told = append(told, other.ID)
	}
	next := Client{told: told, crowded: len(sample) > 0, served: true, moves: t.moves}
	added = t.limitNews(now, e, &next, added)
	*c = next
	return added, append(removed, before...)
}

// concerns reports whether one entry is to be told of another that it meets. A region is told only of
// regions, since outsiders come to it by themselves, and a peer's own entities need no introduction.
func concerns(to, about *Entry) bool {
	switch {
	case to.ID == about.ID || to.Outsider && about.Outsider:
		return false
	case IsRegion(to.Number) || IsRegion(about.Number):
		return IsRegion(about.Number)
	}
	return to.Contact.Peer != about.Contact.Peer
}

func (c *Client) knows(id ID) bool {
	_, ok := slices.BinarySearch(c.told, id)
	return ok
}

func (t *Table) find(id ID) (int, bool) {
	return slices.BinarySearchFunc(t.entries, id, func(e *Entry, id ID) int { return cmp.Compare(e.ID, id) })
}
