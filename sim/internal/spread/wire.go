// Package spread plays one script on real sockets in several processes. A loader deals the peers out to workers, starts
// them together, and judges what they report, as in the simulator of Rueda et al.
//
// Clocks are tied once, so their drift during a run counts as error. It imports facade and packages play, realstage,
// scenario and measure.
package spread

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/sim/internal/measure"
	"github.com/throng/throng/sim/internal/play"
	"github.com/throng/throng/sim/internal/scenario"
)

// greeting comes first in both directions. Its number rises with any change to the messages, or to how a script is played.
const greeting = "throng-spread 2\n"

const (
	// An end that says nothing for this long has died.
	silence = 10 * time.Second
	// A waiting worker is pinged this often, and a playing one hears from its loader.
	heartbeat = time.Second
	// The largest script, and the largest step of the largest crowd, in bytes.
	longestOrder, longestReport = 512 << 20, 64 << 20
	longestName                 = 64
)

// An order goes from the loader to a worker. With no field set, it asks for the worker's clock.
type order struct {
	Plan *plan
	// StartAt is on the worker's own clock.
	StartAt *time.Duration
	// Stop ends the run, and Refusal says why there is none.
	Stop    bool
	Refusal string
}

type plan struct {
	Script      *scenario.Script
	Part        play.Part
	Seed        uint64
	MeasureFrom time.Duration
	Lag         facade.Lag
	Tier        inspect.Tier
	Neighbours  int
	// The world's seed is on the loader's machine.
	SeedPort     uint16
	PublicRanges []netip.Prefix
}

// A report goes from a worker to its loader. Until the start, each answers an order.
type report struct {
	Name  string
	Cores int
	// Clock is the time since the worker started, which nothing can set. Wall is only shown.
	Clock time.Duration
	Wall  time.Time

	// Each step has a report. It has all that has happened up to the script's time Until.
	Until   time.Duration
	Entries []entry
	Effort  play.Effort
	Failure string
}

// An entry is one call of a play.Recorder.
type entry struct {
	Kind         kind
	At           time.Duration
	Peer, Entity int
	Reading      *measure.Reading
	Views        []measure.View
	Note         *measure.Note
}

type kind uint8

const (
	joined kind = iota
	spawned
	despawned
	left
	crashed
	appeared
	vanished
	read
	sampled
	noted
)

// A line carries messages of one type each way.
type line[In, Out any] struct {
	conn    net.Conn
	limited io.LimitedReader
	longest int64
	in      *gob.Decoder
	out     *gob.Encoder
}

// openLine returns nil if the other end speaks something else.
func openLine[In, Out any](conn net.Conn, longest int64) *line[In, Out] {
	_ = conn.SetDeadline(time.Now().Add(silence)) // The calls that follow fail too.
	heard := make([]byte, len(greeting))
	if _, err := io.WriteString(conn, greeting); err != nil {
		return nil
	}
	if _, err := io.ReadFull(conn, heard); err != nil || string(heard) != greeting {
		return nil
	}
	l := &line[In, Out]{conn: conn, longest: longest, out: gob.NewEncoder(conn)}
	l.limited.R = conn
	l.in = gob.NewDecoder(bufio.NewReader(&l.limited))
	return l
}

func (l *line[In, Out]) send(message *Out, timeout time.Duration) error {
	_ = l.conn.SetWriteDeadline(time.Now().Add(timeout))
	return l.out.Encode(message)
}

func (l *line[In, Out]) receive(timeout time.Duration) (*In, error) {
	_ = l.conn.SetReadDeadline(time.Now().Add(timeout))
	l.limited.N = l.longest
	message := new(In)
	err := l.in.Decode(message)
	if err != nil && l.limited.N == 0 {
		err = fmt.Errorf("a message is over %d MiB; use more workers", l.longest>>20)
	}
	return message, err
}

// describeError explains the end of a line.
func describeError(err error) string {
	if cause, ok := errors.AsType[net.Error](err); ok && cause.Timeout() {
		return "it has fallen silent"
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, new(*net.OpError)) {
		return "its connection has closed"
	}
	return err.Error()
}
