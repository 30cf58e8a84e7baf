package report

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/throng/throng/sim"
)

// A packedReplay is one as replay.js takes it.
type packedReplay struct {
	Left     float64  `json:"left"`
	Bottom   float64  `json:"bottom"`
	Width    float64  `json:"width"`
	Height   float64  `json:"height"`
	Interest float64  `json:"interest"`
	CellSize float64  `json:"cellSize"`
	Names    []string `json:"names"`
	Frames   []frame  `json:"frames"`
}

type frame struct {
	At float64 `json:"at"`
	// Each figure is four little-endian 16-bit numbers: its player; x and y as shares of the replay's extent; and its tier plus
	// four times what it misses.
	Figures []byte `json:"figures"`
}

// packReplay returns nil if there is nothing to see.
func packReplay(replay *sim.Replay) *packedReplay {
	if replay == nil || !slices.ContainsFunc(replay.Frames, func(f sim.ReplayFrame) bool { return len(f.Figures) > 0 }) {
		return nil
	}
	left, bottom, right, top := math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)
	for _, taken := range replay.Frames {
		for _, f := range taken.Figures {
			left, bottom, right, top = min(left, f.X), min(bottom, f.Y), max(right, f.X), max(top, f.Y)
		}
	}
	// A world that is a point or a line still needs an area.
	least := replay.Interest / 10
	f := &packedReplay{left, bottom, max(right-left, least), max(top-bottom, least), replay.Interest, replay.CellSize, replay.Names, nil}
	for _, taken := range replay.Frames {
		packed := []byte{}
		for _, figure := range taken.Figures {
			state := slices.Index([]string{"cell", "bounded", "gossip"}, figure.Tier) + 4*min(figure.Missing, math.MaxUint16/4)
			for _, number := range []float64{float64(figure.Player), math.MaxUint16 * (figure.X - left) / f.Width, math.MaxUint16 * (figure.Y - bottom) / f.Height, float64(state)} {
				packed = binary.LittleEndian.AppendUint16(packed, uint16(math.Round(number)))
			}
		}
		f.Frames = append(f.Frames, frame{taken.At.Seconds(), packed})
	}
	return f
}
