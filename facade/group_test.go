package facade_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/sim"
)

type groupMember struct {
	*game
	group *facade.Group
}

func (g *game) joinGuild() *facade.Group {
	g.stage.Helper()
	group, err := g.JoinGroup("guild")
	g.stage.must(err)
	return group
}

// guild has peers join the world and a group, one in each frame.
func (s *stage) guild(size int) (members []groupMember) {
	for range size {
		g := s.join()
		members = append(members, groupMember{g, g.joinGuild()})
		s.step()
	}
	return members
}

// chatter has each speaker say so many numbers, two a second.
func (s *stage) chatter(speakers []groupMember, from, to int) {
	for i := from; i < to; i++ {
		for _, m := range speakers {
			s.must(m.group.Say(fmt.Sprint(i)))
		}
		s.run(500 * time.Millisecond)
	}
}

func (s *stage) wantHeardByAll(limit time.Duration, members, speakers []groupMember, count int) {
	s.Helper()
	for i, m := range members {
		for j, speaker := range speakers {
			if m == speaker {
				continue
			}
			start := s.elapsed
			s.within(limit, fmt.Sprintf("%d hears %d", i, j), func() bool { return len(m.heard(speaker.game, facade.InGroup)) >= count })
			if limit -= s.elapsed - start; !slices.Equal(m.heard(speaker.game, facade.InGroup), numbered(count)) {
				s.Fatalf("%d heard %d say %q", i, j, m.heard(speaker.game, facade.InGroup))
			}
		}
	}
}

func TestGroupSpreadsEachMessageInAboutOneCopy(t *testing.T) {
	s := newStage(t)
	members := s.guild(80)
	s.run(15 * time.Second)
	s.chatter(members[:3], 0, 10)
	s.wantHeardByAll(time.Second, members, members[:3], 10)
	var messages, copies uint64
	for i, m := range members {
		stats, sent := m.group.Stats(), harness.Of(m.Node).Counters().GroupCopiesPeak
		if messages, copies = messages+stats.Messages, copies+stats.Copies; stats.Links > 64 || sent > 8 || i < 3 && sent == 0 {
			t.Errorf("%d has %+v, and has sent %d copies of one", i, stats, sent)
		}
	}
	if float64(copies) > 1.05*float64(messages) || len(eventsOf[facade.Chat](s.seed)) > 0 {
		t.Errorf("%d messages came in %d copies", messages, copies)
	}
}

func TestGroupRepairsWhatTheDeadHaveSwallowed(t *testing.T) {
	s := newLossyStage(t, 0.05)
	members := s.guild(60)
	s.run(15 * time.Second)
	s.chatter(members[:3], 0, 2)
	for _, m := range members[40:] {
		s.network.Crash(m.Node)
	}
	s.chatter(members[:3], 2, 6)
	s.wantHeardByAll(12*time.Second, members[:40], members[:3], 6)
}

func TestGroupThatIsUsedAtOnceLosesNothing(t *testing.T) {
	s := newStage(t)
	var members []groupMember
	for i := range 12 {
		g := s.join()
		s.network.SetLink(g.Node, sim.LinkConfig{NAT: sim.NAT(i % 6)})
		members = append(members, groupMember{g, g.joinGuild()})
	}
	s.chatter(members, 0, 3)
	s.wantHeardByAll(20*time.Second, members, members, 3)
}

func TestGroupMemberHearsOnlyWhatIsSaidWhileItIsIn(t *testing.T) {
	s := newStage(t)
	members := s.guild(10)
	speaker, late := members[0], s.join()
	s.chatter(members[:1], 0, 6)
	s.run(2 * time.Second)
	group := late.joinGuild()
	s.chatter(members[:1], 6, 12)
	s.run(3 * time.Second)
	s.must(errors.Join(group.Say("0"), group.Leave()))
	s.chatter(members[:1], 12, 16)
	s.run(3 * time.Second)
	if got := late.heard(speaker.game, facade.InGroup); !slices.Equal(got, numbered(12)[6:]) || len(eventsOf[facade.GroupMissed](late)) > 0 {
		t.Errorf("it heard %q", got)
	}
	if err := group.Say("gone"); !errors.Is(err, facade.ErrClosed) || !errors.Is(group.Leave(), facade.ErrClosed) {
		t.Errorf("after leaving: %v", err)
	}
	s.must(late.joinGuild().Say("1"))
	s.wantHeardByAll(12*time.Second, members, []groupMember{{game: late}}, 2)
}

func TestGroupCatchesUpAfterAPartitionAndASleep(t *testing.T) {
	s := newStage(t)
	members := s.guild(24)
	s.run(30 * time.Second)
	var side []*facade.Node
	for _, m := range members[12:] {
		side = append(side, m.Node)
	}
	speakers := []groupMember{members[0], members[23]}
	s.network.Partition(side...)
	s.network.Freeze(members[5].Node, 25*time.Second)
	s.chatter(speakers, 0, 40)
	s.network.Heal()
	s.wantHeardByAll(20*time.Second, members, speakers, 40)
}

// The seed decides for each sleeper whether its clock stands still, so there are several.
func TestGroupOwesASleeperWhatWasSaidSinceItJoined(t *testing.T) {
	s := newStage(t)
	members := s.guild(12)
	s.run(time.Second)
	for _, m := range members[4:] {
		s.network.Freeze(m.Node, 20*time.Second)
	}
	s.chatter(members[:1], 0, 3)
	s.run(20 * time.Second)
	s.wantHeardByAll(20*time.Second, members, members[:1], 3)
}

func TestGroupTellsOfWhatItCannotRepair(t *testing.T) {
	s := newStage(t)
	members := s.guild(3)
	away := members[2]
	s.chatter(members[:1], 0, 8)
	s.network.Partition(away.Node)
	s.chatter(members[:1], 8, 11)
	s.run(2 * time.Minute)
	s.network.Heal()
	s.chatter(members[:1], 11, 12)
	s.within(30*time.Second, "it hears again", func() bool { return slices.Contains(away.heard(members[0].game, facade.InGroup), "11") })
	if got, want := eventsOf[facade.GroupMissed](away.game), (facade.GroupMissed{Group: "guild", From: members[0].ID(), Count: 3}); len(got) != 1 || got[0] != want {
		t.Errorf("it was told %+v", got)
	}
}

func TestGroupTellsOfTheLossOfASendersLastMessages(t *testing.T) {
	for _, heard := range []int{0, 2} {
		t.Run(fmt.Sprint(heard, " heard before"), func(t *testing.T) {
			s := newStage(t)
			members := s.guild(3)
			speaker, away := members[0], members[2]
			s.run(5 * time.Second)
			s.chatter(members[:1], 0, heard)
			s.network.Partition(away.Node)
			s.chatter(members[:1], heard, 7)
			s.must(speaker.group.Leave())
			s.run(2 * time.Minute)
			s.network.Heal()
			s.run(30 * time.Second)
			if got := away.heard(speaker.game, facade.InGroup); !slices.Equal(got, append(numbered(heard), "6")) {
				t.Errorf("it heard %q", got)
			}
			if got := eventsOf[facade.GroupMissed](away.game); len(got) != 1 || got[0].Count != 6-heard {
				t.Errorf("it was told %+v", got)
			}
		})
	}
}

func TestGroupRepeatsNothingOfAMemberThatKeepsRejoining(t *testing.T) {
	s := newStage(t)
	members := s.guild(12)
	s.run(10 * time.Second)
	const joins = 2 * limits.PeerStreams
	for i := range joins {
		s.must(members[0].group.Say(fmt.Sprint(i)))
		s.run(3 * time.Second)
		s.must(members[0].group.Leave())
		members[0].group = members[0].joinGuild()
	}
	s.run(70 * time.Second)
	s.wantHeardByAll(0, members, members[:1], joins)
	for i, m := range members[1:] {
		if stats := m.group.Stats(); stats.Copies > 2*joins {
			t.Errorf("%d has %+v", i+1, stats)
		}
	}
}

func TestGroupKeepsASendersOrderAcrossItsJoins(t *testing.T) {
	s := newStage(t)
	members := s.guild(6)
	s.run(10 * time.Second)
	s.network.Partition(members[1].Node)
	for i := range 4 {
		s.must(members[0].group.Say(fmt.Sprint(i)))
		s.must(members[0].group.Leave())
		members[0].group = members[0].joinGuild()
		// The last is said before it has met anyone.
		if i < 2 {
			s.run(3 * time.Second)
		}
	}
	s.network.Heal()
	s.run(3 * time.Second)
	s.must(members[0].group.Say("4"))
	s.wantHeardByAll(30*time.Second, members, members[:1], 5)
}

func TestSecretGroupIsClosedToThoseWithoutItsSecret(t *testing.T) {
	s := newStage(t)
	secret, data := []byte("sixteen or more bytes"), bytes.Repeat([]byte{0xff}, facade.MaxSharedSize)
	a, b, guesser, outsider := s.join(), s.join(), s.join(), s.join()
	var groups []*facade.Group
	for i, secret := range [][]byte{secret, secret, []byte("a guess")} {
		group, err := []*game{a, b, guesser}[i].JoinSecretGroup("guild", secret)
		s.must(err)
		groups = append(groups, group)
	}
	s.must(errors.Join(groups[0].Send("map", data), groups[0].Say("0"), groups[2].Say("let me in"), outsider.joinGuild().Say("me too")))
	s.run(10 * time.Second)
	received := eventsOf[facade.GroupReceived](b)
	if len(received) != 1 || received[0].Name != "map" || !bytes.Equal(received[0].Data, data) || len(eventsOf[facade.Chat](b)) != 1 {
		t.Errorf("the member got %.300v", b.events)
	}
	for _, g := range []*game{a, guesser, outsider} {
		if len(eventsOf[facade.Chat](g))+len(eventsOf[facade.GroupReceived](g)) > 0 {
			t.Errorf("another got %.300v", g.events)
		}
	}
	_, twice := a.JoinGroup("guild")
	_, empty := a.JoinSecretGroup("other", nil)
	if !errors.Is(twice, facade.ErrInvalid) || !errors.Is(empty, facade.ErrInvalid) || !errors.Is(groups[0].Send("map", append(data, 0)), facade.ErrTooLarge) {
		t.Errorf("a second group of one name: %v; an empty secret: %v", twice, empty)
	}
}

func TestGroupFlooderSilencesNobody(t *testing.T) {
	s := newStage(t)
	members := s.guild(30)
	s.run(10 * time.Second)
	flooder := members[29]
	flooder.scripts = append(flooder.scripts, func(float64) {
		for flooder.group.Send("noise", make([]byte, 1000)) == nil {
			continue
		}
	})
	s.chatter(members[:2], 0, 20)
	s.wantHeardByAll(time.Second, members, members[:2], 20)
}
