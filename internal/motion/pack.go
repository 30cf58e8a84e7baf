package motion

import (
	"math"

	"github.com/throng/throng/internal/geom"
)

// The widths of a packed pose's fields, in bits. With all of them in use along two axes and about
// one, it takes 19 bytes.
const (
	generationBits   = 8
	sequenceBits     = 12
	offsetBits       = 18
	exponentBits     = 5
	velocityBits     = 13
	accelerationBits = 8
	spinBits         = 10
	rotationFormBits = 3
	angleBits        = 13
	componentBits    = 12
)

const (
	// MaxPacked is the size of a pose that uses every field along every axis.
	MaxPacked = 30
	// MaxSequence is the last pose that an anchor can number.
	MaxSequence = 1<<sequenceBits - 1
	// Rounding to a sixteenth of the tolerance adds little to the error.
	stepsPerTolerance = 16
	// Rates are scaled by 2^-7 to 2^24, which holds limits.Rate.
	lowestExponent = -7
	// A rotation this close to one about a world axis is packed as one.
	offAxis = 1e-4
)

// The forms of a packed rotation. Those between are turns about X, Y and Z.
const (
	noRotation  = 0
	anyRotation = 4
)

// An Anchor is what an entity's poses are packed against. It is the same for all receivers, so a
// pose is packed once and can be passed on.
type Anchor struct {
	Origin    geom.Vec
	Tolerance float64
}

// A Packed is a pose without its time, which each hop writes for itself.
type Packed struct {
	bytes [MaxPacked]byte
	size  int
}

// Bytes is the pose as it travels.
func (p *Packed) Bytes() []byte { return p.bytes[:p.size] }

// An Unpacked is a pose that has yet to be laid against its anchor.
type Unpacked struct {
	Generation uint8
	Sequence   uint16
	state      State // Its position is in steps from the origin.
}

// Reaches reports whether a position can be packed against the anchor.
func (a Anchor) Reaches(position geom.Vec) bool {
	return position.Sub(a.Origin).Within(a.step() * (1<<(offsetBits-1) - 1))
}

// Pack quantises a state that the anchor Reaches.
func (a Anchor) Pack(generation uint8, sequence uint16, state *State) Packed {
	var packed Packed
	w := bitWriter{buffer: &packed.bytes}
	w.write(uint64(generation), generationBits)
	w.write(uint64(sequence), sequenceBits)
	w.writeAxes(round(state.Position.Sub(a.Origin).Scale(1/a.step())), offsetBits)
	w.writeRate(state.Velocity, velocityBits)
	w.writeRate(state.Acceleration, accelerationBits)
	w.writeRotation(state.Rotation)
	w.writeRate(state.Spin, spinBits)
	packed.size = (w.used + 7) / 8
	return packed
}

// Unpack reads the pose at the start of data. Its size is zero if there is none.
func Unpack(data []byte) (pose Unpacked, size int) {
	r := bitReader{data: data}
	pose.Generation, pose.Sequence = uint8(r.read(generationBits)), uint16(r.read(sequenceBits))
	pose.state.Position = r.readAxes(r.read(3), offsetBits)
	pose.state.Velocity = r.readRate(velocityBits)
	pose.state.Acceleration = r.readRate(accelerationBits)
	rotation, ok := r.readRotation()
	pose.state.Rotation, pose.state.Spin = rotation, r.readRate(spinBits)
	if size = (r.used + 7) / 8; !ok || size > len(data) {
		return Unpacked{}, 0
	}
	return pose, size
}

// Place returns the state that a pose stands for, without its time.
func (a Anchor) Place(pose *Unpacked) State {
	state := pose.state
	state.Position = a.Origin.Add(state.Position.Scale(a.step()))
	return state
}

func (a Anchor) step() float64 { return a.Tolerance / stepsPerTolerance }

func round(v geom.Vec) [3]int64 {
	return [3]int64{int64(math.Round(v.X)), int64(math.Round(v.Y)), int64(math.Round(v.Z))}
}

// writeAxes writes which axes are not zero, and then those, so a flat world pays for two.
func (w *bitWriter) writeAxes(axes [3]int64, width int) {
	for _, value := range axes {
		w.write(uint64(min(value*value, 1)), 1)
	}
	for _, value := range axes {
		if value != 0 {
			w.write(uint64(value), width)
		}
	}
}

func (r *bitReader) readAxes(present uint64, width int) geom.Vec {
	var axes [3]float64
	for i := range axes {
		if present>>i&1 == 1 {
			axes[i] = r.readSigned(width)
		}
	}
	return geom.Vec{X: axes[0], Y: axes[1], Z: axes[2]}
}

// writeRate writes a vector as whole numbers that share an exponent, so that its precision follows
// its size.
func (w *bitWriter) writeRate(rate geom.Vec, width int) {
	largest := float64(int(1)<<(width-1) - 1)
	_, exponent := math.Frexp(max(math.Abs(rate.X), math.Abs(rate.Y), math.Abs(rate.Z)))
	exponent = min(max(exponent, lowestExponent), lowestExponent+1<<exponentBits-1)
	axes := round(rate.Scale(math.Ldexp(1, width-1-exponent)))
	for i := range axes {
		axes[i] = min(max(axes[i], -int64(largest)), int64(largest))
	}
	w.writeAxes(axes, width)
	if axes != [3]int64{} {
		w.write(uint64(exponent-lowestExponent), exponentBits)
	}
}

func (r *bitReader) readRate(width int) geom.Vec {
	present := r.read(3)
	if present == 0 {
		return geom.Vec{}
	}
	axes := r.readAxes(present, width)
	return axes.Scale(math.Ldexp(1, int(r.read(exponentBits))+lowestExponent-(width-1)))
}

// The three smallest components of a unit quaternion lie within ±1/√2.
const componentScale = (1<<(componentBits-1) - 1) * math.Sqrt2

// writeRotation writes an angle where the rotation is about a world axis, and otherwise the three
// smallest components, from which the largest follows.
func (w *bitWriter) writeRotation(q geom.Quat) {
	parts := [4]float64{q.X, q.Y, q.Z, q.W}
	axis, axesInUse, largest := 0, 0, 3
	for i, part := range parts[:3] {
		if math.Abs(part) > offAxis {
			axis, axesInUse = i, axesInUse+1
		}
		if math.Abs(part) > math.Abs(parts[largest]) {
			largest = i
		}
	}
	switch axesInUse {
	case 0:
		w.write(noRotation, rotationFormBits)
	case 1:
		w.write(uint64(1+axis), rotationFormBits)
		w.write(uint64(int64(math.Round(math.Atan2(parts[axis], q.W)/math.Pi*(1<<angleBits)))), angleBits)
	default:
		w.write(anyRotation, rotationFormBits)
		w.write(uint64(largest), 2)
		for i, part := range parts {
			if i != largest {
				w.write(uint64(int64(math.Round(part*math.Copysign(componentScale, parts[largest])))), componentBits)
			}
		}
	}
}

func (r *bitReader) readRotation() (geom.Quat, bool) {
	var parts [4]float64
	switch form := r.read(rotationFormBits); {
	case form == noRotation:
		return geom.Identity, true
	case form < anyRotation:
		parts[form-1], parts[3] = math.Sincos(r.readSigned(angleBits) / (1 << angleBits) * math.Pi)
	case form == anyRotation:
		largest, squares := int(r.read(2)), 0.0
		for i := range parts {
			if i != largest {
				parts[i] = r.readSigned(componentBits) / componentScale
				squares += parts[i] * parts[i]
			}
		}
		parts[largest] = math.Sqrt(max(1-squares, 0))
	default:
		return geom.Identity, false
	}
	return geom.Quat{X: parts[0], Y: parts[1], Z: parts[2], W: parts[3]}.Unit()
}
