package globe

import "testing"

func FuzzParsePlace(f *testing.F) {
	f.Add("36.0, -123.0,10")
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := ParsePlace(text); err == nil && !(p.Latitude >= -90 && p.Latitude <= 90 && p.Longitude >= -360 && p.Longitude <= 360) {
			t.Errorf("%+v is not on the earth", p)
		}
	})
}
