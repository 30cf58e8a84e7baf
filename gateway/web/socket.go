package web

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/time/rate"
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
	// The system would otherwise hold megabytes, and so minutes, for a client that has stopped reading.
	sendBuffer = 256 << 10
)

// patience is a field so that tests need not wait for it.
type patience struct {
	// A client is dropped when one write takes that long, or a ping has had no answer for that long.
	write, pong time.Duration
	// heartbeat is the time between pings, and the longest between frames.
	heartbeat time.Duration
	// farewell is how long a client has to answer a close.
	farewell time.Duration
}

var usualPatience = patience{write: 10 * time.Second, pong: 15 * time.Second, heartbeat: 2 * time.Second, farewell: time.Second}

// An ending is a WebSocket's close code, and why.
type ending struct {
	code   int
	reason string
}

var (
	goingAway = &ending{websocket.CloseGoingAway, "the bridge has stopped"}
	deaf      = &ending{websocket.ClosePolicyViolation, "the client does not read"}
	hungUp    = &ending{websocket.CloseNormalClosure, "the client has gone"}
)

// A socket holds a client to its limits.
type socket struct {
	conn     *websocket.Conn
	patience patience
	// calls is closed after the last message, and end then says why.
	calls   chan []byte
	end     *ending
	reading sync.WaitGroup

	messages, bytes *rate.Limiter

	mu sync.Mutex
	// The ping that awaits its pong. It is a time that the client cannot guess, so only one that reads can answer.
	ping     string
	pingedAt time.Time
}

func newSocket(conn *websocket.Conn, p patience) *socket {
	if tcp, ok := conn.NetConn().(*net.TCPConn); ok {
		_ = tcp.SetWriteBuffer(sendBuffer) // The pings find such a client too.
	}
	s := &socket{
		conn: conn, patience: p, calls: make(chan []byte),
		messages: rate.NewLimiter(messageRate, burstSeconds*messageRate), bytes: rate.NewLimiter(byteRate, burstSeconds*byteRate),
	}
	answerPing := conn.PingHandler()
	conn.SetPingHandler(func(data string) error { return s.control(func() error { return answerPing(data) }) })
	conn.SetPongHandler(func(data string) error { return s.control(func() error { s.ponged(data); return nil }) })
	s.reading.Go(func() {
		s.end = s.read()
		close(s.calls)
		// A close with input unread would reset the connection, and the reason could be lost.
		_, _ = io.Copy(io.Discard, io.LimitReader(conn.NetConn(), burstSeconds*byteRate))
	})
	return s
}

var errTooFast = errors.New("the client sends too fast")

func (s *socket) control(handle func() error) error {
	if !s.messages.Allow() {
		return errTooFast
	}
	return handle()
}

func (s *socket) read() *ending {
	for {
		kind, reader, err := s.conn.NextReader()
		var message []byte
		if err == nil {
			message, err = io.ReadAll(io.LimitReader(reader, maxMessageSize+1))
		}
		switch {
		case len(message) > maxMessageSize:
			return &ending{websocket.CloseMessageTooBig, "a message is over 128 KiB"}
		case errors.Is(err, errTooFast) || err == nil && !(s.messages.Allow() && s.bytes.AllowN(time.Now(), len(message))):
			return &ending{websocket.ClosePolicyViolation, errTooFast.Error()}
		case err != nil:
			_ = s.conn.NetConn().SetReadDeadline(time.Now())
			return hungUp
		case kind != websocket.TextMessage:
			return &ending{websocket.CloseUnsupportedData, "messages are JSON text"}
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

// checkReading pings when that is due, and reports whether the client still answers.
func (s *socket) checkReading(now time.Time) bool {
	s.mu.Lock()
	waited, awaits := now.Sub(s.pingedAt), s.ping != ""
	due := !awaits && waited >= s.patience.heartbeat
	if due {
		s.ping, s.pingedAt = now.Format(time.RFC3339Nano), now
	}
	ping := s.ping
	s.mu.Unlock()
	if due {
		return s.conn.WriteControl(websocket.PingMessage, []byte(ping), now.Add(s.patience.write)) == nil
	}
	return !awaits || waited < s.patience.pong
}

// send blocks only its own client, whose node meanwhile holds a bounded backlog.
func (s *socket) send(message any) bool {
	text, err := json.Marshal(message)
	if err != nil {
		panic(err) // Poses are finite, and the rest is text.
	}
	return s.conn.SetWriteDeadline(time.Now().Add(s.patience.write)) == nil && s.conn.WriteMessage(websocket.TextMessage, text) == nil
}

// abort ends a write that is under way.
func (s *socket) abort() { _ = s.conn.NetConn().SetWriteDeadline(time.Now().Add(s.patience.farewell)) }

func (s *socket) close(end *ending) {
	by := time.Now().Add(s.patience.farewell)
	reason := strings.ToValidUTF8(end.reason[:min(len(end.reason), maxReasonSize)], "")
	_ = s.conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(end.code, reason), by) // It may have gone.
	defer time.AfterFunc(time.Until(by), func() { _ = s.conn.Close() }).Stop()
	for open := true; open; {
		_, open = <-s.calls
	}
	s.reading.Wait()
	_ = s.conn.Close()
}
