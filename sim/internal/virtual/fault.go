package virtual

import (
	"fmt"
	"time"
)

// Mischief is what the network does to packets beyond delaying and losing them evenly.
// Duplicate, Reorder and Burst are chances for each packet.
type Mischief struct {
	Duplicate float64
	Reorder   float64
	ReorderBy time.Duration // The most that a reordered packet is held back.
	// A burst loses all that one host sends for up to BurstLength.
	Burst       float64
	BurstLength time.Duration
}

// SetMischief replaces the mischief, and ends any burst.
func (n *Network) SetMischief(m Mischief) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.mischief = m
	for _, h := range n.hosts {
		h.burstUntil = 0
	}
}

func (h *Host) inBurst() bool {
	now, m := h.now(), &h.network.mischief
	if now >= h.burstUntil && h.happens(m.Burst) {
		h.burstUntil = now.add(within(&h.random, m.BurstLength).Abs())
	}
	return now < h.burstUntil
}

// SetLoss replaces the share of packets that the network loses.
func (n *Network) SetLoss(loss float64) error {
	if err := (Path{Loss: loss}).check(); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.path.Loss = loss
	return nil
}

// SetLink replaces a host's link. Another kind of NAT comes with another address, unless the host
// is public and has only just started: the router then takes over the address, and what is under way goes on.
func (n *Network) SetLink(h *Host, link Link) error {
	if err := link.check(); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	h.setLink(link)
	switch {
	case h.state != running || link.NAT == h.nat():
	case h.nat() == Public && h.startedAt == n.now:
		h.move(link.NAT, h.socket)
	default:
		h.move(link.NAT, n.newSocket())
	}
	return nil
}

// A Direction says which packets a partition stops, as seen from the side that is cut off.
type Direction uint8

// The directions of a partition.
const (
	Outbound Direction = 1 << iota
	Inbound
	BothWays = Outbound | Inbound
)

func (d Direction) String() string {
	return map[Direction]string{Outbound: "outbound", Inbound: "inbound", BothWays: "both ways"}[d]
}

// sides numbers the last partition that cut a host off in each direction, or is zero.
type sides struct{ outbound, inbound int }

func (s sides) cutFrom(receiver sides) bool {
	return s.outbound != 0 && s.outbound != receiver.outbound ||
		receiver.inbound != 0 && receiver.inbound != s.inbound
}

// Partition cuts side off from all other hosts, later ones and those of other partitions included.
// Packets already on their way arrive.
func (n *Network) Partition(direction Direction, side ...*Host) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cuts++
	for _, h := range side {
		if direction&Outbound != 0 {
			h.sides.outbound = n.cuts
		}
		if direction&Inbound != 0 {
			h.sides.inbound = n.cuts
		}
	}
}

// Heal ends every partition.
func (n *Network) Heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, h := range n.hosts {
		h.sides = sides{}
	}
}

// Crash stops a host for good, with no goodbye.
func (n *Network) Crash(h *Host) {
	n.mu.Lock()
	defer n.mu.Unlock()
	h.halt()
}

// Freeze stops a host for d and drops the packets that come for it. By the seed, its clock either
// runs on or stands still, as Linux's monotonic clock does in a suspend. Its wall clock runs on.
func (n *Network) Freeze(h *Host, d time.Duration) {
	if d < 0 {
		panic(fmt.Sprintf("sim: cannot freeze a node for %v, which is negative", d))
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	h.frozenUntil = max(h.frozenUntil, n.now.add(min(d, maxWait)))
	if n.hostRandom.IntN(2) == 0 {
		h.clock.standStill(n.now, h.frozenUntil)
	}
}

// Readdress moves a host to a fresh address, behind a new router of the same kind if it had one.
// Its TCP connections go silent.
func (n *Network) Readdress(h *Host) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if h.state == running {
		h.move(h.nat(), n.newSocket())
	}
}

// Rebind gives a host's router, if it has one, a fresh address and no mappings. The host is told nothing.
// Its TCP connections go silent.
func (n *Network) Rebind(h *Host) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if h.state == running && h.nat() != Public {
		putBehindRouter(h.socket, n.newSocket(), h.nat())
	}
}

// LeapClock puts a host's monotonic clock forward by d, which must not be negative.
func (n *Network) LeapClock(h *Host, d time.Duration) {
	if d < 0 {
		panic(fmt.Sprintf("sim: a monotonic clock cannot leap by %v", d))
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	h.clock.leap(d)
	if h.coreTimer.running() {
		h.coreTimer.enqueue()
	}
}

// StepWallClock sets a host's wall clock forward or back by d.
func (n *Network) StepWallClock(h *Host, d time.Duration) {
	if d.Abs() > maxElapsed {
		panic(fmt.Sprintf("sim: cannot step a wall clock by %v, which is over a century", d))
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	h.clock.stepWall(d)
}
