package play

import (
	"encoding/binary"
	"errors"
	"strconv"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim/internal/measure"
	"github.com/throng/throng/sim/internal/scenario"
)

const (
	valuePrefix = "v"
	eventName   = "event"
)

// activity is how far a peer has come with the script's values and events.
type activity struct {
	since time.Duration
	// The phases are shares of a period, and keep the players from acting all at once.
	valuePhase, eventPhase float64
	// An event is accepted once its node has taken it.
	values, events, accepted uint64
}

func (r *run) newActivity(p *peer, now time.Duration) activity {
	random := scenario.Random(r.Seed, "activity", p.number)
	return activity{since: now, valuePhase: random.Float64(), eventPhase: random.Float64()}
}

// act sets the values and emits the events that are due.
func (r *run) act(p *peer, at time.Duration) error {
	if size := r.Script.Entity.TurnBytes; p.frame.turned && size > 0 {
		if err := r.set(p, turnProperty, size); err != nil {
			return err
		}
	}
	due := func(rate, phase float64) uint64 { return uint64(rate*max(0, at-p.since).Seconds() + phase) }
	for v := r.Script.Values; p.values < due(v.Rate, p.valuePhase); p.values++ {
		if err := r.set(p, valuePrefix+strconv.FormatUint(p.values%uint64(v.Names), 10), v.Bytes); err != nil {
			return err
		}
	}
	for p.events < due(r.Script.Events.Rate, p.eventPhase) {
		p.events++
		r.Recorder.Note(measure.Note{Kind: measure.EventEmitted, At: r.now(), Peer: p.number, Tag: p.events})
	}
	// A refused event is tried again in the next frame, and ages meanwhile.
	for ; p.accepted < p.events; p.accepted++ {
		data := r.freshProperty(r.Script.Events.Bytes)
		binary.BigEndian.PutUint64(data, p.accepted+1)
		if err := p.node.Emit(data); errors.Is(err, facade.ErrBusy) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) set(p *peer, name string, size int) error {
	value := r.freshProperty(size)
	for _, note := range AppendPayload(nil, measure.Note{Kind: measure.ValueSet, At: r.now(), Peer: p.number, Name: name}, value) {
		r.Recorder.Note(note)
	}
	return p.node.Set(name, value)
}
