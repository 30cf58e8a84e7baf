package forward

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// A node asks one peer what it hears this often, or every tick but one while a bundle of its own lacks a source.
	browseEvery        = time.Second
	hurriedBrowseEvery = 200 * time.Millisecond
	// It hurries less and less while that does not help.
	hurriesPerStep = 4
	// Each listener tells so many in the crowd of a bundle, until that has had this many versions. By then all have heard.
	announcements = 10
	youngVersions = 25
	// The depth of a peer that has no room for another listener.
	full = 255
)

// Browse asks a peer what it hears.
func (x *Exchange) Browse(link *transport.Link) {
	browse := &proto.Browse{}
	for b := range x.Listened() {
		browse.Known = append(browse.Known, uint64(b.ID))
	}
	link.Send(seam.Interest, &proto.Message{Body: &proto.Message_Browse{Browse: browse}})
}

// BrowseRichest has a newcomer that knows of no bundle ask the peer with most to spare, which is probably its relay or has
// let it in. In a crowd that answers sooner than the cell's server.
func (x *Exchange) BrowseRichest(now seam.Time) {
	if x.bundles.Len() > 0 || now.Sub(x.browsedAt) < browseEvery/2 {
		return
	}
	var richest *transport.Link
	for _, link := range x.links.All() {
		if link.Relays() && (richest == nil || link.Spare() > richest.Spare()) {
			richest = link
		}
	}
	if richest != nil {
		x.browsedAt = now
		x.Browse(richest)
	}
}

func (x *Exchange) hurryBrowsing() { x.hurried = !x.leaf() || !x.links.RelaysScarce() }

// browse asks a peer at random, and every other time one that knows of the nearest bundle that is not needed yet.
func (x *Exchange) browse(now seam.Time) {
	if since := now.Sub(x.browsedAt); since < browseEvery && (!x.hurried || since < time.Duration(1+x.hurries/hurriesPerStep)*hurriedBrowseEvery) {
		return
	}
	if x.hurries++; !x.hurried {
		x.hurries = 0
	}
	x.browsedAt, x.hurried = now, false
	var chosen *transport.Link
	if x.browses++; x.browses%2 == 0 {
		chosen = x.frontierLink()
	}
	if chosen == nil {
		count := 0
		for link := range x.around {
			if count++; x.node.Random.IntN(count) == 0 {
				chosen = link
			}
		}
	}
	if chosen != nil {
		x.Browse(chosen)
	}
}

// frontierLink returns the open link that last told of the nearest bundle that the node does not listen to, if any.
func (x *Exchange) frontierLink() (link *transport.Link) {
	var nearest *Bundle
	for _, b := range x.bundles.All() {
		if !b.listening && (nearest == nil || b.remoteness < nearest.remoteness) {
			nearest = b
		}
	}
	if nearest == nil {
		return nil
	}
	var latest seam.Time
	for _, l := range nearest.providers {
		if found := x.links.Find(l.contact.Peer); found != nil && found.Open() && l.at > latest {
			link, latest = found, l.at
		}
	}
	return link
}

// around yields the open links to the node's sources, listeners and neighbours, and whether each is in a crowd.
func (x *Exchange) around(yield func(*transport.Link, bool) bool) {
	for link := range x.treeLinks.All() {
		if link.Open() && !yield(link, true) {
			return
		}
	}
	for link, crowded := range x.audience.Companions() {
		if !x.treeLinks.Has(link) && !yield(link, crowded) {
			return
		}
	}
}

// announce tells of a bundle that has just arrived. An old one is news only to those outside the crowd.
func (x *Exchange) announce(b *Bundle) {
	if b.announced && b.version > youngVersions {
		return
	}
	b.announced = true
	var told, others []*transport.Link
	for link, crowded := range x.around {
		switch {
		case link == b.parent || slices.ContainsFunc(b.providers, func(l provider) bool { return l.contact.Peer == link.Peer() }):
		case !crowded || x.isDependant(link):
			told = append(told, link)
		case b.version <= youngVersions:
			others = append(others, link)
		}
	}
	x.node.Random.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	if x.links.RelaysScarce() && !x.leaf() && b.own() {
		told = append(told, x.links.OwnRelays()...) // Their leaves may have no other way to hear of it.
	}
	for _, link := range slices.Concat(told, others[:min(len(others), announcements)]) {
		link.Send(seam.Interest, offersMessage(&proto.Offers{Described: []*proto.Offer{x.offer(b, link)}}))
	}
}

// Tell offers a peer all that the node hears, if it hears anything.
func (x *Exchange) Tell(now seam.Time, link *transport.Link) { x.tell(now, link, nil) }

func (x *Exchange) readBrowse(now seam.Time, link *transport.Link, browse *proto.Browse) error {
	if len(browse.GetKnown()) > limits.Bundles {
		return errMalformed
	}
	// The answer may be a thousand times the size of the question.
	if link.Waiting() <= mostWaiting && !link.Congested() {
		x.tell(now, link, browse.GetKnown())
	}
	return nil
}

func (x *Exchange) tell(now seam.Time, link *transport.Link, known []uint64) {
	offers := &proto.Offers{}
	for _, b := range x.bundles.All() {
		switch {
		case !b.listening && b.Bounds.Body > 0 && !b.ended && x.links.Relaying() && (x.isDependant(link) || link.Contact().Reach == contact.Symmetric) && !slices.Contains(known, uint64(b.ID)):
			offers.Described = append(offers.Described, x.offer(b, link)) // It would fetch it.
		case !x.fresh(now, b) || b.ended || b.parent == link:
		case !slices.Contains(known, uint64(b.ID)):
			offers.Described = append(offers.Described, x.offer(b, link))
		case x.hasRoom(b, link, x.isDependant(link)):
			offers.Known, offers.Depths = append(offers.Known, uint64(b.ID)), append(offers.Depths, byte(x.offeredDepth(b, link)))
		}
	}
	// A newcomer joins one of the first that it gets, so no order may be favoured.
	x.node.Random.Shuffle(len(offers.GetDescribed()), func(i, j int) { offers.Described[i], offers.Described[j] = offers.Described[j], offers.Described[i] })
	if len(offers.GetDescribed())+len(offers.GetKnown()) > 0 {
		link.Send(seam.Interest, offersMessage(offers))
	}
}

func (x *Exchange) offer(b *Bundle, to *transport.Link) *proto.Offer {
	return &proto.Offer{Bundle: uint64(b.ID), Scene: b.Scene, Bounds: b.Bounds.Proto(), Depth: uint32(x.offeredDepth(b, to)), Members: uint32(b.Size())}
}

func (x *Exchange) readOffers(now seam.Time, link *transport.Link, offers *proto.Offers) error {
	if len(offers.GetDescribed())+len(offers.GetKnown()) > limits.Bundles || len(offers.GetKnown()) != len(offers.GetDepths()) {
		return errMalformed
	}
	for i, id := range offers.GetKnown() {
		if b := x.bundles.Get(ID(id)); b != nil {
			x.addProvider(now, b, link.Contact(), int(offers.GetDepths()[i]))
		}
	}
	for _, offer := range offers.GetDescribed() {
		bounds, ok := x.readBounds(offer.GetBounds())
		if !ok || len(offer.GetScene()) > limits.Name {
			return errMalformed
		}
		b := x.hearOf(now, ID(offer.GetBundle()))
		if b == nil {
			continue
		}
		if b.version == 0 && b.parent == nil {
			b.Scene, b.Bounds, b.offeredSize = offer.GetScene(), bounds, int(min(offer.GetMembers(), limits.BundleMembers))
			x.reconsider(now, b)
		}
		x.addProvider(now, b, link.Contact(), int(min(offer.GetDepth(), full)))
	}
	return nil
}

// hearOf returns a bundle, which may be new, or nil if there is no room. The most remote one with no members
// makes room.
func (x *Exchange) hearOf(now seam.Time, id ID) *Bundle {
	if b := x.bundles.Get(id); b != nil {
		return b
	}
	if x.bundles.Len() >= limits.Bundles {
		var least *Bundle
		for _, b := range x.bundles.All() {
			if b.size == 0 && b.root == nil && b.Wanted == 0 && (least == nil || b.remoteness > least.remoteness) {
				least = b
			}
		}
		if least == nil {
			return nil
		}
		x.forget(now, least, true)
	}
	b := &Bundle{ID: id, source: source{offeredAt: now, lot: x.node.Random.Float64()}}
	x.bundles.Set(id, b)
	return b
}

func offersMessage(offers *proto.Offers) *proto.Message {
	return &proto.Message{Body: &proto.Message_Offers{Offers: offers}}
}
