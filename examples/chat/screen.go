package main

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/throng/throng/facade"
)

// Anyone can make up peers, so only this many are remembered.
const mostNames = 10_000

func (c *client) showNews() {
	for _, event := range c.node.Poll() {
		switch event := event.(type) {
		case facade.Chat:
			c.showChat(event)
		case facade.Delivered:
			c.awaited--
			c.print("* delivered to %s", c.label(event.To))
		case facade.Undelivered:
			c.awaited--
			c.print("! not delivered to %s: %v", c.label(event.To), event.Err)
		case facade.GroupMissed:
			c.print("! [%s] %d messages of %s are lost", event.Group, event.Count, c.label(event.From))
		case facade.PresenceChanged:
			c.print("* %s is %s", c.label(event.Peer), map[bool]string{true: "online", false: "offline"}[event.Online])
		case facade.Appeared:
			c.meet(event.Replica.Owner, fmt.Sprintf("%.24s", event.Replica.Property("name")))
			c.print("* %s is nearby", c.label(event.Replica.Owner))
		case facade.Vanished:
			c.print("* %s is no longer nearby", c.label(event.Replica.Owner))
		case facade.Missed:
			c.awaited = 0 // Their reports may be among them.
			c.print("! %d events came too fast to show", event.Count)
		case facade.StatusChanged:
			if !event.Online {
				c.print("! offline: %v", event.Err)
			}
		}
	}
}

func (c *client) showChat(chat facade.Chat) {
	c.meet(chat.From, c.names[chat.From])
	switch chat.Scope {
	case facade.Proximity:
		c.print("%s says: %s", c.label(chat.From), chat.Text)
	case facade.Private:
		c.print("%s whispers: %s", c.label(chat.From), chat.Text)
	case facade.InGroup:
		c.print("%s in %s: %s", c.label(chat.From), chat.Group, chat.Text)
	}
}

func (c *client) showNearby() {
	count := 0
	for other := range c.node.Replicas() {
		count++
		c.print("* %s at %.0f %.0f is %v", c.label(other.Owner), other.Pose.Position.X, other.Pose.Position.Y, other.Owner)
	}
	if count == 0 {
		c.print("* nobody is nearby")
	}
}

func (c *client) meet(peer facade.PeerID, name string) {
	if _, known := c.names[peer]; known || len(c.names) < mostNames {
		c.names[peer] = name
	}
}

func shortID(peer facade.PeerID) string { return peer.String()[:8] }

// label starts with the id, since a player can choose any name.
func (c *client) label(peer facade.PeerID) string {
	if name := c.names[peer]; name != "" {
		return shortID(peer) + "/" + name
	}
	return shortID(peer)
}

// print writes one line. What would steer the terminal, start another line or reorder this one is spelt out.
func (c *client) print(format string, arguments ...any) {
	var line strings.Builder
	for _, r := range fmt.Sprintf(format, arguments...) {
		if unicode.IsGraphic(r) || unicode.Is(unicode.Join_Control, r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	_, _ = fmt.Fprintln(c.out, line.String())
}
