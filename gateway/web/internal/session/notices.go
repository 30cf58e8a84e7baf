package session

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"github.com/throng/throng/facade"
)

// A Notice is an event as a page gets it. Fields that are zero are left out, but for empty Data.
type Notice struct {
	Type string `json:"type"`
	Call uint32 `json:"call,omitzero"`
	// Replica is the bridge's number for one, and Entity the page's for one of its own.
	Replica uint32          `json:"replica,omitzero"`
	Entity  uint32          `json:"entity,omitzero"`
	ID      facade.EntityID `json:"id,omitzero"`
	Target  facade.EntityID `json:"target,omitzero"`
	Peer    facade.PeerID   `json:"peer,omitzero"`

	Scene      string            `json:"scene,omitzero"`
	Kind       string            `json:"kind,omitzero"`
	Radius     float64           `json:"radius,omitzero"`
	Pose       *pose             `json:"pose,omitzero"`
	Properties map[string][]byte `json:"properties,omitempty"`

	Name   string  `json:"name,omitzero"`
	Data   []byte  `json:"data,omitzero"`
	Age    float64 `json:"age,omitzero"`
	Scope  string  `json:"scope,omitzero"`
	Group  string  `json:"group,omitzero"`
	Text   string  `json:"text,omitzero"`
	Count  int     `json:"count,omitzero"`
	Online bool    `json:"online,omitzero"`
	Code   string  `json:"code,omitzero"`
	Reason string  `json:"reason,omitzero"`

	// Value and Values are what Data and Properties say, where those are typed.
	Value  json.RawMessage            `json:"value,omitzero"`
	Values map[string]json.RawMessage `json:"values,omitempty"`

	Room    facade.RoomID             `json:"room,omitzero"`
	Members []facade.PeerID           `json:"members,omitempty"`
	Rooms   []roomInfo                `json:"rooms,omitempty"`
	Past    map[facade.EntityID]*pose `json:"past,omitempty"`
	Links   []link                    `json:"links,omitempty"`

	// blob says that Data is no value, however it looks.
	blob bool
}

type link struct {
	Peer      facade.PeerID `json:"peer"`
	Path      string        `json:"path"`
	RoundTrip float64       `json:"roundTrip"`
	Loss      float64       `json:"loss"`
}

// A notice's ids and keys take about noticeOverhead bytes, and JSON may write one of text as longestEscape.
const noticeOverhead, longestEscape = 256, 6

func (n *Notice) size() int {
	size := noticeOverhead + len(n.Data) + len(n.Value) + longestEscape*len(n.Text+n.Name+n.Group+n.Scene+n.Kind)
	for name, value := range n.Properties {
		size += longestEscape*len(name) + len(value) + len(n.Values[name])
	}
	return size
}

var codes = []struct {
	err  error
	code string
}{
	{facade.ErrTooLarge, "too-large"}, {facade.ErrInvalid, "invalid"}, {facade.ErrBusy, "busy"}, {facade.ErrNotFound, "not-found"},
	{facade.ErrNotOwner, "not-owner"}, {facade.ErrRefused, "refused"}, {facade.ErrUnreachable, "unreachable"}, {facade.ErrClosed, "closed"},
	{facade.ErrFull, "full"},
}

func failed(call uint32, err error) Notice {
	for _, c := range codes {
		if errors.Is(err, c.err) {
			return Notice{Type: "failed", Call: call, Code: c.code, Reason: strings.TrimPrefix(err.Error(), facade.ErrInvalid.Error()+": ")}
		}
	}
	return Notice{Type: "failed", Call: call, Code: "failed", Reason: err.Error()}
}

func (n *Notice) describe(r *facade.Replica) {
	n.ID, n.Scene, n.Kind, n.Radius, n.Pose, n.Properties = r.ID, r.Scene, r.Kind, r.Radius, (*pose)(&r.Pose), maps.Collect(r.Properties())
}

// noticeOf reports false for an event that the page gets no notice of, beside the answers that it settles.
func (s *Session) noticeOf(event facade.Event) (n Notice, known bool) {
	switch e := event.(type) {
	case facade.Appeared:
		n = Notice{Type: "appeared", Replica: s.mirror.add(&e.Replica, s.node.Now()), Peer: e.Replica.Owner}
		n.describe(&e.Replica)
		return n, true
	case facade.Vanished:
		return Notice{Type: "vanished", Replica: s.mirror.remove(e.Replica.ID), Reason: e.Reason.String()}, true
	case facade.Changed:
		return Notice{Type: "changed", Replica: s.mirror.number(e.Replica.ID), Name: e.Name, Data: e.Value}, true
	case facade.OwnerChanged:
		return Notice{Type: "owner", Replica: s.mirror.number(e.Replica.ID), Peer: e.Replica.Owner}, true
	case facade.Emitted:
		return Notice{Type: "emitted", Replica: s.mirror.number(e.Replica.ID), Name: e.Name, Data: e.Data, Age: e.Age.Seconds()}, true
	case facade.Received:
		return Notice{Type: "received", Peer: e.From, Target: e.Entity, Name: e.Name, Data: e.Data, Age: e.Age.Seconds()}, true
	case facade.Chat:
		return Notice{Type: "chat", Scope: e.Scope.String(), Peer: e.From, Replica: s.mirror.number(e.Entity), Group: e.Group, Text: e.Text}, true
	case facade.Delivered:
		s.settle(e.ID, Notice{}, nil)
	case facade.Undelivered:
		if e.ID != 0 {
			s.settle(e.ID, Notice{}, e.Err)
			break
		}
		n = failed(0, e.Err)
		n.Type, n.Peer, n.Target, n.Name = "undelivered", e.To, e.Entity, e.Name
		return n, true
	case facade.Answered:
		s.settle(e.ID, Notice{Data: e.Data}, e.Err)
	case facade.Fetched:
		s.settle(fetch{e.ID, e.Name}, Notice{blob: true, Data: e.Data}, e.Err)
	case facade.Explained:
		s.settle(explanation(e.ID), Notice{Text: e.Cause.String()}, nil)
	case facade.PresenceChanged:
		return Notice{Type: "presence", Peer: e.Peer, Online: e.Online}, true
	case facade.Missed:
		return Notice{Type: "missed", Count: e.Count}, true
	case facade.GroupMissed:
		return Notice{Type: "missed", Count: e.Count, Group: e.Group, Peer: e.From}, true
	case facade.StatusChanged:
		if errors.Is(e.Err, facade.ErrKeyInUse) {
			s.ousted = e.Err
		}
		if n = (Notice{Type: "status", Online: e.Online}); e.Err != nil {
			n.Reason = cmp.Or(s.config.CutOff, e.Err.Error())
		}
		return n, true
	default:
		if n, known = s.noticeOfOwn(event); !known {
			return s.noticeOfRoom(event)
		}
		return n, true
	}
	return n, false
}
