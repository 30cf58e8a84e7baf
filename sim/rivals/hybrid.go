package rivals

import (
	"math"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

// Hybrid is AgentNE's design: the seed lets players in, and each then sends its moves to all the others.
func Hybrid(reckons bool) sim.Method {
	return sim.Method{Name: withReckoning("hybrid", reckons), Start: withSeed(gatewayOf(math.MaxInt), func(m *sim.Machine) sim.Peer {
		return &hybrid{mesh{player: playerOn(m)}, reckons}
	})}
}

type hybrid struct {
	mesh
	reckons bool
}

func (h *hybrid) Step(pose *facade.Pose) {
	if moved, _ := h.step(stilled(pose, h.reckons)); moved {
		h.sendMove()
	}
}

// stilled leaves a receiver nothing to predict from, so that every step is sent.
func stilled(pose *facade.Pose, reckons bool) *facade.Pose {
	if pose == nil || reckons {
		return pose
	}
	return &facade.Pose{Position: pose.Position}
}

func (h *hybrid) Receive(from sim.Addr, message []byte) {
	switch {
	case !h.receive(from, message):
	case message[0] == msgJoin:
		for s := range h.all(message[1:]) {
			if !h.known.Has(s.addr) {
				h.Send(s.addr, h.message(msgHello, &h.told))
			}
		}
	default:
		if h.link(message[1:]); message[0] == msgHello {
			h.Send(from, h.message(msgMove, &h.told))
		}
	}
}
