package group

import (
	"crypto/ed25519"

	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// speech is what the node has said in a group. It outlasts a membership, since members keep order only within a stream.
type speech struct {
	streamID, said      uint64
	firstSaidAt, saidAt seam.Time
	pace                talk.Meter
	// What members may still fetch. Nil until the node has spoken.
	own *stream
}

// Say sends content that has been checked to all members.
func (g *Group) Say(now seam.Time, content *proto.Content) error {
	if g.left {
		return errLeft
	}
	if !g.pace.Take(now, talk.Speaking, len(content.GetName())+len(content.GetData())) {
		return talk.ErrTooFast
	}
	g.said++
	statement := &proto.Statement{Author: g.node.Peer[:], Stream: g.streamID, Number: g.said}
	if g.said > 1 {
		statement.PauseMs, statement.ElapsedMs = talk.Millis(now.Sub(g.saidAt)), talk.Millis(now.Sub(g.firstSaidAt))
	} else {
		g.firstSaidAt = now
	}
	g.keys.seal(statement, content)
	r := &broadcast{number: g.said, statement: proto.Encode(statement), at: now, keptAt: now, passed: true}
	r.signature, g.saidAt = ed25519.Sign(g.node.Key, proto.StatementTranscript(g.keys.id, r.statement)), now
	g.own = g.stream(g.node.Peer, streamTag(g.node.Peer, g.streamID))
	g.own.next = g.said + 1
	g.keep(now, g.own, r)
	g.spread(now, seam.Chat, r, wholeRing(g.table.own))
	return nil
}

// resumeSpeech goes on from an earlier membership, if the node remembers one.
func (g *Group) resumeSpeech() {
	if !g.former.Has(g.keys.id) {
		g.streamID = g.node.Random.Uint64()
		return
	}
	g.speech = g.former.Get(g.keys.id)
	g.former.Delete(g.keys.id)
	g.streams.Set(g.own.tag, g.own)
	g.bytes = g.own.bytes
}

func (g *Group) suspendSpeech() {
	if g.own == nil {
		return
	}
	g.former.Set(g.keys.id, g.speech)
	g.former.Trim(limits.Groups)
	g.speech = speech{}
}
