package virtual

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/throng/throng/internal/gate"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// A core that passes either of these without time moving on is in a loop. Both are far beyond
// what the largest crowd needs.
const (
	maxRoundsPerInstant = 1000
	maxOutputsPerRound  = 1 << 20
)

type hostState uint8

const (
	running  hostState = iota
	closing            // The core runs on, to repeat its goodbyes.
	flushing           // The core has stopped, and its last packets wait at the gate or in tunnels.
	gone
)

// A Host is one machine: a core, its clock and its link. It is that core's seam.Driver.
type Host struct {
	network   *Network
	state     hostState
	clock     clock
	startedAt instant
	// The time of its last event.
	firedAt atomic.Int64
	future
	source rand.PCG
	random rand.Rand
	// frozenUntil is in the past unless the host sleeps.
	frozenUntil instant

	core      seam.Core
	peer      ident.PeerID
	inbox     []seam.Input
	coreDue   bool
	coreTimer timer
	woken     atomic.Bool
	nextWoken *Host

	socket           *socket
	onWebPort        bool
	link             Link
	sides            sides
	burstUntil       instant
	upFree, downFree instant    // When each direction of the link will have emptied its queue.
	queueDelay       QueueDelay // Its Mean holds the sum.
	gate             gate.Gate[*packet]
	gateTimer        timer
	gated            bool
	spentAt          seam.Time

	tunnels        map[seam.Carrier]*tunnelEnd // Those that are open.
	ownTunnel      *tunnelClient               // The latest, while it is open or opening.
	servesTunnels  bool
	lastCarrier    seam.Carrier
	closingTunnels []*tcpConn

	dht
	peerList   []byte
	closeTimer timer

	sent             [seam.Classes]atomic.Uint64
	received         atomic.Uint64
	delayed, dropped atomic.Uint64
}

// Now implements seam.Driver.
func (h *Host) Now() seam.Time { return h.clock.read(h.now()) }

// TrueDate is the network's Wall at the moment that the host has got to.
func (h *Host) TrueDate() time.Time { return wallStart.Add(time.Duration(h.now())) }

// WallEpoch implements seam.Driver.
func (h *Host) WallEpoch() time.Time { return h.clock.setting.Load().epoch }

// Traffic implements seam.Driver.
func (h *Host) Traffic() seam.Traffic {
	traffic := seam.Traffic{Received: h.received.Load(), Delayed: h.delayed.Load(), Dropped: h.dropped.Load()}
	for class := range h.sent {
		traffic.SentByClass[class] = h.sent[class].Load()
		traffic.Sent += traffic.SentByClass[class]
	}
	return traffic
}

// Close implements seam.Driver. It returns at once, and the core runs on as time advances.
// A frozen host says none.
func (h *Host) Close() error {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	if h.state != running {
		return nil
	}
	if h.frozen() {
		h.halt()
		return nil
	}
	h.state = closing
	h.drainOutputs(h.Now())
	h.coreTimer.set(h.Now())
	h.closeTimer = h.newTimer(h.flush)
	h.closeTimer.setAfter(seam.FlushTimeout)
	return nil
}

// flush stops the core. What it has sent gets as long again to leave.
func (h *Host) flush() {
	if h.core.Lingers() && h.core.Deadline() != seam.Never {
		h.closeTimer.setAfter(seam.FlushTimeout)
		return
	}
	h.state, h.inbox = flushing, nil
	h.coreTimer.stop()
	h.closeTimer.expire = h.halt
	h.closeTimer.setAfter(seam.FlushTimeout)
	h.setServing(false)
	h.setServesTunnels(false)
	h.closeOwnTunnel()
}

// Running reports whether the host has neither crashed nor closed.
func (h *Host) Running() bool {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	return h.state == running
}

func (h *Host) frozen() bool { return h.now() < h.frozenUntil }

// halt ends the host without a word, and lets go of what it held.
func (h *Host) halt() {
	h.state = gone
	h.core, h.inbox, h.dht, h.gate = nil, nil, dht{}, gate.Gate[*packet]{}
	h.tunnels, h.ownTunnel, h.closingTunnels = nil, nil, nil
}

// tell queues an input for settle, so that the core is never entered from within its own Poll.
func (h *Host) tell(in seam.Input) {
	if h.state <= closing {
		h.inbox = append(h.inbox, in)
	}
}

// settle ends every event at a host: the core hears what happened, and its answers go out.
func (h *Host) settle() {
	if h.frozen() {
		return
	}
	if h.state <= closing && (h.coreDue || len(h.inbox) > 0) {
		if h.runCore(); h.state == closing && h.core.Deadline() == seam.Never {
			h.flush()
		}
	}
	if h.state == flushing && h.gate.Waiting() == 0 {
		if h.closingTunnels = slices.DeleteFunc(h.closingTunnels, (*tcpConn).flushed); len(h.closingTunnels) == 0 {
			h.halt()
		}
	}
}

func (h *Host) runCore() {
	now := h.Now()
	if h.coreDue && h.gated && now.Sub(h.spentAt) >= seam.SpentEvery {
		h.spentAt = now
		h.tellSpent()
	}
	h.coreDue = false
	for range maxRoundsPerInstant {
		for i, in := range h.inbox {
			h.inbox[i] = nil
			h.core.Handle(now, in)
		}
		h.inbox = h.inbox[:0]
		h.drainOutputs(now)
		if len(h.inbox) > 0 {
			continue
		}
		switch deadline := h.core.Deadline(); {
		case deadline == seam.Never:
			h.coreTimer.stop()
			return
		case deadline > now:
			h.coreTimer.set(deadline)
			return
		case h.woken.Load():
			// A game's goroutine has just called, and its Wake will bring the core back.
			return
		}
	}
	panic(fmt.Sprintf("sim: the core of %v is stuck at %v: after %d rounds of Poll it still has work, and its Deadline is %v from now",
		h.peer, h.network.Elapsed(), maxRoundsPerInstant, h.core.Deadline().Sub(now)))
}

func (h *Host) drainOutputs(now seam.Time) {
	for range maxOutputsPerRound {
		out, ok := h.core.Poll(now)
		if !ok {
			return
		}
		h.carryOut(out)
	}
	panic(fmt.Sprintf("sim: the core of %v is stuck at %v: Poll gave %d outputs and has not reported false",
		h.peer, h.network.Elapsed(), maxOutputsPerRound))
}

func (h *Host) carryOut(out seam.Output) {
	switch out := out.(type) {
	case seam.Send:
		h.send(out)
	case seam.Probe:
		h.sendUDP(out.To, out.Data, seam.Links, true)
	case seam.Gate:
		h.gated = true
		h.gate.Set(h.gateTime(), out)
		h.awaitGate()
	case seam.Serve:
		h.setServing(out.On)
	case seam.Route:
		h.table.route(out.Peer, out.Addrs)
	case seam.Lookup:
		h.startLookup(out)
	case seam.Verdict:
		h.giveVerdict(out)
	case seam.Tunnel:
		h.setTunnel(out.Seed)
	case seam.ServeTunnels:
		h.setServesTunnels(out.On)
	case seam.KeepTunnel:
		h.keepTunnel(out.Carrier)
	case seam.Fetch:
		h.startFetch(out.Seed)
	case seam.Publish:
		h.peerList = out.Body
	case seam.Remember:
		// A virtual host has no disk.
	default:
		panic(fmt.Sprintf("sim: the virtual driver does not know the output %T", out))
	}
}
