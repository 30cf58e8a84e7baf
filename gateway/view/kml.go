package view

import (
	"fmt"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/throng/throng/gateway/globe"
)

type link struct{ World, URL string }

var linkPage = parse(`<?xml version="1.0" encoding="UTF-8"?>
<kml xmlns="http://www.opengis.net/kml/2.2">
  <NetworkLink>
    <name>{{xml .World}}</name>
    <flyToView>0</flyToView>
    <Link><href>{{xml .URL}}</href><refreshMode>onInterval</refreshMode><refreshInterval>1</refreshInterval></Link>
  </NetworkLink>
</kml>
`)

// A balloon is a web page, and by default has the name in it as markup. These styles leave the name out.
var placemarksPage = parse(`<?xml version="1.0" encoding="UTF-8"?>
<kml xmlns="http://www.opengis.net/kml/2.2">
  <Document>
{{- range $force, $colour := .Colours}}
    <Style id="force{{$force}}"><IconStyle><color>{{$colour}}</color></IconStyle><BalloonStyle><text>$[description]</text></BalloonStyle></Style>
{{- end}}
{{- range .Placemarks}}
    <Placemark>
      <name>{{xml .Name}}</name>
      <description>{{.Site}}, heading {{printf "%.0f" .Heading}}°, {{printf "%.0f" .Speed}} m/s</description>
      <styleUrl>#force{{.Force}}</styleUrl>
      <Point><altitudeMode>absolute</altitudeMode><coordinates>{{printf "%.7f,%.7f,%.1f" .Longitude .Latitude .Height}}</coordinates></Point>
    </Placemark>
{{- end}}
  </Document>
</kml>
`)

type placemarks struct {
	Colours    []string
	Placemarks []placemark
}

type placemark struct {
	globe.Place
	Name, Site     string
	Force          int
	Heading, Speed float64
}

func placemarksOf(sightings []Sighting) (all placemarks) {
	for _, c := range forces {
		all.Colours = append(all.Colours, fmt.Sprintf("ff%02x%02x%02x", c[2], c[1], c[0]))
	}
	for _, s := range sightings {
		place, angles := s.Local()
		site := "Of another site"
		if s.Own {
			site = "Of this site"
		}
		all.Placemarks = append(all.Placemarks, placemark{place, s.Name, site, s.force(), angles.Heading(), r3.Norm(s.Velocity)})
	}
	return all
}
