package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/throng/throng/facade"
)

// A call is a client's message. Each op reads only some of its fields.
type call struct {
	// With a Number, a call is answered even if it succeeds.
	Number uint32 `json:"call"`
	Op     string `json:"op"`

	Entity uint32 `json:"entity"`
	Poses  []row  `json:"poses"`

	Scene      string            `json:"scene"`
	Kind       string            `json:"kind"`
	Pose       pose              `json:"pose"`
	Radius     float64           `json:"radius"`
	Interest   float64           `json:"interest"`
	Hidden     bool              `json:"hidden"`
	Tolerance  float64           `json:"tolerance"`
	Properties map[string][]byte `json:"properties"`

	Name       string          `json:"name"`
	Data       []byte          `json:"data"`
	Unreliable bool            `json:"unreliable"`
	Text       string          `json:"text"`
	Peer       facade.PeerID   `json:"peer"`
	Target     facade.EntityID `json:"target"`
	Group      string          `json:"group"`
	Key        string          `json:"key"`
}

// errPending ends a call that an event of the node's will answer.
var errPending = errors.New("pending")

func (c *client) handle(message []byte) (answer notice, due bool) {
	var m call
	if err := decode(message, &m); err != nil {
		// A page can then tell which call it was.
		var head struct{ Call uint32 }
		_ = json.Unmarshal(message, &head)
		return failed(head.Call, fmt.Errorf("%w: %.200s", facade.ErrInvalid, strings.TrimPrefix(err.Error(), facade.ErrInvalid.Error()+": "))), true
	}
	answer = notice{Type: "done", Call: m.Number}
	switch err := c.do(&m, &answer); {
	case errors.Is(err, errPending):
		return answer, false
	case err != nil:
		return failed(m.Number, err), true
	}
	return answer, m.Number != 0
}

func decode(message []byte, m *call) error {
	if !json.Valid(message) {
		return errors.New("a message is one JSON object")
	}
	decoder := json.NewDecoder(bytes.NewReader(message))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(m)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q cannot be this %s", wrong.Field, wrong.Value)
	}
	return err
}

func (c *client) do(m *call, answer *notice) error {
	switch m.Op {
	case "spawn":
		return c.spawn(m, answer)
	case "move":
		return c.move(m.Poses)
	case "teleport", "interest", "set", "emit", "say", "despawn":
		return c.act(m)
	case "send":
		if m.Target != (facade.EntityID{}) {
			return c.node.SendEntity(m.Target, m.Name, m.Data, m.delivery())
		}
		return c.node.Send(m.Peer, m.Name, m.Data, m.delivery())
	case "whisper":
		id, err := c.node.Whisper(m.Peer, m.Text)
		return await(c.whispers, id, m.Number, err)
	case "request":
		id, err := c.node.Request(facade.Request{Service: m.Name, Data: m.Data, Key: m.Key, Operator: m.Peer})
		return await(c.requests, id, m.Number, err)
	case "block":
		return c.node.Block(m.Peer)
	case "unblock":
		c.node.Unblock(m.Peer)
		return nil
	case "join", "tell", "leave":
		return c.inGroup(m)
	}
	return fmt.Errorf("%w: there is no op %.40q", facade.ErrInvalid, m.Op)
}

func (m *call) delivery() facade.Delivery {
	if m.Unreliable {
		return facade.Unreliable
	}
	return facade.Reliable
}

// await needs no limit of its own, since the node bounds what is on its way and ends each with an event.
func await[ID comparable](waiting map[ID]uint32, id ID, call uint32, err error) error {
	if err != nil {
		return err
	}
	waiting[id] = call
	return errPending
}

func (c *client) spawn(m *call, answer *notice) error {
	switch {
	case m.Entity == 0 || c.entities[m.Entity] != nil:
		return fmt.Errorf("%w: give the entity a number above 0 that is not in use", facade.ErrInvalid)
	case len(c.entities) >= c.config.MaxEntities:
		return fmt.Errorf("%w: a client of this bridge has at most %d entities", facade.ErrTooLarge, c.config.MaxEntities)
	}
	entity, err := c.node.Spawn(facade.EntityConfig{
		Scene: m.Scene, Kind: m.Kind, Pose: facade.Pose(m.Pose), Radius: m.Radius, Interest: m.Interest, Hidden: m.Hidden,
		Tolerance: m.Tolerance, Properties: m.Properties,
	})
	if err == nil {
		c.entities[m.Entity], answer.ID = &own{Entity: entity}, entity.ID()
	}
	return err
}

func (c *client) entity(number uint32) (*own, error) {
	if e := c.entities[number]; e != nil {
		return e, nil
	}
	return nil, fmt.Errorf("%w: this client has no entity %d", facade.ErrNotFound, number)
}

// move makes all the moves that it can, and returns the first error.
func (c *client) move(rows []row) (first error) {
	if len(rows) > c.config.MaxEntities {
		return fmt.Errorf("%w: a move has at most %d poses", facade.ErrTooLarge, c.config.MaxEntities)
	}
	for _, r := range rows {
		e, err := c.entity(r.number)
		if err == nil {
			err = e.Move(facade.Pose(r.pose))
		}
		if first == nil {
			first = err
		}
	}
	return first
}

func (c *client) act(m *call) error {
	e, err := c.entity(m.Entity)
	if err != nil {
		return err
	}
	switch m.Op {
	case "teleport":
		if err = e.Teleport(m.Scene, facade.Pose(m.Pose)); err == nil {
			e.toldReady = false
		}
		return err
	case "interest":
		return e.SetInterest(m.Interest)
	case "set":
		return e.Set(m.Name, m.Data)
	case "emit":
		return e.Emit(m.Name, m.Data, m.delivery())
	case "say":
		return e.Say(m.Text)
	case "despawn":
		delete(c.entities, m.Entity)
		return e.Despawn()
	}
	return nil
}

func (c *client) inGroup(m *call) (err error) {
	group := c.groups[m.Group]
	switch {
	case m.Op == "join":
		if m.Data == nil {
			group, err = c.node.JoinGroup(m.Group)
		} else {
			group, err = c.node.JoinSecretGroup(m.Group, m.Data)
		}
		if err == nil {
			c.groups[m.Group] = group
		}
		return err
	case group == nil:
		return fmt.Errorf("%w: this client is not in group %.40q", facade.ErrNotFound, m.Group)
	case m.Op == "tell":
		return group.Say(m.Text)
	case m.Op == "leave":
		delete(c.groups, m.Group)
		return group.Leave()
	}
	return nil
}
