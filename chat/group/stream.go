package group

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

const (
	// Remarks are kept this long for members that lack them.
	memory = time.Minute
	// One waits this long for those before it. They are then given up.
	gapPatience = 25 * time.Second
	sweepEvery  = time.Second
	// What a remark costs beside its bytes.
	remarkOverhead = 256
)

// A stream is what one member has said since it joined.
type stream struct {
	author ident.PeerID
	tag    uint64
	// In order: those that have been shown, and those that wait.
	remarks []*remark
	bytes   int
	// The next to show. Zero: it is not known which is the first that this node is owed.
	next uint64
	// When a remark last came, and when some were last asked for.
	activeAt, fetchedAt seam.Time
}

type remark struct {
	number               uint64
	statement, signature []byte
	// Nil once it has been shown, or if it is not to be.
	content *proto.Content
	// When it and the one before it were said, at the latest, and when it came.
	at, previousAt, keptAt seam.Time
	passed                 bool
}

func (r *remark) size() int { return 2*len(r.statement) + remarkOverhead }

func streamTag(author ident.PeerID, id uint64) uint64 {
	sum := ident.Hash("stream", author[:], ident.Uint64(id))
	return binary.BigEndian.Uint64(sum[:])
}

// search returns the place of the first remark from a number on.
func (s *stream) search(number uint64) (int, bool) {
	return slices.BinarySearchFunc(s.remarks, number, func(r *remark, wanted uint64) int { return cmp.Compare(r.number, wanted) })
}

// waiting returns the first remark that has not been shown, or nil.
func (s *stream) waiting() *remark {
	if i, _ := s.search(s.next); i < len(s.remarks) {
		return s.remarks[i]
	}
	return nil
}

func (g *Group) readRemark(now seam.Time, m *proto.Remark) error {
	var statement proto.Statement
	ok := len(m.GetStatement()) <= limits.Shared+2*limits.Name && proto.Decode(m.GetStatement(), &statement)
	author, named := ident.PeerFromBytes(statement.GetAuthor())
	if !ok || !named || statement.GetNumber() == 0 || statement.GetNumber() > 1<<62 {
		return errMalformed
	}
	if author == g.node.Peer {
		return nil
	}
	g.stats.Copies++
	var r *remark
	if s := g.streams.Get(streamTag(author, statement.GetStream())); s != nil {
		if i, held := s.search(statement.GetNumber()); held {
			r = s.remarks[i]
		} else if statement.GetNumber() < s.next {
			return nil
		}
	}
	if r == nil {
		var err error
		if r, err = g.admit(now, author, &statement, m); r == nil {
			return err
		}
	}
	// It may have been fetched before its turn came.
	if over := m.GetArc(); over != nil && !r.passed {
		r.passed = true
		g.spread(now, seam.Forwarding, r, arc{over.GetFirst(), over.GetLast()})
	}
	return nil
}

// admit checks and keeps a new remark. One beyond its author's pace is left out, and may be fetched later.
func (g *Group) admit(now seam.Time, author ident.PeerID, statement *proto.Statement, m *proto.Remark) (*remark, error) {
	content, opened := g.keys.open(statement)
	if !opened || !g.node.Verify(author, proto.StatementTranscript(g.keys.id, m.GetStatement()), m.GetSignature()) {
		return nil, errForged
	}
	if len(content.GetName()) > limits.Name || len(content.GetData()) > limits.Shared || content.GetText() && talk.CheckText(string(content.GetData())) != nil {
		return nil, errMalformed
	}
	if !g.authors.Of(author).Take(now, talk.Hearing, len(content.GetName())+len(content.GetData())) {
		return nil, nil
	}
	at := now.Add(-talk.Duration(m.GetAgeMs()))
	r := &remark{
		number: statement.GetNumber(), statement: m.GetStatement(), signature: m.GetSignature(), content: content,
		at: at, previousAt: at.Add(-talk.Duration(statement.GetPauseMs())), keptAt: now,
	}
	s := g.stream(author, streamTag(author, statement.GetStream()))
	g.stats.Heard++
	g.keep(now, s, r)
	g.advance(now, s)
	return r, nil
}

// stream returns one that may be new, and makes room for that.
func (g *Group) stream(author ident.PeerID, tag uint64) *stream {
	if s := g.streams.Get(tag); s != nil {
		return s
	}
	var idlest, authorsIdlest *stream
	authors := 0
	for _, s := range g.streams.All() {
		if idlest == nil || s.activeAt < idlest.activeAt {
			idlest = s
		}
		if s.author == author {
			if authors++; authorsIdlest == nil || s.activeAt < authorsIdlest.activeAt {
				authorsIdlest = s
			}
		}
	}
	if authors >= limits.PeerStreams {
		idlest = authorsIdlest
	}
	if authors >= limits.PeerStreams || g.streams.Len() >= limits.Streams {
		g.bytes -= idlest.bytes
		g.streams.Delete(idlest.tag)
	}
	s := &stream{author: author, tag: tag}
	g.streams.Set(tag, s)
	return s
}

// keep makes room at the cost of whoever has said most.
func (g *Group) keep(now seam.Time, s *stream, r *remark) {
	i, _ := s.search(r.number)
	s.remarks, s.bytes, g.bytes = slices.Insert(s.remarks, i, r), s.bytes+r.size(), g.bytes+r.size()
	s.activeAt, g.activeAt = now, now
	for g.bytes > limits.GroupBytes {
		largest := s
		for _, other := range g.streams.All() {
			if other.bytes > largest.bytes {
				largest = other
			}
		}
		if largest.remarks[0].number < largest.next {
			g.drop(largest, 0)
		} else {
			g.drop(largest, len(largest.remarks)-1)
		}
	}
}

func (g *Group) drop(s *stream, i int) {
	size := s.remarks[i].size()
	s.remarks, s.bytes, g.bytes = slices.Delete(s.remarks, i, i+1), s.bytes-size, g.bytes-size
}

// advance shows the remarks whose turn has come. A member is owed those that were said after it joined.
func (g *Group) advance(now seam.Time, s *stream) {
	for r := s.waiting(); r != nil; r = s.waiting() {
		owed := r.number > max(s.next, 1) && r.previousAt >= g.joinedAt
		if owed && now.Sub(r.previousAt) < memory && now.Sub(r.keptAt) < gapPatience {
			g.gapped = true
			return
		}
		if owed {
			g.tell(talk.Notice{Kind: talk.GroupGap, Place: g.Name, Peer: s.author, Number: r.number - cmp.Or(s.next, r.number-1)})
		}
		notice := talk.Notice{Kind: talk.GroupData, Place: g.Name, Peer: s.author, Name: r.content.GetName(), Data: r.content.GetData()}
		if r.content.GetText() {
			notice.Kind = talk.GroupText
		}
		if s.next, r.content = r.number+1, nil; r.at >= g.joinedAt {
			g.tell(notice)
		}
	}
}

func (g *Group) tendStreams(now seam.Time) {
	if now.Sub(g.sweptAt) < sweepEvery {
		return
	}
	g.sweptAt, g.gapped = now, false
	for _, s := range g.streams.All() {
		g.advance(now, s)
		for len(s.remarks) > 0 && s.remarks[0].number < s.next && now.Sub(s.remarks[0].at) >= memory {
			g.drop(s, 0)
		}
	}
}
