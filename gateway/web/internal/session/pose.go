package session

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/throng/throng/facade"
)

// A pose travels as an array: position, then perhaps velocity, then perhaps rotation.
type pose facade.Pose

const withPosition, withVelocity, withoutVelocity, withRotation = 3, 6, 7, 10

var errPose = errors.New("a pose is 3 numbers of position, then perhaps 3 of velocity, then perhaps 4 of rotation")

func (p *pose) fields() [withRotation]*float64 {
	at, v, q := &p.Position, &p.Velocity, &p.Rotation
	return [...]*float64{&at.X, &at.Y, &at.Z, &v.X, &v.Y, &v.Z, &q.X, &q.Y, &q.Z, &q.W}
}

// take has pointers because JavaScript writes NaN as null, which would be read as 0.
func (p *pose) take(numbers []*float64) error {
	all := p.fields()
	fields := all[:]
	switch len(numbers) {
	case withoutVelocity:
		fields = slices.Delete(fields, withPosition, withVelocity)
	case withPosition, withVelocity, withRotation:
	default:
		return errPose
	}
	for i, number := range numbers {
		if number == nil {
			return errPose
		}
		*fields[i] = *number
	}
	// A node estimates a velocity of zero, but a page that gives one means it.
	if given := len(numbers) == withVelocity || len(numbers) == withRotation; given && p.Velocity == (facade.Vec{}) {
		p.Velocity.X = math.SmallestNonzeroFloat64
	}
	return nil
}

func (p *pose) UnmarshalJSON(text []byte) error {
	var numbers []*float64
	if json.Unmarshal(text, &numbers) != nil {
		return errPose
	}
	return p.take(numbers)
}

// appendTo keeps all of a position's digits, as a world may be very wide, and single precision of the rest.
func (p *pose) appendTo(text []byte) []byte {
	count := withRotation
	if p.Rotation == (facade.Quat{W: 1}) {
		if count = withVelocity; p.Velocity == (facade.Vec{}) {
			count = withPosition
		}
	}
	fields := p.fields()
	for i, field := range fields[:count] {
		bits := 32
		if i < withPosition {
			bits = 64
		}
		text = append(strconv.AppendFloat(text, *field, 'g', -1, bits), ',')
	}
	text[len(text)-1] = ']'
	return text
}

func (p *pose) MarshalJSON() ([]byte, error) { return p.appendTo([]byte{'['}), nil }

// A Row is a pose with the number of its entity or replica in front.
type Row struct {
	Number uint32
	pose   pose
}

// Pose is the row's.
func (r *Row) Pose() facade.Pose { return facade.Pose(r.pose) }

// MarshalJSON writes the array.
func (r *Row) MarshalJSON() ([]byte, error) {
	return r.pose.appendTo(append(strconv.AppendUint([]byte{'['}, uint64(r.Number), 10), ',')), nil
}

// UnmarshalJSON reads it.
func (r *Row) UnmarshalJSON(text []byte) error {
	var numbers []*float64
	if json.Unmarshal(text, &numbers) != nil || len(numbers) == 0 || numbers[0] == nil {
		return errPose
	}
	if n := *numbers[0]; n == math.Trunc(n) && n > 0 && n <= math.MaxUint32 {
		r.Number = uint32(n)
	}
	return r.pose.take(numbers[1:])
}
