// Command wasm is the node that runs in a page's worker. throng/worker.js starts it, and is all that it talks to.
//
// Of Throng it imports only facade and package session, since all that it links is a page's download.
package main

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"
	"syscall/js"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/gateway/web/internal/session"
)

const (
	timeEvery = time.Second
	tolerance = 0.05
	// A node's heap is a few megabytes, and each collection stops its one thread.
	gcPercent = 400
)

// Trying again mends none of these.
var final = []error{facade.ErrInvalid, facade.ErrTooLarge, facade.ErrVersion, facade.ErrWorld, facade.ErrBanned, facade.ErrKeyInUse}

// options are those of the Peer, in the page's own names.
type options struct {
	World, Version, Authority, Ticket string
	Seeds, Compatible                 []string
	Operators                         []facade.PeerID
	Upstream, Downstream              int
	SpeedLimit                        float64
	AcceptGifts, RelayOnly, Log       bool
}

func main() {
	debug.SetGCPercent(gcPercent)
	script := js.Global().Get("throngCarrier")
	seed := make([]byte, ed25519.SeedSize)
	js.CopyBytesToGo(seed, script.Get("key"))
	key := ed25519.NewKeyFromSeed(seed)

	// The first message is the options. A call from the script must not wait, and the page sends at most so many unanswered.
	messages := make(chan string, 1<<14)
	ctx, leave := context.WithCancel(context.Background())
	script.Set("call", js.FuncOf(func(_ js.Value, args []js.Value) any {
		messages <- args[0].String()
		return nil
	}))
	script.Set("leave", js.FuncOf(func(js.Value, []js.Value) any {
		leave()
		return nil
	}))
	script.Call("identified", facade.PeerIDOf(key).String())

	err := play(ctx, key, messages, func(frame session.Frame) {
		text, err := json.Marshal(frame)
		if err != nil {
			panic(err) // A frame holds only what JSON can. The page starts another node.
		}
		script.Call("frame", string(text))
	})
	script.Call("ended", err.Error(), slices.ContainsFunc(final, func(kind error) bool { return errors.Is(err, kind) }))
	select {} // The script may still call, until it ends the worker.
}

func configOf(text string) (config facade.Config, err error) {
	var o options
	if err := json.Unmarshal([]byte(text), &o); err != nil {
		return config, fmt.Errorf("%w: the peer's options: %w", facade.ErrInvalid, err)
	}
	config = facade.Config{
		World: o.World, Version: o.Version, Seeds: o.Seeds, Authority: o.Authority, Ticket: o.Ticket, Operators: o.Operators,
		Upstream: o.Upstream, Downstream: o.Downstream, AcceptGifts: o.AcceptGifts, RelayOnly: o.RelayOnly, DeclineServing: true,
	}
	if o.Compatible != nil {
		config.Compatible = facade.Versions(o.Compatible...)
	}
	if o.SpeedLimit > 0 {
		config.Guard.Move = facade.SpeedLimit(o.SpeedLimit)
	}
	if o.Log {
		config.Logger = slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{Level: slog.LevelDebug}))
	}
	return config, nil
}

// play returns why the node is no longer in its world.
func play(ctx context.Context, key ed25519.PrivateKey, messages <-chan string, send func(session.Frame)) error {
	config, err := configOf(<-messages)
	if err != nil {
		return err
	}
	config.Key = key
	node, err := facade.Join(ctx, config)
	if err != nil {
		return err
	}
	defer func() { _ = node.Close() }() // Its peers get over a goodbye that fails.

	s := session.New(node, session.Config{MaxEntities: facade.MaxEntities, Tolerance: tolerance})
	send(s.Welcome())
	every, sentAt := s.FrameEvery(), time.Now()
	frames := time.NewTicker(every)
	for ctx.Err() == nil || len(messages) > 0 {
		select {
		case <-ctx.Done():
		case message := <-messages:
			if answer, due := s.Handle([]byte(message)); due {
				send(s.Frame(answer))
			}
			if s.FrameEvery() == every {
				continue
			}
			every = s.FrameEvery()
			frames.Reset(every)
		case <-node.Pending():
		case <-frames.C:
		}
		for frame := range s.Poll {
			if !frame.Empty() || time.Since(sentAt) >= timeEvery {
				send(frame)
				sentAt = time.Now()
			}
		}
		if err := s.Ousted(); err != nil {
			return err
		}
	}
	return ctx.Err()
}
