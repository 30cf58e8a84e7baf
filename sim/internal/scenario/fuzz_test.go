package scenario

import (
	"errors"
	"testing"

	"github.com/throng/throng/internal/failure"
)

func FuzzLoad(f *testing.F) {
	for _, name := range Names() {
		text, _ := Text(name)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		switch file, err := load(saved(t, text)); {
		case err == nil && file.Format != format:
			t.Errorf("format %d was accepted", file.Format)
		case err != nil && !errors.Is(err, failure.ErrInvalid) && !errors.Is(err, failure.ErrVersion):
			t.Errorf("an error of no known kind: %v", err)
		}
	})
}
