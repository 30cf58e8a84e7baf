package main

import (
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

func TestTwoPlayersChatInEveryWay(t *testing.T) {
	network := sim.NewNetwork(sim.NetworkConfig{Seed: 1, Delay: 50 * time.Millisecond})
	var clients [2]*client
	var screens [2]strings.Builder
	for i, name := range []string{"ann\x1b[31m", "bob"} {
		node, err := network.Join(facade.Config{World: "meadow"})
		if err == nil {
			clients[i], err = newClient(node, name, &screens[i])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	const ann, bob = 0, 1
	for _, step := range []struct {
		who        int
		types      string
		reader     int
		shouldRead string
	}{
		{ann, "/who", bob, `/ann\x1b[31m is nearby`},
		{ann, "hi \x1b]0;owned\a\r\u202e<b>ż</b>", bob, `says: hi \x1b]0;owned\a\r\u202e<b>ż</b>`},
		{ann, "/go 5000 0", ann, "/bob is no longer nearby"},
		{ann, "/w bob from afar", bob, "whispers: from afar"},
		{ann, "/w bob again", ann, "* delivered to"},
		{ann, "/w carol hello", ann, `! 0 of those you have met are called "carol"`},
		{ann, "/g guild hello", ann, "/join it first"},
		{ann, "/join guild our secret", ann, "joined guild"},
		{bob, "/join guild our secret", bob, "joined guild"},
		{bob, "/g guild all here?", ann, "/bob in guild: all here?"},
		{ann, "/w", ann, "! usage: /w PEER TEXT"},
		{ann, "/w bob  ", ann, "! usage: /w PEER TEXT"},
		{ann, "/g guild", ann, "! usage: /g GROUP TEXT"},
		{ann, "/watch bob", ann, "/bob is online"},
		{ann, "/block bob", ann, ""},
		{bob, "/w " + clients[ann].node.ID().String() + " hello?", bob, "refused"},
		{bob, "\xff", bob, "not UTF-8"},
	} {
		screens[step.reader].Reset()
		clients[step.who].obey(step.types)
		network.Advance(3 * time.Second)
		clients[ann].showNews()
		clients[bob].showNews()
		if got := screens[step.reader].String(); !strings.Contains(got, step.shouldRead) || strings.ContainsAny(got, "\x1b\a\r\u202e") {
			t.Errorf("after %q the screen has %q", step.types, got)
		}
	}
}

func TestPipedInputArrivesBeforeTheClientQuits(t *testing.T) {
	network := sim.NewNetwork(sim.NetworkConfig{Seed: 1, Delay: 50 * time.Millisecond})
	start := func(name string, screen *strings.Builder) *client {
		node, err := network.Join(facade.Config{World: "meadow"})
		if err != nil {
			t.Fatal(err)
		}
		c, err := newClient(node, name, screen)
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	var screens strings.Builder
	ann := start("ann", &screens)
	ann.obey("/join guild")
	network.Advance(5 * time.Second)
	bob := start("bob", &screens)
	input := []string{"near", "/join guild", "/g guild far", "/w ann psst", "/w " + facade.PeerID{1}.String() + " anyone?", "/quit ", "unsaid"}
	for step := 0; !bob.finished(); step++ {
		if step == 200 {
			t.Fatal("the client does not quit")
		}
		for ; len(input) > 0 && bob.listening(); input = input[1:] {
			bob.obey(input[0])
		}
		network.Advance(100 * time.Millisecond)
		ann.showNews()
		bob.showNews()
	}
	for _, want := range []string{"says: near", "in guild: far", "whispers: psst", "* delivered to", "! not delivered to"} {
		if got := screens.String(); !strings.Contains(got, want) || strings.Contains(got, "unsaid") {
			t.Errorf("looking for %q, the screens have %q", want, got)
		}
	}
}
