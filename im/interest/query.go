package interest

import (
	"encoding/binary"
	"slices"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
)

// A Name is what gossip knows a peer or a region by. It does not tell a peer's subscriptions apart.
type Name uint64

// NameOf returns the name of a subscription's peer, or of the region that it stands for.
func NameOf(of *contact.Contact, number uint64) Name {
	if IsRegion(number) {
		// A manager picks the number, so only a hash keeps it from taking another's name.
		return Name(IDOf(of, number))
	}
	return Name(binary.BigEndian.Uint64(of.Peer[:]))
}

// A Query asks who is near some bounds, apart from those that it names by tag. A tag is two bytes of a
// salted hash, so two names that share one in this query will not in the next.
type Query struct {
	Scene  string
	Number uint64
	Bounds Bounds
	Salt   uint64
	// The asker finds a crowd in its bundles, and needs only a way into any other.
	Crowded bool

	tags   []uint16
	shares uint32
}

// NewQuery returns a query for a subscription, and those of the known names that it has tags for. When
// they are too many for that, the query is about a share of all names, which the salt picks.
func NewQuery(s *Subscription, place *proto.Place, salt uint64, known []Name) (*proto.Query, []Name) {
	q := Query{Salt: salt, shares: uint32(1 + len(known)/(limits.Tags*3/4))}
	message := &proto.Query{Place: place, Scene: s.Scene, Number: s.Number, Bounds: s.Bounds.Proto(), Salt: salt, Shares: q.shares, Crowded: s.Bundled}
	var tagged []Name
	for _, name := range known {
		if tag, asked := q.tag(name); asked && len(tagged) < limits.Tags {
			tagged, message.Tags = append(tagged, name), binary.LittleEndian.AppendUint16(message.Tags, tag)
		}
	}
	return message, tagged
}

// ReadQuery returns nil for one that is out of range.
func ReadQuery(node *self.Node, m *proto.Query) *Query {
	bounds, ok := ReadBounds(m.GetBounds(), node.CellSize)
	tags := m.GetTags()
	if !ok || len(tags)%2 != 0 || len(tags) > 2*limits.Tags || m.GetNumber() == 0 || IsRegion(m.GetNumber()) {
		return nil
	}
	q := &Query{
		Scene: m.GetScene(), Number: m.GetNumber(), Bounds: bounds, Salt: m.GetSalt(), Crowded: m.GetCrowded(),
		shares: max(m.GetShares(), 1),
	}
	for ; len(tags) > 0; tags = tags[2:] {
		q.tags = append(q.tags, binary.LittleEndian.Uint16(tags))
	}
	return q
}

// tag also reports whether the name is in the share that is asked about.
func (q *Query) tag(name Name) (uint16, bool) {
	mixed := uint64(name) * (q.Salt | 1)
	return uint16(mixed >> 48), uint32(mixed>>16)%q.shares == 0
}

// An Answer builds the Sample for a query.
type Answer struct {
	Sample *proto.Sample

	query *Query
	room  int
	added []Name
}

// NewAnswer returns an answer with room for so many introductions.
func (q *Query) NewAnswer(room int) *Answer {
	return &Answer{Sample: &proto.Sample{Salt: q.Salt, Confirmed: make([]byte, (len(q.tags)+7)/8)}, query: q, room: room}
}

// Offer takes something that meets the query's bounds.
func (a *Answer) Offer(of *contact.Contact, number uint64, bounds Bounds, arriving bool) {
	name := NameOf(of, number)
	tag, asked := a.query.tag(name)
	switch i := slices.Index(a.query.tags, tag); {
	case !asked || slices.Contains(a.added, name):
	case i >= 0:
		a.Sample.Confirmed[i/8] |= 1 << (i % 8)
	case len(a.added) >= a.room:
		a.Sample.More = true
	default:
		if !IsRegion(number) {
			number = 0
		}
		introduction := Introduction{Contact: of, Number: number, Bounds: bounds, Arriving: arriving}
		a.added, a.Sample.Added = append(a.added, name), append(a.Sample.Added, introduction.Proto())
	}
}

// Confirms reports whether a sample confirms a query's ith tag.
func Confirms(sample *proto.Sample, i int) bool {
	bits := sample.GetConfirmed()
	return i/8 < len(bits) && bits[i/8]>>(i%8)&1 == 1
}

// SampleMessage wraps an answer for the wire.
func SampleMessage(sample *proto.Sample) *proto.Message {
	return &proto.Message{Body: &proto.Message_Sample{Sample: sample}}
}
