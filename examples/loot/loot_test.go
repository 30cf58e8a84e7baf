package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestExactlyOnePlayerGetsTheSword(t *testing.T) {
	annsWins := 0
	const games = 20
	for seed := range uint64(games) {
		var story strings.Builder
		if err := play(&story, filepath.Join(t.TempDir(), "world.db"), seed); err != nil {
			t.Fatal(err)
		}
		for line, want := range map[string]int{"grabs at the sword": 2, "gets the sword": 1, "someone else was quicker": 1, "sees the sword go": 2} {
			if got := strings.Count(story.String(), line); got != want {
				t.Fatalf("seed %d: %q comes %d times, want %d:\n%s", seed, line, got, want, &story)
			}
		}
		annsWins += strings.Count(story.String(), "ann gets the sword")
	}
	if annsWins == 0 || annsWins == games {
		t.Errorf("ann wins %d of %d games, so it is no race", annsWins, games)
	}
}
