package virtual

import (
	"net/netip"
	"time"

	"github.com/throng/throng/internal/seam"
)

// The real driver's bounds on the packets that wait at either end of a tunnel, and on the bytes of one message.
const (
	maxQueuedPackets = 256
	maxPacketAge     = time.Second
	maxTunnelMessage = 16 << 10
)

// Each end sends an empty message once it has sent nothing for so long.
const (
	serverHeartbeat = time.Second
	clientHeartbeat = 5 * time.Second
	clientSilence   = 3 * clientHeartbeat
)

// Sizes in bytes on a tunnel's WebSocket.
const (
	lengthPrefix = 2
	// A frame's header grows by a longer length beyond shortFrame, and by a mask at the client.
	frameHeader, longLength, frameMask = 2, 2, 4
	shortFrame                         = 125
)

// A tunnelEnd is either end of an open tunnel. It gathers a core's packets into WebSocket messages.
type tunnelEnd struct {
	conn    *tcpConn
	other   *tunnelEnd
	carrier seam.Carrier
	from    netip.AddrPort
	waiting []queuedPacket
	gather  timer
	// An end writes at least once in beatEvery, and gives up after hearing nothing for silenceLimit.
	beatEvery, silenceLimit time.Duration
	heartbeat, silence      timer
	// At a server.
	lease timer
	kept  bool
}

type queuedPacket struct {
	data  []byte
	class seam.Class
	since instant
}

func newTunnelEnd(conn *tcpConn, carrier seam.Carrier) *tunnelEnd {
	t := &tunnelEnd{conn: conn, carrier: carrier, beatEvery: serverHeartbeat, silenceLimit: clientSilence}
	if carrier == seam.OwnTunnel {
		t.beatEvery, t.silenceLimit = clientHeartbeat, seam.TunnelSilence
	}
	return t
}

// open makes the end a carrier of its host.
func (t *tunnelEnd) open(silent func()) {
	h := t.conn.host
	h.tunnels[t.carrier], t.conn.drained = t, t.resume
	t.gather, t.heartbeat, t.silence = h.newTimer(t.resume), h.newTimer(t.beat), h.newTimer(silent)
	t.heartbeat.setAfter(t.beatEvery)
	t.silence.setAfter(t.silenceLimit)
}

// push drops the oldest packet from a full queue.
func (t *tunnelEnd) push(data []byte, class seam.Class) {
	if len(data) == 0 || len(data) > seam.MaxPacket {
		return
	}
	if len(t.waiting) == maxQueuedPackets {
		t.waiting = t.waiting[1:]
	}
	t.waiting = append(t.waiting, queuedPacket{data, class, t.conn.host.now()})
	if !t.gather.running() {
		t.gather.setAfter(0) // Those of this instant go together.
	}
}

// resume leaves packets in the queue, where they can still be dropped, until TCP has sent all that it was given.
func (t *tunnelEnd) resume() {
	for len(t.waiting) > 0 && !t.gather.running() && t.conn.idle() {
		if t.write(); len(t.waiting) == 0 {
			t.gather.setAfter(seam.TunnelGather)
		}
	}
}

func (t *tunnelEnd) beat() {
	if t.heartbeat.setAfter(t.beatEvery); t.conn.idle() {
		t.write()
	}
}

// write sends one message, which may be empty.
func (t *tunnelEnd) write() {
	for len(t.waiting) > 0 && t.conn.host.now().sub(t.waiting[0].since) > maxPacketAge {
		t.waiting = t.waiting[1:]
	}
	count, size := 0, 0
	for _, p := range t.waiting {
		if size+lengthPrefix+len(p.data) > maxTunnelMessage {
			break
		}
		count, size = count+1, size+lengthPrefix+len(p.data)
		t.conn.add(lengthPrefix+len(p.data), p.class)
	}
	message := t.waiting[:count]
	t.waiting = t.waiting[count:]

	header := frameHeader
	if size > shortFrame {
		header += longLength
	}
	if t.carrier == seam.OwnTunnel {
		header += frameMask
	}
	t.heartbeat.setAfter(t.beatEvery)
	t.conn.write(header, func() { t.other.receive(message) })
}

func (t *tunnelEnd) receive(message []queuedPacket) {
	t.silence.setAfter(t.silenceLimit)
	for _, p := range message {
		t.conn.host.tell(seam.Received{Carrier: t.carrier, From: t.from, Data: p.data})
	}
}
