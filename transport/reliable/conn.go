// Package reliable turns numbered packets into ordered messages and unreliable datagrams. One acknowledgement serves loss
// recovery, receipts, the round trip, the peer's clock and keep-alive. It is an engine part, not public API. It imports only
// from internal.
//
// It knows nothing of keys or addresses. Its caller gives it each of the peer's packets at most once.
package reliable

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
)

const (
	// MaxPacket leaves room for a session's header and tag, and a relay's header, in 1,200 bytes.
	MaxPacket = 1160
	// MaxDatagram bounds what Post takes.
	MaxDatagram = MaxPacket - maxHeader - maxFrameHeader
	// MaxMessage bounds what Send takes.
	MaxMessage = 128 << 10
	// MaxFarewell bounds what End takes.
	MaxFarewell = MaxPacket - maxHeader
	// MaxBacklog is how many bytes of one lane may be unacknowledged before Send refuses more.
	MaxBacklog = limits.HardBacklog

	// A lane that has been passed over for this many packets goes first in the next.
	starvedAfter = 7
)

// ErrMalformed is for a packet that no honest peer sends.
var ErrMalformed = errors.New("malformed packet")

// Ended is the error for the peer's last packet.
type Ended struct{ Farewell []byte }

func (*Ended) Error() string { return "the peer has closed the link" }
func (*Ended) Unwrap() error { return failure.ErrClosed }

// A Packet is one that is due.
type Packet struct {
	Number uint64
	Data   []byte
	// Asks says that the peer is to acknowledge it.
	Asks bool
	// Content is what most of it is: a Lane, Datagrams or Nothing.
	Content int
}

// What a packet may carry beside lanes.
const (
	Datagrams = int(lanes) + iota
	Nothing
)

// A Listener hears what a Conn has received. It may send. The bytes are valid only during the call.
type Listener interface {
	Message(now seam.Time, lane Lane, message []byte)
	// Datagram says when it was sent, on this end's clock.
	Datagram(now, sentAt seam.Time, datagram []byte)
	// Receipt comes once for each datagram that has a tag. One that has not arrived in time may still arrive.
	Receipt(now seam.Time, tag uint64, arrived bool)
	// Measured follows each acknowledgement that times a packet.
	Measured(now seam.Time, sample Sample)
}

// A Conn is one end of a link.
type Conn struct {
	listener  Listener
	senders   [lanes]laneSender
	receivers [lanes]laneReceiver
	datagrams datagramQueue
	// For each lane, and then for datagrams, how many packets in a row have had no room for it.
	passedOver [lanes + 1]int

	acks ackState
	// What was owed before the last packet came, and whether Refuse has gone back to that.
	acksBefore ackState
	refusing   bool

	recovery recovery
	clock    peerClock
	pingDue  bool
	held     LaneSet
	relaxed  bool
}

// New takes a guess of the round trip, which the first measurement replaces.
func New(listener Listener, roundTrip time.Duration) *Conn {
	return &Conn{listener: listener, recovery: newRecovery(roundTrip)}
}

// Guess takes a better guess of the round trip, unless that has been measured.
func (c *Conn) Guess(roundTrip time.Duration) { c.recovery.rtt.guess(roundTrip) }

// Send queues a copy of a message, and returns its number in its lane, from 1.
func (c *Conn) Send(lane Lane, message []byte) (uint64, error) {
	switch s := &c.senders[lane]; {
	case len(message) > MaxMessage:
		return 0, fmt.Errorf("%w: a message of %d bytes, and at most %d fit", failure.ErrTooLarge, len(message), MaxMessage)
	case s.backlog >= MaxBacklog:
		return 0, fmt.Errorf("%w: %d bytes are on their way already", failure.ErrBusy, s.backlog)
	default:
		return s.queue(message), nil
	}
}

// SendTwice has what was last queued in the State lane go a second time, with the next packet that goes anyway, if it is small. Its
// loss then costs the time until that packet, and not a round trip and a half.
func (c *Conn) SendTwice() { c.senders[State].nextTwice = true }

// Progress describes a lane.
func (c *Conn) Progress(lane Lane) Progress {
	s := &c.senders[lane]
	return Progress{s.completed + uint64(len(s.ends)), s.completed, s.delivered}
}

// Backlog returns the bytes of all lanes that are not acknowledged, and those of them that have yet to leave.
func (c *Conn) Backlog() (all, unsent int) {
	for i := range c.senders {
		all, unsent = all+c.senders[i].backlog, unsent+len(c.senders[i].unsent)
	}
	return all, unsent
}

// Hold keeps some lanes out of the packets from now on, and lets the others go. A probe still repeats what they have lost.
func (c *Conn) Hold(lanes LaneSet) { c.held = lanes }

// Relax is for a network that loses next to nothing. Only what the game waits for is then acknowledged soon.
func (c *Conn) Relax(on bool) { c.relaxed = on }

// Ready returns the lanes that could send now, were none held.
func (c *Conn) Ready() (ready LaneSet) {
	for lane := range lanes {
		if c.senders[lane].waiting(false) && c.recovery.hasRoom() {
			ready |= lane.Set()
		}
	}
	return ready
}

// DatagramRoom is how many more Post takes.
func (c *Conn) DatagramRoom() int { return maxQueuedDatagrams - len(c.datagrams) }

// Post queues a copy of a datagram. A tag other than zero asks for a Receipt. An urgent one is acknowledged at once, which
// may cost a packet, so that its loss is known after one round trip.
func (c *Conn) Post(now seam.Time, data []byte, tag uint64, urgent bool) error {
	switch {
	case len(data) > MaxDatagram:
		return fmt.Errorf("%w: a datagram of %d bytes, and at most %d fit", failure.ErrTooLarge, len(data), MaxDatagram)
	case len(c.datagrams) >= maxQueuedDatagrams:
		return fmt.Errorf("%w: %d datagrams wait already", failure.ErrBusy, len(c.datagrams))
	}
	c.datagrams = append(c.datagrams, datagram{bytes.Clone(data), tag, urgent, now.Add(datagramPatience)})
	return nil
}

// Ping asks for an acknowledgement at once, and again until one comes.
func (c *Conn) Ping() { c.pingDue = true }

// End writes the last packet, which nobody acknowledges.
func (c *Conn) End(now seam.Time, buffer, farewell []byte) Packet {
	h := c.header(now)
	h.end = true
	return Packet{Number: c.recovery.send(sentPacket{}), Data: append(h.append(buffer[:0]), farewell...), Content: Nothing}
}

// Ends reports whether a packet is the peer's last.
func Ends(packet []byte) bool { return len(packet) > 0 && packet[0]&endFlag != 0 }

// Reroute forgets what has been measured, since the packets go another way from now on.
func (c *Conn) Reroute(roundTrip time.Duration) {
	c.recovery.reroute(roundTrip)
	c.clock.in.least, c.clock.out.least, c.clock.timed = lowest{}, lowest{}, false
}

// RoundTrip is the smoothed one, without the time for which the peer has held its acknowledgements.
func (c *Conn) RoundTrip() time.Duration { return c.recovery.rtt.smoothed }

// LeastRoundTrip is the lowest of late, or zero if none has been measured.
func (c *Conn) LeastRoundTrip() time.Duration { return c.recovery.rtt.least.value() }

// Loss is the share of the last two hundred or so packets that has been lost.
func (c *Conn) Loss() float64 { return c.recovery.loss }

// ClockOffset is what turns the peer's milliseconds into this end's, as far as 16 bits tell. A packet must have come.
func (c *Conn) ClockOffset() uint16 { return c.clock.offset() }

// AwaitingSince is when an acknowledgement was first overdue, with none since. Zero: none is.
func (c *Conn) AwaitingSince() seam.Time { return c.recovery.overdueSince }

// MustAcknowledge reports whether Next should be called before another packet is received, since an acknowledgement tells of
// only so many.
func (c *Conn) MustAcknowledge() bool { return c.acks.owed >= ackEvery }

// Deadline is when Next may have a packet, if nothing comes before. It is in the past if there is one now.
func (c *Conn) Deadline() seam.Time {
	if c.maySend() {
		return 0
	}
	return min(c.acks.deadline(), c.recovery.deadline(), c.datagrams.deadline())
}

func (c *Conn) maySend() bool {
	if c.pingDue || len(c.datagrams) > 0 && c.recovery.hasDatagramRoom() {
		return true
	}
	for source := range c.passedOver {
		if c.waiting(source) {
			return c.recovery.hasRoom()
		}
	}
	return false
}

// Next runs the timers, and writes the next packet into an empty buffer. It reports false if none is due.
func (c *Conn) Next(now seam.Time, buffer []byte) (Packet, bool) {
	c.expire(now)
	sending := c.maySend()
	if !sending && now < c.acks.deadline() {
		return Packet{}, false
	}
	sent, packet := sentPacket{at: now}, Packet{Data: c.header(now).append(buffer[:0]), Content: Nothing}
	if sending {
		state := &c.senders[State]
		redundant := state.redundant
		state.redundant = nil
		c.fill(&packet, &sent)
		sent.wants = c.requestFor(&sent)
		packet.Data = state.repeat(packet.Data, redundant, &sent)
	}
	c.pingDue = false
	packet.Data[0] |= byte(sent.wants)
	sent.size = len(packet.Data)
	packet.Number, packet.Asks = c.recovery.send(sent), sent.wants != ackNever
	return packet, true
}

func (c *Conn) requestFor(sent *sentPacket) ackRequest {
	switch {
	case c.pingDue || c.recovery.halfFull(): // Acknowledgements that wait would hold up a sender that is short of window.
		return ackSoon
	case sent.urgent, !c.relaxed && len(sent.chunks) > 0, slices.ContainsFunc(sent.chunks, func(c *chunk) bool { return c.lane != Control }):
		return ackSoon
	case !c.relaxed || len(sent.chunks) > 0:
		return ackLate
	}
	return ackLast
}

func (c *Conn) header(now seam.Time) header {
	return header{clock: millis(now), ack: c.acks.take(now)}
}

// The sources of a packet's frames, in the order in which they are served. Datagrams are poses, which are of no use late.
var servingOrder = [...]int{int(Control), Datagrams, int(State), int(Messages), int(Bulk)}

func (c *Conn) holds(source int) bool { return c.held&Lane(source).Set() != 0 }

func (c *Conn) waiting(source int) bool {
	if source == Datagrams {
		return len(c.datagrams) > 0
	}
	return (c.pingDue || !c.holds(source)) && c.senders[source].waiting(c.holds(source))
}

func (c *Conn) fill(packet *Packet, sent *sentPacket) {
	var served [Nothing + 1]int
	for _, onlyStarved := range [...]bool{true, false} {
		for _, source := range servingOrder {
			if onlyStarved && c.passedOver[source] < starvedAfter || !c.waiting(source) {
				continue
			}
			before := len(packet.Data)
			if source == Datagrams {
				packet.Data = c.datagrams.write(packet.Data, sent)
			} else {
				packet.Data = c.senders[source].write(packet.Data, Lane(source), c.holds(source), sent)
			}
			if served[source] += len(packet.Data) - before; served[source] > served[packet.Content] {
				packet.Content = source
			}
		}
	}
	for source := range c.passedOver {
		if c.passedOver[source]++; served[source] > 0 || !c.waiting(source) {
			c.passedOver[source] = 0
		}
	}
}

func (c *Conn) expire(now seam.Time) {
	for tag, ok := c.datagrams.dropStale(now); ok; tag, ok = c.datagrams.dropStale(now) {
		if tag != 0 {
			c.listener.Receipt(now, tag, false)
		}
	}
	if now >= c.recovery.deadline() {
		c.pingDue = c.recovery.expire(now, c.settle) || c.pingDue
	}
}

// settle takes the fate of a packet. One that was only overdue may be settled again.
func (c *Conn) settle(now seam.Time, p *sentPacket, arrived bool) {
	for _, chunk := range p.chunks {
		c.senders[chunk.lane].settle(chunk, arrived, p.overdue)
	}
	tags := p.tags
	p.tags = nil
	for _, tag := range tags {
		c.listener.Receipt(now, tag, arrived)
	}
}

// Receive takes a packet. After an error the Conn is of no more use.
func (c *Conn) Receive(now seam.Time, number uint64, packet []byte) error {
	h, frames, ok := parseHeader(packet)
	if !ok {
		return ErrMalformed
	}
	c.clock.hear(now, h.clock, c.RoundTrip())
	if h.ack.present {
		sample, ok := c.recovery.acknowledge(now, h, c.settle)
		if !ok {
			return fmt.Errorf("%w: it acknowledges what was never sent", ErrMalformed)
		}
		if sample.RoundTrip > 0 {
			c.clock.measure(now, h, sample)
			c.listener.Measured(now, sample)
		}
	}
	if h.end {
		return &Ended{Farewell: bytes.Clone(frames)}
	}
	if !c.refusing {
		c.acksBefore = c.acks
		c.acks.note(now, number, h.wants)
	}
	return c.readFrames(now, c.clock.sentAt(now), frames)
}

// Refuse is for a listener that can use neither the message it is being given nor any later one. None of those is acknowledged.
func (c *Conn) Refuse() {
	if !c.refusing {
		c.acks, c.refusing = c.acksBefore, true
	}
}

// readFrames gives the datagrams last, since one may depend on a message beside it.
func (c *Conn) readFrames(now, sentAt seam.Time, frames []byte) error {
	var room [4][]byte
	datagrams := room[:0]
	for len(frames) > 0 {
		f, rest, ok := parseFrame(frames)
		if frames = rest; !ok {
			return ErrMalformed
		}
		if f.source == Datagrams {
			datagrams = append(datagrams, f.data)
		} else if err := c.receivers[f.source].take(f, func(message []byte) { c.listener.Message(now, Lane(f.source), message) }); err != nil {
			return err
		}
	}
	for _, datagram := range datagrams {
		c.listener.Datagram(now, sentAt, datagram)
	}
	return nil
}
