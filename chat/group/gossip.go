package group

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// A member compares notes with one other this often: while something is missing, for a while after any news, and otherwise.
	hurriedGossip, livelyGossip, idleGossip = 400 * time.Millisecond, time.Second, 5 * time.Second
	livelyTime                              = 15 * time.Second
	// A newcomer hurries for this long, to fill its table.
	settlingTime = 5 * time.Second
	// A younger remark is not mentioned, since it is probably on its way to all.
	spreadingTime = 700 * time.Millisecond
	// A stream is asked for no more often than this, and one answer has up to this many bytes.
	fetchPause = 500 * time.Millisecond
	fetchBytes = 32 << 10
)

// gossip turns to a leaf every other time, which keeps the ring whole.
func (g *Group) gossip(now seam.Time) {
	pause := idleGossip
	switch {
	case g.gapped || now.Sub(g.joinedAt) < settlingTime:
		pause = hurriedGossip
	case now.Sub(max(g.activeAt, g.changedAt)) < livelyTime:
		pause = livelyGossip
	}
	if now.Sub(g.gossipedAt) < pause {
		return
	}
	var chosen *neighbour
	count := 0
	g.gossips++
	for i, n := range g.table.neighbours {
		if n.responsive(now) && (g.gossips%2 == 0 || g.table.isLeaf(i)) {
			if count++; g.node.Random.IntN(count) == 0 {
				chosen = n
			}
		}
	}
	if chosen != nil {
		g.gossipedAt = now
		question := g.heads(now)
		question.Wants = g.table.wants(g.wantsBands())
		g.send(chosen.link, seam.Chat, &proto.GroupMessage{Body: &proto.GroupMessage_Gossip{Gossip: question}})
	}
}

// heads says how far the streams have got. Of too many, it takes half from the latest, and half at random.
func (g *Group) heads(now seam.Time) *proto.Gossip {
	var held []*stream
	for _, s := range g.streams.All() {
		if len(s.remarks) > 0 {
			held = append(held, s)
		}
	}
	if len(held) > limits.GossipedStreams {
		slices.SortStableFunc(held, func(a, b *stream) int { return cmp.Compare(b.activeAt, a.activeAt) })
		older := held[limits.GossipedStreams/2:]
		g.node.Random.Shuffle(len(older), func(i, j int) { older[i], older[j] = older[j], older[i] })
		held = held[:limits.GossipedStreams]
	}
	gossip := &proto.Gossip{}
	for _, s := range held {
		for _, r := range slices.Backward(s.remarks) {
			if now.Sub(r.keptAt) >= spreadingTime || !r.passed {
				gossip.Streams, gossip.Numbers = append(gossip.Streams, s.tag), append(gossip.Numbers, r.number)
				break
			}
		}
	}
	return gossip
}

func (g *Group) readGossip(now seam.Time, link *transport.Link, m *proto.Gossip) error {
	if len(m.GetStreams()) > limits.GossipedStreams || len(m.GetStreams()) != len(m.GetNumbers()) {
		return errMalformed
	}
	if link.Congested() {
		return nil
	}
	for i, tag := range m.GetStreams() {
		g.fetch(now, link, tag, m.GetNumbers()[i])
	}
	if m.GetWants() != nil {
		answer := g.heads(now)
		if answer.Contacts = g.offer(now, link, m.GetWants()); len(answer.GetStreams())+len(answer.GetContacts()) > 0 {
			g.send(link, seam.Chat, &proto.GroupMessage{Body: &proto.GroupMessage_Gossip{Gossip: answer}})
		}
	}
	return g.considerAll(now, m.GetContacts())
}

// fetch asks for what the node lacks of a stream that a neighbour has up to some number.
func (g *Group) fetch(now seam.Time, link *transport.Link, tag, head uint64) {
	ask := func(first, last uint64) {
		request := &proto.Fetch{Stream: tag, First: first, Last: last, WithinMs: talk.Millis(now.Sub(g.joinedAt))}
		g.send(link, seam.Chat, &proto.GroupMessage{Body: &proto.GroupMessage_Fetch{Fetch: request}})
	}
	s := g.streams.Get(tag)
	if s == nil {
		ask(0, head)
		return
	}
	if head < s.next || s.author == g.node.Peer || now.Sub(s.fetchedAt) < fetchPause || !g.authors.Of(s.author).Allows(now, talk.Hearing, limits.Shared) {
		return
	}
	const mostGaps = 8
	first, gaps := s.next, 0
	i, _ := s.search(first)
	for _, r := range s.remarks[i:] {
		if r.number > head || gaps == mostGaps {
			break
		}
		if r.number > max(first, 1) {
			ask(first, r.number-1)
			gaps++
		}
		first = r.number + 1
	}
	if s.fetchedAt = now; first <= head && gaps < mostGaps {
		ask(first, head)
	}
}

func (g *Group) readFetch(now seam.Time, link *transport.Link, m *proto.Fetch) {
	s := g.streams.Get(m.GetStream())
	if s == nil {
		return
	}
	to := g.table.find(link)
	first, _ := s.search(m.GetFirst())
	for i, r := range s.remarks[first:] {
		if r.number > m.GetLast() || link.Waiting() > fetchBytes {
			return
		}
		// The last goes even if it is too old, which tells a newcomer that it is owed nothing so far.
		if now.Sub(r.at) <= talk.Duration(m.GetWithinMs())+spreadingTime || r.number == m.GetLast() || first+i == len(s.remarks)-1 {
			g.sendRemark(now, to, seam.Forwarding, r, nil)
		}
	}
}
