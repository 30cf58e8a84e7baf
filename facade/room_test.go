package facade_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

type roomMember struct {
	*game
	room *facade.Room
}

func (g *game) createRoom(config facade.RoomConfig) roomMember {
	g.stage.Helper()
	room, err := g.CreateRoom(config)
	g.stage.must(err)
	return roomMember{g, room}
}

func (g *game) joinRoom(id facade.RoomID) roomMember {
	g.stage.Helper()
	room, err := g.JoinRoom(id)
	g.stage.must(err)
	return roomMember{g, room}
}

// match returns the members of a new room in the order of its roster.
func (s *stage) match(size int) []roomMember {
	s.Helper()
	members := []roomMember{s.join().createRoom(facade.RoomConfig{Name: "match"})}
	for range size - 1 {
		members = append(members, s.join().joinRoom(members[0].room.ID()))
		s.step()
	}
	s.within(30*time.Second, "all have the whole roster", func() bool {
		for _, m := range members {
			if closed := eventsOf[facade.RoomClosed](m.game); len(closed) > 0 {
				s.Fatalf("at %v: %v", s.elapsed, closed[0].Err)
			}
		}
		return agreeOnRoster(members)
	})
	roster := members[0].room.Members()
	slices.SortFunc(members, func(a, b roomMember) int { return slices.Index(roster, a.ID()) - slices.Index(roster, b.ID()) })
	for _, m := range members {
		m.events = nil
	}
	return members
}

func agreeOnRoster(members []roomMember) bool {
	roster, info := members[0].room.Members(), members[0].room.Info()
	return len(roster) == len(members) && slices.Contains(roster, info.Host) &&
		!slices.ContainsFunc(members, func(m roomMember) bool { return !slices.Equal(m.room.Members(), roster) || m.room.Info() != info })
}

// roomStory returns the events that all members must have in one order.
func roomStory(events []facade.Event) (story []string) {
	for _, event := range events {
		switch event := event.(type) {
		case facade.RoomReceived:
			if event.Broadcast && event.Delivery == facade.Reliable {
				story = append(story, fmt.Sprintf("%.6s: %s", event.From, event.Name))
			}
		case facade.MemberJoined, facade.MemberLeft, facade.MemberDropped, facade.HostChanged:
			story = append(story, fmt.Sprintf("%T%v", event, event))
		}
	}
	return story
}

// namesFrom lists the reliable messages that have come from a peer.
func namesFrom(events []facade.Event, from facade.PeerID) (names []string) {
	for _, event := range events {
		if received, ok := event.(facade.RoomReceived); ok && received.From == from && received.Delivery == facade.Reliable {
			names = append(names, received.Name)
		}
	}
	return names
}

func (m roomMember) refusal() error {
	m.stage.Helper()
	m.stage.within(21*time.Second, "the room closes", func() bool { return len(eventsOf[facade.RoomClosed](m.game)) > 0 })
	return eventsOf[facade.RoomClosed](m.game)[0].Err
}

func (g *game) listRooms() []facade.RoomInfo {
	g.stage.Helper()
	g.events = nil
	g.stage.must(g.ListRooms())
	g.stage.within(3*time.Second, "the list comes", func() bool { return len(eventsOf[facade.RoomsListed](g)) > 0 })
	listed := eventsOf[facade.RoomsListed](g)[0]
	g.stage.must(listed.Err)
	return listed.Rooms
}

func TestRoomOf64KeepsOneOrderThroughTheDeathOfItsHost(t *testing.T) {
	s := newStage(t)
	members := s.match(facade.MaxRoomMembers)
	s.run(10 * time.Second)
	const rounds = 6
	var crashedAt, tookOver time.Duration
	host, survivors := members[0], members[1:]
	s.seed.scripts = append(s.seed.scripts, func(float64) {
		if tookOver == 0 && !slices.ContainsFunc(survivors, func(m roomMember) bool { return m.room.Info().Host != survivors[0].ID() }) {
			tookOver = s.elapsed - crashedAt
		}
	})
	for round := range rounds {
		for _, m := range survivors {
			s.must(m.room.Broadcast(fmt.Sprint(round), []byte("some state"), facade.Reliable))
		}
		if s.run(900 * time.Millisecond); round == 1 {
			s.network.Crash(host.Node)
			crashedAt = s.elapsed
		}
	}
	s.within(time.Minute, "all have everything", func() bool {
		return !slices.ContainsFunc(survivors, func(m roomMember) bool { return len(m.events) < rounds*len(survivors)+2 })
	})
	if t.Logf("all had the new host %v after the crash", tookOver); tookOver > 10*time.Second || !agreeOnRoster(survivors) {
		t.Error("that is too late, or the rosters differ")
	}
	story := roomStory(survivors[0].events)
	for i, m := range survivors {
		if !slices.Equal(roomStory(m.events), story) || !slices.Equal(namesFrom(survivors[0].events, m.ID()), numbered(rounds)) {
			t.Fatalf("%d has another story, or its messages came as %q", i, namesFrom(survivors[0].events, m.ID()))
		}
	}
}

func TestRoomsAreListedUntilTheyClose(t *testing.T) {
	s := newStage(t)
	browser := s.join()
	if rooms := browser.listRooms(); len(rooms) != 0 {
		t.Fatalf("an empty world has %+v", rooms)
	}
	duel := s.join().createRoom(facade.RoomConfig{Name: "<b>duel</b>", Capacity: 2})
	party := s.join().createRoom(facade.RoomConfig{Name: "party", Unlisted: true})
	guest, friend := s.join().joinRoom(duel.room.ID()), s.join().joinRoom(party.room.ID())
	s.run(5 * time.Second)
	want := facade.RoomInfo{ID: duel.room.ID(), Name: "<b>duel</b>", Host: duel.ID(), Members: 2, Capacity: 2}
	if rooms := browser.listRooms(); len(rooms) != 1 || rooms[0] != want || guest.room.Info() != want || len(friend.room.Members()) != 2 {
		t.Errorf("the list is %+v", rooms)
	}
	if err := browser.joinRoom(duel.room.ID()).refusal(); !errors.Is(err, facade.ErrFull) || !strings.Contains(err.Error(), string(want.ID)) {
		t.Errorf("a full room: %v", err)
	}

	s.must(duel.room.Leave())
	s.run(2 * time.Second)
	want.Host, want.Members = guest.ID(), 1
	if rooms := browser.listRooms(); len(rooms) != 1 || rooms[0] != want {
		t.Errorf("with a new host the list is %+v", rooms)
	}
	s.must(guest.Close())
	s.run(time.Second)
	if rooms := browser.listRooms(); len(rooms) != 0 {
		t.Errorf("in the end the list is %+v", rooms)
	}
	if err := browser.joinRoom(want.ID).refusal(); !errors.Is(err, facade.ErrNotFound) {
		t.Errorf("a closed room: %v", err)
	}
}

func TestRoomRefusesBadCalls(t *testing.T) {
	s := newStage(t)
	host := s.join().createRoom(facade.RoomConfig{})
	guest := s.join().joinRoom(host.room.ID())
	errorOf := func(_ *facade.Room, err error) error { return err }
	for i, c := range []struct{ got, want error }{
		{errorOf(host.CreateRoom(facade.RoomConfig{Capacity: 65})), facade.ErrTooLarge},
		{errorOf(host.CreateRoom(facade.RoomConfig{Capacity: -1})), facade.ErrInvalid},
		{errorOf(host.CreateRoom(facade.RoomConfig{Name: "\xff"})), facade.ErrInvalid},
		{errorOf(host.JoinRoom("the big match")), facade.ErrInvalid},
		{host.room.Send(guest.ID(), "early", nil, facade.Reliable), facade.ErrNotFound},
		{host.room.Send(facade.PeerID{}, "nobody", nil, facade.Reliable), facade.ErrInvalid},
		{host.room.Broadcast("large", make([]byte, facade.MaxSharedSize+1), facade.Reliable), facade.ErrTooLarge},
		{host.room.Broadcast("large", make([]byte, facade.MaxUnreliableSize+1), facade.Unreliable), facade.ErrTooLarge},
		{guest.room.Broadcast("early", nil, facade.Reliable), facade.ErrBusy},
		{host.room.Leave(), nil},
		{host.room.Leave(), facade.ErrClosed},
		{host.room.Broadcast("late", nil, facade.Reliable), facade.ErrClosed},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("call %d: got %v, want %v", i, c.got, c.want)
		}
	}
}

func TestRoomSendsToOneOrAllInEitherWay(t *testing.T) {
	s := newLossyStage(t, 0)
	members := s.match(4)
	s.run(2 * time.Second)
	from, to := members[1], members[2]
	s.must(errors.Join(
		from.room.Broadcast("direct", []byte{1}, facade.Unreliable), from.room.Send(to.ID(), "aside", nil, facade.Unreliable),
		from.room.Broadcast("0", nil, facade.Reliable), from.room.Send(to.ID(), "1", nil, facade.Reliable), from.room.Broadcast("2", nil, facade.Reliable),
	))
	s.run(time.Second)
	for i, m := range members {
		want, direct := []string{"0", "2"}, 1
		if m == to {
			want, direct = numbered(3), 2
		}
		if got := namesFrom(m.events, from.ID()); !slices.Equal(got, want) || len(m.events) != len(want)+direct {
			t.Errorf("%d got %+v", i, m.events)
		}
	}
}

func TestRoomHasASceneAndATableOfRoundTrips(t *testing.T) {
	s := newStage(t)
	members := s.match(4)
	s.network.SetLink(members[3].Node, sim.LinkConfig{Delay: 100 * time.Millisecond})
	outside, _ := s.player(0, 0)
	for _, m := range members {
		m.spawn(facade.EntityConfig{Scene: m.room.Scene(), Interest: 100})
	}
	s.run(45 * time.Second)
	for i, m := range members {
		near, _ := m.room.RoundTrip(members[1].ID(), members[2].ID())
		far, _ := m.room.RoundTrip(members[3].ID(), members[1].ID())
		_, known := m.room.RoundTrip(m.ID(), outside.ID())
		if (near-95*time.Millisecond).Abs() > 20*time.Millisecond || (far-295*time.Millisecond).Abs() > 20*time.Millisecond || known || countOf(m.Replicas()) != 3 {
			t.Errorf("%d has round trips of %v and %v, and %d replicas", i, near, far, countOf(m.Replicas()))
		}
	}
	if countOf(outside.Replicas()) != 0 {
		t.Error("an outsider sees into the room")
	}
}

func TestRoomTellsLeavingFromBeingDropped(t *testing.T) {
	s := newStage(t)
	members := s.match(6)
	id, last := members[0].room.ID(), members[5]
	s.must(errors.Join(members[2].room.Broadcast("bye", nil, facade.Reliable), members[2].room.Leave()))
	s.run(time.Second)
	s.must(members[3].Close())
	s.run(time.Second)
	s.network.Freeze(members[4].Node, 12*time.Second)
	s.run(9 * time.Second)
	s.must(members[0].room.Leave())
	s.run(time.Second)
	want := []facade.Event{
		facade.RoomReceived{From: members[2].ID(), Name: "bye", Broadcast: true},
		facade.MemberLeft{Room: id, Peer: members[2].ID()}, facade.MemberLeft{Room: id, Peer: members[3].ID()},
		facade.MemberDropped{Room: id, Peer: members[4].ID()},
		facade.MemberLeft{Room: id, Peer: members[0].ID()}, facade.HostChanged{Room: id, Host: members[1].ID()},
	}
	if got := roomStory(last.events); !slices.Equal(got, roomStory(want)) {
		t.Errorf("the story is %q", got)
	}
	if err := members[4].refusal(); !errors.Is(err, facade.ErrRefused) {
		t.Errorf("the sleeper is told: %v", err)
	}
	back := members[4].joinRoom(id)
	s.within(5*time.Second, "it is back", func() bool { return agreeOnRoster([]roomMember{members[1], last, back}) })
}

func TestHostThatSleptLearnsThatItWasReplaced(t *testing.T) {
	s := newStage(t)
	members := s.match(4)
	s.run(5 * time.Second)
	s.network.Freeze(members[0].Node, 12*time.Second)
	if err := members[0].refusal(); !errors.Is(err, facade.ErrRefused) || !agreeOnRoster(members[1:]) {
		t.Errorf("it is told %v, and the others have %+v", err, members[1].room.Info())
	}
}

func TestSleeperLearnsThatItWasDroppedThoughItsHostHasJoinedAnew(t *testing.T) {
	s := newStage(t)
	members := s.match(4)
	s.run(5 * time.Second)
	s.network.Freeze(members[3].Node, 20*time.Second)
	s.run(12 * time.Second)
	s.must(members[0].room.Leave())
	s.run(3 * time.Second)
	members[0].joinRoom(members[0].room.ID())
	s.within(15*time.Second, "the sleeper is told", func() bool { return len(eventsOf[facade.RoomClosed](members[3].game)) > 0 })
	if err := members[3].refusal(); !errors.Is(err, facade.ErrRefused) {
		t.Errorf("it is told: %v", err)
	}
}

func TestPartitionSplitsARoomForGood(t *testing.T) {
	s := newStage(t)
	members := s.match(7)
	s.run(5 * time.Second)
	s.network.Partition(members[5].Node, members[6].Node)
	s.run(3 * time.Second)
	s.network.Heal()
	if s.run(10 * time.Second); !agreeOnRoster(members) {
		t.Fatal("a short partition has changed the roster")
	}
	s.network.Partition(members[5].Node, members[6].Node)
	s.run(15 * time.Second)
	s.network.Heal()
	s.run(20 * time.Second)
	newcomer := s.join().joinRoom(members[0].room.ID())
	s.run(3 * time.Second)
	if !agreeOnRoster(append(members[:5:5], newcomer)) || !agreeOnRoster(members[5:]) {
		t.Errorf("the two sides have %+v and %+v", members[0].room.Info(), members[5].room.Info())
	}
}

func TestRoomFlooderSilencesNobody(t *testing.T) {
	s := newStage(t)
	members := s.match(12)
	flooder, speaker := members[3], members[4]
	flooder.scripts = append(flooder.scripts, func(float64) {
		for flooder.room.Broadcast("noise", make([]byte, 1000), facade.Reliable) == nil {
			continue
		}
	})
	s.run(3 * time.Second)
	for i, name := range numbered(10) {
		s.must(speaker.room.Broadcast(name, nil, facade.Reliable))
		s.within(time.Second, "it comes through the flood", func() bool { return len(namesFrom(members[11].events, speaker.ID())) > i })
	}
	if !agreeOnRoster(members) {
		t.Error("the flood has changed the roster")
	}
}
