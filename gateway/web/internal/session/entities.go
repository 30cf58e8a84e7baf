package session

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/throng/throng/facade"
)

type own struct {
	*facade.Entity
	toldReady bool
}

func (s *Session) add(number uint32, entity *facade.Entity) {
	s.entities[number], s.numbers[entity.ID()] = &own{Entity: entity}, number
}

func (s *Session) remove(id facade.EntityID) uint32 {
	defer delete(s.numbers, id)
	delete(s.entities, s.numbers[id])
	return s.numbers[id]
}

// checkRoom counts the claims that are under way too, but for one of the entity that is claimed again.
func (s *Session) checkRoom(claimed facade.EntityID) error {
	count := len(s.entities)
	for what := range s.waiting {
		if id, ok := what.(handOver); ok && facade.EntityID(id) != claimed && s.numbers[facade.EntityID(id)] == 0 {
			count++
		}
	}
	if count >= s.config.MaxEntities {
		return fmt.Errorf("%w: this page may have at most %d entities", facade.ErrTooLarge, s.config.MaxEntities)
	}
	return nil
}

func (s *Session) spawn(m *call, answer *Notice) error {
	if m.Entity == 0 || s.entities[m.Entity] != nil {
		return fmt.Errorf("%w: give the entity a number above 0 that is not in use", facade.ErrInvalid)
	}
	if err := s.checkRoom(facade.EntityID{}); err != nil {
		return err
	}
	entity, err := s.node.Spawn(facade.EntityConfig{
		Scene: m.Scene, Kind: m.Kind, Pose: m.pose(), Radius: m.Radius, Interest: m.Interest, Hidden: m.Hidden, Tolerance: m.Tolerance,
		Weight: m.Weight, MaxRate: m.MaxRate, Lasting: m.Lasting, Claimable: m.Claimable, StaysClaimable: m.StaysClaimable, Properties: m.Properties,
	})
	if err == nil {
		s.add(m.Entity, entity)
		answer.ID = entity.ID()
	}
	return err
}

func (s *Session) claim(m *call) error {
	err := s.checkRoom(m.Target)
	if err == nil && m.Pose != nil {
		err = s.node.ClaimWith(m.Target, m.pose())
	} else if err == nil {
		err = s.node.Claim(m.Target)
	}
	return s.await(handOver(m.Target), m, err)
}

func (s *Session) entity(number uint32) (*own, error) {
	if e := s.entities[number]; e != nil {
		return e, nil
	}
	return nil, fmt.Errorf("%w: this client has no entity %d", facade.ErrNotFound, number)
}

// move makes all the moves that it can, and returns the first error. That of an entity which has just been taken is no mistake.
func (s *Session) move(rows []Row) (first error) {
	if most := max(s.config.MaxEntities, len(s.entities)); len(rows) > most {
		return fmt.Errorf("%w: a move has at most %d poses", facade.ErrTooLarge, most)
	}
	for _, r := range rows {
		e, err := s.entity(r.Number)
		if err == nil {
			err = e.Move(r.Pose())
		}
		if !errors.Is(err, facade.ErrNotOwner) && (e != nil || !slices.Contains(s.released, r.Number)) {
			first = cmp.Or(first, err)
		}
	}
	return first
}

func (s *Session) act(m *call) error {
	e, err := s.entity(m.Entity)
	if err != nil {
		return err
	}
	switch m.Op {
	case "teleport":
		if err = e.Teleport(m.Scene, m.pose()); err == nil {
			e.toldReady = false
		}
		return err
	case "interest":
		return e.SetInterest(m.Interest)
	case "set":
		if m.Peers != nil {
			return e.SetFor(m.Peers, m.Name, m.Data)
		}
		return e.Set(m.Name, m.Data)
	case "blob":
		return e.SetBlob(m.Name, m.Data)
	case "emit":
		if m.Within != nil {
			return e.EmitWithin(*m.Within, m.Name, m.Data, m.delivery())
		}
		return e.Emit(m.Name, m.Data, m.delivery())
	case "say":
		return e.Say(m.Text)
	case "attach":
		return e.Attach(m.Target, m.pose())
	case "detach":
		return e.Detach()
	case "claimable":
		return e.SetClaimable(m.Claimable)
	case "give":
		return s.await(handOver(e.ID()), m, e.Give(m.Peer))
	}
	s.remove(e.ID())
	return e.Despawn()
}

func (s *Session) newlyReady() (notices []Notice) {
	for number, e := range s.entities {
		if !e.toldReady && e.Ready() {
			notices, e.toldReady = append(notices, Notice{Type: "ready", Entity: number}), true
		}
	}
	return notices
}

func (s *Session) noticeOfOwn(event facade.Event) (n Notice, known bool) {
	switch e := event.(type) {
	case facade.ViewIncomplete:
		n = Notice{Type: "incomplete", Entity: s.numbers[e.ID]}
	case facade.Detached:
		n = Notice{Type: "detached", Entity: s.numbers[e.ID]}
	case facade.Acquired:
		// A page counts its own numbers up, so these start at the other end.
		for s.acquired--; s.acquired == 0 || s.entities[s.acquired] != nil; {
			s.acquired--
		}
		n = Notice{Type: "acquired", Entity: s.acquired, Peer: e.From}
		s.add(n.Entity, e.Entity)
		n.describe(new(e.Entity.Replica()))
		s.settle(handOver(n.ID), Notice{Entity: n.Entity}, nil)
	case facade.Released:
		n = Notice{Type: "released", Entity: s.remove(e.ID), Peer: e.To}
		s.released = append(s.released[max(len(s.released)-s.config.MaxEntities, 0):], n.Entity)
		s.settle(handOver(e.ID), Notice{}, nil)
	case facade.HandOverFailed:
		s.settle(handOver(e.ID), Notice{}, e.Err)
	}
	return n, n.Entity != 0
}
