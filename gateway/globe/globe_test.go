package globe

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/throng/throng/facade"
)

func near(a, b r3.Vec) bool { return r3.Norm(r3.Sub(a, b)) < 1e-4 }

func TestTheEllipsoidIsWGS84(t *testing.T) {
	for place, want := range map[Place]r3.Vec{{0, 0, 0}: {X: 6378137}, {0, 90, 100}: {Y: 6378237}, {-90, 0, 0}: {Z: -6356752.314245}} {
		if got := place.Geocentric(); !near(got, want) {
			t.Errorf("%v is at %v", place, got)
		}
	}
}

func TestConversionsUndoEachOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	within := func(bound float64) float64 { return bound * (2*random.Float64() - 1) }
	for i := range 1000 {
		place, angles := Place{within(90), within(180), 5e4 + within(6e4)}, Angles{within(math.Pi), within(math.Pi / 2), within(math.Pi)}
		if i%10 == 0 {
			place.Latitude, angles.Pitch = math.Copysign(90, place.Latitude), math.Copysign(math.Pi/2, angles.Pitch)
		}
		if got := PlaceOf(place.Geocentric()); !near(got.Geocentric(), place.Geocentric()) {
			t.Errorf("%v became %v", place, got)
		}
		if got := AnglesOf(angles.Rotation()); Between(got.Rotation(), angles.Rotation()) > 1e-6 {
			t.Errorf("%v became %v", angles, got)
		}
		frame := At(Place{within(90), within(180), 0}, i%2 == 0)
		m := Motion{place.Geocentric(), r3.Vec{X: 1, Y: 2, Z: 3}, angles.Rotation(), r3.Vec{Y: 1}}
		if got := frame.Motion(frame.Pose(m)); !near(got.Position, m.Position) || !near(got.Velocity, m.Velocity) || !near(got.Spin, m.Spin) || Between(got.Attitude, m.Attitude) > 1e-6 {
			t.Errorf("%v became %v", m, got)
		}
	}
}

func TestTheNosePointsAsInDIS(t *testing.T) {
	psi, theta := 2.0, -0.5
	want := r3.Vec{X: math.Cos(psi) * math.Cos(theta), Y: math.Sin(psi) * math.Cos(theta), Z: -math.Sin(theta)}
	if got := (Angles{psi, theta, 1}).Rotation().Rotate(r3.Vec{X: 1}); !near(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAWorldsAxesAreEastNorthAndUp(t *testing.T) {
	origin := Place{36, -123, 0}
	// A kilometre north and 100 m up, turned a quarter to the left from east.
	for yUp, pose := range map[bool]facade.Pose{
		false: {Position: facade.Vec{Y: 1000, Z: 100}, Rotation: facade.Quat{Z: math.Sqrt2 / 2, W: math.Sqrt2 / 2}},
		true:  {Position: facade.Vec{Z: -1000, Y: 100}, Rotation: facade.Quat{Y: math.Sqrt2 / 2, W: math.Sqrt2 / 2}},
	} {
		place, a := At(origin, yUp).Motion(pose).Local()
		if math.Abs(place.Latitude-36.00901) > 1e-5 || math.Abs(place.Longitude+123) > 1e-9 || math.Abs(place.Height-100) > 0.1 || math.Abs(a.Yaw)+math.Abs(a.Pitch)+math.Abs(a.Roll) > 1e-3 {
			t.Errorf("y up %v: %v, %v", yUp, place, a)
		}
	}
}

func TestPlacesThatAreNone(t *testing.T) {
	for _, text := range []string{"", "36", "91,0", "-123,36", "36,5,-123,4", "NaN,0", "36N,123W"} {
		if place, err := ParsePlace(text); err == nil {
			t.Errorf("%q is %v", text, place)
		}
	}
}
