package main

import (
	"encoding/binary"
	"sync"
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/sim/internal/course"
	"github.com/throng/throng/sim/internal/measure"
)

const (
	// These three are Throng's own.
	defaultTolerance = 0.1
	foresight        = 120 * time.Millisecond
	keyframeLife     = 1900 * time.Millisecond
	// A replica outlives two lost keyframes.
	replicaLife = 3 * keyframeLife
	// A replica is listed to this many times the interest, which allows for its error and is no surplus.
	listedTo = 1.1
)

// A sender gives a rival Throng's dead reckoning and Throng's payload: an item with the entity's number for a handle,
// and the time since the start for an age.
type sender struct {
	number    int
	tolerance float64
	history   motion.History
	// What receivers predict from.
	held       motion.State
	generation uint8
	sequence   uint16

	// Receivers read these for free, where Throng has to send them.
	mu      sync.Mutex
	anchors [256]motion.Anchor
}

func clockAt(sinceStart time.Duration) seam.Time { return seam.Time(time.Second).Add(sinceStart) }

// move returns a payload if the receivers need one, or if forced.
func (s *sender) move(sinceStart time.Duration, to course.State, forced bool) []byte {
	sinceStart = sinceStart.Truncate(time.Millisecond)
	now := clockAt(sinceStart)
	pose := motion.Pose{Position: geom.Vec(to.Position), Velocity: geom.Vec(to.Velocity), Rotation: geom.Quat{W: 1}}
	first := s.held.At == 0
	if first {
		s.history.Reset(pose, now)
	} else {
		s.history.Record(pose, now)
	}
	truth, ahead := s.history.State(), now.Add(foresight)
	if !first && !forced && now.Sub(s.held.At) < keyframeLife && s.held.Predict(ahead).Position.Near(truth.Predict(ahead).Position, s.tolerance) {
		return nil
	}
	anchor := s.anchor(s.generation)
	if s.sequence++; first || s.sequence > motion.MaxSequence || !anchor.Reaches(pose.Position) {
		s.generation, s.sequence, anchor = s.generation+1, 0, motion.Anchor{Origin: pose.Position, Tolerance: s.tolerance}
		s.mu.Lock()
		s.anchors[s.generation] = anchor
		s.mu.Unlock()
	}
	packed := anchor.Pack(s.generation, s.sequence, truth)
	unpacked, _ := motion.Unpack(packed.Bytes())
	s.held = anchor.Place(&unpacked)
	s.held.At = now
	return motion.AppendItem(nil, uint32(s.number), sinceStart, packed.Bytes())
}

// goodbye is a handle alone.
func (s *sender) goodbye() []byte { return binary.AppendUvarint(nil, uint64(s.number)) }

func (s *sender) anchor(generation uint8) motion.Anchor {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.anchors[generation]
}

// A viewer holds one peer's replicas.
type viewer struct {
	number  int
	senders []sender

	mu       sync.Mutex
	replicas []replica // By entity.
	poses    uint64
}

type replica struct {
	motion.Blend
	gone bool
}

func (r *replica) live(now seam.Time) bool {
	return r.At != 0 && !r.gone && now.Sub(r.At) < replicaLife
}

func (v *viewer) receive(sinceStart time.Duration, payload []byte) {
	number, size := binary.Uvarint(payload)
	if size <= 0 || number >= uint64(len(v.senders)) || int(number) == v.number {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	r, now := &v.replicas[number], clockAt(sinceStart)
	item, size := motion.ReadItem(payload)
	if size == 0 {
		r.gone = true
		return
	}
	state := v.senders[number].anchor(item.Pose.Generation).Place(&item.Pose)
	if state.At = clockAt(item.Age); state.At <= r.At {
		return
	}
	if v.poses++; r.live(now) {
		r.Steer(now, state)
	} else {
		r.Snap(state)
	}
}

func (v *viewer) delivered() uint64 {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.poses
}

func (v *viewer) look(sinceStart time.Duration, from course.Vec, interest float64) (listed []measure.Replica) {
	v.mu.Lock()
	defer v.mu.Unlock()
	now := clockAt(sinceStart)
	for number := range v.replicas {
		if r := &v.replicas[number]; r.live(now) {
			if at := course.Vec(r.Draw(now).Position); at.Distance(from) <= listedTo*interest {
				listed = append(listed, measure.Replica{Entity: number, Position: at})
			}
		}
	}
	return listed
}
