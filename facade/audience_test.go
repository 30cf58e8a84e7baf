package facade_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

// talk has four of 30 talk, each to eight within 15 units, and all four shoot. It returns the share of frames heard, and the shots' ages.
func (s *actionStage) talk(talking bool, d time.Duration) (heardShare float64, ages []time.Duration) {
	var c crowd
	for i := range 30 {
		c = append(c, s.person(facade.Config{}, at(float64(i%15)*3.5, float64(i/15)*40)))
		s.run(200 * time.Millisecond)
	}
	s.within(20*time.Second, "all list all", c.acquainted)
	s.run(2 * time.Second)
	said, heard, end := 0, 0, s.elapsed+d
	for _, talker := range []person{c[4], c[9], c[19], c[24]} {
		talker.every(20*time.Millisecond, func() bool {
			s.must(talker.entity.EmitWithin(map[bool]float64{true: 15}[talking], "voice", make([]byte, 60), facade.Unreliable))
			said++
			return s.elapsed < end
		})
		talker.every(200*time.Millisecond, func() bool { return talker.entity.Emit("shot", []byte("bang"), facade.Reliable) == nil })
	}
	s.watch(d+time.Second, func() {
		for _, p := range c {
			for _, event := range p.take() {
				switch event, _ := event.(facade.Emitted); {
				case event.Name == "shot":
					ages = append(ages, event.Age)
				case event.Name == "voice" && event.Replica.Pose.Position.Distance(p.entity.Replica().Pose.Position) > 15:
					s.Fatal("a voice has carried too far")
				case event.Name == "voice":
					heard++
				}
			}
		}
	})
	return float64(heard) / float64(8*said), ages
}

func measureVoice(b *testing.B, s *actionStage) {
	share, ages := s.talk(true, time.Minute)
	_, quiet := actionStageOf(b, *actionSeed).talk(false, time.Minute)
	b.ReportMetric(share, "heard-share")
	for name, share := range map[string]float64{"p50": 0.5, "p95": 0.95, "p99": 0.99} {
		b.ReportMetric(percentile(ages, share).Seconds()*1000, "shot-"+name+"-ms")
		b.ReportMetric(percentile(quiet, share).Seconds()*1000, "quiet-"+name+"-ms")
	}
}

func TestVoicesReachTheNearAndDelayNoShots(t *testing.T) {
	if share, ages := newActionStage(t).talk(true, 4*time.Second); share < 0.97 || percentile(ages, 0.95) > 130*time.Millisecond {
		t.Errorf("%.3f is heard, and shots take %v", share, percentile(ages, 0.95))
	}
}

func TestNearbyEventsKeepTheirOrderInACrowd(t *testing.T) {
	s := newStage(t)
	c := s.crowd()
	speaker, want := c[0], []string{}
	for i := range 10 {
		want = append(want, fmt.Sprint("near ", i), fmt.Sprint("all ", i))
		s.must(speaker.entity.EmitWithin(13, want[2*i], nil, facade.Reliable))
		s.must(speaker.entity.Emit(want[2*i+1], nil, facade.Reliable))
		s.run(100 * time.Millisecond)
	}
	s.run(8 * time.Second)
	for i, p := range c[1:] {
		var got []string
		for _, event := range eventsOf[facade.Emitted](p.game) {
			got = append(got, event.Name)
		}
		if near := p.entity.Replica().Pose.Position.Distance(plaza(0).Position) <= 13; near && !slices.Equal(got, want) || !near && len(got) != 10 {
			t.Errorf("%d, near %v, has got %q", i, near, got)
		}
	}
	s.refused(speaker.entity.EmitWithin(-1, "", nil, facade.Reliable), facade.ErrInvalid)
}

// readers returns those of a crowd that are shown a value of an entity's inventory.
func (c crowd) readers(e *facade.Entity, value string) (found crowd) {
	for _, p := range c {
		if replica, ok := p.Replica(e.ID()); ok && string(replica.Property("inventory")) == value {
			found = append(found, p)
		}
	}
	return found
}

func (s *stage) confide(c crowd, limit time.Duration) {
	s.Helper()
	owner, last := c[0].entity, len(c)-1
	shown := func(value string, to ...person) {
		s.Helper()
		s.within(limit, "its audience has "+value, func() bool {
			return slices.Equal(c.readers(owner, value), to) && len(c.readers(owner, "")) == last-len(to)
		})
		if got := string(owner.Replica().Property("inventory")); got != value {
			s.Errorf("its owner has %q", got)
		}
	}
	s.must(owner.SetFor([]facade.PeerID{c[last].ID(), c[1].ID()}, "inventory", []byte("sword")))
	shown("sword", c[1], c[last])
	s.must(owner.SetFor([]facade.PeerID{c[1].ID(), c[last-1].ID()}, "inventory", []byte("axe")))
	shown("axe", c[1], c[last-1])
	s.must(owner.Set("inventory", []byte("bow")))
	shown("bow", c[1:]...)
	s.must(owner.SetFor(nil, "inventory", []byte("bow")))
	shown("bow")
}

func TestAPrivatePropertyIsShownToItsAudienceAlone(t *testing.T) {
	s := newStage(t)
	s.confide(s.meet(4), time.Second)
}

func TestAPrivatePropertyIsShownToItsAudienceInACrowd(t *testing.T) {
	s := newStage(t)
	s.confide(s.crowd(), 5*time.Second)
}

func TestAPrivatePropertyAwaitsLatecomersAndPassesOnlyToItsAudience(t *testing.T) {
	s := newStage(t)
	a, friend, stranger := s.trio()
	away := s.heir(500, 0)
	chest := a.spawn(facade.EntityConfig{StaysClaimable: true})
	s.must(chest.SetFor([]facade.PeerID{friend.ID(), away.ID()}, "inventory", []byte("gold")))
	s.must(chest.Emit("opened", nil, facade.Reliable))
	s.run(2 * time.Second)
	s.must(away.entity.Teleport("", at(0, 0)))
	s.within(3*time.Second, "the latecomer lists it", func() bool { return away.lists(chest) })
	if len(crowd{away}.readers(chest, "gold")) != 1 || string(eventsOf[facade.Emitted](friend.game)[0].Replica.Property("inventory")) != "gold" {
		t.Fatal("it has not come with Appeared, or before the event")
	}
	s.must(friend.Claim(chest.ID()))
	s.run(2 * time.Second)
	if got := (crowd{a, stranger, away}).readers(chest, "gold"); !friend.owns(chest.ID()) || !slices.Equal(got, crowd{away}) {
		t.Fatalf("under its next owner, %d are shown it", len(got))
	}
	s.must(stranger.Claim(chest.ID()))
	s.run(2 * time.Second)
	if taken, _ := stranger.Entity(chest.ID()); taken.Replica().Property("inventory") != nil {
		t.Error("a stranger has got it by a claim")
	}
}

func TestPrivatePropertiesHaveLimits(t *testing.T) {
	s := newStage(t)
	_, alice := s.player(0, 0)
	peers := make([]facade.PeerID, facade.MaxAudience+1)
	s.refused(alice.SetFor(peers, "inventory", []byte("x")), facade.ErrInvalid)
	for i := range peers {
		peers[i][0] = byte(1 + i)
	}
	s.refused(alice.SetFor(peers, "inventory", []byte("x")), facade.ErrTooLarge)
	s.refused(alice.SetFor(peers[:1], "inventory", make([]byte, facade.MaxPropertySize+1)), facade.ErrTooLarge)
	for i := range facade.MaxAudiences / facade.MaxAudience {
		s.must(alice.SetFor(peers[1:], fmt.Sprint(i), []byte("x")))
	}
	s.refused(alice.SetFor(peers[:1], "inventory", []byte("x")), facade.ErrTooLarge)
	if alice.Replica().Property("inventory") != nil {
		t.Error("a call that has failed has set it")
	}
}
