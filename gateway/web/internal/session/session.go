// Package session carries out a page's calls on a node, and tells the page what happens. It is the same whether the node runs in
// a bridge or in the page's own worker. docs/web-protocol.md has the messages. It imports only facade.
package session

import (
	"time"

	"github.com/throng/throng/facade"
)

const (
	// Some clients take no message over 1 MB, so a frame ends once its events have about this many bytes.
	frameSize = 256 << 10
	// The node bounds what is on its way, but not how often a page asks for the same thing.
	maxWaiting = 4096

	// A page extrapolates poses between frames.
	visibleFrame, hiddenFrame = time.Second / 30, time.Second
)

// Config describes a session.
type Config struct {
	// MaxEntities bounds those that the page spawns or claims.
	MaxEntities int
	// Tolerance is how far a page's replica may stray from its node's before a new pose is sent.
	Tolerance float64
	// CutOff, unless it is empty, is all that the page is told of why its node is offline.
	CutOff string
}

// A Session is a page and its node. One goroutine does all its work.
type Session struct {
	node   *facade.Node
	config Config

	// By the numbers that the page knows them by.
	entities map[uint32]*own
	numbers  map[facade.EntityID]uint32
	// The last number that an entity from another peer was given, and the latest that have gone to one.
	acquired uint32
	released []uint32
	groups   map[string]*facade.Group
	rooms    map[facade.RoomID]*facade.Room

	// The calls that wait for an event of the node's, by what they wait for, and the answers to those that it has settled.
	waiting      map[any][]uint32
	ousted       error
	waitingCount int
	answers      []Notice

	mirror mirror
	// A hidden tab draws nothing, so its poses are renewed seldom.
	hidden  bool
	posedAt time.Time
}

// What calls wait for, beside a facade.MessageID, RequestID or RoomID.
type (
	fetch struct {
		entity facade.EntityID
		name   string
	}
	explanation facade.EntityID
	handOver    facade.EntityID
	roomList    struct{}
)

// New returns a session, whose first frame is Welcome.
func New(node *facade.Node, config Config) *Session {
	return &Session{
		node: node, config: config, entities: map[uint32]*own{}, numbers: map[facade.EntityID]uint32{}, groups: map[string]*facade.Group{},
		rooms: map[facade.RoomID]*facade.Room{}, waiting: map[any][]uint32{}, mirror: newMirror(config.Tolerance),
	}
}

// A Frame is all that a page is sent. Its poses follow its events.
type Frame struct {
	Events []Notice `json:"events,omitempty"`
	Poses  []Row    `json:"poses,omitempty"`
	// Time is the world's, in seconds.
	Time float64 `json:"time,omitzero"`
}

// Empty reports whether the frame has nothing to say but the time.
func (f *Frame) Empty() bool { return len(f.Events)+len(f.Poses) == 0 }

// Frame makes one of some notices.
func (s *Session) Frame(notices ...Notice) Frame {
	return Frame{Events: notices, Time: s.node.WorldTime().Seconds()}
}

// FrameEvery is how often Poll is due while the node has no events.
func (s *Session) FrameEvery() time.Duration {
	if s.hidden {
		return hiddenFrame
	}
	return visibleFrame
}

// Ousted returns an error once another node has taken the key, which trying again does not mend.
func (s *Session) Ousted() error { return s.ousted }

// Welcome tells the page its id.
func (s *Session) Welcome() Frame { return s.Frame(Notice{Type: "welcome", Peer: s.node.ID()}) }

// Poll yields what has happened since the last call. Only the last frame may be empty.
func (s *Session) Poll(yield func(Frame) bool) {
	f, size := s.Frame(), 0
	for _, event := range s.node.Poll() {
		if n, known := s.noticeOf(event); known {
			s.answers = append([]Notice{n}, s.answers...)
		}
		for _, n := range s.answers {
			n.decodeValues()
			f.Events, size = append(f.Events, n), size+n.size()
		}
		if s.answers = nil; size > frameSize {
			if !yield(f) {
				return
			}
			f, size = s.Frame(), 0
		}
	}
	f.Events, s.answers = append(append(f.Events, s.answers...), s.newlyReady()...), nil
	if now := s.node.Now(); !s.hidden || now.Sub(s.posedAt) >= hiddenFrame/2 {
		f.Poses, s.posedAt = s.mirror.strayed(s.node), now
	}
	yield(f)
}

// await has a call wait, unless it has failed at once.
func (s *Session) await(what any, m *call, err error) error {
	if err != nil {
		return err
	}
	s.waiting[what] = append(s.waiting[what], m.Number)
	s.waitingCount++
	return errPending
}

// settle answers the calls that have waited for something.
func (s *Session) settle(what any, done Notice, err error) {
	for _, call := range s.waiting[what] {
		if done.Type, done.Call = "done", call; err != nil {
			s.answers = append(s.answers, failed(call, err))
		} else if call != 0 {
			s.answers = append(s.answers, done)
		}
	}
	s.waitingCount -= len(s.waiting[what])
	delete(s.waiting, what)
}
