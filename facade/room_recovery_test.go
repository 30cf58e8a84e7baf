package facade_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

func nodesOf(members []roomMember) (nodes []*facade.Node) {
	for _, m := range members {
		nodes = append(nodes, m.Node)
	}
	return nodes
}

// wantTrueRosters checks that each has been told that it is out, or agrees with everyone on its roster, its host included.
func (s *stage) wantTrueRosters(members []roomMember) {
	s.Helper()
	for i, m := range members {
		roster := m.room.Members()
		side := slices.DeleteFunc(slices.Clone(members), func(other roomMember) bool { return !slices.Contains(roster, other.ID()) })
		if told := len(eventsOf[facade.RoomClosed](m.game)) > 0; told != (len(roster) == 0) || !told && (len(side) != len(roster) || !agreeOnRoster(side)) {
			s.Errorf("%d is left with %.6s under %.6s", i, roster, m.room.Info().Host)
		}
	}
}

func TestRoomOutlastsAStallOfItsHost(t *testing.T) {
	for d := 4000 * time.Millisecond; d <= 9*time.Second; d += 300 * time.Millisecond {
		for _, frozen := range []bool{false, true} {
			t.Run(fmt.Sprint(d, frozen), func(t *testing.T) {
				s := newStageOn(t, uint64(d.Milliseconds()), 0)
				members := s.match(5)
				if s.run(5 * time.Second); frozen {
					s.network.Freeze(members[0].Node, d)
				} else {
					s.network.Partition(members[0].Node)
				}
				s.run(d)
				s.network.Heal()
				s.run(15 * time.Second)
				if s.wantTrueRosters(members); !agreeOnRoster(members) && !agreeOnRoster(members[1:]) {
					t.Errorf("those who could reach each other have parted: %+v", members[1].room.Info())
				}
			})
		}
	}
}

// TestRoomOutlastsAPartition logs the size of each member's roster, which is 0 once its room has closed.
func TestRoomOutlastsAPartition(t *testing.T) {
	for _, cut := range [][2]int{{0, 1}, {0, 2}, {5, 6}, {1, 3}, {3, 6}} {
		for _, ms := range []time.Duration{3500, 5000, 6000, 7000, 8000, 12_000} {
			for seed := range max(*roomSeeds/12, 1) {
				t.Run(fmt.Sprint(cut, int(ms), seed), func(t *testing.T) {
					s := newStageOn(t, seed, 0)
					members := s.match(6)
					s.run(5*time.Second + time.Duration(seed)*350*time.Millisecond)
					s.network.Partition(nodesOf(members[cut[0]:cut[1]])...)
					s.run(ms * time.Millisecond)
					s.network.Heal()
					s.run(20 * time.Second)
					var sizes []int
					for _, m := range members {
						sizes = append(sizes, len(m.room.Members()))
					}
					t.Log("cut", cut, "for", ms*time.Millisecond, "leaves", sizes)
					s.wantTrueRosters(members)
					rest := slices.Delete(sizes, cut[0], cut[1])
					if slices.Min(rest) < len(rest) || ms <= 3500 && !agreeOnRoster(members) {
						t.Error("too many have parted")
					}
				})
			}
		}
	}
}

func TestRoomPassesANewcomersNoteThroughAChangeOfHost(t *testing.T) {
	s := newStage(t)
	members, late := s.match(4), s.join()
	s.run(8 * time.Second)
	reader := members[3]
	s.network.Partition(reader.Node)
	newcomer := late.joinRoom(members[0].room.ID())
	s.within(3*time.Second, "it is in", func() bool { return len(newcomer.room.Members()) == 5 })
	s.must(errors.Join(newcomer.room.Send(reader.ID(), "0", nil, facade.Reliable), newcomer.room.Broadcast("1", nil, facade.Reliable)))
	s.network.Crash(members[0].Node)
	s.network.Heal()
	s.run(35 * time.Second)
	if got := namesFrom(reader.events, newcomer.ID()); !slices.Equal(got, numbered(2)) || !agreeOnRoster(append(members[1:], newcomer)) {
		t.Errorf("the reader has %q, in the room %+v", got, reader.room.Info())
	}
}

// congestedRoom has a host that has sent a member far more than its downstream takes.
func (s *stage) congestedRoom() (host, slow, other roomMember) {
	host = s.joinAs(facade.Config{World: "test", Upstream: 2_000_000}).createRoom(facade.RoomConfig{})
	slow, other = s.join().joinRoom(host.room.ID()), s.join().joinRoom(host.room.ID())
	s.run(8 * time.Second)
	s.network.SetLink(slow.Node, sim.LinkConfig{Downstream: 100_000})
	for sent := 0; sent < 120; s.step() {
		if host.room.Broadcast("bulk", make([]byte, 8000), facade.Reliable) == nil {
			sent++
		}
	}
	return host, slow, other
}

func TestRoomTellsALaggardThatItIsDropped(t *testing.T) {
	s := newStage(t)
	host, slow, _ := s.congestedRoom()
	s.within(time.Minute, "it is dropped", func() bool {
		return host.room.Broadcast("bulk", make([]byte, 8000), facade.Reliable) == nil && len(host.room.Members()) == 2
	})
	s.network.SetLink(slow.Node, sim.LinkConfig{})
	if err := slow.refusal(); !errors.Is(err, facade.ErrRefused) {
		t.Errorf("it is told %v", err)
	}
}

func TestRoomKeepsReceiptsForACongestedAuthor(t *testing.T) {
	s := newStage(t)
	_, slow, other := s.congestedRoom()
	for slow.room.Send(other.ID(), "map", make([]byte, facade.MaxSharedSize), facade.Reliable) == nil {
		continue
	}
	s.run(4 * time.Second)
	s.network.SetLink(slow.Node, sim.LinkConfig{})
	s.within(30*time.Second, "it may send again", func() bool { return slow.room.Broadcast("hello", nil, facade.Reliable) == nil })
}

func TestRoomHearsLastWordsWhenTheHostGoesToo(t *testing.T) {
	for _, crash := range []bool{false, true} {
		t.Run(fmt.Sprint(crash), func(t *testing.T) {
			s := newStage(t)
			members := s.match(4)
			if s.run(8 * time.Second); crash {
				s.network.Crash(members[0].Node)
			} else {
				s.must(members[0].room.Leave())
			}
			leaver, reader := members[2], members[3]
			s.must(errors.Join(leaver.room.Broadcast("0", nil, facade.Reliable), leaver.room.Send(reader.ID(), "1", nil, facade.Reliable), leaver.room.Leave()))
			if err := leaver.room.Leave(); !errors.Is(err, facade.ErrClosed) || len(leaver.room.Members()) != 0 {
				t.Errorf("the leaver still has the room: %v", err)
			}
			back := leaver.joinRoom(reader.room.ID())
			s.within(15*time.Second, "it is back", func() bool { return agreeOnRoster([]roomMember{members[1], reader, back}) })
			left := slices.Contains(eventsOf[facade.MemberLeft](reader.game), facade.MemberLeft{Room: back.room.ID(), Peer: leaver.ID()})
			if got := namesFrom(reader.events, leaver.ID()); !slices.Equal(got, numbered(2)) || !left || len(leaver.events) != 1 {
				t.Errorf("the reader has %+v, and the leaver %+v", reader.events, leaver.events)
			}
		})
	}
}

func TestRoomTakesAHostsCloseBehindABroadcastForLeaving(t *testing.T) {
	s := newStage(t)
	members := s.match(20)
	s.run(5 * time.Second)
	host, last := members[0], members[19]
	s.must(errors.Join(host.room.Broadcast("result", make([]byte, facade.MaxSharedSize), facade.Reliable), host.Close()))
	s.within(3*time.Second, "another is the host", func() bool { return agreeOnRoster(members[1:]) })
	if len(eventsOf[facade.MemberLeft](last.game)) != 1 || len(namesFrom(last.events, host.ID())) != 1 {
		t.Errorf("the story is %q", roomStory(last.events))
	}
}

func TestRoomSharesItsHostByBytes(t *testing.T) {
	s := newStage(t)
	members := s.match(32)
	s.run(5 * time.Second)
	flooder, speaker := members[1], members[31]
	for _, name := range numbered(40) {
		for flooder.room.Broadcast("noise", make([]byte, facade.MaxSharedSize), facade.Reliable) == nil {
			continue
		}
		s.must(speaker.room.Broadcast(name, nil, facade.Reliable))
		s.run(250 * time.Millisecond)
	}
	s.within(6*time.Second, "all come through the flood", func() bool { return len(namesFrom(speaker.events, speaker.ID())) == 40 })
}

func TestRoomIsFoundOnTheLargerSideOfASplit(t *testing.T) {
	for _, sides := range [][2]int{{2, 1}, {3, 2}, {4, 2}, {2, 3}, {1, 4}} {
		t.Run(fmt.Sprint(sides), func(t *testing.T) {
			s := newStage(t)
			members := s.match(sides[0] + sides[1])
			s.run(5 * time.Second)
			s.network.Partition(nodesOf(members[sides[0]:])...)
			s.run(20 * time.Second)
			s.network.Heal()
			s.run(20 * time.Second)
			larger := members[0]
			if sides[1] > sides[0] {
				larger = members[sides[0]]
			}
			browser := s.join()
			s.run(time.Second)
			listed, newcomer := browser.listRooms(), browser.joinRoom(larger.room.ID())
			if s.run(3 * time.Second); len(listed) != 1 || listed[0].Host != larger.ID() || newcomer.room.Info().Host != larger.ID() {
				t.Errorf("the list is %+v, and the newcomer is in %+v", listed, newcomer.room.Info())
			}
		})
	}
}
