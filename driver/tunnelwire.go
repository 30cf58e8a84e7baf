package driver

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/throng/throng/internal/seam"
)

const (
	tunnelPath = "/throng/tunnel"
	// tunnelProtocol is the WebSocket's subprotocol. Each end refuses one that does not name it.
	tunnelProtocol = "throng.2"
	protocolHeader = "Sec-WebSocket-Protocol"
	// A message holds packets, each after its length in recordHeader bytes, big-endian.
	recordHeader     = 2
	maxTunnelMessage = 16 << 10
	// tunnelBuffer is held twice by every tunnel for life. It has room for a few packets.
	tunnelBuffer = 4 << 10

	// Each end sends an empty message once it has sent nothing for so long.
	serverHeartbeat = time.Second
	clientHeartbeat = 5 * time.Second
	// clientSilence ends a tunnel whose client has missed two heartbeats.
	clientSilence = 3 * clientHeartbeat
)

func appendRecord(message, packet []byte) []byte {
	return append(binary.BigEndian.AppendUint16(message, uint16(len(packet))), packet...)
}

var errMalformedRecord = errors.New("malformed tunnel record")

// cutRecord returns the first packet of a message. It shares the message's bytes.
func cutRecord(message []byte) (packet, rest []byte, err error) {
	if len(message) < recordHeader {
		return nil, nil, errMalformedRecord
	}
	size, rest := int(binary.BigEndian.Uint16(message)), message[recordHeader:]
	if size == 0 || size > min(len(rest), seam.MaxPacket) {
		return nil, nil, errMalformedRecord
	}
	return rest[:size:size], rest[size:], nil
}

// A tunnelWire is either end of a tunnel's WebSocket.
type tunnelWire struct {
	socket             *websocket.Conn
	queue              *packetQueue
	counter            *trafficCounter
	heartbeat, silence time.Duration
}

// run passes packets both ways until the WebSocket fails, is silent for too long or brings anything but packets. Once ctx
// ends it sends what waits, and leaves the closing to the other end, which has read it all by then.
func (w tunnelWire) run(ctx context.Context, deliver func(packet []byte)) error {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	reading, stop := context.WithCancel(context.Background())
	defer stop()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	helpers.Go(func() {
		if w.transmit(ctx) != nil {
			stop()
		}
	})
	helpers.Go(func() {
		select {
		case <-ctx.Done():
			pause(reading, longestDrain)
		case <-reading.Done():
		}
		_ = w.socket.Close()
	})
	return w.receive(deliver)
}

func (w tunnelWire) receive(deliver func(packet []byte)) error {
	w.socket.SetReadLimit(maxTunnelMessage)
	for {
		if err := w.socket.SetReadDeadline(time.Now().Add(w.silence)); err != nil {
			return err
		}
		kind, message, err := w.socket.ReadMessage()
		if err != nil {
			return err
		}
		if kind != websocket.BinaryMessage {
			return errMalformedRecord
		}
		for len(message) > 0 {
			var packet []byte
			if packet, message, err = cutRecord(message); err != nil {
				return err
			}
			deliver(packet)
		}
	}
}

func (w tunnelWire) transmit(ctx context.Context) error {
	heartbeat := time.NewTimer(w.heartbeat)
	defer heartbeat.Stop()
	for {
		message := w.queue.take(w.counter)
		if message == nil {
			if ctx.Err() != nil && w.queue.empty() {
				return w.write(websocket.CloseMessage, nil)
			}
			select {
			case <-w.queue.pushed:
				continue
			case <-ctx.Done():
				continue
			case <-heartbeat.C:
			}
		}
		if err := w.write(websocket.BinaryMessage, message); err != nil {
			return err
		}
		if heartbeat.Reset(w.heartbeat); message != nil && w.queue.empty() {
			pause(ctx, seam.TunnelGather)
		}
	}
}

func (w tunnelWire) write(kind int, message []byte) error {
	_ = w.socket.SetWriteDeadline(time.Now().Add(seam.TunnelSilence))
	return w.socket.WriteMessage(kind, message)
}
