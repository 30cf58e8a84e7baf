package demo

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/throng/throng/facade"
)

// A picture is the truth as the page gets it. page/truth.js has the same types.
type picture struct {
	Seconds   float64 `json:"seconds"`
	HalfWidth float64 `json:"halfWidth"`
	CellSize  float64 `json:"cellSize"`
	Interest  float64 `json:"interest"`
	Crowded   bool    `json:"crowded"`
	Lagged    bool    `json:"lagged"`

	Peers   []peerPicture   `json:"peers"`
	Cells   []cellPicture   `json:"cells"`
	Regions []regionPicture `json:"regions"`
	// Links are pairs of peers' numbers, by the name of their path.
	Links  map[string][][2]int `json:"links"`
	Events []entry             `json:"events"`

	// One value a second, of which the last ends at ChartsEnd. Null: there was nothing to measure.
	Awareness []*float64 `json:"awareness"`
	Surplus   []*float64 `json:"surplus"`
	Error     []*float64 `json:"error"`
	Upstream  []*float64 `json:"upstream"`
	ChartsEnd int        `json:"chartsEnd"`
}

type peerPicture struct {
	Number int           `json:"number"`
	ID     facade.PeerID `json:"id"`
	Name   string        `json:"name"`
	// Tier is empty for a peer with no entity in the demo's scene.
	Tier    string     `json:"tier"`
	Visitor bool       `json:"visitor"`
	Pose    [4]float32 `json:"pose"`
}

type cellPicture struct {
	Name          string     `json:"name"`
	Centre        [2]float32 `json:"centre"`
	Server        int        `json:"server"`
	Subscriptions int        `json:"subscriptions"`
}

type regionPicture struct {
	Centre  [2]float32 `json:"centre"`
	Radius  float32    `json:"radius"`
	Manager int        `json:"manager"`
	Members int        `json:"members"`
}

// pictureJSON draws at most one picture a step, however many pages ask.
func (d *Demo) pictureJSON() ([]byte, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.stale {
		return d.picture, nil
	}
	p := picture{
		Seconds: d.now().Seconds(), HalfWidth: halfWidth, CellSize: cellSize, Interest: interest, Crowded: d.plan.crowded(), Lagged: d.lagged.Load(),
		Cells: []cellPicture{}, Regions: []regionPicture{}, Links: d.links(), Events: append([]entry{}, d.events.entries...), ChartsEnd: d.judge.count,
		Awareness: d.chart(tally.awareness), Surplus: d.chart(tally.surplusShare), Error: d.chart(tally.meanError), Upstream: d.chart(tally.upstream),
	}
	for _, s := range d.survey() {
		p.add(&s)
	}
	// Several peers serve a cell while its subscribers move over. The one with the most stands for it.
	slices.SortFunc(p.Cells, func(a, b cellPicture) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), b.Subscriptions-a.Subscriptions)
	})
	p.Cells = slices.CompactFunc(p.Cells, func(a, b cellPicture) bool { return a.Name == b.Name })
	encoded, err := json.Marshal(&p)
	d.picture, d.stale = encoded, err != nil
	return encoded, err
}

func (p *picture) add(s *state) {
	peer := peerPicture{Number: s.number, ID: s.node.ID(), Name: s.title(), Visitor: s.name == ""}
	if len(s.bodies) > 0 && s.bodies[0].Scene == "" {
		at, v := s.bodies[0].Pose.Position, s.bodies[0].Pose.Velocity
		peer.Tier, peer.Pose = s.bodies[0].about.Tier.String(), [4]float32{float32(at.X), float32(at.Y), float32(v.X), float32(v.Y)}
	}
	p.Peers = append(p.Peers, peer)
	for _, c := range s.served() {
		p.Cells = append(p.Cells, cellPicture{cellName(&c), [2]float32{float32(c.Centre.X), float32(c.Centre.Y)}, s.number, c.Subscriptions})
	}
	for _, r := range s.Regions {
		if r.Scene == "" {
			p.Regions = append(p.Regions, regionPicture{[2]float32{float32(r.Centre.X), float32(r.Centre.Y)}, float32(r.Radius), s.number, r.Members})
		}
	}
}

// links asks both ends, since the far end of a tunnel takes its link for a direct one.
func (d *Demo) links() map[string][][2]int {
	numbers := make(map[facade.PeerID]int, len(d.members))
	for _, m := range d.members {
		numbers[m.node.ID()] = m.number
	}
	paths := map[[2]int]facade.Path{}
	for _, m := range d.members {
		for _, link := range m.node.Links() {
			other, alive := numbers[link.Peer]
			if pair := [2]int{min(m.number, other), max(m.number, other)}; alive && paths[pair] == facade.Direct {
				paths[pair] = link.Path
			}
		}
	}
	byPath := map[string][][2]int{}
	for pair, path := range paths {
		byPath[path.String()] = append(byPath[path.String()], pair)
	}
	return byPath
}

func (d *Demo) chart(measure func(tally) float64) []*float64 {
	values := make([]*float64, len(d.judge.seconds))
	for i, second := range d.judge.seconds {
		if value := measure(second); !math.IsNaN(value) {
			values[i] = new(math.Floor(value*1e4) / 1e4)
		}
	}
	return values
}
