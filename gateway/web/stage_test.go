package web

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/gateway/web/internal/session"
)

// longest is only ever used up by a test that fails.
const longest = 30 * time.Second

// A stage is a bridge to a world on loopback, whose founder plays natively.
type stage struct {
	*testing.T
	native *facade.Node
	bridge *Bridge
	url    string
}

func newStage(t *testing.T, config Config, adjust ...func(*timeouts)) *stage {
	t.Helper()
	t.Parallel()
	world := facade.Config{World: "meadow", Listen: "127.0.0.1:0", Upstream: 10e6, Downstream: 10e6}
	native, err := facade.Join(t.Context(), world)
	must(t, err)
	if world.Seeds, world.DeclineServing = []string{native.Addr()}, true; config.Join == nil {
		config.Join = func(r *http.Request) (*facade.Node, error) { return facade.Join(r.Context(), world) }
	}
	bridge, err := New(config)
	must(t, err)
	for _, change := range adjust {
		change(&bridge.timeouts)
	}
	server := httptest.NewServer(bridge)
	t.Cleanup(func() {
		bridge.Close()
		server.Close()
		_ = native.Close()
	})
	return &stage{t, native, bridge, "ws" + strings.TrimPrefix(server.URL, "http") + "/peer"}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// A page speaks the protocol by hand.
type page struct {
	*testing.T
	conn   *websocket.Conn
	peer   facade.PeerID
	events []session.Notice
	poses  map[uint32]facade.Pose
}

func (s *stage) dial(header http.Header) *page {
	s.Helper()
	conn, answer, err := (&websocket.Dialer{Subprotocols: []string{Protocol}}).Dial(s.url, header)
	must(s, err)
	must(s, answer.Body.Close())
	s.Cleanup(func() { _ = conn.Close() })
	must(s, conn.SetReadDeadline(time.Now().Add(longest)))
	return &page{T: s.T, conn: conn, poses: map[uint32]facade.Pose{}}
}

func (s *stage) open() *page {
	s.Helper()
	p := s.dial(nil)
	p.peer = p.await("welcome").Peer
	return p
}

func (p *page) read() error {
	var f session.Frame
	_, text, err := p.conn.ReadMessage()
	if err == nil {
		must(p, json.Unmarshal(text, &f))
	}
	p.events = append(p.events, f.Events...)
	for _, r := range f.Poses {
		p.poses[r.Number] = r.Pose()
	}
	return err
}

// await takes the first event of any of some types.
func (p *page) await(types string) session.Notice {
	p.Helper()
	for {
		for i, n := range p.events {
			if strings.Contains(types, n.Type) {
				p.events = append(p.events[:i], p.events[i+1:]...)
				return n
			}
		}
		if err := p.read(); err != nil {
			p.Fatalf("no %s came, only %+v: %v", types, p.events, err)
		}
	}
}

func (p *page) try(message string) session.Notice {
	p.Helper()
	must(p, p.conn.WriteMessage(websocket.TextMessage, []byte(message)))
	return p.await("done failed")
}

// call takes the inside of an object.
func (p *page) call(fields string) session.Notice {
	p.Helper()
	answer := p.try(`{"call":7,` + fields + `}`)
	if answer.Type != "done" || answer.Call != 7 {
		p.Fatalf("%s: %+v", fields, answer)
	}
	return answer
}

func (p *page) expectClose(code int, reason string) {
	p.Helper()
	err := p.read()
	for err == nil {
		err = p.read()
	}
	if !websocket.IsCloseError(err, code) || !strings.Contains(err.Error(), reason) {
		p.Errorf("closed with %v; want %d, %s", err, code, reason)
	}
}

func awaitNative[E facade.Event](s *stage) E {
	s.Helper()
	for end := time.After(longest); ; {
		select {
		case <-s.native.Pending():
		case <-end:
			s.Fatalf("the native peer got no %T", *new(E))
		}
		for _, event := range s.native.Poll() {
			if wanted, ok := event.(E); ok {
				return wanted
			}
		}
	}
}
