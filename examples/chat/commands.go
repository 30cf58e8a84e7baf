package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/throng/throng/facade"
)

const help = `TEXT                   say it to those within 100 steps
/go X Y                walk somewhere else
/who                   list those nearby
/w PEER TEXT           whisper; PEER is an id, or the name or short id of someone you have met
/join GROUP [SECRET]   join a group
/g GROUP TEXT          say it in a group
/leave GROUP
/watch PEER            be told when a peer comes online or goes offline
/block PEER, /unblock PEER
/quit`

// usages has the words that a command cannot do without.
var usages = map[string]string{
	"/go": "X Y", "/w": "PEER TEXT", "/join": "GROUP", "/g": "GROUP TEXT", "/leave": "GROUP", "/watch": "PEER", "/block": "PEER", "/unblock": "PEER",
}

type client struct {
	node   *facade.Node
	me     *facade.Entity
	out    io.Writer
	groups map[string]*facade.Group
	// Those who have been met. A name is empty unless its player has been nearby.
	names map[facade.PeerID]string

	startedAt, spokeAt time.Time
	// Whispers that have had no report yet.
	awaited int
	// The player has typed /quit, or the input has ended.
	leaving bool
}

func newClient(node *facade.Node, name string, out io.Writer) (*client, error) {
	me, err := node.Spawn(facade.EntityConfig{Kind: "avatar", Interest: 100, Properties: map[string][]byte{"name": []byte(name)}})
	return &client{node: node, me: me, out: out, groups: map[string]*facade.Group{}, names: map[facade.PeerID]string{}, startedAt: node.Now()}, err
}

func (c *client) obey(line string) {
	if err := c.carryOut(line); err != nil {
		c.print("! %v", err)
	}
}

func (c *client) carryOut(line string) error {
	if line = strings.TrimRight(line, " \t"); line == "" {
		return nil
	}
	if !strings.HasPrefix(line, "/") {
		return c.spoke(c.me.Say(line))
	}
	command, arguments, _ := strings.Cut(line, " ")
	subject, text, _ := strings.Cut(strings.TrimLeft(arguments, " "), " ")
	if usage := usages[command]; len(strings.Fields(arguments)) < len(strings.Fields(usage)) {
		return fmt.Errorf("usage: %s %s", command, usage)
	}
	switch command {
	case "/quit":
		c.leaving = true
		return nil
	case "/help":
		_, err := fmt.Fprintln(c.out, help)
		return err
	case "/go":
		var to facade.Vec
		if _, err := fmt.Sscan(arguments, &to.X, &to.Y); err != nil {
			return errors.New("/go needs two numbers")
		}
		return c.me.Teleport("", facade.Pose{Position: to})
	case "/who":
		c.showNearby()
		return nil
	case "/join", "/g", "/leave":
		return c.inGroup(command, subject, text)
	case "/w", "/watch", "/block", "/unblock":
		return c.toPeer(command, subject, text)
	}
	return fmt.Errorf("there is no command %s; try /help", command)
}

func (c *client) inGroup(command, name, text string) (err error) {
	group := c.groups[name]
	switch {
	case command == "/join":
		if text == "" {
			group, err = c.node.JoinGroup(name)
		} else {
			group, err = c.node.JoinSecretGroup(name, []byte(text))
		}
		if err == nil {
			c.groups[name] = group
			c.print("* you have joined %s", name)
		}
		return err
	case group == nil:
		return fmt.Errorf("you are in no group %q; /join it first", name)
	case command == "/g":
		return c.spoke(group.Say(text))
	}
	delete(c.groups, name)
	return group.Leave()
}

func (c *client) toPeer(command, word, text string) error {
	peer, err := c.peerCalled(word)
	if err != nil {
		return err
	}
	switch command {
	case "/w":
		if _, err = c.node.Whisper(peer, text); err == nil {
			c.awaited++
		}
	case "/watch":
		err = c.node.WatchPresence(peer)
	case "/block":
		err = c.node.Block(peer)
	default:
		c.node.Unblock(peer)
	}
	return err
}

func (c *client) peerCalled(word string) (facade.PeerID, error) {
	if peer, err := facade.ParsePeerID(word); err == nil {
		return peer, nil
	}
	var matches []facade.PeerID
	for peer, name := range c.names {
		if word != "" && (word == name || word == shortID(peer) || word == c.label(peer)) {
			matches = append(matches, peer)
		}
	}
	if len(matches) != 1 {
		return facade.PeerID{}, fmt.Errorf("%d of those you have met are called %q; give an id", len(matches), word)
	}
	return matches[0], nil
}
