package faultrun

import (
	"math/rand/v2"
	"time"
)

// A feature with dice of its own leaves a seed's other calls and its faults as they are.
const (
	mainDice = iota
	worldDice
	whisperDice
	speechDice
	presenceDice
	groupDice
	roomDice
	ownershipDice
	operatorDice
	requestDice
	guardDice
	arenaDice
)

type dice struct{ random *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

// every reports true about once a period, when it is asked in each frame.
func (d dice) every(period time.Duration) bool { return d.random.Int64N(int64(period)) < int64(frame) }

func (d dice) oneIn(n int) bool { return d.random.IntN(n) == 0 }

// upTo draws a whole number of frames, at least one.
func (d dice) upTo(most time.Duration) time.Duration {
	return frame * time.Duration(1+d.random.Int64N(int64(most/frame)))
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func between(random *rand.Rand, low, high float64) float64 { return low + (high-low)*random.Float64() }
