// Command bots plays the Godot demo with robots that are written in Go. Each is a peer of its own.
//
//	go run ./bindings/godot/bots
//
// Like the demo's windows, it starts the world if nobody has, and otherwise joins it. It imports only facade.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"sync"

	"github.com/throng/throng/facade"
)

func main() {
	address := flag.String("address", "127.0.0.1:4700", "where the world is, as `host:port`")
	count := flag.Int("count", 4, "how many bots")
	flag.Parse()
	log.SetFlags(0)
	if err := run(*address, *count); err != nil {
		log.Fatal(err)
	}
}

func run(address string, count int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var playing sync.WaitGroup
	defer playing.Wait()
	defer stop()
	for i := range count {
		node, err := facade.Join(ctx, facade.Config{World: "skirmish", Listen: address})
		if err == nil {
			address = node.Addr()
		} else if node, err = facade.Join(ctx, facade.Config{World: "skirmish", Seeds: []string{address}, Listen: beside(address)}); err != nil {
			return err
		}
		playing.Go(func() {
			if err := play(ctx, node, i); err != nil {
				log.Print(err)
			}
		})
	}
	fmt.Printf("%d bots play at %s until Ctrl+C\n", count, address)
	<-ctx.Done()
	return nil
}

// beside keeps a game on one machine from listening on its network.
func beside(address string) string {
	if host, _, _ := net.SplitHostPort(address); net.ParseIP(host).IsLoopback() {
		return net.JoinHostPort(host, "0")
	}
	return ""
}
