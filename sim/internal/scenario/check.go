package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/sim/internal/trace"
	"github.com/throng/throng/sim/internal/virtual"
)

const (
	longestTitle = 200
	maxSide      = 1e9
	maxFaults    = 1000
	// Calls of Set or Emit a second.
	leastRate, mostRate = 0.001, 1000
	// An entity has two properties besides its values, and no name is longer than longestName.
	otherProperties, longestName = 2, 8
	// MaxDelay is a satellite link and more. Beyond it, handshakes time out and no world forms.
	MaxDelay = time.Second
	// Shares such as 0.33, 0.33 and 0.34 need not add up exactly.
	shareSlack = 1e-6
)

// A checker keeps the first thing that is wrong with a file.
type checker struct {
	*file
	err error
}

func (c *checker) require(holds bool, key, format string, args ...any) {
	if !holds && c.err == nil {
		c.err = c.source.Errorf(key, format, args...)
	}
}

func (c *checker) number(key string, value, low, high float64) {
	c.require(geom.Between(value, low, high), key, "give a number from %g to %g", low, high)
}

// optional lets a setting be left out.
func (c *checker) optional(key string, value, low, high float64) {
	if value != 0 || c.source.Has(key) {
		c.number(key, value, low, high)
	}
}

func (c *checker) time(key string, value span, low, high time.Duration) {
	length, err := time.ParseDuration(string(value))
	c.require(value == "" && !c.source.Has(key) || err == nil && length >= low && length <= high,
		key, `give a time from %v to %v, with its unit, such as "90s" or "50ms"`, low, high)
}

func (c *checker) share(key string, value float64) {
	c.require(value > 0 && value <= 1, key, "give a share above 0 and up to 1, such as 0.25 for a quarter")
}

func (c *checker) choice(key, value string, choices []string) {
	c.require(slices.Contains(choices, value), key, "choose from %s", strings.Join(choices, ", "))
}

func (f *file) check() error {
	c := &checker{file: f}
	c.require(f.Format == format, "format", "give %d", format)
	c.require(len(f.Title) <= longestTitle, "title", "give at most %d bytes", longestTitle)
	c.time("duration", f.Duration, time.Millisecond, maxDuration)
	c.time("players.grace", f.Players.Grace, time.Millisecond, Overtime)
	c.time("measure_from", f.MeasureFrom, 0, maxDuration)
	c.checkEntity()
	c.checkValuesAndEvents()
	if f.replays() {
		c.checkTrace()
	} else {
		c.checkPlayers()
		c.checkMovement()
	}
	c.checkNetwork()
	c.checkFaults()
	return c.err
}

func (f *file) replays() bool { return f.Movement.Kind == "trace" }

func (c *checker) checkEntity() {
	c.optional("world.cell_size", c.World.CellSize, limits.MinCellSize, limits.MaxCellSize)
	c.number("entity.interest", c.Entity.Interest, minInterest, maxInterest)
	c.require(c.Entity.Interest <= c.cellSize(), "entity.interest", "it cannot be over the cell_size of %g", c.cellSize())
	c.number("entity.radius", c.Entity.Radius, 0, c.cellSize())
	c.optional("entity.tolerance", c.Entity.Tolerance, limits.MinTolerance, limits.MaxTolerance)
	c.optional("entity.max_rate", c.Entity.MaxRate, 0.1, 1000)
	c.number("entity.turn_bytes", float64(c.Entity.TurnBytes), 0, limits.Value)
	c.number("entity.name_bytes", float64(c.Entity.NameBytes), 0, limits.Value)
}

func (c *checker) checkValuesAndEvents() {
	v, e := c.Values, c.Events
	if v.Rate != 0 || c.source.Has("values.rate") || c.source.Has("values.bytes") || c.source.Has("values.names") {
		c.number("values.rate", v.Rate, leastRate, mostRate)
		c.number("values.bytes", float64(v.Bytes), TagBytes, limits.Value)
		c.number("values.names", float64(v.Names), 1, limits.Properties-otherProperties)
		all := v.Names*v.Bytes + c.Entity.TurnBytes + c.Entity.NameBytes + (v.Names+otherProperties)*longestName
		c.require(all <= limits.PropertyBytes, "values.names", "an entity's properties come to %d bytes, and may have %d", all, limits.PropertyBytes)
	}
	if e.Rate != 0 || c.source.Has("events.rate") || c.source.Has("events.bytes") {
		c.number("events.rate", e.Rate, leastRate, mostRate)
		c.number("events.bytes", float64(e.Bytes), TagBytes, limits.Reliable)
	}
}

func (c *checker) checkTrace() {
	c.require(c.Trace.File != "", "trace.file", "name the file to play")
	_, err := trace.ParseColumns(c.Trace.Columns)
	c.require(err == nil, "trace.columns", "%v", err)
	c.optional("trace.time_scale", c.Trace.TimeScale, trace.LeastScale, trace.GreatestScale)
	c.optional("trace.space_scale", c.Trace.SpaceScale, trace.LeastScale, trace.GreatestScale)
	c.time("trace.max_gap", c.Trace.MaxGap, time.Millisecond, maxDuration)
	for _, key := range []string{
		"world.side", "world.area_per_player", "movement.start", "movement.speed", "entity.turn_bytes",
		"players.count", "players.join_every", "players.arrive_over", "players.stay", "players.replace_every",
	} {
		c.require(!c.source.Has(key), key, "the trace decides this; leave it out")
	}
}

func (c *checker) checkPlayers() {
	p := &c.Players
	c.number("players.count", float64(p.Count), 1, maxPeers)
	c.time("players.join_every", p.JoinEvery, time.Microsecond, maxDuration)
	c.time("players.arrive_over", p.ArriveOver, 100*time.Millisecond, maxDuration)
	c.time("players.stay", p.Stay, time.Millisecond, maxDuration)
	c.time("players.replace_every", p.ReplaceEvery, time.Millisecond, maxDuration)
	c.require(p.JoinEvery == "" || p.ArriveOver == "", "players.arrive_over", "give either this or join_every")
	c.require(p.Stay == "" || c.Duration == "", "players.stay", "give either this or the run's duration")
	c.require(p.Stay != "" || c.Duration != "", "duration", `give the run's length above the first table, such as "60s"`)
}

func (c *checker) checkMovement() {
	c.choice("movement.kind", c.Movement.Kind, append(slices.Sorted(maps.Keys(attractions)), "trace", "wander"))
	c.choice("movement.start", cmp.Or(c.Movement.Start, "uniform"), slices.Sorted(maps.Keys(starts)))
	c.require((c.World.Side == 0) != (c.World.AreaPerPlayer == 0), "world.side", "give either this or area_per_player")
	c.optional("world.side", c.World.Side, minInterest, maxSide)
	c.optional("world.area_per_player", c.World.AreaPerPlayer, minInterest*minInterest, maxSide*maxSide/maxPeers)
	c.require(c.source.Has("movement.speed") || c.Movement.Speed != 0, "movement.speed", "give the units a second")
	c.require(c.Movement.Speed >= 0 && c.Movement.Speed <= c.topSpeed(), "movement.speed", "give from 0 to %g in a square of this size", c.topSpeed())
	c.require(c.Trace == file{}.Trace, "trace", `this table needs the movement's kind to be "trace"`)
}

func (c *checker) checkNetwork() {
	n := &c.Network
	c.time("network.delay", n.Delay, 0, MaxDelay)
	c.time("network.jitter", n.Jitter, 0, MaxDelay)
	c.require(n.Jitter.length() <= n.Delay.length(), "network.jitter", "give a delay that is at least as long")
	c.require(n.Loss == nil || geom.Between(*n.Loss, 0, 1), "network.loss", "give a share from 0 to 1, such as 0.05 for 5%%")
	c.number("network.volunteers", float64(n.Volunteers), 0, maxVolunteers)
	c.require(isRate(n.SeedUpstream) || n.SeedUpstream == 0 && !c.source.Has("network.seed_upstream"),
		"network.seed_upstream", rateAdvice, leastUpstream, int64(mostUpstream))

	sum := 0.0
	for i, b := range c.Bandwidths {
		key := fmt.Sprintf("bandwidth.%d.", i)
		c.share(key+"share", b.Share)
		sum += b.Share
		c.require(sum <= 1+shareSlack, key+"share", "the shares add up to over 1")
		c.require(isRate(b.Upstream), key+"upstream", rateAdvice, leastUpstream, int64(mostUpstream))
		c.require(b.Downstream == 0 || isRate(b.Downstream), key+"downstream", rateAdvice, leastUpstream, int64(mostUpstream))
	}
	var kinds []string
	for kind := range virtual.NATs {
		kinds = append(kinds, kind.String())
	}
	sum = 0
	for _, kind := range slices.Sorted(maps.Keys(c.NATs)) {
		c.choice("nat."+kind, kind, kinds)
		c.number("nat."+kind, c.NATs[kind], 0, 1)
		sum += c.NATs[kind]
	}
	c.require(len(c.NATs) == 0 || geom.Between(sum, 1-shareSlack, 1+shareSlack), "nat", "the shares add up to %.6g, and must come to 1", sum)
}

func (c *checker) checkFaults() {
	c.require(len(c.Faults) <= maxFaults, "fault", "give at most %d", maxFaults)
	var from, until []time.Duration
	for i := 0; i < len(c.Faults) && c.err == nil; i++ {
		f := c.Faults[i]
		key, lasts := fmt.Sprintf("fault.%d.", i), f.Kind == "partition" || f.Kind == "loss"
		c.choice(key+"kind", f.Kind, []string{"crash", "kill_seed", "leave", "loss", "partition"})
		c.require(f.At != "", key+"at", `give its time, such as "90s"`)
		c.time(key+"at", f.At, 0, maxDuration)
		if f.Kind == "kill_seed" {
			c.require(f.Share == 0, key+"share", "there is only one seed, so leave this out")
		} else {
			c.share(key+"share", f.Share)
		}
		c.require(lasts == (f.For != ""), key+"for", "a partition or a loss needs this, and no other fault takes it")
		c.time(key+"for", f.For, time.Millisecond, maxDuration)
		from, until = append(from, f.At.length()), append(until, f.At.length()+f.For.length())
		for j, other := range c.Faults[:i] {
			if lasts && other.Kind == f.Kind && from[i] < until[j] && from[j] < until[i] {
				c.require(false, key+"at", "it overlaps the %s at %.40s", other.Kind, other.At)
			}
		}
	}
}
