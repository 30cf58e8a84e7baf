package facade_test

import (
	"crypto/ed25519"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

func (g *game) presenceOf(peer facade.PeerID) (story []bool) {
	for _, change := range eventsOf[facade.PresenceChanged](g) {
		if change.Peer == peer {
			story = append(story, change.Online)
		}
	}
	return story
}

func TestPresenceFollowsAFriendThroughEveryKindOfAbsence(t *testing.T) {
	s := newStage(t)
	for range 12 {
		s.join()
	}
	watcher := s.join()
	s.run(40 * time.Second)
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	id, config := facade.PeerID(key.Public().(ed25519.PublicKey)), facade.Config{World: "test", Key: key}
	var want []bool
	expect := func(online bool, limit time.Duration, what string) {
		t.Helper()
		want = append(want, online)
		s.within(limit, what, func() bool { return len(watcher.presenceOf(id)) >= len(want) })
		if s.run(10 * time.Second); !slices.Equal(watcher.presenceOf(id), want) {
			t.Fatalf("after %q the story is %v", what, watcher.presenceOf(id))
		}
	}
	s.must(watcher.WatchPresence(id))
	expect(false, 9*time.Second, "it has never been there")
	s.run(6 * time.Minute)
	friend := s.joinAs(config)
	expect(true, 5*time.Second, "it joins")
	s.must(friend.Close())
	expect(false, time.Second, "it leaves")
	friend = s.joinAs(config)
	expect(true, 5*time.Second, "it comes back")
	s.network.Freeze(friend.Node, 30*time.Second)
	expect(false, 8*time.Second, "it sleeps")
	expect(true, 23*time.Second, "it wakes")
	s.network.Crash(friend.Node)
	expect(false, 8*time.Second, "it crashes")
	friend = s.joinAs(config)
	expect(true, 6*time.Second, "it restarts")

	watcher.UnwatchPresence(id)
	s.must(friend.Close())
	if s.run(10 * time.Second); !slices.Equal(watcher.presenceOf(id), want) {
		t.Error("it is still watched")
	}
}

func TestPresenceOfALongList(t *testing.T) {
	s := newStage(t)
	var peers []facade.PeerID
	for range 40 {
		peers = append(peers, s.join().ID())
		s.run(200 * time.Millisecond)
	}
	for len(peers) < facade.MaxWatched {
		peers = append(peers, facade.PeerID{1, byte(len(peers))})
	}
	watcher := s.join()
	slices.Reverse(peers)
	s.must(watcher.WatchPresence(peers...))
	if err := watcher.WatchPresence(facade.PeerID{2}); !errors.Is(err, facade.ErrTooLarge) {
		t.Errorf("one too many: %v", err)
	}
	s.within(70*time.Second, "all are reported", func() bool { return len(eventsOf[facade.PresenceChanged](watcher)) >= len(peers) })
	for i, peer := range peers {
		if story := watcher.presenceOf(peer); !slices.Equal(story, []bool{i >= len(peers)-40}) {
			t.Errorf("%d has the story %v", i, story)
		}
	}
}

func TestPresenceSoonAfterAnAbsenceThatBeganUnwatched(t *testing.T) {
	const absence = 30 * time.Second
	for _, away := range []string{"friend", "watcher", "watcher as the friend joins"} {
		for _, how := range []string{"asleep", "cut off"} {
			t.Run(away+" "+how, func(t *testing.T) {
				s := newStage(t)
				for range 20 {
					s.join()
				}
				key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
				id, config := facade.PeerID(key.Public().(ed25519.PublicKey)), facade.Config{World: "test", Key: key}
				watcher := s.join()
				absent, meanwhile := watcher, func() { s.must(watcher.WatchPresence(id)) }
				s.run(20 * time.Second)
				switch away {
				case "friend":
					absent = s.joinAs(config)
				case "watcher":
					s.joinAs(config)
				default:
					meanwhile()
					meanwhile = func() { s.joinAs(config) }
				}
				if s.run(45 * time.Second); how == "asleep" {
					s.network.Freeze(absent.Node, absence)
				} else {
					s.network.Partition(absent.Node)
				}
				s.run(absence / 3)
				meanwhile()
				s.run(2 * absence / 3)
				s.network.Heal()
				back := s.elapsed
				s.within(8*time.Second, "it is online", func() bool { return slices.Contains(watcher.presenceOf(id), true) })
				t.Log("online after", s.elapsed-back)
			})
		}
	}
}
