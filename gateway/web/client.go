package web

import (
	"context"
	"time"

	"github.com/throng/throng/facade"
)

const (
	frameEvery = time.Second / 30
	// Some clients take no message over 1 MB, so a frame ends once its events have about this many bytes.
	frameSize = 256 << 10
)

// A client is a page and its node. One goroutine does all its work.
type client struct {
	node   *facade.Node
	socket *socket
	config *Config

	// By the numbers that the page has given them.
	entities map[uint32]*own
	groups   map[string]*facade.Group
	// The calls that wait for an event of the node's.
	whispers map[facade.MessageID]uint32
	requests map[facade.RequestID]uint32

	mirror mirror
	sentAt time.Time
}

type own struct {
	*facade.Entity
	toldReady bool
}

func newClient(node *facade.Node, s *socket, config *Config) *client {
	return &client{
		node: node, socket: s, config: config, entities: map[uint32]*own{}, groups: map[string]*facade.Group{},
		whispers: map[facade.MessageID]uint32{}, requests: map[facade.RequestID]uint32{}, mirror: newMirror(config.Tolerance),
	}
}

// A frame is all that a bridge sends. Its poses follow its events.
type frame struct {
	Events []notice `json:"events,omitempty"`
	Poses  []row    `json:"poses,omitempty"`
}

func (c *client) run(bridge context.Context) *ending {
	defer context.AfterFunc(bridge, c.socket.abort)()
	frames := time.NewTicker(frameEvery)
	defer frames.Stop()
	end := c.tell(notice{Type: "welcome", Peer: c.node.ID()})
	for end == nil {
		select {
		case <-bridge.Done():
			return goingAway
		case message, open := <-c.socket.calls:
			if !open {
				return c.socket.end
			}
			if answer, due := c.handle(message); due {
				end = c.tell(answer)
			}
		case <-frames.C:
			if end = c.socket.checkReading(time.Now()); end == nil {
				end = c.sendFrame()
			}
		}
	}
	return end
}

func (c *client) tell(n notice) *ending { return c.socket.send(frame{Events: []notice{n}}) }

func (c *client) sendFrame() *ending {
	var f frame
	size := 0
	for _, event := range c.node.Poll() {
		if n, known := c.noticeOf(event); known {
			f.Events, size = append(f.Events, n), size+n.size()
		}
		if size > frameSize {
			if end := c.socket.send(f); end != nil {
				return end
			}
			f, size = frame{}, 0
		}
	}
	for number, e := range c.entities {
		if !e.toldReady && e.Ready() {
			f.Events, e.toldReady = append(f.Events, notice{Type: "ready", Entity: number}), true
		}
	}
	f.Poses = c.mirror.strayed(c.node)
	if len(f.Events)+len(f.Poses) == 0 && time.Since(c.sentAt) < c.socket.patience.heartbeat {
		return nil
	}
	c.sentAt = time.Now()
	return c.socket.send(f)
}
