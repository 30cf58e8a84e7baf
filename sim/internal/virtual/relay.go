package virtual

import (
	"slices"

	"github.com/throng/throng/internal/seam"
)

func (m *toRelay) arrive(c *conn) {
	switch circuit := m.circuit; {
	case c.state > open || circuit.over:
	case m.step == connectStep && !c.admitted:
		c.held.forRelay = append(c.held.forRelay, m)
	case m.step == connectStep:
		c.host.carrier.connect(circuit, c)
	case circuit.atRelay[dialerSide] == nil:
		// The dialer has given up a request that is still held.
		circuit.over = true
	case m.step == statusStep:
		circuit.tell(dialerSide, statusStep, statusSize, "")
		circuit.tell(targetSide, helloStep, noiseHello, "")
	default:
		circuit.atRelay[m.from.other()].queueOnCircuit(relayedLane, (*circuitMessage)(m), (*fromRelay)(m))
		if m.step == endStep {
			circuit.release()
		}
	}
}

func (k *carrier) connect(circuit *circuit, dialer *conn) {
	circuit.atRelay[dialerSide] = dialer
	target := k.reservedConn(circuit)
	var refusal string
	switch {
	case k.rate == 0:
		refusal = notCarrying
	case target == nil || target == dialer:
		refusal = "the peer has no reservation at the relay"
	case len(k.circuits) >= seam.MaxCircuits ||
		max(len(dialer.circuitry().carried), len(target.circuitry().carried)) >= seam.MaxCircuitsPerPeer:
		refusal = "the relay has too many circuits"
	}
	if refusal != "" {
		circuit.over = true
		circuit.tell(dialerSide, endStep, statusSize, refusal)
		return
	}
	circuit.atRelay[targetSide] = target
	for _, c := range circuit.atRelay {
		c.circuitry().carried = append(c.circuitry().carried, circuit)
	}
	k.circuits = append(k.circuits, circuit)
	k.startReporting()
	circuit.tell(targetSide, stopStep, stopSize, "")
}

const notCarrying = "the peer carries nothing for others"

// reservedConn returns the newest admitted connection to a circuit's target, if that has a reservation.
func (k *carrier) reservedConn(circuit *circuit) *conn {
	if k.host.Now() >= k.reservations[circuit.target] {
		return nil
	}
	for _, c := range slices.Backward(k.host.byPeer[circuit.target]) {
		if c.admitted {
			return c
		}
	}
	return nil
}

// tell sends a message of the relay's own to one end.
func (x *circuit) tell(to side, step circuitStep, size int, why string) {
	m := &circuitMessage{circuit: x, from: to.other(), step: step, size: size, class: seam.Links, why: why}
	x.atRelay[to].queueOnCircuit(relayedLane, m, (*fromRelay)(m))
}

// end tells both ends, after the frames that the relay has for them.
func (x *circuit) end(why string) {
	for to, c := range x.atRelay {
		if c.state == open {
			x.tell(side(to), endStep, 0, why)
		}
	}
	x.release()
}

// abort throws those frames away.
func (x *circuit) abort(why string) {
	for _, c := range x.atRelay {
		l := &c.circuits.relayed
		begun := min(l.cut, 1)
		rest := slices.DeleteFunc(l.unsent[begun:], func(f frame) bool { return circuitOf(f) == x })
		l.unsent = l.unsent[:begun+len(rest)]
	}
	x.end(why)
}

func (x *circuit) release() {
	x.over = true
	for _, c := range x.atRelay {
		c.circuits.carried = without(c.circuits.carried, x)
	}
	k := x.atRelay[dialerSide].host.carrier
	k.circuits = without(k.circuits, x)
}
