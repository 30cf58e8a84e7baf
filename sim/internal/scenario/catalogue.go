package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/throng/throng/internal/failure"
)

const (
	// maxPeers is twice the largest world that the simulator is meant for.
	maxPeers = 20_000
	// maxDuration and maxPeerHours bound the paths, which are laid out before the run.
	maxDuration  = 24 * time.Hour
	maxPeerHours = 10_000
)

// Options vary a scenario. A zero value stands for the scenario's own.
type Options struct {
	Seed        uint64
	Peers       int
	Duration    time.Duration
	JoinEvery   time.Duration
	Start, Move string
	TraceFile   string
	Interest    float64
	// Upstream is each player's bytes a second, but for the share that is Slow.
	Upstream   int
	Slow       float64
	Volunteers int
	// Crash is the share of the players that crash at once.
	Crash float64
}

// An entry says how a scenario is built, and which options it takes beyond those that all do.
type entry struct {
	build func(Options) (*Script, error)
	takes []string
}

var catalogue = map[string]entry{
	"walk":          {walk.build, []string{"peers", "join-every", "crash"}},
	"badumna":       {badumna.build, []string{"peers", "join-every", "crash"}},
	"badumna-dense": {badumnaDense.build, []string{"peers", "join-every", "crash"}},
	"rueda":         {buildRueda, []string{"peers", "start", "move"}},
	"crowd":         {buildCrowd, []string{"peers", "join-every", "crash"}},
	"churn":         {buildChurn, []string{"peers", "crash"}},
	"trace":         {buildReplay, []string{"file", "interest"}},
}

// Build lays out a scenario. An error wraps failure.ErrInvalid if the name or an option is at fault.
func Build(name string, options Options) (*Script, error) {
	scenario, err := choose("scenario", name, catalogue)
	if err != nil {
		return nil, err
	}
	for _, option := range []struct {
		name  string
		given bool
	}{
		{"peers", options.Peers != 0}, {"join-every", options.JoinEvery != 0},
		{"start", options.Start != ""}, {"move", options.Move != ""},
		{"file", options.TraceFile != ""}, {"interest", options.Interest != 0}, {"crash", options.Crash != 0},
	} {
		if option.given && !slices.Contains(scenario.takes, option.name) {
			return nil, invalid("option: %s does not apply to the scenario %s; leave it out", option.name, name)
		}
	}
	switch {
	case options.Peers < 0 || options.Peers > maxPeers:
		return nil, invalid("number of peers %d: give 1 to %d", options.Peers, maxPeers)
	case options.Duration < 0 || options.Duration > maxDuration:
		return nil, invalid("duration %v: give a positive one of at most %v", options.Duration, maxDuration)
	case options.JoinEvery < 0 || options.JoinEvery > maxDuration:
		return nil, invalid("time between joins %v: give a positive one of at most %v", options.JoinEvery, maxDuration)
	}
	if err := options.checkVariations(); err != nil {
		return nil, err
	}
	script, err := scenario.build(options)
	if err != nil {
		return nil, err
	}
	script.connect(options)
	return script, nil
}

// newScript applies the options to a scenario's own size and length.
func newScript(options Options, peers int, duration time.Duration) *Script {
	return &Script{Peers: cmp.Or(options.Peers, peers), Duration: cmp.Or(options.Duration, duration)}
}

// checkSize is called before paths are laid out for so many actors.
func (s *Script) checkSize(actors int) error {
	if s.Duration > maxDuration || float64(actors)*s.Duration.Hours() > maxPeerHours {
		return invalid("size: %d peers for %v is over the limit of %v or %d peer-hours; use fewer peers or a shorter run",
			actors, s.Duration, maxDuration, maxPeerHours)
	}
	return nil
}

func choose[T any](what, name string, choices map[string]T) (T, error) {
	choice, found := choices[name]
	if !found {
		return choice, invalid("%s %.40q: choose from %s", what, name, strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
	}
	return choice, nil
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w %s", failure.ErrInvalid, fmt.Sprintf(format, args...))
}
