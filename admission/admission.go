// Package admission spreads a closed world's bans and has them enforced, and settles which of two nodes with one key stays. It
// is an engine part, not public API. It may import overlay, transport and the layers below those.
//
// A new ban floods over the links that are open. Two peers that meet compare digests, and fetch what they lack.
package admission

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/peer/ticket"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	reviewEvery = time.Second
	sweepEvery  = time.Minute
	// An answer may be the whole list, so one peer is asked at a time, and given this long for each part.
	queryPatience = 3 * time.Second
	bansPerAnswer = 256
	// More than this are a node catching up, whose neighbours probably have them. They are told only the digest.
	mostFlooded = 8
)

// A BanGossip keeps one node's bans up to date. An open world's is nil, and does nothing.
type BanGossip struct {
	node  *self.Node
	links *transport.Links
	// Banned hears of each peer whose links have just been cut for a ban.
	banned      func(now seam.Time, peer ident.PeerID)
	randomLinks randomLinks

	// The digests of linked peers that differed from the node's.
	differing           ordered.Map[ident.PeerID, uint64]
	asked               ident.PeerID
	askedUntil          seam.Time
	reviewedAt, sweptAt seam.Time
}

// New returns nil in an open world.
func New(node *self.Node, links *transport.Links, servers *overlay.Overlay, banned func(seam.Time, ident.PeerID)) *BanGossip {
	if node.Access == nil {
		return nil
	}
	return &BanGossip{node: node, links: links, banned: banned, randomLinks: randomLinks{node: node, links: links, servers: servers}}
}

// Tick runs the timers.
func (g *BanGossip) Tick(now seam.Time) {
	if g == nil {
		return
	}
	if g.ask(now); now.Sub(g.reviewedAt) >= reviewEvery {
		g.reviewedAt = now
		g.links.ExpelUnwelcome(now)
		g.randomLinks.tend(now)
	}
	if now.Sub(g.sweptAt) >= sweepEvery {
		g.sweptAt = now
		g.node.Access.Sweep(now)
	}
}

// Described tells a peer that has said hello what the node holds.
func (g *BanGossip) Described(link *transport.Link) {
	if g != nil && g.node.Access.Digest() != 0 {
		link.Send(seam.Links, g.message(&proto.Bans{}))
	}
}

// Ended takes the end of a link.
func (g *BanGossip) Ended(link *transport.Link) {
	if g != nil {
		g.differing.Delete(link.Peer())
		g.randomLinks.lose(link)
	}
}

// Message takes a message, and reports whether it was about bans.
func (g *BanGossip) Message(now seam.Time, link *transport.Link, message *proto.Message) bool {
	switch {
	case g == nil:
		return false
	case message.GetBans() != nil:
		g.readBans(now, link, message.GetBans())
	case message.GetBanQuery() != nil:
		g.answer(link, message.GetBanQuery())
	default:
		return false
	}
	return true
}

// Publish enforces and spreads a ban that the node has been handed.
func (g *BanGossip) Publish(now seam.Time, ban *ticket.Ban) error {
	access := g.node.Access
	news, err := access.Vet(now, ban)
	switch held := access.Ban(ban.Peer); {
	case err != nil:
		return err
	case held != nil && held.Supersedes(ban):
		return fmt.Errorf("%w: the authority has spoken of this peer since; check the clock where the ban was signed", failure.ErrInvalid)
	// Whoever bans a peer for an hour may not know that it is banned for good. Only a lifting shows the intent.
	case access.Bars(now, ban.Peer) && ban.Until != ticket.Lifted && ban.Until < held.Until:
		return fmt.Errorf("%w: the peer is banned for longer already; to shorten that on purpose, unban the peer and then ban it again", failure.ErrInvalid)
	case news:
		access.Hold(ban)
		g.enforce(now, nil, []*ticket.Ban{ban})
	default:
		access.Lapse(ban)
	}
	return nil
}

// Recall takes bans from an earlier incarnation, in any order: the latest word on each peer holds. It counts those that are not
// the authority's.
func (g *BanGossip) Recall(now seam.Time, bans []*ticket.Ban) (forged int) {
	access := g.node.Access
	var fresh []*ticket.Ban
	for _, b := range bans {
		switch news, err := access.Vet(now, b); {
		case errors.Is(err, failure.ErrInvalid):
			forged++
		case news:
			access.Hold(b)
			fresh = append(fresh, b)
		default:
			access.Lapse(b)
		}
	}
	g.enforce(now, nil, fresh)
	return forged
}

// take stops at the first ban that is no good.
func (g *BanGossip) take(now seam.Time, from *transport.Link, bans []*ticket.Ban) (err error) {
	access := g.node.Access
	var fresh []*ticket.Ban
	for _, b := range bans {
		var news bool
		if news, err = access.Vet(now, b); err != nil {
			break // Each signature costs as much as a hundred poses.
		}
		if news {
			access.Hold(b)
			fresh = append(fresh, b)
		} else if later := access.Overruled(b); later != nil && !from.Congested() {
			from.Send(seam.Links, g.message(&proto.Bans{Bans: [][]byte{later.Signed}}))
		}
	}
	g.enforce(now, from, fresh)
	return err
}

// enforce cuts off the peers that have just been banned, and tells the others. The link is nil for the node's own bans.
func (g *BanGossip) enforce(now seam.Time, from *transport.Link, fresh []*ticket.Ban) {
	if len(fresh) == 0 {
		return
	}
	g.links.ExpelUnwelcome(now)
	news := &proto.Bans{}
	for _, b := range fresh {
		if len(fresh) <= mostFlooded {
			news.Bans = append(news.Bans, b.Signed)
		}
		if g.node.Access.Bars(now, b.Peer) {
			g.banned(now, b.Peer)
		}
	}
	encoded := proto.Encode(g.message(news))
	for _, link := range g.links.All() {
		if link != from && link.Open() {
			link.SendEncoded(seam.Links, encoded)
		}
	}
}

func (g *BanGossip) readBans(now seam.Time, link *transport.Link, m *proto.Bans) {
	var bans []*ticket.Ban
	for _, signed := range m.GetBans() {
		bans = append(bans, ticket.ReadBan(signed))
	}
	if len(bans) > bansPerAnswer || slices.Contains(bans, nil) || g.take(now, link, bans) != nil {
		g.node.Reject(link.Peer(), "ban that cannot be taken")
		return
	}
	switch answered := m.GetAnswer() && link.Peer() == g.asked; {
	case answered && m.GetMore() && len(bans) > 0 && g.node.Access.Digest() != m.GetDigest():
		g.askedUntil = min(now.Add(queryPatience), g.askedUntil.Add(queryPatience/2))
	case answered:
		g.asked, g.askedUntil = ident.PeerID{}, 0
	case !m.GetAnswer() && g.links.Find(link.Peer()) == link:
		g.differing.Set(link.Peer(), m.GetDigest())
	}
	g.ask(now)
}

func (g *BanGossip) ask(now seam.Time) {
	for peer, digest := range g.differing.All() {
		link := g.links.Find(peer)
		if digest != g.node.Access.Digest() && link.Open() {
			if now < g.askedUntil {
				continue
			}
			query := &proto.BanQuery{}
			for _, b := range g.node.Access.Bans() {
				query.Known = append(query.Known, b.Tag())
			}
			g.asked, g.askedUntil = peer, now.Add(queryPatience)
			link.Send(seam.Links, &proto.Message{Body: &proto.Message_BanQuery{BanQuery: query}})
		}
		g.differing.Delete(peer)
	}
}

func (g *BanGossip) answer(link *transport.Link, query *proto.BanQuery) {
	// The answer may be a hundred thousand times the size of the question.
	if len(query.GetKnown()) > limits.Bans || link.Congested() {
		return
	}
	known := slices.Sorted(slices.Values(query.GetKnown()))
	part := &proto.Bans{Answer: true, More: true}
	for _, b := range g.node.Access.Bans() {
		if _, has := slices.BinarySearch(known, b.Tag()); has {
			continue
		}
		if part.Bans = append(part.Bans, b.Signed); len(part.Bans) == bansPerAnswer {
			link.Send(seam.DHT, g.message(part))
			part.Bans = nil
		}
	}
	part.More = false
	link.Send(seam.DHT, g.message(part))
}

func (g *BanGossip) message(bans *proto.Bans) *proto.Message {
	bans.Digest = g.node.Access.Digest()
	return &proto.Message{Body: &proto.Message_Bans{Bans: bans}}
}
