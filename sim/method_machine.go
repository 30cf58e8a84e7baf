package sim

import (
	"bytes"
	"fmt"
	"iter"
	"math"
	"net/netip"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/bitset"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/sim/internal/course"
	"github.com/throng/throng/sim/internal/measure"
	"github.com/throng/throng/sim/internal/play"
	"github.com/throng/throng/sim/internal/stream"
	"github.com/throng/throng/sim/internal/virtual"
)

// A Machine is a [Peer]'s clock and connection, on the virtual network. Only its own peer may call it.
type Machine struct {
	stage *methodStage
	host  *virtual.Host
	peer  Peer
	ends  stream.Endpoint
	// The packets that wait for the host, and where those from behind a NAT have come from.
	out      []seam.Send
	sent     int
	observed map[int]netip.AddrPort

	// Once its player has left, it has no steps, and repeats its last messages by a timer of its own.
	left   bool
	tickAt seam.Time

	pose *facade.Pose
	// What the peer saw at the last Poll, and what the judge has yet to hear.
	seen, spare bitset.Set
	notices     []measure.Note
	links       int
	countedAt   time.Duration
}

// Seed is the run's, from which a peer can seed its own random numbers together with Addr.
func (m *Machine) Seed() uint64 { return m.stage.seed }

// Addr is the machine's own.
func (m *Machine) Addr() Addr { return Addr(m.ends.Own) }

// World describes the scenario.
func (m *Machine) World() World { return m.stage.world }

// Now is the time since the seed started. All machines agree on it.
func (m *Machine) Now() time.Duration { return m.host.TrueDate().Sub(m.stage.began) }

const largestMessage = 1 << 20

// Send copies a message of up to 1 MiB, which arrives once and in order, as over TCP. It is dropped with all that waits behind
// it if the other machine does not answer for 10 s, or is 2 MiB behind. The messages of one call of the peer share packets.
// It panics if the run has no such machine, or the message is larger.
func (m *Machine) Send(to Addr, message []byte) {
	if to < SeedAddr || int(to) >= len(m.stage.addrs) {
		panic(fmt.Sprintf("sim: machine %d sends to %d, and the run has no such machine", m.Addr(), to))
	}
	if len(message) > largestMessage {
		panic(fmt.Sprintf("sim: machine %d sends a message of %d bytes, and at most %d fit", m.Addr(), len(message), largestMessage))
	}
	m.ends.Send(int(to), message)
}

// Show gives the game what another entity's peer has been told to publish.
func (m *Machine) Show(from Addr, data []byte) {
	if name, value, ok := bytes.Cut(data, []byte{0}); ok && len(name) > 0 {
		m.notices = play.AppendPayload(m.notices, measure.Note{Kind: measure.ValueShown, Entity: m.stage.entityOf(from), Name: string(name)}, value)
	} else {
		m.notices = play.AppendPayload(m.notices, measure.Note{Kind: measure.EventShown, Entity: m.stage.entityOf(from)}, value)
	}
}

func (m *Machine) write(to int, packet []byte) {
	addr, ok := m.observed[to]
	if !ok {
		addr = m.stage.addrs[to]
	}
	m.out = append(m.out, seam.Send{To: addr, Data: packet, Class: seam.Updates})
}

// machineCore is a Machine as the virtual network runs it.
type machineCore struct{ *Machine }

func (m machineCore) Handle(_ seam.Time, in seam.Input) {
	if in, ok := in.(seam.Received); ok {
		if from := stream.SenderOf(in.Data); in.From != m.stage.addrs[from] {
			m.observed[from] = in.From
		}
		m.ends.Receive(m.Now(), in.Data)
	}
}

func (m machineCore) Poll(now seam.Time) (seam.Output, bool) {
	if m.left && now >= m.tickAt {
		m.tickAt = now.Add(tickEvery)
		m.ends.Tick(m.Now())
	}
	if m.sent == len(m.out) && m.host != nil {
		m.out, m.sent = m.out[:0], 0
		m.ends.Flush(m.Now())
	}
	if m.sent == len(m.out) {
		return nil, false
	}
	m.sent++
	return m.out[m.sent-1], true
}

const tickEvery = 50 * time.Millisecond

func (m machineCore) Deadline() seam.Time {
	if m.left && m.ends.Busy() {
		return m.tickAt
	}
	return seam.Never
}

// Lingers is bounded by the streams' patience.
func (m machineCore) Lingers() bool { return m.ends.Busy() }

// machineNode is a Machine as the game plays on it.
type machineNode struct{ *Machine }

func (m machineNode) Spawn(config facade.EntityConfig) error {
	m.pose = &config.Pose
	return nil
}

func (m machineNode) Despawn() error {
	m.pose = nil
	return nil
}

func (m machineNode) Step(pose *facade.Pose, _ time.Duration) error {
	if pose != nil {
		m.pose = pose
	}
	m.peer.Step(m.pose)
	m.ends.Tick(m.Now())
	m.host.Wake()
	return nil
}

func (m machineNode) Set(name string, value []byte) error {
	m.peer.Publish(append(append([]byte(name), 0), value...))
	return nil
}

func (m machineNode) Emit(data []byte) error { return m.Set("", data) }

func (m machineNode) sees() iter.Seq2[Addr, facade.Vec] {
	if seen := m.peer.Sees(); seen != nil {
		return seen
	}
	return func(func(Addr, facade.Vec) bool) {}
}

func (m machineNode) Poll(notices []measure.Note) []measure.Note {
	now := m.spare
	clear(now)
	for addr := range m.sees() {
		if entity := m.stage.entityOf(addr); entity != measure.Unknown {
			now.Add(entity)
		}
	}
	for entity := range now.Without(m.seen) {
		notices = append(notices, measure.Note{Kind: play.Appeared, Entity: entity})
	}
	notices, m.notices = append(notices, m.notices...), m.notices[:0]
	for entity := range m.seen.Without(now) {
		notices = append(notices, measure.Note{Kind: measure.ReplicaVanished, Entity: entity})
	}
	m.seen, m.spare = now, m.seen
	return notices
}

func (machineNode) Ready() bool { return false }

func (m machineNode) Look(replicas []measure.Replica) []measure.Replica {
	for addr, position := range m.sees() {
		if math.IsNaN(position.X + position.Y + position.Z) {
			panic(fmt.Sprintf("sim: machine %d sees entity %d at %v, which is no place", m.Addr(), addr, position))
		}
		replicas = append(replicas, measure.Replica{Entity: m.stage.entityOf(addr), Position: course.Vec(position)})
	}
	return replicas
}

func (m machineNode) Read() measure.Reading {
	if now := m.Now(); now-m.countedAt >= time.Second {
		m.links, m.countedAt = m.ends.Links(now), now
	}
	reading := measure.Reading{Traffic: m.host.Traffic(), Links: m.links}
	reading.Counters.Responses, reading.Counters.ResponseTime = m.ends.Responses, m.ends.ResponseTime
	return reading
}
