package recent_test

import (
	"testing"

	"github.com/throng/throng/internal/recent"
)

func TestTheLastKeysAreKeptWithinTheBound(t *testing.T) {
	const generation = 7
	var m recent.Map[int, int]
	for i := range 100 {
		m.Set(i, -i, generation)
		for key := max(i-generation+1, 0); key <= i; key++ {
			if value, ok := m.Get(key); !ok || value != -key || m.Len() > 2*generation {
				t.Fatalf("after %d, key %d has %d (%v), among %d", i, key, value, ok, m.Len())
			}
		}
	}
}

func TestAgeForgetsWhatHasNotBeenSetAgain(t *testing.T) {
	var m recent.Map[string, int]
	m.Set("once", 1, 10)
	m.Set("twice", 1, 10)
	m.Age()
	m.Set("twice", 2, 10)
	m.Age()
	_, kept := m.Get("once")
	if value, _ := m.Get("twice"); kept || value != 2 {
		t.Fatalf("the first is kept: %v; the second has %d", kept, value)
	}
}
