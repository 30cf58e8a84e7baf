// Arena is a small action game for the terminal. Players run, shoot, kick a ball, ride a cart and fight monsters that outlast them.
// Start one, which brings three bots along, and join it from other terminals:
//
//	go run ./examples/arena -name ann -listen 127.0.0.1:4700
//	go run ./examples/arena -name bob -join 127.0.0.1:4700 -bots 0
//
// Quit the first, and the game goes on. Each rule has a file, and arena_test.go plays them on the virtual network.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/throng/throng/facade"
)

func main() {
	name := flag.String("name", "player", "what others call this player")
	listen := flag.String("listen", "127.0.0.1:0", "host:port to listen on")
	join := flag.String("join", "", "host:port of any player; none starts the world")
	bots := flag.Int("bots", 3, "how many bots to bring along")
	flag.Parse()

	config := facade.Config{World: "arena", Version: "1.0", Compatible: facade.Versions("1.*"), Listen: *listen}
	if *join != "" {
		config.Seeds = []string{*join}
	}
	if err := run(config, *name, *bots); err != nil {
		log.Fatal(err)
	}
}

func run(config facade.Config, name string, bots int) (err error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return errors.New("the arena is played in a terminal")
	}
	// Each bot is a peer like any other, with a node of its own.
	var games []*game
	defer func() {
		for _, g := range games {
			err = errors.Join(err, g.node.Close())
		}
	}()
	for i := range 1 + bots {
		node, err := facade.Join(context.Background(), config)
		if err != nil {
			return err
		}
		g := &game{node: node, random: rand.New(rand.NewPCG(rand.Uint64(), 0))}
		games = append(games, g)
		if err := g.enter(name, len(config.Seeds) == 0); err != nil {
			return err
		}
		config.Listen, config.Seeds, name = "", []string{games[0].node.Addr()}, fmt.Sprint("bot ", i+1)
	}
	return play(games[0], games[1:])
}

func play(own *game, bots []*game) error {
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return err
	}
	defer func() {
		fmt.Print(leaveScreen)
		_ = term.Restore(int(os.Stdin.Fd()), before) // There is nothing to be done about it.
	}()
	fmt.Print(enterScreen)

	keys, pad := readKeys(os.Stdin), keypad{}
	for frames := time.Tick(frame); ; {
		select {
		case key, open := <-keys:
			if !open || !pad.press(key) {
				return nil
			}
		case <-frames:
			err := own.step(pad.take(own))
			for _, bot := range bots {
				err = errors.Join(err, bot.step(bot.think()))
			}
			if err != nil {
				return err
			}
			fmt.Print(own.draw())
		}
	}
}
