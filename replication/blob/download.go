package blob

import (
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// A download is given up when no piece has come for this long, or for the second time while it is in line at a peer that has one.
	patience, longestWait = 20 * time.Second, 2 * time.Minute
	// It asks so many neighbours whether they have the blob or want it too, and more after this long without a piece.
	askedAtOnce = 8
	askAgain    = time.Second
	// One partner is asked for at most so many pieces at once.
	mostAsked = 16
	// Its partners are told of new pieces this often.
	tellEvery = 300 * time.Millisecond
	// A partner that has answered within this time is asked for one more piece at once, and any other for half as many. After the second
	// time the piece is asked of another too.
	prompt, overdue = 600 * time.Millisecond, 1500 * time.Millisecond
)

var errStalled = fmt.Errorf("%w: neither the owner nor any neighbour gives the blob", failure.ErrUnreachable)

// A download is a blob that is on its way.
type download struct {
	*Blob
	// The game's fetches that wait for it.
	slots []Slot
	// The owner. Nil: it is not known.
	source   *contact.Contact
	partners []*partner
	// The links that have been asked, or have given a wrong piece.
	tried                       []*transport.Link
	progressAt, askedAt, toldAt seam.Time
}

// A partner is a peer that has the blob, or fetches it too.
type partner struct {
	link *transport.Link
	has  bitmap
	// The pieces that it has been asked for, and how many may be at once.
	asked  []question
	window int
	// It has declined one, and is left alone until then.
	busyUntil seam.Time
	// How many pieces the node lacked when it last told it.
	told int
}

type question struct {
	index int
	at    seam.Time
}

// Fetch gets the blob that a slot refers to, and ends in a Result. It takes the place of an earlier Fetch of that slot.
func (x *Exchange) Fetch(now seam.Time, slot Slot, r Reference, owner *contact.Contact) error {
	b, err := x.obtain(now, r, owner)
	if err != nil {
		return err
	}
	for _, d := range x.downloads.All() {
		if i := slices.Index(d.slots, slot); i >= 0 {
			if d.slots = slices.Delete(d.slots, i, i+1); len(d.slots)+d.uses == 0 && d.Blob != b {
				x.finish(d, nil)
			}
		}
	}
	if d := x.downloads.Get(r); d != nil {
		d.slots = append(d.slots, slot)
	} else {
		x.host.Fetched(Result{Slot: slot, Data: b.data})
	}
	return nil
}

// obtain returns a blob that is whole or on its way.
func (x *Exchange) obtain(now seam.Time, r Reference, owner *contact.Contact) (*Blob, error) {
	b := x.blobs.Get(r)
	if r.Size() > 0 && (b == nil || b.missing > 0 && !x.downloads.Has(r)) {
		size := r.Size()
		for _, d := range x.downloads.All() {
			size += len(d.data)
		}
		if x.downloads.Len() >= limits.Fetches || size > limits.FetchedBytes {
			return nil, fmt.Errorf("%w: a node fetches at most %d blobs and %d MiB at once", failure.ErrBusy, limits.Fetches, limits.FetchedBytes>>20)
		}
	}
	b = x.blobOf(r)
	if x.touch(b); b.missing > 0 && !x.downloads.Has(r) {
		d := &download{Blob: b, source: owner, progressAt: now}
		x.downloads.Set(r, d)
		x.askAround(now, d)
	}
	return b, nil
}

// askAround asks neighbours that have not been asked. The owner is called only if those have nothing, since all of a crowd may fetch at once.
func (x *Exchange) askAround(now seam.Time, d *download) {
	var fresh []*transport.Link
	for _, link := range x.links.All() {
		if link.Open() && link.Kept() && !slices.Contains(d.tried, link) {
			fresh = append(fresh, link)
		}
	}
	x.node.Random.Shuffle(len(fresh), func(i, j int) { fresh[i], fresh[j] = fresh[j], fresh[i] })
	fresh = fresh[:min(len(fresh), askedAtOnce)]
	if d.source != nil && (d.askedAt != 0 || x.links.Opened(d.source.Peer)) {
		if link := x.links.To(d.source); !slices.Contains(d.tried, link) && !slices.Contains(fresh, link) {
			fresh = append(fresh, link)
		}
	}
	d.askedAt, d.tried = now, append(slices.DeleteFunc(d.tried, func(link *transport.Link) bool { return x.links.Find(link.Peer()) != link }), fresh...)
	for _, link := range fresh {
		x.tell(link, d.Blob, true)
	}
}

func (x *Exchange) tell(link *transport.Link, b *Blob, asks bool) {
	send(link, b.reference, &proto.BlobMessage{Body: &proto.BlobMessage_Have{Have: &proto.Pieces{Bitmap: x.offered(b), Asks: asks}}})
}

func (x *Exchange) tend(now seam.Time, d *download) {
	for _, p := range slices.Clone(d.partners) {
		if !p.link.Open() {
			d.part(p)
		}
	}
	idle := !slices.ContainsFunc(d.partners, func(p *partner) bool { return len(p.asked) > 0 })
	stalled := now.Sub(d.progressAt)
	if stalled >= longestWait || stalled >= patience && idle {
		x.finish(d, errStalled)
		return
	}
	if now.Sub(d.askedAt) >= askAgain && (idle && stalled >= askAgain || stalled >= patience/4) {
		x.askAround(now, d)
	}
	if now.Sub(d.toldAt) >= tellEvery {
		d.toldAt = now
		x.tellPartners(d)
	}
	for _, p := range d.partners {
		// A congested link drops questions and refusals.
		p.asked = slices.DeleteFunc(p.asked, func(q question) bool { return now.Sub(q.at) >= patience/2 })
		x.ask(now, d, p)
	}
}

func (x *Exchange) tellPartners(d *download) {
	for _, p := range d.partners {
		if p.told != d.missing && !p.has.covers(x.offered(d.Blob)) {
			p.told = d.missing
			x.tell(p.link, d.Blob, false)
		}
	}
}

func (d *download) partnerOn(link *transport.Link) *partner {
	if i := slices.IndexFunc(d.partners, func(p *partner) bool { return p.link == link }); i >= 0 {
		return d.partners[i]
	}
	return nil
}

func (d *download) part(p *partner) {
	p.link.Release()
	d.partners = slices.DeleteFunc(d.partners, func(other *partner) bool { return other == p })
}

func (x *Exchange) readPieces(now seam.Time, link *transport.Link, r Reference, m *proto.Pieces) {
	b, d := x.blobs.Get(r), x.downloads.Get(r)
	if m.GetAsks() && (d != nil || x.offered(b).has(0)) {
		x.tell(link, b, false)
	}
	if d == nil || len(m.GetBitmap()) > len(d.have) {
		return
	}
	p := d.partnerOn(link)
	if p == nil {
		if len(d.partners) >= limits.BlobPartners && (d.source == nil || d.source.Peer != link.Peer()) {
			return
		}
		p = &partner{link: link, window: 1, told: -1}
		d.partners = append(d.partners, p)
		link.Keep()
	}
	p.has = m.GetBitmap()
	x.ask(now, d, p)
}

// ask fills a partner's window with the pieces that the fewest others have.
func (x *Exchange) ask(now seam.Time, d *download, p *partner) {
	for len(p.asked) < p.window && now >= p.busyUntil && !p.link.Congested() && !d.have.covers(p.has) {
		index := x.rarest(now, d, p)
		if index < 0 {
			return
		}
		p.asked = append(p.asked, question{index, now})
		send(p.link, d.reference, &proto.BlobMessage{Body: &proto.BlobMessage_Get{Get: uint32(index)}})
	}
}

// rarest returns -1 if the partner has nothing to be asked for.
func (x *Exchange) rarest(now seam.Time, d *download, of *partner) int {
	taken := slices.Clone(d.have)
	for _, p := range d.partners {
		for _, q := range p.asked {
			if p == of || now.Sub(q.at) < overdue {
				taken.set(q.index)
			}
		}
	}
	best, fewest, start := -1, len(d.partners)+1, x.node.Random.IntN(d.pieces())
	for i := 0; i < d.pieces() && fewest > 1; i++ {
		index := (start + i) % d.pieces()
		if taken.has(index) || !of.has.has(index) || index > 0 && !d.have.has(0) {
			continue
		}
		copies := 0
		for _, p := range d.partners {
			if p.has.has(index) {
				copies++
			}
		}
		if copies < fewest {
			best, fewest = index, copies
		}
	}
	return best
}

// answered strikes a piece off those that the partner has been asked for, and returns when that was, or zero.
func (p *partner) answered(index uint32) (askedAt seam.Time) {
	if i := slices.IndexFunc(p.asked, func(q question) bool { return uint32(q.index) == index }); i >= 0 {
		askedAt = p.asked[i].at
		p.asked = slices.Delete(p.asked, i, i+1)
	}
	return askedAt
}

func (x *Exchange) readPiece(now seam.Time, link *transport.Link, r Reference, m *proto.Piece) {
	d := x.downloads.Get(r)
	if d == nil || d.partnerOn(link) == nil {
		return
	}
	p := d.partnerOn(link)
	switch askedAt := p.answered(m.GetIndex()); {
	case askedAt == 0:
		return
	case len(m.GetData()) == 0:
		p.window, p.busyUntil = 1, now.Add(askAgain)
		return
	case !d.take(int(m.GetIndex()), m.GetData()):
		x.node.Reject(link.Peer(), "piece that does not match its hash")
		p.busyUntil, p.asked, p.has = seam.Never, nil, nil
		return
	case now.Sub(askedAt) < prompt:
		p.window = min(p.window+1, mostAsked)
	default:
		p.window = max(p.window/2, 1)
	}
	for _, other := range d.partners {
		if other.answered(m.GetIndex()) != 0 {
			send(other.link, r, &proto.BlobMessage{Body: &proto.BlobMessage_Cancel{Cancel: m.GetIndex()}})
		}
	}
	if d.progressAt = now; d.missing == 0 {
		x.finish(d, nil)
	} else {
		x.ask(now, d, p)
	}
}

// finish ends a download. What it has got stays, for the next try.
func (x *Exchange) finish(d *download, why error) {
	x.tellPartners(d)
	for _, p := range d.partners {
		p.link.Release()
	}
	x.downloads.Delete(d.reference)
	for _, slot := range d.slots {
		result := Result{Slot: slot, Err: why}
		if why == nil {
			result.Data = d.data
		}
		x.host.Fetched(result)
	}
	x.trim()
}
