package demo

import (
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/inspect"
)

const (
	keptEvents = 40
	// Smaller regions come and go too often to be news.
	leastRegion = 4
)

// An eventLog tells in words what the world has done lately.
type eventLog struct {
	entries []entry
	count   int

	regions   map[*member]regionCounts
	gossiping bool
	// The cells whose server has crashed, until another serves them.
	orphans map[string]bool
}

type regionCounts struct {
	merges, splits uint64
	manages        bool
}

type entry struct {
	Number  int     `json:"number"`
	Seconds float64 `json:"seconds"`
	// Kind is "action" for what a button has done, or else the tier that the entry is about.
	Kind string `json:"kind"`
	Text string `json:"text"`
}

func (d *eventLog) write(now time.Duration, kind, format string, args ...any) {
	d.count++
	if len(d.entries) == keptEvents {
		// The charts mark the actions, so other news must not push out one that they still cover.
		oldest := max(0, slices.IndexFunc(d.entries, func(e entry) bool { return e.Kind != "action" || now.Seconds()-e.Seconds > chartSeconds }))
		d.entries = slices.Concat(d.entries[:oldest], d.entries[oldest+1:])
	}
	d.entries = append(d.entries, entry{d.count, now.Seconds(), kind, fmt.Sprintf(format, args...)})
}

func (d *eventLog) follow(now time.Duration, states []state) {
	regions, gossipers := make(map[*member]regionCounts, len(states)), 0
	for _, s := range states {
		counters := harness.Of(s.node).Counters()
		regions[s.member] = regionCounts{counters.Merges, counters.Splits, d.regions[s.member].manages && len(s.Regions) > 0}
		if counters.Merges > d.regions[s.member].merges {
			d.write(now, inspect.InRegion.String(), "Two regions have merged")
		}
		if counters.Splits > d.regions[s.member].splits {
			d.write(now, inspect.InRegion.String(), "The region of %s has split", s.title())
		}
		if len(s.Regions) > 0 && s.Regions[0].Members >= leastRegion {
			regions[s.member] = regionCounts{counters.Merges, counters.Splits, true}
			if !d.regions[s.member].manages {
				d.write(now, inspect.InRegion.String(), "%s now manages a region", s.title())
			}
		}
		for _, cell := range s.served() {
			if name := cellName(&cell); d.orphans[name] {
				delete(d.orphans, name)
				d.write(now, inspect.InCell.String(), "Cell %s is served again", name)
			}
		}
		for _, entity := range s.Entities {
			if entity.Tier == inspect.InGossip {
				gossipers++
			}
		}
	}
	if d.regions = regions; gossipers > 0 && !d.gossiping {
		d.write(now, inspect.InGossip.String(), "The crowd has begun to gossip")
	} else if gossipers == 0 && d.gossiping {
		d.write(now, inspect.InGossip.String(), "Gossip has ended")
	}
	d.gossiping = gossipers > 0
}

// cellName runs from A1 to C3.
func cellName(c *inspect.Cell) string {
	return fmt.Sprintf("%c%d", 'B'+int(c.Centre.X/cellSize), 2+int(c.Centre.Y/cellSize))
}
