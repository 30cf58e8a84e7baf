package facade

import (
	"cmp"
	"fmt"

	"github.com/throng/throng/chat/group"
	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/proto"
)

// A Group is the node's membership of a chat channel, such as a guild's. It spans scenes, and may have thousands of
// members. Each gets what the others say from its joining on, once and in each sender's order. It may also hear what was
// said just before, so one that leaves and joins again at once may hear a message twice. A sender's order holds across its own
// joins, unless it has restarted or left MaxGroups others in between. Nobody owns a group, and it has no roster.
// A node can be in MaxGroups, and Chat has the limits on its pace.
//
// Every member receives everything and passes on as much again, and some eight times as much. So a group should carry under a tenth
// of its members' upstream. Among a thousand members, each keeps about 50 links for it.
//
// Members repair each other's losses. They keep messages for a minute and each sender's last for 10 minutes, in 4 MiB at most.
// Some losses cannot be repaired:
//
//   - If a message is missing, its sender's later ones wait for up to 25 s. GroupMissed then comes ahead of them.
//   - A node that was away for over a minute gets GroupMissed for each sender, and what is still kept.
//   - If no member in reach has a later message of that sender, the node is told nothing until that one speaks again.
//   - What a node says before it has met any member is lost if it leaves first, unless it soon joins again.
//   - A newcomer may skip a sender's first messages, with no GroupMissed, if they come through a member whose [Node.Now] has just leapt ahead.
//
// If a machine's clock is set forward, its node cannot tell that from a sleep. It may then hear messages from up to that long
// before it joined.
//
// Messages are signed, so no member can speak for another. A member can flood under many made-up ids, or replay an old message to
// one that has never had it, or has forgotten its sender among some 20,000 others.
type Group struct {
	node  *Node
	group *group.Group
}

// GroupReceived carries what another member gave to Group.Send.
type GroupReceived struct {
	Group string
	From  PeerID
	Name  string
	Data  []byte
}

// GroupMissed says that at least so many of one member's messages will not come, since no member in reach has them. It
// comes just before the first of that member's that follows them. The Count is exact, unless that member spoke before the node
// joined and has not been heard since. It is then 1, however many were lost.
type GroupMissed struct {
	Group string
	From  PeerID
	Count int
}

func (GroupReceived) event() {}
func (GroupMissed) event()   {}

// GroupStats is what a member has counted since it joined.
type GroupStats struct {
	// Links counts those that it has for the group now. With none, it is alone or still looking.
	Links int
	// Messages counts the others' that have come, and Copies each time that one did.
	Messages, Copies uint64
}

// JoinGroup joins the open group of a name, which anyone in the world can do. It may be used at once. If the node is in
// that group already, the result stands for the same membership.
func (n *Node) JoinGroup(name string) (*Group, error) { return n.joinGroup(name, nil) }

// JoinSecretGroup is JoinGroup for a group that can be neither found, read nor written without its secret. Another secret
// makes another group, so a wrong one goes unnoticed. Events know a group by its name alone, so it is ErrInvalid to join
// a second of one name before leaving the first. Use 16 or more random bytes, since a password can be guessed offline.
// A whisper can pass it on. To expel a member, move the others to a new secret.
func (n *Node) JoinSecretGroup(name string, secret []byte) (*Group, error) {
	if len(secret) == 0 {
		return nil, fmt.Errorf("%w: the secret of group %.40q is empty", ErrInvalid, name)
	}
	return n.joinGroup(name, secret)
}

func (n *Node) joinGroup(name string, secret []byte) (*Group, error) {
	now := n.begin()
	defer n.end()
	if err := cmp.Or(n.checkPeers(), property.CheckName("the group's name", name)); err != nil {
		return nil, err
	}
	if name == "" {
		return nil, fmt.Errorf("%w: a group needs a name", ErrInvalid)
	}
	joined, err := n.engine.Chat().Groups.Join(now, name, secret)
	if err != nil {
		return nil, err
	}
	return &Group{n, joined}, nil
}

// Name is the one that the group was joined by.
func (g *Group) Name() string { return g.group.Name }

// Say sends text to the other members, as Chat.
func (g *Group) Say(text string) error {
	return g.send(&proto.Content{Text: true, Data: []byte(text)}, talk.CheckText(text))
}

// Send sends up to MaxSharedSize bytes to the other members, as GroupReceived, in order with Say.
func (g *Group) Send(name string, data []byte) error {
	return g.send(&proto.Content{Name: name, Data: data}, checkShared(name, data))
}

func (g *Group) send(content *proto.Content, invalid error) error {
	now := g.node.begin()
	defer g.node.end()
	if err := cmp.Or(g.node.checkPeers(), invalid); err != nil {
		return err
	}
	return g.group.Say(now, content)
}

func checkShared(name string, data []byte) error {
	if len(data) > MaxSharedSize {
		return fmt.Errorf("%w: %.40q has %d bytes, and the limit in a group or a room is %d", ErrTooLarge, name, len(data), MaxSharedSize)
	}
	return property.CheckName("the name", name)
}

// Stats returns the member's counts.
func (g *Group) Stats() GroupStats {
	g.node.begin()
	defer g.node.end()
	s := g.group.Stats()
	return GroupStats{Links: s.Links, Messages: s.Heard, Copies: s.Copies}
}

// Leave ends the membership. Say, Send and Leave then return ErrClosed.
func (g *Group) Leave() error {
	now := g.node.begin()
	defer g.node.end()
	if err := g.node.checkPeers(); err != nil {
		return err
	}
	return g.group.Leave(now)
}
