package engine

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"strings"
	"testing"

	"golang.org/x/crypto/chacha20poly1305"

	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/peer/testwire"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/view"
)

// told returns the chat's notices of some kind since the last call.
func (s *stage) told(kind talk.Kind) (notices []*talk.Notice) {
	s.Replicator().View().Poll(s.clock, func(n view.Notice, _ view.Snapshot) {
		if notice, ok := n.Content.(*talk.Notice); ok && notice.Kind == kind {
			notices = append(notices, notice)
		}
	})
	return notices
}

// A scriptedGroup is the keys of the group "guild" with some secret.
type scriptedGroup struct{ id, proving, sealing []byte }

func (s *stage) groupWith(secret string) scriptedGroup {
	keys, err := hkdf.Key(sha256.New, ident.Transcript("group", []byte("guild"), []byte(secret)), s.node.World[:], "throng/group keys", 96)
	if err != nil {
		s.tb.Fatal(err)
	}
	return scriptedGroup{keys[:32], keys[32:64], keys[64:]}
}

func (s *stage) joinGuild() scriptedGroup {
	if _, err := s.Chat().Groups.Join(s.clock, "guild", []byte("secret")); err != nil {
		s.tb.Fatal(err)
	}
	return s.groupWith("secret")
}

func (g scriptedGroup) message(m *proto.GroupMessage) *proto.Message {
	m.Group = binary.BigEndian.Uint64(g.id)
	return &proto.Message{Body: &proto.Message_Group{Group: m}}
}

func (g scriptedGroup) greeting(from *scripted) *proto.Message {
	mac := hmac.New(sha256.New, g.proving)
	mac.Write(ident.Transcript("proof", from.Peer[:], from.stage.node.Peer[:]))
	return g.message(&proto.GroupMessage{Body: &proto.GroupMessage_Greeting{Greeting: &proto.Greeting{Proof: mac.Sum(nil), Wants: &proto.Wants{Upwards: 1 << 63}}}})
}

func (g scriptedGroup) broadcast(author ident.PeerID, signer *self.Node, number uint64, text string) *proto.Message {
	sealer, _ := chacha20poly1305.NewX(g.sealing)
	nonce := ident.Hash("nonce", author[:], ident.Uint64(7), ident.Uint64(number))
	sealed := sealer.Seal(nil, nonce[:24], proto.Encode(&proto.Content{Text: true, Data: []byte(text)}), nil)
	statement := proto.Encode(&proto.Statement{Author: author[:], Stream: 7, Number: number, Sealed: sealed})
	broadcast := &proto.Broadcast{Statement: statement, Signature: ed25519.Sign(signer.Key, proto.StatementTranscript(ident.Key(g.id), statement)), Arc: &proto.Arc{Last: 1 << 63}}
	return g.message(&proto.GroupMessage{Body: &proto.GroupMessage_Broadcast{Broadcast: broadcast}})
}

func whisper(id uint64, text string) *proto.Message {
	return &proto.Message{Body: &proto.Message_Whisper{Whisper: &proto.Whisper{Id: id, Text: []byte(text)}}}
}

func (p *scripted) speech(number uint64, text string) *proto.Message {
	return p.update(1, &proto.Batch{Events: []*proto.Event{{Position: number, Number: number, Data: []byte(text), Speech: true}}})
}

// A chatter is a peer that can speak to the stage's node in every way.
func (s *stage) chatter(number int, g scriptedGroup) (p *scripted, say map[talk.Kind]func(number uint64, text string)) {
	p = s.greet(number)
	p.send(p.update(1, spawnAt(p.entity(1), 10)))
	p.send(g.greeting(p))
	return p, map[talk.Kind]func(uint64, string){
		talk.Whispered: func(n uint64, text string) { p.send(whisper(n, text)) },
		talk.Overheard: func(n uint64, text string) { p.send(p.speech(n, text)) },
		talk.GroupText: func(n uint64, text string) { p.send(g.broadcast(p.Peer, p.Node, n, text)) },
	}
}

var kindsOfChat = []talk.Kind{talk.Whispered, talk.Overheard, talk.GroupText}

func TestBadTextIsDroppedByItsReceiver(t *testing.T) {
	for _, kind := range kindsOfChat {
		s := newStage(t)
		_, say := s.chatter(1, s.joinGuild())
		say[kind](1, "good")
		say[kind](2, "\xc3(")
		say[kind](3, strings.Repeat("x", limits.Text+1))
		if got := s.told(kind); len(got) != 1 || string(got[0].Data) != "good" || s.Counters().Rejected != 2 {
			t.Errorf("kind %d: %d were shown, and %d rejected", kind, len(got), s.Counters().Rejected)
		}
	}
}

func TestFloodIsCutOffAndOthersAreHeard(t *testing.T) {
	for _, kind := range kindsOfChat {
		s := newStage(t)
		g := s.joinGuild()
		_, flood := s.chatter(1, g)
		other, say := s.chatter(2, g)
		for i := range uint64(600) {
			flood[kind](i+1, "noise")
		}
		say[kind](1, "signal")
		if got := s.told(kind); len(got) != talk.Hearing.Burst+1 || got[len(got)-1].Peer != other.Peer {
			t.Errorf("kind %d: %d were shown", kind, len(got))
		}
	}
}

func TestForgedBroadcastsAreDropped(t *testing.T) {
	s := newStage(t)
	g, victim := s.joinGuild(), testwire.Node(3, 0)
	p, _ := s.chatter(1, g)
	guess := s.groupWith("guess")
	guess.id = g.id // A board's server sees that much.

	p.send(g.broadcast(victim.Peer, p.Node, 1, "forged"))
	p.send(guess.broadcast(p.Peer, p.Node, 1, "without the secret"))
	outsider := s.greet(2)
	outsider.send(guess.greeting(outsider))
	for range 2 {
		p.send(g.broadcast(victim.Peer, victim, 1, "genuine"))
	}
	got := s.told(talk.GroupText)
	if len(got) != 1 || got[0].Peer != victim.Peer || string(got[0].Data) != "genuine" || s.Counters().Rejected != 3 {
		t.Errorf("%d were shown, and %d rejected", len(got), s.Counters().Rejected)
	}
	if group, _ := s.Chat().Groups.Join(s.clock, "guild", []byte("secret")); group.Stats().Links != 1 {
		t.Errorf("the table has %d members", group.Stats().Links)
	}
}

// FuzzChat has a member of the node's group and room send anything.
func FuzzChat(f *testing.F) {
	assemble := func(tb testing.TB) (bystander, p *scripted, g scriptedGroup, r scriptedRoom) {
		bystander, p = cast(tb)
		g = p.stage.joinGuild()
		p.send(g.greeting(p))
		return bystander, p, g, p.stage.hostRoom(p, bystander)
	}
	_, p, g, r := assemble(f)
	mark := &proto.Mark{Count: 1, Host: 1}
	seeds := []*proto.Message{
		whisper(1, "hello"), g.broadcast(p.Peer, p.Node, 2, "hello"), r.note(p, &proto.Note{From: 2, To: 3, Number: 1}),
		g.message(&proto.GroupMessage{Body: &proto.GroupMessage_Gossip{Gossip: &proto.Gossip{Streams: []uint64{1}, Numbers: []uint64{5}, Wants: &proto.Wants{Leaves: []uint64{9}}}}}),
		g.message(&proto.GroupMessage{Body: &proto.GroupMessage_Fetch{Fetch: &proto.Fetch{Stream: 1, Last: 5}}}),
		r.message(&proto.RoomMessage{Body: &proto.RoomMessage_ClaimRequest{ClaimRequest: true}}),
		r.message(&proto.RoomMessage{Body: &proto.RoomMessage_Vote{Vote: mark}}),
		r.message(&proto.RoomMessage{Body: &proto.RoomMessage_Claim{Claim: mark}}),
		r.joinRequest(p),
		r.message(&proto.RoomMessage{Body: &proto.RoomMessage_Progress{Progress: 2}}),
		r.message(&proto.RoomMessage{Body: &proto.RoomMessage_Receipt{Receipt: &proto.NoteReceipt{Seat: 3, Number: 1}}}),
		r.message(&proto.RoomMessage{Body: &proto.RoomMessage_Stranger{Stranger: &proto.Stranger{Term: 1}}}),
		r.message(&proto.RoomMessage{Body: &proto.RoomMessage_LogEntries{LogEntries: &proto.LogEntries{After: mark, Entries: []*proto.LogEntry{{Body: &proto.LogEntry_NewHost{NewHost: 2}}}}}}),
		{Body: &proto.Message_BoardRequest{BoardRequest: &proto.BoardRequest{Key: r.key[:], LeaseMs: 500, Wanted: 3}}},
		{Body: &proto.Message_Find{Find: &proto.Find{Peer: p.Peer[:], Watch: true}}},
	}
	for i, seed := range seeds {
		f.Add(proto.Encode(seed), proto.Encode(seeds[(i+1)%len(seeds)]))
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		bystander, p, _, _ := assemble(t)
		p.write(first)
		p.write(second)
		wantUnharmed(bystander)
	})
}
