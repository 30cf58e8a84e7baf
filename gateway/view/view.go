// Package view shows what a gateway sees to earth browsers, as KML, and to 3D viewers, as X3D.
//
// Of Throng it imports only package globe.
package view

import (
	"encoding/xml"
	"net/http"
	"slices"
	"strings"
	"text/template"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/throng/throng/gateway/globe"
)

// A Sighting is an entity as it is now.
type Sighting struct {
	Name string
	// Force is as in DIS: 1 friendly, 2 opposing, 3 neutral.
	Force uint8
	// Own says that it is of the gateway's own site.
	Own bool
	// Grounded says that it stands on the land or floats on the water.
	Grounded bool
	globe.Motion
}

// The colours of the forces, as red, green and blue. The first is for all others.
var forces = [][3]uint8{{255, 220, 60}, {60, 140, 255}, {255, 70, 70}, {70, 210, 110}}

func (s Sighting) force() int {
	if int(s.Force) < len(forces) {
		return int(s.Force)
	}
	return 0
}

// escape also replaces the characters that XML cannot hold.
func escape(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text)) // A Builder takes all.
	return out.String()
}

func parse(text string) *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{"xml": escape}).Parse(text))
}

// placed leaves out what is deep inside the earth, where simulators put an entity that has no place yet.
func placed(all []Sighting) []Sighting {
	const deepInside = 1e6
	return slices.DeleteFunc(slices.Clone(all), func(s Sighting) bool { return r3.Norm(s.Position) < deepInside })
}

// Handler serves /world.kml, which links to /entities.kml and has that read every second; /live.x3d, which does the
// same with /figures.x3d, and /live.html, which shows that; and /scene.x3d.
func Handler(world string, look func() []Sighting) http.Handler {
	routes := http.NewServeMux()
	serve := func(route, mediaType string, page *template.Template, data func(*http.Request) any) {
		routes.HandleFunc("GET "+route, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", mediaType)
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Cache-Control", "no-store")
			_ = page.Execute(w, data(r)) // The viewer has gone.
		})
	}
	const kml = "application/vnd.google-earth.kml+xml"
	// The link is absolute, since a browser saves the file and hands it to the viewer.
	serve("/world.kml", kml, linkPage, func(r *http.Request) any { return link{world, "http://" + r.Host + "/entities.kml"} })
	serve("/entities.kml", kml, placemarksPage, func(*http.Request) any { return placemarksOf(placed(look())) })
	const x3d = "model/x3d+xml"
	var live viewport
	serve("/live.html", "text/html; charset=utf-8", viewerPage, func(*http.Request) any { return world })
	serve("/live.x3d", x3d, livePage, func(*http.Request) any { return world })
	serve("/figures.x3d", x3d, figuresPage, func(*http.Request) any { return live.sceneOf(placed(look())) })
	serve("/scene.x3d", x3d, scenePage, func(*http.Request) any { return sceneOf(world, placed(look())) })
	serve("/{$}", "text/plain; charset=utf-8", parse("Open /live.html here, /world.kml in an earth browser, or /live.x3d in a 3D viewer.\n"), func(*http.Request) any { return nil })
	return routes
}
