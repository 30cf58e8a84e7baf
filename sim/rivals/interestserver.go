package rivals

import (
	"math"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/bitset"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/sim"
)

// The server works out each client's view this often, and a newcomer's at once.
const reviewEvery = 250 * time.Millisecond

// InterestServer is a central server as a studio would write one. At each step it sends each client one message, with the new
// poses of the entities near it.
func InterestServer() sim.Method {
	return sim.Method{Name: "server-im", Server: true, Start: withSeed(
		func(m *sim.Machine) sim.Peer { return &interestServer{host: hostOn(m)} },
		func(m *sim.Machine) sim.Peer {
			return &client{player: playerOn(m), reckons: true, beat: heartbeat, patience: silence}
		})}
}

type interestServer struct {
	host
	bodiless
	clients ordered.Map[sim.Addr, *viewer]
	// Whose poses have changed since the last step, and what they have published.
	moved     []*viewer
	published [][]byte
}

type viewer struct {
	sighting
	heardAt, toldAt, reviewAt time.Duration
	// Where it is at this step, and what it is sent.
	place facade.Vec
	view  bitset.Set
}

func (s *interestServer) Receive(from sim.Addr, message []byte) {
	switch v := s.clients.Get(from); message[0] {
	case msgGoodbye:
		s.clients.Delete(from)
	case msgData:
		s.published = append(s.published, message)
	default:
		if v == nil {
			v = &viewer{}
			s.clients.Set(from, v)
		}
		if message[0] == msgHello {
			v.view, v.reviewAt = nil, 0
		}
		// A heartbeat that the watchers have foreseen is no news to them.
		next := s.read(message[1:])
		if v.heardAt = s.Now(); v.at == 0 || next.velocity != v.velocity || !within(v.predict(next.at), next.position, s.world.Tolerance) {
			v.sighting, s.moved = next, append(s.moved, v)
		}
	}
}

func (s *interestServer) Step(*facade.Pose) {
	now, reach := s.Now(), soughtWithin*s.world.Range
	grid := map[[2]int][]*viewer{}
	cellOf := func(v *viewer) [2]int {
		return [2]int{int(math.Floor(v.place.X / reach)), int(math.Floor(v.place.Y / reach))}
	}
	for addr, v := range s.clients.All() {
		if v.place = v.predict(now); now-v.heardAt >= silence {
			s.clients.Delete(addr)
		} else {
			grid[cellOf(v)] = append(grid[cellOf(v)], v)
		}
	}
	for addr, v := range s.clients.All() {
		poses := []byte{msgList}
		before := v.view
		if now >= v.reviewAt {
			poses = s.review(v, poses, grid, cellOf(v))
		}
		for _, other := range s.moved {
			if before.Has(int(other.addr)) && v.view.Has(int(other.addr)) {
				poses = s.append(poses, &other.sighting)
			}
		}
		if len(poses) > 1 || now-v.toldAt >= heartbeat {
			v.toldAt = now
			s.Send(addr, poses)
		}
		for _, message := range s.published {
			if v.view.Has(int(readAddr(message[1:]))) {
				s.Send(addr, message)
			}
		}
	}
	s.moved, s.published = nil, nil
}

// review adds those who have come near to a client's poses, and tells it of those who have gone.
func (s *interestServer) review(v *viewer, poses []byte, grid map[[2]int][]*viewer, cell [2]int) []byte {
	var view bitset.Set
	for i := range 9 {
		for _, other := range grid[[2]int{cell[0] + i%3 - 1, cell[1] + i/3 - 1}] {
			if other != v && within(other.place, v.place, soughtWithin*s.world.Range) {
				if view.Add(int(other.addr)); !v.view.Has(int(other.addr)) {
					poses = s.append(poses, &other.sighting)
				}
			}
		}
	}
	gone := []byte{msgGone}
	for addr := range v.view.Without(view) {
		gone = appendAddr(gone, sim.Addr(addr))
	}
	s.sendAny(v.addr, gone)
	v.view, v.reviewAt = view, s.Now()+reviewEvery
	return poses
}
