// Package globe converts between latitude and longitude, earth-centred coordinates and a world's own. The earth is WGS 84.
//
// Of Throng it imports only facade, for its poses and errors.
package globe

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/throng/throng/facade"
)

// Degree is one in radians.
const Degree = math.Pi / 180

const (
	equatorialRadius    = 6378137.0
	flattening          = 1 / 298.257223563
	eccentricitySquared = flattening * (2 - flattening)
	// Heights are taken from below any sea floor to beyond the moon.
	lowest, highest = -100_000, 1e9
)

// A Place is in degrees north and east, and metres above the ellipsoid.
type Place struct{ Latitude, Longitude, Height float64 }

// ParsePlace reads "latitude,longitude" or "latitude,longitude,height".
func ParsePlace(text string) (Place, error) {
	var numbers [3]float64
	parts := strings.Split(text, ",")
	good := len(parts) == 2 || len(parts) == len(numbers)
	for i := 0; good && i < len(parts); i++ {
		var err error
		numbers[i], err = strconv.ParseFloat(strings.TrimSpace(parts[i]), 64)
		good = err == nil
	}
	if p := (Place{numbers[0], numbers[1], numbers[2]}); good && p.Valid() {
		return p, nil
	}
	return Place{}, fmt.Errorf("%w place %.60q: write latitude,longitude in degrees and perhaps a height in metres, such as 36.0,-123.0", facade.ErrInvalid, text)
}

// Valid is false for NaN too.
func (p Place) Valid() bool {
	return math.Abs(p.Latitude) <= 90 && math.Abs(p.Longitude) <= 180 && p.Height >= lowest && p.Height <= highest
}

// Geocentric returns the place in earth-centred, earth-fixed metres.
func (p Place) Geocentric() r3.Vec {
	sinLatitude, cosLatitude := math.Sincos(p.Latitude * Degree)
	sinLongitude, cosLongitude := math.Sincos(p.Longitude * Degree)
	normal := normalRadius(sinLatitude)
	fromAxis := (normal + p.Height) * cosLatitude
	return r3.Vec{X: fromAxis * cosLongitude, Y: fromAxis * sinLongitude, Z: (normal*(1-eccentricitySquared) + p.Height) * sinLatitude}
}

func normalRadius(sinLatitude float64) float64 {
	return equatorialRadius / math.Sqrt(1-eccentricitySquared*sinLatitude*sinLatitude)
}

// PlaceOf undoes Geocentric.
func PlaceOf(v r3.Vec) Place {
	// Each round gains over two digits.
	const rounds = 6
	fromAxis := math.Hypot(v.X, v.Y)
	latitude := math.Atan2(v.Z, fromAxis*(1-eccentricitySquared))
	for range rounds {
		sin := math.Sin(latitude)
		latitude = math.Atan2(v.Z+eccentricitySquared*normalRadius(sin)*sin, fromAxis)
	}
	sin, cos := math.Sincos(latitude)
	return Place{latitude / Degree, math.Atan2(v.Y, v.X) / Degree, fromAxis*cos + v.Z*sin - equatorialRadius*equatorialRadius/normalRadius(sin)}
}

// Level turns north, east and down at the place into the geocentric axes.
func (p Place) Level() r3.Rotation {
	return Angles{Yaw: p.Longitude * Degree, Pitch: -(p.Latitude + 90) * Degree}.Rotation()
}
