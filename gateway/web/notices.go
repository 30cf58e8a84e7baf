package web

import (
	"errors"
	"maps"
	"strings"

	"github.com/throng/throng/facade"
)

// A notice is an event as a page gets it. Fields that are zero are left out, but for empty Data.
type notice struct {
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
}

// A notice's ids and keys take about noticeOverhead bytes, and JSON may write one of text as longestEscape.
const noticeOverhead, longestEscape = 256, 6

func (n *notice) size() int {
	size := noticeOverhead + len(n.Data) + longestEscape*len(n.Text+n.Name+n.Group+n.Scene+n.Kind)
	for name, value := range n.Properties {
		size += longestEscape*len(name) + len(value)
	}
	return size
}

var codes = []struct {
	err  error
	code string
}{
	{facade.ErrTooLarge, "too-large"}, {facade.ErrInvalid, "invalid"}, {facade.ErrBusy, "busy"}, {facade.ErrNotFound, "not-found"},
	{facade.ErrNotOwner, "not-owner"}, {facade.ErrRefused, "refused"}, {facade.ErrUnreachable, "unreachable"}, {facade.ErrClosed, "closed"},
}

func failed(call uint32, err error) notice {
	for _, c := range codes {
		if errors.Is(err, c.err) {
			return notice{Type: "failed", Call: call, Code: c.code, Reason: strings.TrimPrefix(err.Error(), facade.ErrInvalid.Error()+": ")}
		}
	}
	return notice{Type: "failed", Call: call, Code: "failed", Reason: err.Error()}
}

// settle answers a call that has waited.
func settle[ID comparable](waiting map[ID]uint32, id ID, data []byte, err error) (notice, bool) {
	call := waiting[id]
	if delete(waiting, id); err != nil {
		return failed(call, err), true
	}
	return notice{Type: "done", Call: call, Data: data}, call != 0
}

func (c *client) noticeOf(event facade.Event) (n notice, known bool) {
	switch e := event.(type) {
	case facade.Appeared:
		r := &e.Replica
		return notice{
			Type: "appeared", Replica: c.mirror.add(r, c.node.Now()), ID: r.ID, Peer: r.Owner, Scene: r.Scene, Kind: r.Kind, Radius: r.Radius,
			Pose: (*pose)(&r.Pose), Properties: maps.Collect(r.Properties()),
		}, true
	case facade.Vanished:
		return notice{Type: "vanished", Replica: c.mirror.remove(e.Replica.ID), Reason: e.Reason.String()}, true
	case facade.Changed:
		return notice{Type: "changed", Replica: c.mirror.number(e.Replica.ID), Name: e.Name, Data: e.Value}, true
	case facade.OwnerChanged:
		return notice{Type: "owner", Replica: c.mirror.number(e.Replica.ID), Peer: e.Replica.Owner}, true
	case facade.Emitted:
		return notice{Type: "emitted", Replica: c.mirror.number(e.Replica.ID), Name: e.Name, Data: e.Data, Age: e.Age.Seconds()}, true
	case facade.Received:
		return notice{Type: "received", Peer: e.From, Target: e.Entity, Name: e.Name, Data: e.Data, Age: e.Age.Seconds()}, true
	case facade.Chat:
		return notice{Type: "chat", Scope: e.Scope.String(), Peer: e.From, Replica: c.mirror.number(e.Entity), Group: e.Group, Text: e.Text}, true
	case facade.Delivered:
		return settle(c.whispers, e.ID, nil, nil)
	case facade.Undelivered:
		if e.ID != 0 {
			return settle(c.whispers, e.ID, nil, e.Err)
		}
		n = failed(0, e.Err)
		n.Type, n.Peer, n.Target, n.Name = "undelivered", e.To, e.Entity, e.Name
		return n, true
	case facade.Answered:
		return settle(c.requests, e.ID, e.Data, e.Err)
	case facade.ViewIncomplete:
		for number, held := range c.entities {
			if held.ID() == e.ID {
				return notice{Type: "incomplete", Entity: number}, true
			}
		}
	case facade.Missed:
		return notice{Type: "missed", Count: e.Count}, true
	case facade.GroupMissed:
		return notice{Type: "missed", Count: e.Count, Group: e.Group, Peer: e.From}, true
	case facade.StatusChanged:
		if n = (notice{Type: "status", Online: e.Online}); e.Err != nil {
			n.Reason = "the bridge is cut off from the world" // The error itself names the bridge's seeds.
		}
		return n, true
	}
	return n, false
}
