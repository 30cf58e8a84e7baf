package faultrun

import (
	"slices"
	"time"

	"github.com/throng/throng/facade"
)

type groupCheck struct {
	*run
	dice
	*chatLines
	members map[*player]*groupMember
}

type groupMember struct {
	*facade.Group
	since time.Duration
	// missedFrom holds the senders of whom it has had a GroupMissed.
	missedFrom []facade.PeerID
}

// group has players join one group and speak there, and checks that a member gets all that is said, or is told of the gap.
func group(r *run) feature {
	c := &groupCheck{run: r, dice: newDice(r.seed, groupDice), chatLines: r.newChatLines("Group.Say"), members: map[*player]*groupMember{}}
	return feature{play: c.play, observe: c.observe, finish: c.finish}
}

func (c *groupCheck) play(p *player) {
	switch member := c.members[p]; {
	case member == nil && c.every(30*time.Second):
		if joined, err := p.Node.JoinSecretGroup("guild", []byte("a secret")); c.succeeded(p, "JoinSecretGroup", err) {
			c.tell("%v joins the group", p)
			c.members[p] = &groupMember{Group: joined, since: c.now}
		}
	case member != nil && c.every(6*time.Second):
		c.chatLines.send(p, member.Say)
	}
}

func (c *groupCheck) observe(p *player, _ *listing, event facade.Event) {
	switch event := event.(type) {
	case facade.Chat:
		if event.Scope == facade.InGroup {
			c.arriveInOrder(p, event.From, event.Text)
		}
	case facade.GroupMissed:
		c.tell("%v has missed %d in the group from %.8s", p, event.Count, event.From)
		c.members[p].missedFrom = append(c.members[p].missedFrom, event.From)
	}
}

func (c *groupCheck) finish() {
	for _, p := range c.running() {
		member := c.members[p]
		for _, m := range c.all {
			if member != nil && c.owed(m, p) && !slices.Contains(m.receivers, p) && !slices.Contains(member.missedFrom, m.from.Node.ID()) {
				c.fail(chatArrives, "%v has been in the group since %v, but neither got %v nor was told of a gap", p, member.since, m)
			}
		}
	}
	c.tellCount()
}

func (c *groupCheck) owed(m *chatLine, p *player) bool {
	return m.from != p && !m.from.stopped && m.sentAt > c.members[p].since
}
