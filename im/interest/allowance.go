package interest

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/meter"
	"github.com/throng/throng/internal/seam"
)

const (
	// Introductions may take this share of a node's upstream, and each about this many bytes beside its contact.
	introducingShare = 0.3
	introductionSize = 50
	cellUpstream     = 125_000
	// What is not spent is saved for this long, which lets a few dozen players who start together meet at once.
	introducingMemory = 4 * time.Second

	// A thin report brings a subscriber's introductions up to this many, which is enough for gossip to find the rest.
	thinReport = 8
	// Once the allowance has gone, this many must do. In a crowd, any one of them leads to its bundles.
	leastReport = 3
	// It adds this many in any case, since those that the subscriber knows may be cut off from the others.
	thinNews = 2
)

// An Allowance bounds the bytes of the introductions that a node gives, over all its cells and regions. A crowd that comes
// together at once is owed as many as the square of its size, which its members can share out by gossip. A nil
// Allowance has no bound.
type Allowance struct {
	perSecond float64
	bytes     meter.Bucket
	// The node's, if this is one place's part of it.
	whole *Allowance
}

// NewAllowance returns that of a node with an upstream of so many bytes a second.
func NewAllowance(upstream int) *Allowance {
	a := &Allowance{}
	a.SetUpstream(upstream)
	return a
}

// Part returns the allowance of one cell or region. That is a home connection's however wide the node's own, since each
// introduction costs its subscriber a link.
func (a *Allowance) Part() *Allowance {
	part := NewAllowance(cellUpstream)
	part.whole = a
	return part
}

// SetUpstream replaces the upstream.
func (a *Allowance) SetUpstream(upstream int) {
	a.perSecond = introducingShare * float64(upstream)
	a.bytes.Tokens = max(a.bytes.Tokens, -a.most())
}

// covers reports whether a report can be given in full. It takes half of what is left at most, so that a flash crowd finds
// the reports thinning out before the allowance has gone.
func (a *Allowance) covers(now seam.Time, bytes int) bool {
	return a == nil || float64(2*bytes) <= a.saved(now) && a.whole.covers(now, bytes)
}

// ample reports whether there is room for news that nobody has asked for.
func (a *Allowance) ample(now seam.Time) bool {
	return a == nil || a.saved(now) >= a.most()/2 && a.whole.ample(now)
}

func (a *Allowance) most() float64 { return a.perSecond * introducingMemory.Seconds() }

func (a *Allowance) saved(now seam.Time) float64 {
	return a.most() + a.bytes.Fill(now, a.perSecond, 0)
}

func (a *Allowance) spend(now seam.Time, bytes int) {
	if a != nil {
		a.bytes.Tokens = max(a.bytes.Fill(now, a.perSecond, 0)-float64(bytes), -a.most())
		a.whole.spend(now, bytes)
	}
}

// limitNews returns the news that a client is to have now, and takes the rest out of its next state.
func (t *Table) limitNews(now seam.Time, e *Entry, next *Client, news []*Entry) []*Entry {
	// A large group does not gossip. Its peer has many, which are told of the same few, by their fingerprints.
	if Large(e.Number) {
		return news
	}
	if len(news) > thinNews && !t.Allowance.covers(now, costOf(news)) {
		omitted := map[ID]bool{}
		for _, other := range thin(e, news, max(t.thinRoom(now)-(len(next.told)-len(news)), thinNews)) {
			omitted[other.ID] = true
		}
		if len(omitted) > 0 {
			news = slices.DeleteFunc(news, func(other *Entry) bool { return omitted[other.ID] })
			next.told = slices.DeleteFunc(next.told, func(id ID) bool { return omitted[id] })
			next.crowded, next.pushAt, t.overloadedUntil = true, now.Add(pushDelay), now.Add(introducingMemory)
			// Its subscribers are about to gossip, and the pace would find their number only by being overrun.
			t.pace.interval = max(t.pace.interval, time.Duration(len(t.entries))*time.Second/aimedRate)
		}
	}
	next.crowded = next.crowded || t.Overloaded(now) && len(next.told) >= leastReport
	t.Allowance.spend(now, costOf(news))
	return news
}

// costOf is the bytes of a report. Most of an introduction is a contact, and a link carries each once.
func costOf(entries []*Entry) (bytes int) {
	peers := make(map[ident.PeerID]bool, len(entries))
	for _, e := range entries {
		if !peers[e.Contact.Peer] {
			peers[e.Contact.Peer], bytes = true, bytes+len(e.Contact.Signed)+introductionSize
		}
	}
	return bytes
}

// thinRoom is how many a thin report or answer names.
func (t *Table) thinRoom(now seam.Time) int {
	if t.Allowance.covers(now, thinReport*limits.Contact) {
		return thinReport
	}
	return leastReport
}

// Overloaded reports whether the place has lately had to leave news out of a report.
func (t *Table) Overloaded(now seam.Time) bool { return now < t.overloadedUntil }

// KeepIfOverloaded puts a subscriber that has just left into the sample. It has most likely turned to gossip, at a pace
// that leaves those who come after it nobody else to be introduced to.
func (t *Table) KeepIfOverloaded(now seam.Time, left *Entry) {
	if t.Overloaded(now) && !IsRegion(left.Number) && !Large(left.Number) {
		t.put(now, Entry{Introduction: left.Introduction, Expires: now.Add(sampleLease), Outsider: left.Outsider, sampled: true})
		t.trimSample()
	}
}

// thin returns those of a client's news that it can do without, given room for so many. It keeps the
// nearest, and among them as many of a crowd's sample as of subscribers, who may all be as new as the client.
func thin(e *Entry, news []*Entry, room int) (omitted []*Entry) {
	// Gossip names no region, and may never come near what sees much further.
	omitted = slices.DeleteFunc(slices.Clone(news), func(other *Entry) bool {
		return IsRegion(other.Number) || Large(other.Number) || other.Bounds.View > 2*e.Bounds.View || e.Client.knows(other.ID)
	})
	slices.SortStableFunc(omitted, func(a, b *Entry) int { return cmp.Compare(remoteness(e, a), remoteness(e, b)) })
	established := 0
	omitted = slices.DeleteFunc(omitted, func(other *Entry) bool {
		kept := other.sampled && established < (room+1)/2
		if kept {
			established++
		}
		return kept
	})
	return omitted[min(room-established, len(omitted)):]
}
