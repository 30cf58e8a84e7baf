package web

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/origin"
)

const spawnOne = `"op":"spawn","entity":1,"kind":"avatar","interest":100,"properties":{"name":"YW5u"}`

func TestAPageAndANativePeerPlayTogether(t *testing.T) {
	s := newStage(t, Config{})
	far := facade.Vec{X: 1e8 + 0.25}
	cart, err := s.native.Spawn(facade.EntityConfig{Kind: "cart", Interest: 100, Pose: facade.Pose{Position: far}})
	must(t, err)
	p := s.open()
	id := p.call(spawnOne + `,"pose":[1e8,2,3]`).ID
	if r := awaitNative[facade.Appeared](s).Replica; r.ID != id || r.Owner != p.peer || string(r.Property("name")) != "ann" || math.Round(r.Pose.Position.Z) != 3 {
		t.Errorf("the native peer sees %+v", r)
	}
	seen := p.await("appeared")
	if seen.ID != cart.ID() || seen.Kind != "cart" || math.Abs(seen.Pose.Position.X-far.X) > 0.1 || p.await("ready").Entity != 1 {
		t.Errorf("the page sees %+v", seen)
	}

	must(t, cart.Teleport("", facade.Pose{Position: facade.Vec{X: 1e8, Y: 50}, Rotation: facade.Quat{Z: 1}}))
	for p.poses[seen.Replica].Position.Y < 49 || math.Abs(p.poses[seen.Replica].Rotation.Z) < 0.99 {
		must(t, p.read())
	}
	// An empty value is not a deletion.
	for _, value := range [][]byte{{0, 255}, {}, nil} {
		must(t, cart.Set("load", value))
		if n := p.await("changed"); n.Replica != seen.Replica || !bytes.Equal(n.Data, value) || (n.Data == nil) != (value == nil) {
			t.Errorf("set to %#v: %+v", value, n)
		}
	}
	p.call(`"op":"emit","entity":1,"name":"wave","data":"aGk="`)
	if e := awaitNative[facade.Emitted](s); e.Name != "wave" || string(e.Data) != "hi" {
		t.Errorf("%+v", e)
	}
	p.call(fmt.Sprintf(`"op":"send","target":"%s","name":"push"`, cart.ID()))
	if e := awaitNative[facade.Received](s); e.Entity != cart.ID() {
		t.Errorf("%+v", e)
	}
	must(t, p.conn.Close())
	if e := awaitNative[facade.Vanished](s); e.Reason != facade.OwnerLeft {
		t.Errorf("%+v", e)
	}
}

func TestBadCallsFailAndThePagePlaysOn(t *testing.T) {
	p := newStage(t, Config{MaxEntities: 1}).open()
	p.call(spawnOne)
	for message, code := range map[string]string{
		``: "invalid", `[]`: "invalid", `null`: "invalid", `{"op":"say"} {}`: "invalid", `{"op":"fly"}`: "invalid",
		`{"op":"say","entity":1,"txt":"a"}`: "invalid", `{"op":"say","entity":-1}`: "invalid", `{"op":"say","entity":2}`: "not-found",
		`{"op":"spawn","entity":1}`: "invalid", `{"op":"spawn","entity":2}`: "too-large",
		`{"op":"move","poses":[[1,2,3]]}`: "invalid", `{"op":"move","poses":[[1,null,0,0]]}`: "invalid", `{"op":"move","poses":[null]}`: "invalid",
		`{"op":"move","poses":[[1,1e999,0,0]]}`: "invalid", `{"op":"move","poses":[[1.5,0,0,0]]}`: "not-found",
		`{"op":"move","poses":[[1,0,0,0],[1,0,0,0]]}`: "too-large", `{"op":"interest","entity":1,"interest":-1}`: "invalid",
		`{"op":"set","entity":1,"name":"a","data":"!"}`: "invalid", `{"op":"whisper","peer":"ann"}`: "invalid", `{"op":"tell","group":"g"}`: "not-found",
		`{"op":"say","entity":1,"text":"` + strings.Repeat("a", facade.MaxTextSize+1) + `"}`: "too-large",
	} {
		if n := p.try(message); n.Code != code || n.Reason == "" {
			t.Errorf("%.60s: %+v; want %s", message, n, code)
		}
	}
	if n := p.try(`{"call":3,"op":"set","entity":"one"}`); n.Call != 3 {
		t.Errorf("%+v", n)
	}
	p.call(`"op":"despawn","entity":1`)
	p.call(spawnOne)
}

func TestAClientBeyondItsLimitsIsToldAndDropped(t *testing.T) {
	s := newStage(t, Config{})
	move := `{"op":"move"}`
	for _, c := range []struct {
		kind, size, count, code int
		reason                  string
	}{
		{websocket.TextMessage, maxMessageSize + 1, 1, websocket.CloseMessageTooBig, "128 KiB"},
		{websocket.TextMessage, len(move), 20 * messageRate, websocket.ClosePolicyViolation, "too fast"},
		{websocket.TextMessage, maxMessageSize, 9, websocket.ClosePolicyViolation, "too fast"},
		{websocket.PongMessage, len(move), 20 * messageRate, websocket.ClosePolicyViolation, "too fast"},
		{websocket.BinaryMessage, len(move), 1, websocket.CloseUnsupportedData, "JSON"},
	} {
		p := s.open()
		for range c.count {
			_ = p.conn.WriteMessage(c.kind, []byte(move+strings.Repeat(" ", c.size-len(move)))) // It may be closed by now.
		}
		p.expectClose(c.code, c.reason)
	}
}

func TestEmptyFramesCountTowardsAClientsRate(t *testing.T) {
	p := newStage(t, Config{}).open()
	// A masked text frame that is not the last, and then its continuations.
	frames := append([]byte{1, 0x80, 0, 0, 0, 0}, bytes.Repeat([]byte{0, 0x80, 0, 0, 0, 0}, 200_000)...)
	_, _ = p.conn.NetConn().Write(frames) // It may be closed by now.
	p.expectClose(websocket.ClosePolicyViolation, "too fast")
}

func TestAClientThatDoesNotReadIsDroppedAndHoldsUpNobody(t *testing.T) {
	for _, size := range []int{0, facade.MaxReliableSize} {
		t.Run(fmt.Sprint(size, " bytes an event"), func(t *testing.T) {
			s := newStage(t, Config{}, func(p *timeouts) {
				// A flood must end it through a blocked write, and silence through the pings.
				if p.heartbeat, p.write, p.pong = 100*time.Millisecond, 3*time.Second, longest; size == 0 {
					p.pong = 3 * time.Second
				}
			})
			horn, err := s.native.Spawn(facade.EntityConfig{})
			must(t, err)
			stuck, p := s.open(), s.open()
			for _, each := range []*page{stuck, p} {
				must(t, each.conn.WriteMessage(websocket.TextMessage, []byte("{"+spawnOne+"}")))
			}
			for !strings.Contains(fmt.Sprint(stuck.events), "appeared") || strings.Count(fmt.Sprint(p.events), "appeared") < 2 {
				must(t, errors.Join(stuck.read(), p.read()))
			}
			for !strings.Contains(fmt.Sprint(p.events), "vanished") {
				if err := horn.Emit("honk", make([]byte, size), facade.Reliable); !errors.Is(err, facade.ErrBusy) {
					p.await("emitted")
				}
				must(t, p.read())
			}
		})
	}
}

func TestOrigins(t *testing.T) {
	s := newStage(t, Config{Origins: []string{"https://Game.example.org:443/"}})
	own := strings.TrimSuffix(strings.TrimPrefix(s.url, "ws://"), "/peer")
	for _, c := range []struct {
		origin, host string
		allowed      bool
	}{
		{"http://" + own, own, true}, {"https://game.example.org", own, true}, {"http://localhost:80", "localhost:80", true},
		{"http://game.example.org", own, false}, {"https://game.example.org.example.com", own, false}, {"null", own, false},
		{"http://127.0.0.1:1", own, false}, {"http://rebound.example.com", "rebound.example.com", false},
	} {
		p := s.dial(http.Header{"Origin": {c.origin}, "Host": {c.host}})
		if c.allowed {
			p.await("welcome")
		} else if p.expectClose(websocket.ClosePolicyViolation, "origin"); len(p.events) > 0 {
			t.Errorf("%+v: it was told %+v", c, p.events)
		}
	}
	for _, site := range []string{"game.example.org", "https://game.example.org/play", "https://*.example.org", "null", ""} {
		if _, err := origin.Parse([]string{site}); !errors.Is(err, facade.ErrInvalid) {
			t.Errorf("%q: %v", site, err)
		}
	}
}

func TestAFullOrClosingBridgeSaysSo(t *testing.T) {
	s := newStage(t, Config{MaxClients: 1})
	first := s.open()
	second := s.dial(nil)
	second.expectClose(websocket.CloseTryAgainLater, "full")
	s.bridge.Close()
	first.expectClose(websocket.CloseGoingAway, "stopped")
}

func TestOnlyARefusalIsShownToThePage(t *testing.T) {
	s := newStage(t, Config{Join: func(r *http.Request) (*facade.Node, error) {
		if r.Header.Get("Cookie") == "" {
			return nil, fmt.Errorf("%w: log in first%s", facade.ErrRefused, strings.Repeat("é", 100))
		}
		return nil, errors.New("the login database is down")
	}})
	p := s.dial(nil)
	p.expectClose(closeRefused, "log in first")
	p = s.dial(http.Header{"Cookie": {"a=b"}})
	p.expectClose(websocket.CloseTryAgainLater, "could not join")
}

func TestClaimsThatAreUnderWayCountTowardsTheLimit(t *testing.T) {
	s := newStage(t, Config{MaxEntities: 2})
	p := s.open()
	p.call(spawnOne)
	var claims []string
	for range 3 {
		ball, err := s.native.Spawn(facade.EntityConfig{Claimable: true})
		must(t, err)
		p.await("appeared")
		claims = append(claims, fmt.Sprintf(`{"call":1,"op":"claim","target":"%s"}`, ball.ID()))
	}
	for _, claim := range claims {
		must(t, p.conn.WriteMessage(websocket.TextMessage, []byte(claim)))
	}
	codes := map[string]int{}
	for range claims {
		codes[p.await("done failed").Code]++
	}
	if codes[""] != 1 || codes["too-large"] != 2 {
		t.Errorf("the claims have ended in %v", codes)
	}
}
