package faultrun

import (
	"errors"
	"slices"
	"time"

	"github.com/throng/throng/facade"
)

// longestJoin is how long a node may look for a host and wait for its answer.
const longestJoin = 41 * time.Second

type roomCheck struct {
	*run
	dice
	*chatLines
	id    facade.RoomID // Another is made once the room is empty.
	stays []*stay
	open  map[*player]*stay
}

// A stay lasts from CreateRoom or JoinRoom until RoomClosed.
type stay struct {
	*facade.Room
	player           *player
	askedAt          time.Duration
	created, entered bool
	// said and heard are its broadcasts, and all that it has been given.
	said, heard []*chatLine
}

// room has players join one room and broadcast there. It checks that all hear in one order, and that a sender who
// stays hears itself. Partitions may split the room, so it does not ask that all hear the same.
func room(r *run) feature {
	c := &roomCheck{run: r, dice: newDice(r.seed, roomDice), chatLines: r.newChatLines("Broadcast"), open: map[*player]*stay{}}
	return feature{play: c.play, observe: c.observe, finish: c.finish}
}

func (c *roomCheck) play(p *player) {
	switch s := c.open[p]; {
	case s == nil && c.every(30*time.Second):
		c.enter(p)
	case s != nil && s.entered && c.every(4*time.Second):
		sent := c.chatLines.send(p, func(text string) error {
			// A game that does not poll has yet to hear that the room is closed.
			if err := s.Broadcast(text, nil, facade.Reliable); c.now >= p.pollsFrom || !errors.Is(err, facade.ErrClosed) {
				return err
			}
			return facade.ErrBusy
		})
		if sent != nil {
			s.said = append(s.said, sent)
		}
	}
}

func (c *roomCheck) enter(p *player) {
	s := &stay{player: p, askedAt: c.now}
	var err error
	if !slices.ContainsFunc(c.stays, func(s *stay) bool { return s.stayed(c) && (s.entered || s.created) }) {
		s.created = true
		s.Room, err = p.Node.CreateRoom(facade.RoomConfig{Name: "match", Capacity: 64})
	} else {
		s.Room, err = p.Node.JoinRoom(c.id)
	}
	if c.succeeded(p, "CreateRoom or JoinRoom", err) {
		c.tell("%v asks into the room", p)
		c.id, c.open[p], c.stays = s.ID(), s, append(c.stays, s)
	}
}

func (c *roomCheck) observe(p *player, _ *listing, event facade.Event) {
	switch event := event.(type) {
	case facade.RoomEntered:
		c.tell("%v enters the room, of %d", p, len(event.Members))
		c.open[p].entered = true
	case facade.RoomClosed:
		c.tell("%v is out of the room: %v", p, event.Err)
		if c.faultFreeFrom == 0 {
			c.fail(roomsAgree, "%v was put or kept out of the room before any fault: %v", p, event.Err)
		}
		delete(c.open, p)
	case facade.RoomReceived:
		if m := c.arriveInOrder(p, event.From, event.Name); m != nil {
			c.open[p].heard = append(c.open[p].heard, m)
		}
	}
}

func (c *roomCheck) finish() {
	for i, s := range c.stays {
		for _, other := range c.stays[:i] {
			if s.stayed(c) && other.stayed(c) && s.Info().Host == other.Info().Host && !slices.Equal(s.heardWith(other), other.heardWith(s)) {
				c.fail(roomsAgree, "%v and %v heard the room's messages in different orders", s.player, other.player)
			}
		}
		if !s.stayed(c) {
			continue
		}
		if !s.entered && c.now-s.askedAt > longestJoin {
			c.fail(roomsAgree, "%v got neither RoomEntered nor RoomClosed", s.player)
		}
		for _, m := range s.said {
			if !slices.Contains(s.heard, m) {
				c.fail(roomsAgree, "%v never came back to its sender", m)
			}
		}
		for _, peer := range s.Members() {
			if !slices.ContainsFunc(c.running(), func(p *player) bool { return p.Node.ID() == peer }) {
				c.fail(roomsAgree, "the roster of %v has %.8s, who is gone", s.player, peer)
			}
		}
	}
	c.tellCount()
}

func (s *stay) stayed(c *roomCheck) bool { return c.open[s.player] == s && !s.player.stopped }

func (s *stay) heardWith(other *stay) []*chatLine {
	return slices.DeleteFunc(slices.Clone(s.heard), func(m *chatLine) bool { return !slices.Contains(other.heard, m) })
}
