package main

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/throng/throng/engine"
	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/operator/daemon"
)

func TestAGatewayEndsWhenAnotherPeerHasItsKey(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	node, err := facade.Join(ctx, facade.Config{World: testWorld, Listen: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = node.Close() }()
	steps, closed := 0, false
	b := &bridge{
		stepEvery: time.Millisecond, close: func() { closed = true }, otherFrame: func() bool { return false }, counts: func() []any { return nil },
		step: func() {
			if steps++; steps == 3 {
				harness.Of(node).Do(func(now seam.Time, e *engine.Engine) { e.GiveWay(now, facade.ErrKeyInUse) })
			}
		},
	}
	if err := b.loop(ctx, &daemon.Monitor{Node: node, Log: slog.New(slog.DiscardHandler)}); !errors.Is(err, facade.ErrKeyInUse) || steps != 3 || !closed {
		t.Errorf("after %d steps: %v, and closed is %v", steps, err, closed)
	}
}
