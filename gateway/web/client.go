package web

import (
	"context"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/gateway/web/internal/session"
)

const frameEvery = time.Second / 30

// run joins a page's socket to its node, until either ends.
func (b *Bridge) run(socket *socket, node *facade.Node) *closeReason {
	defer context.AfterFunc(b.ctx, socket.abort)()
	// The node's own error would name the bridge's seeds.
	s := session.New(node, session.Config{MaxEntities: b.config.MaxEntities, Tolerance: b.config.Tolerance, CutOff: "the bridge is cut off from the world"})
	frames := time.NewTicker(frameEvery)
	defer frames.Stop()
	var sentAt time.Time
	end := socket.send(s.Welcome())
	for end == nil {
		select {
		case <-b.ctx.Done():
			return goingAway
		case message, open := <-socket.calls:
			if !open {
				return socket.end
			}
			if answer, due := s.Handle(message); due {
				end = socket.send(s.Frame(answer))
			}
		case <-frames.C:
			end = socket.checkReading(time.Now())
			for frame := range s.Poll {
				if end == nil && (!frame.Empty() || time.Since(sentAt) >= socket.timeouts.heartbeat) {
					end, sentAt = socket.send(frame), time.Now()
				}
			}
		}
	}
	return end
}
