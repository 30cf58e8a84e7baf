package web

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/time/rate"

	"github.com/throng/throng/gateway/web/internal/session"
)

// What a client may send. It can save up burstSeconds of each rate, for the backlog of a stalled connection.
const (
	// The largest event, or all of an entity's properties, in base 64.
	maxMessageSize = 128 << 10
	messageRate    = 120
	byteRate       = 128 << 10
	burstSeconds   = 5
)

const (
	// closeRefused tells throng.js that trying again would not help.
	closeRefused = 4403
	// The WebSocket protocol's own limit.
	maxReasonSize = 123
)

// timeouts are a field so that tests need not wait for them.
type timeouts struct {
	// A client is dropped when one write takes that long, or a ping has had no answer for that long.
	write, pong time.Duration
	// heartbeat is the time between pings, and the longest between frames.
	heartbeat time.Duration
	// closing is how long a client has to answer a close.
	closing time.Duration
}

var defaultTimeouts = timeouts{write: 10 * time.Second, pong: 15 * time.Second, heartbeat: 2 * time.Second, closing: time.Second}

// A closeReason is a WebSocket's close code, and why.
type closeReason struct {
	code   int
	reason string
}

var (
	goingAway  = &closeReason{websocket.CloseGoingAway, "the bridge has stopped"}
	notReading = &closeReason{websocket.ClosePolicyViolation, "the client does not read"}
	clientGone = &closeReason{websocket.CloseNormalClosure, "the client has gone"}
)

// A socket holds a client to its limits.
type socket struct {
	conn     *websocket.Conn
	timeouts timeouts
	// calls is closed after the last message, and end then says why.
	calls   chan []byte
	end     *closeReason
	reading sync.WaitGroup

	messages *rate.Limiter
	aborted  atomic.Bool

	mu sync.Mutex
	// The ping that awaits its pong. It is a time that the client cannot guess, so only one that reads can answer.
	ping     string
	pingedAt time.Time
}

// upgrade answers the request even if it fails. The socket calls gone once its client has stopped sending.
func upgrade(w http.ResponseWriter, r *http.Request, p timeouts, gone func()) (*socket, error) {
	// The bridge checks the origin, before it takes any call.
	upgrader := websocket.Upgrader{HandshakeTimeout: p.write, Subprotocols: []string{Protocol}, CheckOrigin: func(*http.Request) bool { return true }}
	metered := &meteredWriter{ResponseWriter: w}
	conn, err := upgrader.Upgrade(metered, r, nil)
	if err != nil {
		return nil, err
	}
	s := &socket{conn: conn, timeouts: p, calls: make(chan []byte), messages: rate.NewLimiter(messageRate, burstSeconds*messageRate)}
	answerPing := conn.PingHandler()
	conn.SetPingHandler(func(data string) error { return s.control(func() error { return answerPing(data) }) })
	conn.SetPongHandler(func(data string) error { return s.control(func() error { s.ponged(data); return nil }) })
	s.reading.Go(func() {
		s.end = s.read()
		close(s.calls)
		gone()
		// A close with input unread would reset the connection, and the reason could be lost.
		_, _ = io.Copy(io.Discard, io.LimitReader(metered.raw, burstSeconds*byteRate))
	})
	return s, nil
}

var errTooFast = errors.New("the client sends too fast")

func (s *socket) control(handle func() error) error {
	if !s.messages.Allow() {
		return errTooFast
	}
	return handle()
}

func (s *socket) read() *closeReason {
	for {
		kind, reader, err := s.conn.NextReader()
		var message []byte
		if err == nil {
			message, err = io.ReadAll(io.LimitReader(reader, maxMessageSize+1))
		}
		switch {
		case len(message) > maxMessageSize:
			return &closeReason{websocket.CloseMessageTooBig, "a message is over 128 KiB"}
		case errors.Is(err, errTooFast) || err == nil && !s.messages.Allow():
			return &closeReason{websocket.ClosePolicyViolation, errTooFast.Error()}
		case err != nil:
			_ = s.conn.NetConn().SetReadDeadline(time.Now())
			return clientGone
		case kind != websocket.TextMessage:
			return &closeReason{websocket.CloseUnsupportedData, "messages are JSON text"}
		}
		s.calls <- message
	}
}

func (s *socket) ponged(data string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if data == s.ping {
		s.ping = ""
	}
}

// checkReading pings when that is due. It returns nil while the client answers.
func (s *socket) checkReading(now time.Time) *closeReason {
	s.mu.Lock()
	waited, awaits := now.Sub(s.pingedAt), s.ping != ""
	due := !awaits && waited >= s.timeouts.heartbeat
	if due {
		s.ping, s.pingedAt = now.Format(time.RFC3339Nano), now
	}
	ping := s.ping
	s.mu.Unlock()
	switch {
	case due:
		return s.closeReasonOf(s.conn.WriteControl(websocket.PingMessage, []byte(ping), now.Add(s.timeouts.write)))
	case awaits && waited >= s.timeouts.pong:
		return notReading
	}
	return nil
}

// send blocks only its own client, whose node meanwhile holds a bounded backlog. It returns nil if the client plays on.
func (s *socket) send(f session.Frame) *closeReason {
	text, err := json.Marshal(f)
	switch {
	case err != nil:
		return &closeReason{websocket.CloseInternalServerErr, err.Error()}
	case s.aborted.Load():
		return goingAway
	}
	_ = s.conn.SetWriteDeadline(time.Now().Add(s.timeouts.write)) // It only notes the time.
	return s.closeReasonOf(s.conn.WriteMessage(websocket.TextMessage, text))
}

func (s *socket) closeReasonOf(writeErr error) *closeReason {
	cause, _ := errors.AsType[net.Error](writeErr)
	switch {
	case writeErr == nil:
		return nil
	case s.aborted.Load():
		return goingAway
	case cause != nil && cause.Timeout():
		return notReading
	}
	return clientGone
}

// abort ends a write that is under way.
func (s *socket) abort() {
	s.aborted.Store(true)
	_ = s.conn.NetConn().SetWriteDeadline(time.Now().Add(s.timeouts.closing))
}

func (s *socket) close(end *closeReason) {
	by := time.Now().Add(s.timeouts.closing)
	reason := strings.ToValidUTF8(end.reason[:min(len(end.reason), maxReasonSize)], "")
	_ = s.conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(end.code, reason), by) // It may have gone.
	defer time.AfterFunc(time.Until(by), func() { _ = s.conn.Close() }).Stop()
	for open := true; open; {
		_, open = <-s.calls
	}
	s.reading.Wait()
	_ = s.conn.Close()
}
