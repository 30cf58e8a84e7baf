package engine

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base32"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/chat/room"
	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/peer/testwire"
	"github.com/throng/throng/proto"
)

type scriptedRoom struct {
	*room.Room
	key ident.Key
}

// hostRoom has the stage's node host a room, which the peers join in the slots from 2 on.
func (s *stage) hostRoom(peers ...*scripted) scriptedRoom {
	hosted, err := s.Chat().Rooms.Create(s.clock, "match", 8, false)
	if err != nil {
		s.tb.Fatal(err)
	}
	r := scriptedRoom{hosted, ident.Hash("room", s.node.World[:], []byte(hosted.ID))}
	for _, p := range peers {
		p.send(r.joinRequest(p))
	}
	return r
}

func (r scriptedRoom) message(m *proto.RoomMessage) *proto.Message {
	m.Room = binary.BigEndian.Uint64(r.key[:])
	return &proto.Message{Body: &proto.Message_Room{Room: m}}
}

func (r scriptedRoom) signed(signer *scripted, note *proto.Note) *proto.Note {
	note.Signature = ed25519.Sign(signer.Key, proto.NoteTranscript(r.key, note))
	return note
}

func (r scriptedRoom) note(signer *scripted, note *proto.Note) *proto.Message {
	return r.message(&proto.RoomMessage{Body: &proto.RoomMessage_Note{Note: r.signed(signer, note)}})
}

func (r scriptedRoom) rawID() []byte {
	raw, _ := base32.StdEncoding.DecodeString(strings.ToUpper(r.ID))
	return raw
}

func (r scriptedRoom) proof(peer ident.PeerID) []byte {
	proof := ident.Hash("room proof", r.rawID(), peer[:])
	return proof[:16]
}

func (r scriptedRoom) joinRequest(p *scripted) *proto.Message {
	return r.message(&proto.RoomMessage{Body: &proto.RoomMessage_JoinRequest{JoinRequest: &proto.JoinRequest{Number: 1, Proof: r.proof(p.Peer)}}})
}

func (r scriptedRoom) entries(after *proto.Mark, entries ...*proto.LogEntry) *proto.Message {
	return r.message(&proto.RoomMessage{Body: &proto.RoomMessage_LogEntries{LogEntries: &proto.LogEntries{After: after, Entries: entries}}})
}

func (r scriptedRoom) vote(mark *proto.Mark) *proto.Message {
	return r.message(&proto.RoomMessage{Body: &proto.RoomMessage_Vote{Vote: mark}})
}

func (r scriptedRoom) claimRequest() *proto.Message {
	return r.message(&proto.RoomMessage{Body: &proto.RoomMessage_ClaimRequest{ClaimRequest: true}})
}

func (r scriptedRoom) stranger(term uint32) *proto.Message {
	return r.message(&proto.RoomMessage{Body: &proto.RoomMessage_Stranger{Stranger: &proto.Stranger{Term: term}}})
}

func (r scriptedRoom) leaving(slot uint32) *proto.Message {
	return r.message(&proto.RoomMessage{Body: &proto.RoomMessage_Leaving{Leaving: slot}})
}

// seekRoom has the stage's node, which serves every board, start to join a room.
func (s *stage) seekRoom() scriptedRoom {
	const id = "abcdefghijklmnop"
	sought, err := s.Chat().Rooms.Join(s.clock, id)
	if err != nil {
		s.tb.Fatal(err)
	}
	s.forget()
	return scriptedRoom{sought, ident.Hash("room", s.node.World[:], []byte(id))}
}

func (r scriptedRoom) advert(prover ident.PeerID, members uint32) *proto.Message {
	note := proto.Encode(&proto.RoomNote{Capacity: 8, Members: members, Proof: r.proof(prover)})
	return &proto.Message{Body: &proto.Message_BoardRequest{BoardRequest: &proto.BoardRequest{Key: r.key[:], LeaseMs: 20_000, Note: note}}}
}

// requestAt returns the number of the node's join request at a peer, which stands before the proof and its tag, or 0.
func (r scriptedRoom) requestAt(p *scripted) uint64 {
	before, _, found := bytes.Cut(p.heard, r.proof(p.stage.node.Peer))
	if !found {
		return 0
	}
	return binary.LittleEndian.Uint64(before[len(before)-10:])
}

// The log of a room that the node has just entered in slot 2.
var entryMark = &proto.Mark{Count: 1, Host: 1}

func (r scriptedRoom) admission(host *scripted) *proto.Message {
	slots := []*proto.Admission_Seat{{Number: 1, Contact: host.Contact.Signed}, {Number: 2, Contact: host.stage.node.Contact.Signed}}
	return r.message(&proto.RoomMessage{Body: &proto.RoomMessage_Admission{Admission: &proto.Admission{Request: r.requestAt(host), Capacity: 8, Mark: entryMark, Seats: slots}}})
}

// askToJoin has the stage's node wait for a host's answer.
func (s *stage) askToJoin(host *scripted) scriptedRoom {
	r := s.seekRoom()
	host.send(r.advert(host.Peer, 1))
	s.run(200 * time.Millisecond)
	return r
}

// followRoom has the stage's node take slot 2, and the peers from 3 on.
func (s *stage) followRoom(host *scripted, peers ...*scripted) scriptedRoom {
	r := s.askToJoin(host)
	host.send(r.admission(host))
	var joins []*proto.LogEntry
	for _, p := range peers {
		joins = append(joins, &proto.LogEntry{Body: &proto.LogEntry_Joined{Joined: p.Contact.Signed}})
	}
	if host.send(r.entries(entryMark, joins...)); len(r.Members()) != 2+len(peers) {
		s.tb.Fatalf("the node sees %d members", len(r.Members()))
	}
	return r
}

// claimRoom is followRoom, after which the host leaves.
func (s *stage) claimRoom(host *scripted, peers ...*scripted) scriptedRoom {
	r := s.followRoom(host, peers...)
	host.send(r.leaving(1))
	s.run(100 * time.Millisecond)
	return r
}

func TestForgedAndRepeatedNotesAreDropped(t *testing.T) {
	s := newStage(t)
	p, victim, outsider := s.greet(1), s.greet(2), s.greet(3)
	r := s.hostRoom(p, victim)
	p.send(r.note(p, &proto.Note{From: 3, Number: 1, Name: "forged"}))
	p.send(r.note(p, &proto.Note{From: 2, Number: 1, Data: make([]byte, limits.Shared+1)}))
	outsider.send(r.note(outsider, &proto.Note{From: 2, Number: 1, Name: "from outside"}))
	for range 2 {
		victim.send(r.note(victim, &proto.Note{From: 3, Number: 1, Name: "genuine"}))
	}
	s.run(time.Second)
	if got := s.told(talk.RoomData); len(got) != 1 || got[0].Peer != victim.Peer || got[0].Name != "genuine" || s.Counters().Rejected != 2 {
		t.Errorf("%d were shown, and %d rejected", len(got), s.Counters().Rejected)
	}
}

func TestClaimantDropsAMemberThatMakesUpLogEntries(t *testing.T) {
	for name, junk := range map[string][]*proto.LogEntry{
		"empty":     slices.Repeat([]*proto.LogEntry{{}}, 7000),
		"signature": {{Body: &proto.LogEntry_Note{Note: &proto.Note{Signature: make([]byte, 30_000)}}}},
	} {
		s := newStage(t)
		honest, p := s.greet(2), s.greet(3)
		r := s.claimRoom(s.greet(1), honest, p)
		honest.send(r.vote(&proto.Mark{Count: 3, Host: 1}))
		for count := uint64(3); count < 40_000 && s.Counters().Rejected == 0; {
			p.send(r.entries(&proto.Mark{Count: count, Host: 1}, junk...))
			count += uint64(len(junk))
		}
		if s.run(time.Second); r.Info().Host != s.node.Peer || !slices.Equal(r.Members(), []ident.PeerID{s.node.Peer, honest.Peer}) {
			t.Errorf("%s: the room is %+v", name, r.Info())
		}
	}
}

func TestMemberCannotEvictItsHost(t *testing.T) {
	for size := 2; size <= 3; size++ {
		s := newStage(t)
		peers := []*scripted{s.greet(1), s.greet(2)}[:size-1]
		r := s.hostRoom(peers...)
		s.run(time.Second)
		peers[0].send(r.claimRequest())
		peers[0].send(r.stranger(1))
		if s.run(time.Second); r.Info().Host != s.node.Peer || len(r.Members()) != size-1 {
			t.Errorf("the room of %d is now %+v", size, r.Info())
		}
	}
}

func TestMemberCannotPutOffItsDismissal(t *testing.T) {
	s := newStage(t)
	p := s.greet(1)
	r := s.hostRoom(p)
	s.run(time.Second)
	p.send(r.leaving(2))
	for number := range uint64(3) {
		p.send(r.note(p, &proto.Note{From: 2, Number: number + 1}))
	}
	if s.run(time.Second); len(r.Members()) != 1 || len(s.told(talk.RoomData)) != 0 {
		t.Errorf("it was heard after leaving, or the room is %+v", r.Info())
	}
}

func TestJoinRequestsNeedTheIDAndKeepAPace(t *testing.T) {
	s := newStage(t)
	p, server := s.greet(1), s.greet(2)
	r := s.hostRoom()
	server.send(r.joinRequest(p))
	if len(r.Members()) != 1 || s.Counters().Rejected != 1 {
		t.Errorf("another's proof has made the room %+v", r.Info())
	}
	for range 100 {
		p.send(r.joinRequest(p))
	}
	if joins := len(s.told(talk.MemberJoined)); joins != 8 {
		t.Errorf("100 join requests made %d joins", joins)
	}
}

func TestBoardLearnsNoIDOfAnUnlistedRoom(t *testing.T) {
	s := newStage(t)
	hosted, err := s.Chat().Rooms.Create(s.clock, "party", 8, true)
	if err != nil {
		t.Fatal(err)
	}
	r, p := scriptedRoom{hosted, ident.Hash("room", s.node.World[:], []byte(hosted.ID))}, s.greet(1)
	s.forget()
	s.run(time.Second)
	p.send(&proto.Message{Body: &proto.Message_BoardRequest{BoardRequest: &proto.BoardRequest{Key: r.key[:], Wanted: 8}}})
	s.run(time.Second)
	if read := p.heard; !bytes.Contains(read, r.proof(s.node.Peer)) || bytes.Contains(read, r.rawID()) || strings.Contains(r.Scene(), r.ID) {
		t.Errorf("the board has %x, and the scene is %s", read, r.Scene())
	}
}

func TestJoinerGetsPastFalseHosts(t *testing.T) {
	s := newStage(t)
	host, copier, denier, mute := s.greet(1), s.greet(2), s.greet(3), s.greet(4)
	r := s.seekRoom()
	copier.send(r.advert(host.Peer, 8))
	denier.send(r.advert(denier.Peer, 7))
	mute.send(r.advert(mute.Peer, 6))
	host.send(r.advert(host.Peer, 1))
	s.run(time.Second)
	denier.send(r.message(&proto.RoomMessage{Body: &proto.RoomMessage_Denial{Denial: &proto.Denial{Request: r.requestAt(denier), Full: true}}}))
	s.run(9 * time.Second)
	if host.send(r.admission(host)); r.Info().Host != host.Peer || r.requestAt(copier) != 0 || r.requestAt(mute) == 0 {
		t.Errorf("the room is %+v", r.Info())
	}
}

func TestFollowerLeavesALeaderThatStepsDown(t *testing.T) {
	s := newStage(t)
	host := s.greet(1)
	r := s.followRoom(host)
	host.send(r.message(&proto.RoomMessage{Body: &proto.RoomMessage_StepDown{StepDown: true}}))
	s.run(45 * time.Second)
	if got := s.told(talk.RoomClosed); len(got) != 1 || !errors.Is(got[0].Err, failure.ErrUnreachable) {
		t.Errorf("the room is %+v", r.Info())
	}
}

func TestClaimantTakesUnreliableMessages(t *testing.T) {
	s := newStage(t)
	p := s.greet(2)
	r := s.claimRoom(s.greet(1), p)
	p.post(r.message(&proto.RoomMessage{Body: &proto.RoomMessage_UnreliableNote{UnreliableNote: &proto.UnreliableNote{Name: "aim"}}}))
	if got := s.told(talk.RoomData); len(got) != 1 || r.Info().Host == s.node.Peer {
		t.Errorf("%d were shown, in the room %+v", len(got), r.Info())
	}
}

// FuzzRoom has a peer send anything to a node that is a host, a joiner, a follower or a claimant.
func FuzzRoom(f *testing.F) {
	roles := []func(s *stage, bystander, p *scripted) scriptedRoom{
		func(s *stage, bystander, p *scripted) scriptedRoom { return s.hostRoom(bystander, p) },
		func(s *stage, _, p *scripted) scriptedRoom { return s.askToJoin(p) },
		func(s *stage, bystander, p *scripted) scriptedRoom { return s.followRoom(p, bystander) },
		func(s *stage, bystander, p *scripted) scriptedRoom {
			r := s.claimRoom(s.greet(3), p, bystander)
			bystander.send(r.vote(&proto.Mark{Count: 3, Host: 1}))
			return r
		},
	}
	for role, assemble := range roles {
		bystander, p := cast(f)
		r := assemble(p.stage, bystander, p)
		mark := &proto.Mark{Count: uint64(max(role, 2)), Host: 1}
		slot := uint32(slices.Index(r.Members(), p.Peer) + 1)
		seeds := []*proto.Message{
			r.admission(p), r.claimRequest(), r.vote(mark), r.stranger(1), r.leaving(slot), r.joinRequest(p), r.advert(p.Peer, 2),
			r.note(p, &proto.Note{From: slot, To: 2, Number: 2, After: 1}),
			r.entries(mark, &proto.LogEntry{Body: &proto.LogEntry_Note{Note: r.signed(p, &proto.Note{From: slot, Number: 1})}},
				&proto.LogEntry{Body: &proto.LogEntry_Joined{Joined: testwire.Node(4, 0).Contact.Signed}}, &proto.LogEntry{Body: &proto.LogEntry_Left{Left: 1}}),
			r.entries(mark, &proto.LogEntry{Body: &proto.LogEntry_NewHost{NewHost: 3}}, &proto.LogEntry{Body: &proto.LogEntry_Dropped{Dropped: 2}}),
			r.message(&proto.RoomMessage{Body: &proto.RoomMessage_Claim{Claim: mark}}),
			r.message(&proto.RoomMessage{Body: &proto.RoomMessage_StepDown{StepDown: true}}),
			r.message(&proto.RoomMessage{Body: &proto.RoomMessage_Progress{Progress: 2}}),
			r.message(&proto.RoomMessage{Body: &proto.RoomMessage_Receipt{Receipt: &proto.NoteReceipt{Seat: 2, Number: 1}}}),
			r.message(&proto.RoomMessage{Body: &proto.RoomMessage_Denial{Denial: &proto.Denial{Request: r.requestAt(p), Full: true}}}),
		}
		for i := range seeds {
			f.Add(uint8(role), proto.Encode(seeds[i]), proto.Encode(seeds[(i+1)%len(seeds)]), proto.Encode(seeds[(i+9)%len(seeds)]))
		}
	}
	f.Fuzz(func(t *testing.T, role uint8, first, second, third []byte) {
		bystander, p := cast(t)
		r := roles[int(role)%len(roles)](p.stage, bystander, p)
		p.write(first, second)
		_ = r.Send(ident.PeerID{}, "move", nil, true) // The node may be in no room.
		p.stage.run(100 * time.Millisecond)
		p.write(third)
		wantUnharmed(bystander)
		if members := r.Members(); len(members) > r.Info().Capacity || len(members) > 0 && !slices.Contains(members, p.stage.node.Peer) {
			t.Errorf("the roster is %v", members)
		}
	})
}
