package chat

import (
	"fmt"
	"time"

	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/transport"
)

const (
	// A search may cost a lookup, so a long list is gone through this many at a time. The directory's watches find
	// most of those who are online sooner.
	concurrentSearches = 32
	// A peer that is online is held by a link while that leaves this many for play. Otherwise it is called now and then.
	spareLinks = 48
	pollEvery  = 30 * time.Second
	// One that was lost without a goodbye may come back without registering again, as after a sleep. It is called after a
	// share of the time that it has been away, within these bounds.
	shortestRetry, longestRetry = 2 * time.Second, 2 * time.Minute
	retryShare                  = 8
)

type presence uint8

const (
	unknown presence = iota
	searching
	online
	offline
)

// watched is a peer whose comings and goings the game is told of. It is online while it answers.
type watched struct {
	peer     ident.PeerID
	presence presence
	// Not nil while it is searching.
	search *overlay.Search
	// Word of it from before this time says nothing.
	since seam.Time
	// Nil unless the link is kept.
	link *transport.Link
	// Where it was last or is listed, unless it said goodbye, and when it is next called there.
	contact *contact.Contact
	callAt  seam.Time
	// The contact of the incarnation that last said goodbye, which the directory still gives out for a while.
	departed *contact.Contact
}

// Watch adds peers to those watched, or none of them.
func (c *Chat) Watch(now seam.Time, peers []ident.PeerID) error {
	added := map[ident.PeerID]bool{}
	for _, peer := range peers {
		if !c.watched.Has(peer) {
			added[peer] = true
		}
	}
	if count := c.watched.Len() + len(added); count > limits.Watched {
		return fmt.Errorf("%w: that would be %d watched peers, and the limit is %d", failure.ErrTooLarge, count, limits.Watched)
	}
	for _, peer := range peers {
		if c.watched.Has(peer) {
			continue
		}
		w := &watched{peer: peer, since: now}
		if c.watched.Set(peer, w); peer == c.node.Peer {
			c.setPresence(w, online)
		} else if c.directory.Watch(peer); c.links.Opened(peer) {
			c.links.Find(peer).Check()
		}
	}
	return nil
}

// Unwatch undoes Watch.
func (c *Chat) Unwatch(peer ident.PeerID) {
	if w := c.watched.Get(peer); w != nil {
		w.release()
		c.watched.Delete(peer)
		c.directory.Unwatch(peer)
	}
}

func (w *watched) release() {
	if w.link != nil {
		w.link.Release()
		w.link = nil
	}
}

func (c *Chat) tendWatched(now seam.Time) {
	searches := 0
	for peer, w := range c.watched.All() {
		link := c.links.Find(peer)
		open := link != nil && link.Open()
		switch {
		case open && link.HeardAt() > w.since && w.link == nil:
			c.found(now, w, link)
		case w.link != nil && c.links.Room() < spareLinks/2:
			w.release()
		case w.presence == unknown && searches < concurrentSearches && !open:
			if w.search = c.directory.Reach(now, peer); w.search != nil {
				w.presence = searching
			}
		case w.presence == searching && !open && w.search.Ended():
			c.setPresence(w, offline)
		}
		if w.presence == searching {
			searches++
		}
		if w.contact != nil && w.link == nil && now >= w.callAt {
			c.links.To(w.contact).Check()
			if w.callAt = now.Add(pollEvery); w.presence != online {
				w.callAt = now.Add(transport.CallTimeout + min(max(now.Sub(w.since)/retryShare, shortestRetry), longestRetry))
			}
		}
	}
}

// found follows a sign of life.
func (c *Chat) found(now seam.Time, w *watched, link *transport.Link) {
	w.contact, w.since, w.callAt = link.Contact(), now, now.Add(pollEvery)
	if w.link == nil && (link.Kept() || c.links.Room() > spareLinks) && c.links.Room() >= spareLinks/2 {
		w.link = link
		link.Keep()
	}
	c.directory.Unwatch(w.peer)
	c.setPresence(w, online)
}

func (c *Chat) lost(now seam.Time, w *watched, link *transport.Link, why transport.Ending) {
	if w.link == link {
		w.link, w.callAt = nil, now
	}
	switch tried := link.Contact(); {
	case why == transport.Left:
		w.contact, w.departed = nil, tried
	case why != transport.Failed || tried == nil || w.departed != nil && w.departed.Incarnation == tried.Incarnation:
	case w.contact == nil || tried.Supersedes(w.contact):
		// It is listed and does not answer, so it may be away only for a while.
		w.contact, w.callAt = tried, now.Add(shortestRetry)
	}
	if w.presence == online && (why == transport.Left || why == transport.Failed) {
		w.since, w.callAt = now, now.Add(shortestRetry)
		c.directory.Watch(w.peer)
		c.setPresence(w, offline)
	}
}

func (c *Chat) setPresence(w *watched, next presence) {
	if w.presence == next {
		return
	}
	notice := talk.Notice{Kind: talk.Offline, Peer: w.peer}
	if w.presence = next; next == online {
		notice.Kind = talk.Online
	}
	c.game.Tell(notice)
}
