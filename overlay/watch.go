package overlay

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/contact"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// A watch is held by two servers, so that it outlasts either.
const watchHolders = 2

// A watch is the node's wish to hear when a peer registers, which saves searching for it again and again.
type watch struct {
	key       ident.Key
	renewedAt seam.Time
	holders   []*contact.Contact
}

// A watcher is such a wish, as a server holds it.
type watcher struct {
	contact *contact.Contact
	expires seam.Time
}

// Watch has a link to a peer opened whenever that registers, until Unwatch.
func (d *Directory) Watch(peer ident.PeerID) {
	if !d.watches.Has(peer) {
		d.watches.Set(peer, &watch{key: d.keyOf(peer)})
	}
}

// Unwatch undoes Watch.
func (d *Directory) Unwatch(peer ident.PeerID) { d.watches.Delete(peer) }

func (d *Directory) tendWatches(now seam.Time) {
	o := d.overlay
	for peer, w := range d.watches.All() {
		if !o.Prefetch(now, w.key, ident.PeerID{}) {
			continue
		}
		if now.Sub(w.renewedAt) >= renewEvery {
			// At random times, lest a long list be renewed at once.
			w.renewedAt, w.holders = now.Add(-time.Duration(o.node.Random.Int64N(int64(renewEvery/4)))), nil
		}
		servers := o.Servers(now, w.key)
		for _, server := range servers[:min(len(servers), watchHolders)] {
			if !amongRuns(w.holders, server) && server.Peer != o.node.Peer && server.Peer != peer {
				w.holders = append(w.holders, server)
				o.links.To(server).Send(seam.DHT, &proto.Message{Body: &proto.Message_Find{Find: &proto.Find{Peer: peer[:], Watch: true}}})
			}
		}
	}
	for peer, held := range d.watchers.All() {
		d.keepWatchers(peer, held, func(w watcher) bool { return now < w.expires })
	}
}

func (d *Directory) keepWatchers(peer ident.PeerID, held []watcher, keep func(watcher) bool) []watcher {
	kept := slices.DeleteFunc(held, func(w watcher) bool { return !keep(w) })
	if d.watcherCount -= len(held) - len(kept); len(kept) == 0 {
		d.watchers.Delete(peer)
	} else {
		d.watchers.Set(peer, kept)
	}
	return kept
}

func (d *Directory) addWatcher(now seam.Time, peer ident.PeerID, by *contact.Contact) {
	held := d.keepWatchers(peer, d.watchers.Get(peer), func(w watcher) bool { return w.contact.Peer != by.Peer })
	if len(held) < limits.PeerWatchers && d.watcherCount < limits.Watchers {
		d.watchers.Set(peer, append(held, watcher{by, now.Add(directoryLease)}))
		d.watcherCount++
	}
}

// tellWatchers follows a peer's registration. Each watcher is told once, and asks again if it still wants to know.
func (d *Directory) tellWatchers(of *contact.Contact) {
	links := d.overlay.links
	if d.watches.Has(of.Peer) {
		links.To(of).Check()
	}
	d.keepWatchers(of.Peer, d.watchers.Get(of.Peer), func(w watcher) bool {
		links.To(w.contact).Send(seam.DHT, &proto.Message{Body: &proto.Message_Listing{Listing: &proto.Listing{Peer: of.Peer[:], Contact: of.Signed}}})
		return false
	})
}
