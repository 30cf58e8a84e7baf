package view

import (
	_ "embed"
	"fmt"
	"sync"

	"github.com/throng/throng/gateway/globe"
)

//go:embed live.html
var viewerText string

var viewerPage = parse(viewerText)

// The live scene has its viewer read the figures again five times a second, and so keeps the user's point of view. They come
// scaled to the grid, which reaches 100 from its middle.
var livePage = parse(`<?xml version="1.0" encoding="UTF-8"?>
<X3D profile="Immersive" version="4.0">
  <Scene>
    <WorldInfo title="{{xml .}}"/>
    <Background skyColor="0.05 0.07 0.12"/>
    <Viewpoint description="All" position="0 200 200" orientation="1 0 0 -0.785"/>
    <Shape>
      <Appearance><Material emissiveColor="0.2 0.25 0.35"/></Appearance>
      <IndexedLineSet coordIndex="0 2 8 6 0 -1 1 7 -1 3 5 -1">
        <Coordinate point="-100 0 -100 0 0 -100 100 0 -100 -100 0 0 0 0 0 100 0 0 -100 0 100 0 0 100 100 0 100"/>
      </IndexedLineSet>
    </Shape>
    <Inline url='"figures.x3d"' autoRefresh="0.2" autoRefreshTimeLimit="31536000"/>
  </Scene>
</X3D>
`)

// Each figure has a line down to the grid, and the caption stands over the grid's northern edge.
var figuresPage = parse(`<?xml version="1.0" encoding="UTF-8"?>
<X3D profile="Immersive" version="4.0">
  <Scene><Transform scale="{{printf "%.6g %.6g %.6g" .Scale .Scale .Scale}}">` + figuresText + `
{{- range .Figures}}
    <Shape>
      <Appearance><Material emissiveColor="{{.Colour}}"/></Appearance>
      <LineSet vertexCount="2"><Coordinate point="{{.Translation}} {{.Foot}}"/></LineSet>
    </Shape>
{{- end}}
  </Transform>
  <Transform translation="0 25 -100"><Billboard axisOfRotation="0 0 0">
    <Shape><Text string='"{{.Caption}}"'><FontStyle size="9" justify='"MIDDLE"'/></Text></Shape>
  </Billboard></Transform></Scene>
</X3D>
`)

// A viewport is the part of the earth that the live scene shows. It stays where it is for as long as the figures fit it, or they
// would never seem to move.
type viewport struct {
	mu     sync.Mutex
	origin globe.Place
	reach  float64
}

type liveScene struct {
	scene
	Scale   float64
	Caption string
}

func (s *viewport) sceneOf(sightings []Sighting) liveScene {
	s.mu.Lock()
	defer s.mu.Unlock()
	const gridReach, slack = 100, 1.5
	sc, snug := sceneAround(s.origin, sightings), sceneOf("", sightings)
	if len(sightings) > 0 && (sc.Reach > s.reach || s.reach > 4*slack*snug.Reach) {
		sc, s.origin, s.reach = snug, snug.Origin, slack*snug.Reach
	}
	reach := max(s.reach, leastReach)
	sc.Size = reach / figuresAcross
	caption := "Nothing is in sight yet"
	if s.reach > 0 {
		caption = fmt.Sprintf("Grid lines %.0f m apart, centred on latitude %.5f, longitude %.5f", reach, s.origin.Latitude, s.origin.Longitude)
	}
	return liveScene{sc, gridReach / reach, caption}
}
