package view

import (
	"encoding/xml"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/throng/throng/gateway/globe"
)

const name = "]]></name><b>\"a\" & \\ \x01"

func get(t *testing.T, route string, sightings []Sighting, into any) {
	t.Helper()
	answer := httptest.NewRecorder()
	Handler(name, func() []Sighting { return sightings }).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://127.0.0.1:4712"+route, nil))
	if err := xml.Unmarshal(answer.Body.Bytes(), into); err != nil || strings.Contains(answer.Body.String(), "NaN") {
		t.Fatalf("%s: %v\n%s", route, err, answer.Body)
	}
}

func TestViewsPlaceEntitiesAndKeepNamesAsText(t *testing.T) {
	place := globe.Place{Latitude: 36, Longitude: -123, Height: 100}
	sightings, shown := []Sighting{{Name: name, Force: 200, Motion: globe.Motion{Position: place.Geocentric(), Attitude: place.Level()}}, {Name: "nowhere yet"}}, strings.Replace(name, "\x01", "\ufffd", 1)
	var link struct {
		Name string `xml:"NetworkLink>name"`
		Href string `xml:"NetworkLink>Link>href"`
		Mode string `xml:"NetworkLink>Link>refreshMode"`
	}
	if get(t, "/world.kml", sightings, &link); link.Name != shown || link.Href != "http://127.0.0.1:4712/entities.kml" || link.Mode != "onInterval" {
		t.Errorf("%+v", link)
	}
	var kml struct {
		Name string `xml:"Document>Placemark>name"`
		At   string `xml:"Document>Placemark>Point>coordinates"`
	}
	if get(t, "/entities.kml", sightings, &kml); kml.Name != shown || !strings.HasPrefix(kml.At, "-123.0000000,36.0000000,") {
		t.Errorf("%+v", kml)
	}
	var x3d struct {
		Figure struct {
			At   string `xml:"translation,attr"`
			Text struct {
				String string `xml:"string,attr"`
			} `xml:"Transform>Billboard>Shape>Text"`
		} `xml:"Scene>Transform"`
	}
	get(t, "/scene.x3d", sightings, &x3d)
	if strings.ReplaceAll(x3d.Figure.At, "-", "") != "0.00 100.00 0.00" || x3d.Figure.Text.String != `"]]></name><b>\"a\" & \\ `+"\ufffd\"" {
		t.Errorf("%+v", x3d)
	}
	get(t, "/scene.x3d", nil, &x3d)
}

func TestTheLiveSceneSaysWhereItIsAndTiesFiguresToTheGrid(t *testing.T) {
	var sightings []Sighting
	views := Handler(name, func() []Sighting { return sightings })
	for _, c := range []struct {
		at            *globe.Place
		caption, line string
	}{
		{nil, "Nothing is in sight yet", ""},
		{&globe.Place{Latitude: 36, Longitude: -123, Height: 400}, "600 m apart, centred on latitude 36.00000, longitude -123.00000", "0.00 400.00 0.00 0.00 0 0.00"},
		{&globe.Place{Latitude: 36.001, Longitude: -123, Height: 400}, "latitude 36.00000", "0.00 400.00 110.97 0.00 0 110.97"},
		{&globe.Place{Latitude: 37, Longitude: -123, Height: 200}, "300 m apart, centred on latitude 37.00000", "0.00 200.00 0.00 0.00 0 0.00"},
	} {
		if c.at != nil {
			sightings = []Sighting{{Motion: globe.Motion{Position: c.at.Geocentric(), Attitude: c.at.Level()}}}
		}
		var x3d struct {
			Caption struct {
				String string `xml:"string,attr"`
			} `xml:"Scene>Transform>Billboard>Shape>Text"`
			Line struct {
				Ends string `xml:"point,attr"`
			} `xml:"Scene>Transform>Shape>LineSet>Coordinate"`
		}
		answer := httptest.NewRecorder()
		views.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/figures.x3d", nil))
		err := xml.Unmarshal(answer.Body.Bytes(), &x3d)
		if err != nil || !strings.Contains(x3d.Caption.String, c.caption) || strings.ReplaceAll(x3d.Line.Ends, "-", "") != c.line {
			t.Errorf("at %+v: %+v, %v", c.at, x3d, err)
		}
	}
}

func TestKMLCountsFromSeaLevelAndKeepsGroundUnitsOnTheGround(t *testing.T) {
	// By EGM96, the sea is 37.9 m below the ellipsoid there.
	place := globe.Place{Latitude: 36, Longitude: -123, Height: 100}
	motion := globe.Motion{Position: place.Geocentric(), Attitude: place.Level()}
	var kml struct {
		Modes []string `xml:"Document>Placemark>Point>altitudeMode"`
		At    []string `xml:"Document>Placemark>Point>coordinates"`
	}
	get(t, "/entities.kml", []Sighting{{Motion: motion}, {Motion: motion, Grounded: true}}, &kml)
	if strings.Join(kml.Modes, " ") != "absolute clampToGround" || kml.At[0] != "-123.0000000,36.0000000,137.9" {
		t.Errorf("%+v", kml)
	}
}
