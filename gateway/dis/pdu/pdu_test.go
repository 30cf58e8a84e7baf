package pdu

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/throng/throng/gateway/globe"
)

func state(entity uint16) PDU {
	return (&EntityState{Fixed: Fixed{Version: 7, ID: EntityID{1, 1, entity}, Algorithm: RVW}}).Encode()
}

// other is of a type that nobody knows, with a length field that may lie.
func other(size, length int) PDU {
	p := append(PDU{7, 1, 200}, make([]byte, size-3)...)
	order.PutUint16(p[8:], uint16(length))
	return p
}

func changed(p PDU, at int, to byte) PDU {
	p[at] = to
	return p
}

func TestABadPDULeavesTheGoodOnesInItsBundle(t *testing.T) {
	for name, c := range map[string]struct {
		middle PDU
		want   error
	}{
		"padded":          {append(other(20, 20), 0, 0, 0, 0), nil},
		"unpadded":        {other(20, 20), nil},
		"version 4":       {changed(state(9), 0, 4), ErrVersion},
		"a part missing":  {changed(state(9), 19, 1), ErrShort},
		"a short fire":    {changed(other(40, 40), 2, byte(TypeFire)), ErrShort},
		"an overlong one": {changed(other(200, 200), 2, byte(TypeEntityState)), ErrLong},
		"over the limit":  {other(9000, 9000), ErrLong},
		"a fire at NaN":   {changed(changed(changed(other(96, 96), 2, byte(TypeFire)), 40, 0xff), 41, 0xff), ErrNumber},
	} {
		var errs []error
		var last PDU
		for p, err := range Split(slices.Concat(state(1), c.middle, state(2))) {
			errs, last = append(errs, err), p
		}
		if !slices.Equal(errs, []error{nil, c.want, nil}) || !bytes.Equal(last, state(2)) {
			t.Errorf("%s: %v", name, errs)
		}
	}
}

func TestADatagramsEnd(t *testing.T) {
	for name, c := range map[string]struct {
		end  PDU
		want error
	}{"cut": {state(2)[:100], ErrShort}, "a stub": {PDU{7}, ErrShort}, "a length of 4": {other(20, 4), ErrShort}, "no length": {changed(state(2), 9, 0), nil}} {
		var errs []error
		for _, err := range Split(slices.Concat(state(1), c.end)) {
			errs = append(errs, err)
		}
		if !slices.Equal(errs, []error{nil, c.want}) {
			t.Errorf("%s: %v", name, errs)
		}
	}
}

func TestNaNIsRefusedWhereItWouldBeUsed(t *testing.T) {
	nan := float32(math.NaN())
	for i, c := range []struct {
		Fixed
		want error
	}{
		{Fixed{Location: [3]float64{0, math.NaN()}}, ErrNumber}, {Fixed{Orientation: [3]float32{nan}}, ErrNumber},
		{Fixed{Algorithm: FVW, Acceleration: [3]float32{nan}}, ErrNumber}, {Fixed{Algorithm: FPW, Acceleration: [3]float32{nan}, AngularVelocity: [3]float32{nan}}, nil},
	} {
		c.Version = NewestVersion
		if _, err := ReadEntityState((&EntityState{Fixed: c.Fixed}).Encode()); !errors.Is(err, c.want) {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func TestTimestampsWrapAtTheHour(t *testing.T) {
	hour := time.Date(2020, 1, 1, 1, 0, 0, 0, time.UTC)
	before, after := TimestampAt(hour.Add(-time.Second)), TimestampAt(hour.Add(2*time.Second))
	if got := after.Since(before | 1).Round(time.Millisecond); got != 3*time.Second || before.Since(after) >= 0 || before&1 != 0 {
		t.Error(got)
	}
}

func TestEachAlgorithmAgreesWithSmallSteps(t *testing.T) {
	const seconds, steps = 5, 50_000
	for algorithm, uses := range map[Algorithm]string{Static: "", FPW: "v", RPW: "vr", RVW: "var", FVW: "va", FPB: "vb", RPB: "vrb", RVB: "varb", FVB: "vab", 0: "", 77: ""} {
		s := Fixed{
			Algorithm: algorithm, Location: [3]float64{6e6, 1e6, 2e6}, Orientation: [3]float32{1, 0.5, -2},
			Velocity: [3]float32{100, 5, -3}, Acceleration: [3]float32{2, -1, 0.5}, AngularVelocity: [3]float32{0.3, -0.1, 0.2},
		}
		used := func(letter byte, v [3]float32) r3.Vec {
			return r3.Scale(float64(bytes.Count([]byte(uses), []byte{letter})), widen(v))
		}
		at, attitude := r3.Vec{X: 6e6, Y: 1e6, Z: 2e6}, globe.Angles{Yaw: 1, Pitch: 0.5, Roll: -2}.Rotation()
		var inWorld r3.Vec
		for i, dt := 0.5, float64(seconds)/steps; i < steps; i++ {
			half := globe.Turn(r3.Scale(dt/2, used('r', s.AngularVelocity)))
			attitude, inWorld = globe.Compose(attitude, half), r3.Add(used('v', s.Velocity), r3.Scale(i*dt, used('a', s.Acceleration)))
			if bytes.Contains([]byte(uses), []byte("b")) {
				inWorld = attitude.Rotate(inWorld)
			}
			at, attitude = r3.Add(at, r3.Scale(dt, inWorld)), globe.Compose(attitude, half)
		}
		got := s.Reckon(seconds * time.Second)
		if r3.Norm(r3.Sub(got.Position, at)) > 1e-3 || r3.Norm(r3.Sub(got.Velocity, inWorld)) > 0.01 || globe.Between(got.Attitude, attitude) > 1e-4 {
			t.Errorf("algorithm %d: %+v, want %v at %v", algorithm, got, inWorld, at)
		}
		s.Place(got)
		if again := s.Reckon(0); r3.Norm(r3.Sub(again.Velocity, got.Velocity))+r3.Norm(r3.Sub(again.Spin, got.Spin))+globe.Between(again.Attitude, got.Attitude) > 1e-4 {
			t.Errorf("algorithm %d: placed at %+v, it is at %+v", algorithm, got, again)
		}
	}
}

func TestASteadyTurnClosesWithOrWithoutItsOwnAcceleration(t *testing.T) {
	for _, centripetal := range []float32{0, 10} {
		s := Fixed{Algorithm: RVB, Velocity: [3]float32{100}, AngularVelocity: [3]float32{0, 0, 0.1}, Acceleration: [3]float32{0, centripetal}}
		if at := s.Reckon(62832 * time.Millisecond).Position; r3.Norm(at) > 0.1 {
			t.Errorf("with %v, a whole turn ends at %v", centripetal, at)
		}
	}
}

func FuzzSplit(f *testing.F) {
	f.Add([]byte(slices.Concat(state(1), other(20, 20), changed(other(72, 72), 2, byte(TypeEntityStateUpdate)), changed(other(104, 0), 2, byte(TypeDetonation)))))
	f.Fuzz(func(t *testing.T, datagram []byte) {
		for p, err := range Split(datagram) {
			if err != nil {
				continue
			}
			p.Names()
			if p.Type() == TypeEntityStateUpdate {
				_, _ = EntityState{}.Updated(p)
			}
			if p.Type() != TypeEntityState {
				continue
			}
			if s, err := ReadEntityState(p); err == nil {
				s.Reckon(time.Minute)
				if again, err := Whole(s.Encode()); err != nil || !bytes.Equal(again[HeaderSize:36], p[HeaderSize:36]) {
					t.Errorf("%x became %x, %v", p, again, err)
				}
			}
		}
	})
}
