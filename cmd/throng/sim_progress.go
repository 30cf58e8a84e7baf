package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-isatty"

	"github.com/throng/throng/sim"
)

const (
	barWidth = 24
	// Away from a terminal there is a line this often, so that a short run says nothing.
	progressLineEvery = 5 * time.Second
)

// A progressBar follows some runs. A run is not given up because nobody reads it.
type progressBar struct {
	to       io.Writer
	terminal bool
	runs     int
	toldAt   time.Time
	// The length of the bar that is showing.
	shown int
}

func newProgressBar(to io.Writer, runs int) *progressBar {
	file, _ := to.(*os.File)
	return &progressBar{to: to, terminal: file != nil && isatty.IsTerminal(file.Fd()), runs: runs, toldAt: time.Now()}
}

func (b *progressBar) follow(run int) func(sim.Progress) {
	return func(p sim.Progress) {
		where := fmt.Sprintf("%3.0f%%  %.0f of %.0f s", 100*p.Done, min(p.Now, p.Duration).Seconds(), p.Duration.Seconds())
		if p.Now < 0 {
			where = fmt.Sprintf("%3.0f%%  %.0f s to the start", 100*p.Done, -p.Now.Seconds())
		}
		if b.runs > 1 {
			where += fmt.Sprintf(", run %d of %d", run+1, b.runs)
		}
		if b.terminal {
			filled := int(barWidth * p.Done)
			line := "[" + strings.Repeat("=", filled) + strings.Repeat(" ", barWidth-filled) + "] " + where
			b.shown = max(b.shown, len(line))
			_, _ = fmt.Fprintf(b.to, "%-*s\r", b.shown, line)
		} else if time.Since(b.toldAt) >= progressLineEvery {
			b.toldAt = time.Now()
			_, _ = fmt.Fprintln(b.to, strings.TrimSpace(where))
		}
	}
}

func (b *progressBar) clear() {
	if b.shown > 0 {
		_, _ = fmt.Fprintf(b.to, "\r%*s\r", b.shown, "")
	}
	b.shown = 0
}
