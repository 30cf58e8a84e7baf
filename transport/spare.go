package transport

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// A relay's cost is its round trip, and a penalty that grows as its spare bandwidth shrinks.
const (
	// The penalty is the time that so many bytes would take: 50 ms at an idle home connection.
	scarcityBytes = 4000
	// A relay with no link costs a handshake, and may be dead.
	unknownRelayCost = 400 * time.Millisecond
	worstRelayCost   = 10 * time.Second
)

const (
	kilobyte = 1000
	// A relay that can spare this much carries as many as a dozen home connections do.
	ampleSpare = 1000 * kilobyte
	// Peers are told of the spare bandwidth when it has changed by this factor, and no more often than this.
	// The cushion keeps small figures, whose ratios are all noise, from counting.
	spareFactor  = 1.3
	spareCushion = 10 * kilobyte
	tellEvery    = 3 * time.Second
)

// costAsRelay may be called on a nil link.
func (l *Link) costAsRelay(now seam.Time) time.Duration {
	switch {
	case l == nil || !l.Open():
		return unknownRelayCost
	case l.spare == 0 || l.wire.Silence(now) > longestRound+2*l.RoundTrip():
		return worstRelayCost
	}
	return l.RoundTrip() + time.Second*scarcityBytes/time.Duration(l.spare)
}

// Relays reports whether the link is open and not relayed, and its peer has offered to carry for others.
func (l *Link) Relays() bool { return l.spare > 0 && l.Open() && !l.Relayed() }

// Spare is the bytes a second that the peer last said it can lend.
func (l *Link) Spare() int { return l.spare }

// Ample reports whether the peer Relays, and has far more to spare than a player at home.
func (l *Link) Ample() bool { return l.spare >= ampleSpare && l.Relays() }

// Ample reports whether this node's peers find it so.
func (ls *Links) Ample() bool { return ls.relay.spare >= ampleSpare }

// Strained reports whether the node relays, and has little to spare for that.
func (ls *Links) Strained() bool { return ls.relay.spare > 0 && ls.relay.spare < 3*scarceSpare }

func (l *Link) noteSpare(spare *proto.Spare) {
	if l.spare = 0; l.owner.node.Access.LetsServe(l.ticket) {
		l.spare = int(min(spare.GetKilobytesPerSecond(), math.MaxInt32/kilobyte)) * kilobyte
	}
}

// Lend sets the bytes a second that the node may send for others, and tells them what is left of it. Zero: it is no relay.
func (ls *Links) Lend(now seam.Time, rate int) {
	r := &ls.relay
	if (rate > 0) != (r.rate > 0) {
		ls.node.Out.Push(seam.ServeTunnels{On: rate > 0})
	}
	r.advance(now)
	r.rate = float64(rate)
	spare := 0
	if rate > 0 {
		spare = max(rate-int(r.passed/loadMemory.Seconds()), kilobyte)
	}
	toggled := (spare == 0) != (r.spare == 0)
	moved := float64(max(spare, r.spare)+spareCushion) > spareFactor*float64(min(spare, r.spare)+spareCushion)
	if !toggled && (!moved || now.Sub(r.toldAt) < tellEvery) {
		return
	}
	r.spare, r.toldAt = spare, now
	message := proto.Encode(&proto.Message{Body: &proto.Message_Spare{Spare: r.offer()}})
	for _, link := range ls.links.All() {
		// Servers are asked for relays, and so must know who is one. The rest hear in their next hello.
		if link.Open() && (len(link.contact.Relays) > 0 || toggled && (link.serving || spare == 0)) {
			link.inform(now, message)
		}
	}
}

// Relaying reports whether the node offers to carry for others.
func (ls *Links) Relaying() bool { return ls.relay.rate > 0 }

func (r *relay) offer() *proto.Spare {
	if r.spare == 0 {
		return nil
	}
	return &proto.Spare{KilobytesPerSecond: uint32(min(r.spare/kilobyte, math.MaxInt32))}
}

// suggestRelays says what this node can spare, and names the best relays that it has links to. Their figures
// are blurred, so that those who ask together do not all go to one.
func (ls *Links) suggestRelays(now seam.Time, to *Link) {
	if now.Sub(to.client.advisedAt) < shortestSeekPause/2 {
		return // The answer goes through every link, and is a hundred times the size of the question.
	}
	to.client.advisedAt = now
	type candidate struct {
		signed []byte
		spare  float64
	}
	var candidates []candidate
	for _, link := range ls.links.All() {
		if link.Relays() && link != to {
			candidates = append(candidates, candidate{link.contact.Signed, float64(link.spare) * (1 + ls.node.Random.Float64())})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.spare, a.spare) })
	answer := &proto.Relays{}
	for _, c := range candidates[:min(len(candidates), limits.SuggestedRelays)] {
		answer.Contacts = append(answer.Contacts, c.signed)
	}
	to.Send(seam.Links, &proto.Message{Body: &proto.Message_Spare{Spare: ls.relay.offer()}})
	to.Send(seam.Links, &proto.Message{Body: &proto.Message_Relays{Relays: answer}})
}
