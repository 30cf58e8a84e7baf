package static

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/replication/view"
)

const (
	// In ranges: where a listing starts, and where it ends and tiles are followed to.
	listedWithin, keptWithin = 1.2, 1.3
	// A viewpoint is looked at again once it has moved by this share of its interest. Its tiles reach this far ahead.
	step      = 0.05
	lookAhead = time.Second
	// A tile is followed this long after the last viewpoint has left, so that hovering costs nothing.
	placeTime = 3 * time.Second
	// An entity that may come as a stream, or in a later version, stays this long for that to take its place.
	lingerTime = 5 * time.Second
	// Anyone can be a keeper where nobody is named, and must not keep the world's loading screens up.
	strangerPatience = 8 * time.Second
)

// sight is where the node's entities look, and what they are shown.
type sight struct {
	viewpoints ordered.Map[*replication.Original, *viewpoint]
	places     ordered.Map[Key, *place]
	// Those with no viewpoint, oldest first.
	vacant ordered.Map[Key, *place]
	// The entities that have come, jumped or gone since the last Flush, and the tiles whose listings may have to change.
	noticed []*replication.Original
	changed []*tile
	marks   uint64

	shown map[ident.EntityID]*Entry
	// Those that vanish in the next Flush, and later.
	hiding  []departure
	leaving ordered.Map[ident.EntityID, departure]
}

// A viewpoint is one of the node's entities that see, as of when it was last looked at.
type viewpoint struct {
	scene    string
	position geom.Vec
	interest float64
	places   []*place
	// There was no room for some of its tiles.
	partial bool
}

// A place is a tile that is followed, at every keeper.
type place struct {
	key        Key
	viewpoints []*viewpoint
	tiles      []*tile // One for each keeper.
	leftAt     seam.Time
	mark       uint64
}

type departure struct {
	entity ident.EntityID
	entry  *Entry
	at     seam.Time
	why    view.Reason
}

// Notice takes an entity that is about to come, jump, go or change its interest.
func (f *Follower) Notice(o *replication.Original) {
	if f.sources.Len()+f.viewpoints.Len() > 0 {
		f.noticed = append(f.noticed, o)
	}
}

func (f *Follower) lookAgain(now seam.Time) {
	for _, o := range f.noticed {
		f.look(now, o)
	}
	f.noticed = nil
}

func (f *Follower) tendSight(now seam.Time) {
	for _, o := range f.replicator.Originals() {
		f.look(now, o)
	}
	for key, p := range f.vacant.All() {
		if now.Sub(p.leftAt) < placeTime {
			break
		}
		f.abandon(key)
	}
	for entity, d := range f.leaving.All() {
		if now >= d.at {
			f.hiding = append(f.hiding, d)
			f.leaving.Delete(entity)
		}
	}
}

func (f *Follower) abandon(key Key) {
	for _, s := range f.sources.All() {
		f.unfollow(s, key)
	}
	f.vacant.Delete(key)
	f.places.Delete(key)
}

// hasRoom reports whether one more tile can be followed, if need be in the place of a vacant one.
func (f *Follower) hasRoom() bool { return f.places.Len()-f.vacant.Len() < limits.FollowedTiles }

// look moves an entity's viewpoint. Keepers are shown no more than its neighbours are, which for a hidden one is a decoy.
func (f *Follower) look(now seam.Time, o *replication.Original) {
	e, truth := f.viewpoints.Get(o), o.TruePresence()
	sees := truth.Interest > 0 && !o.Despawned() && f.sources.Len() > 0 && f.node.CellSize != 0
	switch {
	case e == nil && !sees:
		return
	case e == nil:
		e = &viewpoint{}
		f.viewpoints.Set(o, e)
	case !sees:
		f.viewpoints.Delete(o)
	case e.partial && f.hasRoom():
	case e.scene == truth.Scene && e.interest == truth.Interest && e.position.Near(truth.Position, step*e.interest):
		return
	}
	before := e.places
	*e = viewpoint{scene: truth.Scene, position: truth.Position, interest: truth.Interest, places: make([]*place, 0, len(before))}
	f.marks += 2
	for _, p := range before {
		p.mark = f.marks
	}
	if told := o.Presence(); sees {
		ahead := min(told.Velocity.Length()*lookAhead.Seconds(), told.Interest)
		// A wide view has thousands of tiles. They come in the same order as last time, which spares most of them a look-up.
		rest := before
		for key := range around(sceneKey(e.scene), told.Position, told.Interest, keptWithin, ahead, f.node.CellSize) {
			for len(rest) > 0 && rest[0].key.before(key) {
				rest = rest[1:]
			}
			if len(rest) > 0 && rest[0].key == key {
				f.cover(e, rest[0])
			} else if p := f.placeAt(key); p != nil {
				f.cover(e, p)
			} else {
				e.partial = true
			}
		}
	}
	for _, p := range before {
		if p.mark == f.marks {
			f.uncover(now, e, p)
		}
	}
}

// placeAt returns a place, which may be new, or nil if there is no room.
func (f *Follower) placeAt(key Key) *place {
	p := f.places.Get(key)
	if p == nil && f.hasRoom() {
		for oldest := range f.vacant.All() {
			if f.places.Len() < limits.FollowedTiles {
				break
			}
			f.abandon(oldest)
		}
		p = &place{key: key}
		f.places.Set(key, p)
		for _, s := range f.sources.All() {
			f.follow(s, p)
		}
	}
	return p
}

func (f *Follower) cover(e *viewpoint, p *place) {
	if p.mark != f.marks {
		p.viewpoints = append(p.viewpoints, e)
		f.vacant.Delete(p.key)
	}
	p.mark, e.places = f.marks+1, append(e.places, p)
	f.touchPlace(p)
}

func (f *Follower) uncover(now seam.Time, e *viewpoint, p *place) {
	if p.viewpoints = slices.DeleteFunc(p.viewpoints, func(other *viewpoint) bool { return other == e }); len(p.viewpoints) == 0 {
		p.leftAt = now
		f.vacant.Set(p.key, p)
	}
	f.touchPlace(p)
}

func (f *Follower) touchPlace(p *place) {
	for _, t := range p.tiles {
		f.touch(t)
	}
}

func (f *Follower) touch(t *tile) {
	if !t.changed && t.entries.Len() > 0 {
		t.changed, f.changed = true, append(f.changed, t)
	}
}

// relist shows before it hides, so that an entity's new version takes the place of the old.
func (f *Follower) relist(now seam.Time) {
	for _, t := range f.changed {
		if t.changed = false; t.source != nil {
			f.relistTile(now, t)
		}
	}
	for _, d := range f.hiding {
		if f.shown[d.entity] == d.entry {
			delete(f.shown, d.entity)
			f.replicator.HideStatic(now, d.entity, d.why)
		}
	}
	f.changed, f.hiding = nil, nil
}

func (f *Follower) relistTile(now seam.Time, t *tile) {
	s, viewpoints := t.source, f.places.Get(t.key).viewpoints
	for id, e := range t.entries.All() {
		entity, ranges := id.Of(s.contact.Peer), listedWithin
		shown := f.shown[entity]
		if shown != nil || f.replicator.Lists(entity) {
			ranges = keptWithin
		}
		watcher := slices.IndexFunc(viewpoints, func(from *viewpoint) bool { return from.position.Near(e.position, ranges*(from.interest+e.radius)) })
		switch {
		case watcher < 0 && shown == e:
			f.hiding = append(f.hiding, departure{entity, e, now, view.OutOfRange})
		case watcher < 0 || shown == e || !t.current || shown == nil && len(f.shown) >= limits.Replicas:
		default:
			_, b, _ := decode(e.encoded)
			if b.Scene = viewpoints[watcher].scene; f.shown == nil {
				f.shown = map[ident.EntityID]*Entry{}
			}
			f.shown[entity] = e
			f.replicator.ShowStatic(now, entity, max(e.version, s.floor), s.contact, &b)
		}
	}
}

func (f *Follower) hideAll(s *source, why view.Reason) {
	s.expiresAt = 0
	for _, t := range s.tiles.All() {
		f.hideTile(t, why)
	}
}

func (f *Follower) hideTile(t *tile, why view.Reason) {
	for id, e := range t.entries.All() {
		f.retire(departure{entity: id.Of(t.source.contact.Peer), entry: e, why: why}, 0)
	}
}

func (f *Follower) retire(d departure, now seam.Time) {
	switch {
	case f.shown[d.entity] != d.entry:
	case d.at <= now:
		f.hiding = append(f.hiding, d)
	default:
		f.leaving.Set(d.entity, d)
	}
}

// Whole reports whether an entity has been shown all that it can see, by every keeper that can be reached.
func (f *Follower) Whole(now seam.Time, o *replication.Original) bool {
	e := f.viewpoints.Get(o)
	if e == nil {
		return f.sources.Len() == 0 || o.TruePresence().Interest == 0
	}
	if f.node.Access == nil && len(f.trusted) == 0 && now.Sub(o.TruePresence().ArrivedAt) >= strangerPatience {
		return true
	}
	for _, s := range f.sources.All() {
		for key := range around(sceneKey(e.scene), e.position, e.interest, 1, 0, f.node.CellSize) {
			if t := s.tiles.Get(key); !s.down() && (t == nil || !t.whole) {
				return false
			}
		}
	}
	return true
}
