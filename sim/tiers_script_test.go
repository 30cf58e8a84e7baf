package sim

import (
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

var rewriteStories = flag.Bool("stories.rewrite", false, "replace the transcripts in testdata/tiers with what happens; give -story.seed too")

// TestStories plays the scripts in testdata/tiers. A line is a comment, a command, or, if it is indented,
// what the command above must print. Every frame also checks that no player misses a visible neighbour.
func TestStories(t *testing.T) {
	paths, err := filepath.Glob("testdata/tiers/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no stories: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			switch got := tell(t, string(want)); {
			case *rewriteStories:
				if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			case got != string(want):
				t.Errorf("%s went otherwise:\n%s", path, got)
			}
		})
	}
}

// tell returns a script with the transcript of what happened.
func tell(t *testing.T, script string) string {
	var transcript strings.Builder
	s := &scriptedWorld{t: t}
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, " ") {
			continue
		}
		transcript.WriteString(line)
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(line, "#") {
			continue
		}
		act := storyCommands[words[0]]
		if act == nil {
			t.Fatalf("unknown command: %s", line)
		}
		s.line, s.printed = strings.TrimSpace(line), nil
		act(s, command{t, words[1:]})
		for _, printed := range s.printed {
			transcript.WriteString("  " + printed + "\n")
		}
	}
	return transcript.String()
}

var storyCommands = map[string]func(*scriptedWorld, command){
	"world":     (*scriptedWorld).open,        // [tier=auto] [servers=3]
	"servers":   (*scriptedWorld).addServers,  // COUNT: peers with no entity
	"spawn":     (*scriptedWorld).spawn,       // GROUP [count=1] [at=X,Y] [spread=R] [interest=100] [scene=S] [within=3s] [serves=no]
	"walk":      (*scriptedWorld).walk,        // GROUP by=X,Y [speed=10]
	"escort":    (*scriptedWorld).escort,      // GROUP count=N: each of its nodes spawns more entities
	"run":       (*scriptedWorld).run,         // DURATION
	"crash":     (*scriptedWorld).crash,       // GROUP, "manager" or "server"
	"leave":     (*scriptedWorld).leave,       // The same, with a goodbye.
	"partition": (*scriptedWorld).partition,   // GROUP: it and every other server, from the rest
	"heal":      (*scriptedWorld).heal,        // Allows the 15 s that a game is promised.
	"tiers":     (*scriptedWorld).showTiers,   // How many of each group are in each.
	"regions":   (*scriptedWorld).showRegions, // Their members, and the groups inside their spheres.
	"cells":     (*scriptedWorld).showCells,   // Those that somebody depends on.
	"sees":      (*scriptedWorld).showSeen,    // GROUP: what its first player lists
	"watch":     (*scriptedWorld).watch,       // Starts the tally afresh.
	"tally":     (*scriptedWorld).showTally,   // What regions have done since, and who went by way of the cells.
}

// A command is the words after the verb: a subject, and then options as key=value.
type command struct {
	t     *testing.T
	words []string
}

func (c command) subject() string { return c.words[0] }

func (c command) text(key, otherwise string) string {
	for _, word := range c.words {
		if value, ok := strings.CutPrefix(word, key+"="); ok {
			return value
		}
	}
	return otherwise
}

func (c command) number(text string) float64 {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		c.t.Fatal(err)
	}
	return number
}

func (c command) option(key, otherwise string) float64 { return c.number(c.text(key, otherwise)) }

func (c command) point(key string) facade.Vec {
	x, y, _ := strings.Cut(c.text(key, "0,0"), ",")
	return facade.Vec{X: c.number(x), Y: c.number(y)}
}

func (c command) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	if err != nil {
		c.t.Fatal(err)
	}
	return d
}
