package view

import (
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/throng/throng/gateway/globe"
)

// A cone points up, and is turned to point along an entity's nose.
const figuresText = `
{{- range .Figures}}
    <Transform translation="{{.Translation}}" scale="{{printf "%.2f %.2f %.2f" $.Size $.Size $.Size}}">
      <Transform rotation="{{.Rotation}}"><Transform rotation="0 0 1 -1.5708">
        <Shape><Appearance><Material diffuseColor="{{.Colour}}"/></Appearance><Cone bottomRadius="0.35" height="1.4"/></Shape>
      </Transform></Transform>
      <Transform translation="0 1 0"><Billboard axisOfRotation="0 0 0">
        <Shape><Text string="{{xml .Label}}"><FontStyle justify='"MIDDLE"'/></Text></Shape>
      </Billboard></Transform>
    </Transform>
{{- end}}`

var scenePage = parse(`<?xml version="1.0" encoding="UTF-8"?>
<X3D profile="Immersive" version="3.3">
  <Scene>
    <WorldInfo title="{{xml .World}}" info='"Metres east, up and south of {{printf "%.6f, %.6f" .Origin.Latitude .Origin.Longitude}}"'/>
    <Background skyColor="0.05 0.07 0.12"/>
    <NavigationInfo speed="{{printf "%.0f" .Reach}}" avatarSize="{{printf "%.2f" .Size}} 1.6 0.75"/>
    <Viewpoint description="All" position="0 {{printf "%.0f %.0f" .Distance .Distance}}" orientation="1 0 0 -0.785"/>` + figuresText + `
  </Scene>
</X3D>
`)

type scene struct {
	World  string
	Origin globe.Place
	// Reach is how far the farthest figure is from the origin. Figures are drawn larger than life, so that all show at once.
	Reach, Distance, Size float64
	Figures               []figure
}

type figure struct{ Translation, Foot, Rotation, Colour, Label string }

// quoted writes one string of a list of them, where a bare quote would start another.
var quoted = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

const leastReach, figuresAcross = 100, 30

func sceneOf(world string, sightings []Sighting) scene {
	var sum r3.Vec
	for _, s := range sightings {
		sum = r3.Add(sum, r3.Scale(1/float64(len(sightings)), s.Position))
	}
	origin := globe.PlaceOf(sum)
	origin.Height = 0
	sc := sceneAround(origin, sightings)
	sc.World = world
	return sc
}

func sceneAround(origin globe.Place, sightings []Sighting) scene {
	sc, frame := scene{Origin: origin, Reach: leastReach}, globe.At(origin, true)
	for _, s := range sightings {
		pose, c := frame.Pose(s.Motion), forces[s.force()]
		at, q := pose.Position, pose.Rotation
		axis, rotation := r3.Vec{X: q.X, Y: q.Y, Z: q.Z}, "0 1 0 0"
		if sin := r3.Norm(axis); sin > 0 {
			rotation = fmt.Sprintf("%.5f %.5f %.5f %.5f", axis.X/sin, axis.Y/sin, axis.Z/sin, 2*math.Atan2(sin, q.W))
		}
		sc.Reach, sc.Figures = max(sc.Reach, r3.Norm(r3.Vec(at))), append(sc.Figures, figure{
			fmt.Sprintf("%.2f %.2f %.2f", at.X, at.Y, at.Z), fmt.Sprintf("%.2f 0 %.2f", at.X, at.Z), rotation,
			fmt.Sprintf("%.2f %.2f %.2f", float64(c[0])/255, float64(c[1])/255, float64(c[2])/255), `"` + quoted.Replace(s.Name) + `"`,
		})
	}
	sc.Distance, sc.Size = 2*sc.Reach, sc.Reach/figuresAcross
	return sc
}
