// Chat is a terminal client for proximity, private and group chat. Run it in two terminals, and type /help:
//
//	go run ./examples/chat -name ann -listen 127.0.0.1:4700
//	go run ./examples/chat -name bob -join 127.0.0.1:4700
package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/throng/throng/facade"
)

func main() {
	name := flag.String("name", "player", "what those nearby call this player")
	world := flag.String("world", "meadow", "the world's name")
	listen := flag.String("listen", "127.0.0.1:0", "host:port to listen on")
	join := flag.String("join", "", "host:port of any player; none starts the world")
	keyFile := flag.String("key", "", "file that keeps this player's id from one run to the next")
	flag.Parse()
	log.SetFlags(0)

	config := facade.Config{World: *world, Listen: *listen}
	if *join != "" {
		config.Seeds = []string{*join}
	}
	if *keyFile != "" {
		var err error
		if config.Key, err = facade.LoadOrCreateKey(*keyFile); err != nil {
			log.Fatal(err)
		}
	}
	if err := run(config, *name); err != nil {
		log.Fatal(err)
	}
}

func run(config facade.Config, name string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	node, err := facade.Join(ctx, config)
	if err != nil {
		return err
	}
	defer func() { _ = node.Close() }()
	c, err := newClient(node, name, os.Stdout)
	if err != nil {
		return err
	}
	fmt.Printf("You are %v.\nOthers can join at %s. Type /help for the commands.\n", node.ID(), node.Addr())

	lines := readLines()
	clock := time.NewTicker(100 * time.Millisecond)
	defer clock.Stop()
	for !c.finished() {
		var input <-chan string
		if c.listening() {
			input = lines
		}
		select {
		case <-ctx.Done():
			return nil
		case line, more := <-input:
			if !more {
				line = "/quit"
			}
			c.obey(line)
		case <-node.Pending(): // With no frames to draw, it polls only when there is news.
			c.showNews()
		case <-clock.C:
		}
	}
	return nil
}

func readLines() <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for input := bufio.NewReader(os.Stdin); ; {
			line, err := input.ReadString('\n')
			if line = strings.TrimRight(line, "\r\n"); line != "" {
				lines <- line
			}
			if err != nil {
				return
			}
		}
	}()
	return lines
}
