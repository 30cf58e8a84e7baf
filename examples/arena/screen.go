package main

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/throng/throng/facade"
)

const (
	enterScreen, leaveScreen = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"
	// Each line clears what the last frame has left of it.
	home, lineEnd, screenEnd = "\x1b[H", "\x1b[K\r\n", "\x1b[J"
	dayLength                = 2 * time.Minute
	scoresShown              = 4
)

var glyphs = map[string]byte{player: 'P', monster: 'M', ball: 'o', cart: '#'}

// drawn returns all entities as this player sees them. The ball and the player itself are in the present, and the rest in the past.
func (g *game) drawn() (all []facade.Replica) {
	for it := range g.node.ReplicasAt(g.node.Now().Add(-drawnBack)) {
		if it.Kind != ball && it.ID != g.me.ID() {
			all = append(all, it)
		}
	}
	if it, distance := nearest(g.me, ball); distance <= sight {
		all = append(all, it)
	}
	return append(all, g.me.Replica())
}

func (g *game) draw() string {
	rows := make([][]byte, height+1)
	for y := range rows {
		side := "|"
		if math.Abs(float64(y)-centreSpot.Y) < goalWidth/2 {
			side = ":"
		}
		rows[y] = []byte(side + strings.Repeat(" ", width+1) + side)
	}
	put := func(at facade.Vec, glyph byte) {
		if at == inField(at) {
			rows[int(math.Round(at.Y))][1+int(math.Round(at.X))] = glyph
		}
	}
	for _, t := range g.tracers {
		for along := 1.0; along < shotRange && g.node.Now().Sub(t.at) < tracerTime; along++ {
			put(t.from.Add(t.aim.Scale(along)), '.')
		}
	}
	var scores []string
	for _, it := range g.drawn() {
		if glyph, known := glyphs[it.Kind]; known {
			put(inField(it.Pose.Position), glyph)
		}
		if name, ok := nameOf.Get(it); ok {
			score, _ := scoreOf.Get(it)
			// Names come from other players, so %q keeps them from steering the terminal.
			scores = append(scores, fmt.Sprintf("%3d %.10q", score, name))
		}
	}
	put(inField(g.me.Replica().Pose.Position), '@')
	slices.SortFunc(scores, func(a, b string) int { return strings.Compare(b, a) })

	health, _ := healthOf.Get(g.me.Replica())
	hour := int(24 * (g.node.WorldTime() % dayLength) / dayLength)
	lines := []string{fmt.Sprintf("%02d:00  health %3d %s", hour, health, strings.Join(scores[:min(len(scores), scoresShown)], " "))}
	wall := strings.Repeat("-", width+3)
	lines = append(lines, wall, string(bytes.Join(rows, []byte(lineEnd))), wall, help, "@ you, P player, M monster, o ball, # cart; -join "+g.node.Addr())
	return home + strings.Join(lines, lineEnd) + screenEnd
}
