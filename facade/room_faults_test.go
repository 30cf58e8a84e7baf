package facade_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

var roomSeeds = flag.Uint64("room-seeds", 12, "how many random stories a room is put through")

// A roomRun is a room whose members talk, come and go at random. Hosts go most often.
type roomRun struct {
	*stage
	random  *rand.Rand
	present []roomMember
	movedAt time.Duration
	// By author, all that it has sent, and to whom. The zero id is everyone.
	sent map[facade.PeerID][]sentNote
}

type sentNote struct {
	name string
	to   facade.PeerID
}

func (r *roomRun) talk() {
	for _, m := range r.present {
		roster := m.room.Members()
		if len(roster) == 0 || r.random.IntN(6) != 0 {
			continue
		}
		note := sentNote{name: fmt.Sprint(len(r.sent[m.ID()]))}
		var err error
		if data := make([]byte, r.random.IntN(200)); r.random.IntN(3) == 0 {
			note.to = roster[r.random.IntN(len(roster))]
			err = m.room.Send(note.to, note.name, data, facade.Reliable)
		} else {
			err = m.room.Broadcast(note.name, data, facade.Reliable)
		}
		if !errors.Is(err, facade.ErrBusy) {
			r.must(err)
			r.sent[m.ID()] = append(r.sent[m.ID()], note)
		}
	}
}

func (r *roomRun) strike() {
	i := pickOf(r.random, 0, 0, 1, r.random.IntN(len(r.present)))
	victim := r.present[i]
	fault := r.random.IntN(7)
	r.Logf("at %v, fault %d strikes member %d (%.6s)", r.elapsed, fault, i, victim.ID())
	switch fault {
	case 0, 1:
		r.network.Crash(victim.Node)
	case 2:
		r.must(victim.room.Leave())
	case 3:
		r.must(victim.Close())
	case 4:
		r.network.Freeze(victim.Node, time.Duration(r.random.IntN(2000))*time.Millisecond)
		return
	case 5:
		// Two that move together have no address to find each other at, and one is dropped.
		if r.movedAt == 0 || r.elapsed-r.movedAt > 10*time.Second {
			r.network.Readdress(victim.Node)
			r.movedAt = r.elapsed
		}
		return
	default:
		r.present = append(r.present, r.join().joinRoom(victim.room.ID()))
		return
	}
	r.present = slices.Delete(r.present, i, i+1)
}

// stall freezes a member or cuts some off for about as long as a link lasts, so that some links fail and others do not.
func (r *roomRun) stall() {
	d := time.Duration(4000+r.random.IntN(5000)) * time.Millisecond
	first := pickOf(r.random, 0, 0, r.random.IntN(len(r.present)))
	cut := r.present[first:min(first+r.random.IntN(4), len(r.present))]
	if r.Logf("at %v, for %v, %d are cut off from member %d on, or else it is frozen", r.elapsed, d, len(cut), first); len(cut) == 0 {
		r.network.Freeze(r.present[first].Node, d)
	} else {
		r.network.Partition(nodesOf(cut)...)
	}
	r.watch(d, r.talk)
	r.network.Heal()
}

func pickOf(random *rand.Rand, choices ...int) int { return choices[random.IntN(len(choices))] }

// wantAllFrom checks that a member has had an author's notes in order, and with none missing between its first and the last.
func (r *roomRun) wantAllFrom(reader roomMember, author facade.PeerID, founder, survived bool) {
	var want []string
	for _, note := range r.sent[author] {
		if note.to == reader.ID() || note.to == (facade.PeerID{}) {
			want = append(want, note.name)
		}
	}
	got := namesFrom(reader.events, author)
	if !survived {
		// A note for one member may die with its author and the host.
		want = slices.DeleteFunc(want, func(name string) bool { return !slices.Contains(got, name) })
	} else if !founder {
		want = want[max(len(want)-len(got), 0):]
	}
	if !slices.Equal(got, want) {
		r.Fatalf("%.6s has %q from %.6s, and not %q", reader.ID(), got, author, want)
	}
}

func TestRoomKeepsItsPromisesThroughRandomFaults(t *testing.T) {
	for seed := range *roomSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			r := &roomRun{stage: newStageOn(t, seed, 0.01*float64(pickOf(random, 0, 1, 5))), random: random, sent: map[facade.PeerID][]sentNote{}}
			founders := r.match(9)
			r.present = slices.Clone(founders)
			r.run(3 * time.Second)
			for range 5 {
				r.watch(time.Duration(pickOf(random, 100, 300, 2000, 7000, 9000)+random.IntN(200))*time.Millisecond, r.talk)
				r.strike()
			}
			r.watch(10*time.Second, r.talk)
			r.run(30 * time.Second)
			// A newcomer may give up on a room whose hosts keep dying.
			r.present = slices.DeleteFunc(r.present, func(m roomMember) bool {
				return !slices.Contains(founders, m) && len(eventsOf[facade.RoomEntered](m.game)) == 0
			})
			if !agreeOnRoster(r.present) {
				for _, m := range r.present {
					t.Errorf("%.6s has %.6s, and %v", m.ID(), m.room.Members(), eventsOf[facade.RoomClosed](m.game))
				}
				return
			}
			story := roomStory(r.present[0].events)
			for _, m := range r.present {
				own := roomStory(m.events)
				if len(own) > len(story) || !slices.Equal(own, story[len(story)-len(own):]) || slices.Contains(founders, m) && len(own) != len(story) {
					t.Fatalf("%.6s has another story", m.ID())
				}
				for author := range r.sent {
					r.wantAllFrom(m, author, slices.Contains(founders, m), slices.Contains(m.room.Members(), author))
				}
			}
			// These may split the room, so less is promised.
			for range 2 {
				r.stall()
				r.watch(time.Duration(r.random.IntN(4000))*time.Millisecond, r.talk)
			}
			r.run(30 * time.Second)
			r.wantTrueRosters(r.present)
		})
	}
}
