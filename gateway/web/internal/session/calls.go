package session

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/throng/throng/facade"
)

// A call is a client's message. Each op reads only some of its fields.
type call struct {
	// With a Number, a call is answered even if it succeeds.
	Number uint32 `json:"call"`
	Op     string `json:"op"`

	Entity uint32 `json:"entity"`
	Poses  []Row  `json:"poses"`

	Scene          string                     `json:"scene"`
	Kind           string                     `json:"kind"`
	Pose           *pose                      `json:"pose"`
	Radius         float64                    `json:"radius"`
	Interest       float64                    `json:"interest"`
	Hidden         bool                       `json:"hidden"`
	Tolerance      float64                    `json:"tolerance"`
	Properties     map[string][]byte          `json:"properties"`
	Values         map[string]json.RawMessage `json:"values"`
	Weight         float64                    `json:"weight"`
	MaxRate        float64                    `json:"maxRate"`
	Lasting        bool                       `json:"lasting"`
	Claimable      bool                       `json:"claimable"`
	StaysClaimable bool                       `json:"staysClaimable"`

	Name       string          `json:"name"`
	Data       []byte          `json:"data"`
	Unreliable bool            `json:"unreliable"`
	Text       string          `json:"text"`
	Peer       facade.PeerID   `json:"peer"`
	Target     facade.EntityID `json:"target"`
	Group      string          `json:"group"`
	Key        string          `json:"key"`
	// Value takes the place of Data.
	Value  json.RawMessage `json:"value"`
	Peers  []facade.PeerID `json:"peers"`
	Within *float64        `json:"within"`
	Time   float64         `json:"time"`

	Room     facade.RoomID `json:"room"`
	Capacity int           `json:"capacity"`
	Unlisted bool          `json:"unlisted"`
}

// errPending ends a call that an event of the node's will answer.
var errPending = errors.New("pending")

// Handle carries out a message of the page's, and returns its answer if one is due now.
func (s *Session) Handle(message []byte) (answer Notice, due bool) {
	var m call
	if err := decode(message, &m); err != nil {
		// A page can then tell which call it was.
		var head struct{ Call uint32 }
		_ = json.Unmarshal(message, &head)
		return failed(head.Call, fmt.Errorf("%w: %.200s", facade.ErrInvalid, strings.TrimPrefix(err.Error(), facade.ErrInvalid.Error()+": "))), true
	}
	if s.waitingCount >= maxWaiting && slices.Contains(slowCalls, m.Op) {
		return failed(m.Number, fmt.Errorf("%w: too many calls wait for their answers", facade.ErrBusy)), true
	}
	answer = Notice{Type: "done", Call: m.Number}
	switch err := s.do(&m, &answer); {
	case errors.Is(err, errPending):
		return answer, false
	case err != nil:
		return failed(m.Number, err), true
	}
	return answer, m.Number != 0
}

// slowCalls are those that are answered later.
var slowCalls = []string{"claim", "give", "fetch", "explain", "whisper", "request", "list-rooms", "create-room", "join-room"}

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
	if err == nil {
		err = m.encodeValues()
	}
	return err
}

func (s *Session) do(m *call, answer *Notice) error {
	switch m.Op {
	case "spawn":
		return s.spawn(m, answer)
	case "move":
		return s.move(m.Poses)
	case "teleport", "interest", "set", "blob", "emit", "say", "attach", "detach", "claimable", "give", "despawn":
		return s.act(m)
	case "claim":
		return s.claim(m)
	case "fetch":
		return s.await(fetch{m.Target, m.Name}, m, s.node.Fetch(m.Target, m.Name))
	case "explain":
		return s.await(explanation(m.Target), m, s.node.Explain(m.Target))
	case "past", "delay":
		return s.lookBack(m, answer)
	case "visibility":
		s.hidden = m.Hidden
		return nil
	case "links":
		answer.Links = s.links()
		return nil
	case "ticket":
		return s.node.RenewTicket(m.Text)
	case "watch":
		return s.node.WatchPresence(m.Peer)
	case "unwatch":
		s.node.UnwatchPresence(m.Peer)
		return nil
	case "create-room", "join-room", "list-rooms", "room-send", "leave-room":
		return s.inRoom(m)
	case "send":
		if m.Target != (facade.EntityID{}) {
			return s.node.SendEntity(m.Target, m.Name, m.Data, m.delivery())
		}
		return s.node.Send(m.Peer, m.Name, m.Data, m.delivery())
	case "whisper":
		id, err := s.node.Whisper(m.Peer, m.Text)
		return s.await(id, m, err)
	case "request":
		id, err := s.node.Request(facade.Request{Service: m.Name, Data: m.Data, Key: m.Key, Operator: m.Peer})
		return s.await(id, m, err)
	case "block":
		return s.node.Block(m.Peer)
	case "unblock":
		s.node.Unblock(m.Peer)
		return nil
	case "join", "tell", "leave":
		return s.inGroup(m)
	}
	return fmt.Errorf("%w: there is no op %.40q", facade.ErrInvalid, m.Op)
}

func (m *call) delivery() facade.Delivery {
	if m.Unreliable {
		return facade.Unreliable
	}
	return facade.Reliable
}

func (m *call) pose() facade.Pose {
	if m.Pose == nil {
		return facade.Pose{}
	}
	return facade.Pose(*m.Pose)
}

func (s *Session) lookBack(m *call, answer *Notice) error {
	// The page names a time of the world's, since the call takes a while to get here.
	ago := m.Time
	if m.Op == "past" {
		ago = max(s.node.WorldTime().Seconds()-m.Time, 0)
	}
	if !(ago >= 0 && ago < facade.MaxLookBack.Seconds()) {
		return fmt.Errorf("%w: that is %g s ago, and a node looks back under %v", facade.ErrInvalid, ago, facade.MaxLookBack)
	}
	back := time.Duration(ago * float64(time.Second))
	if m.Op == "delay" {
		s.mirror.delay = back
		return nil
	}
	answer.Past = map[facade.EntityID]*pose{}
	for replica := range s.node.ReplicasAt(s.node.Now().Add(-back)) {
		answer.Past[replica.ID] = (*pose)(&replica.Pose)
	}
	return nil
}

// links gives no addresses, which a bridge's pages have no claim to.
func (s *Session) links() (links []link) {
	for _, l := range s.node.Links() {
		links = append(links, link{Peer: l.Peer, Path: l.Path.String(), RoundTrip: l.RoundTrip.Seconds(), Loss: l.Loss})
	}
	return links
}

func (s *Session) inGroup(m *call) (err error) {
	group := s.groups[m.Group]
	switch {
	case m.Op == "join":
		if m.Data == nil {
			group, err = s.node.JoinGroup(m.Group)
		} else {
			group, err = s.node.JoinSecretGroup(m.Group, m.Data)
		}
		if err == nil {
			s.groups[m.Group] = group
		}
		return err
	case group == nil:
		return fmt.Errorf("%w: this client is not in group %.40q", facade.ErrNotFound, m.Group)
	case m.Op == "tell":
		return group.Say(m.Text)
	case m.Op == "leave":
		delete(s.groups, m.Group)
		return group.Leave()
	}
	return nil
}
