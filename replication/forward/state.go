package forward

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"time"
	"unique"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/log"
)

var (
	errMalformed = errors.New("malformed bundle")
	errForged    = errors.New("forwarded news without its owner's or its forwarder's signature")
	errTooLarge  = errors.New("bundle too large")
)

// A state is what a forwarder signs at each version. It signs the state and not the change, so that a listener can merge
// several versions for one that is behind, or give a newcomer the whole, and still cannot alter or leave out anything.
type state struct {
	version uint64
	// The forwarder's clock when it issued the version.
	issuedMs uint32
	// Encoded.
	bounds []byte
	// By slot.
	rows []row
	// The slots of those whom the forwarder has not heard lately.
	silent []uint32
	// The forwarder would take another member, or has closed the bundle.
	open, ended bool
	signature   []byte
}

// A row is one member in a state.
type row struct {
	stream unique.Handle[ident.EntityID]
	// The serial of its last entry, and the start of that one's signature.
	serial uint64
	head   [16]byte
	// It has entered, and has not gone.
	live bool
	// Its pose, and when that held on the forwarder's clock.
	pose     [motion.MaxPacked]byte
	poseSize uint8
	poseMs   uint32
	// The version that brought that pose here. It is not signed.
	poseStamp uint64
}

// An arrival is an entry that is news. It has a contact, a batch or neither, which says that the member has gone.
type arrival struct {
	*proto.Entry
	stream unique.Handle[ident.EntityID]
	batch  *proto.Batch
	leaf   bool
}

// open checks an entry's batch.
func (x *Exchange) open(id ID, stream ident.EntityID, entry *proto.Entry) (*proto.Batch, error) {
	batch := &proto.Batch{}
	if len(entry.GetBatch()) > limits.EntryBytes || !proto.Decode(entry.GetBatch(), batch) || !log.Valid(batch, x.node.CellSize) {
		return nil, errMalformed
	}
	if m := batch.GetSnapshot(); m != nil && (m.GetStream() != stream.Counter || ID(batch.GetBundle()) != id || m.GetStub() || m.GetHidden()) {
		return nil, errMalformed
	}
	if !x.node.Verify(stream.Creator, proto.BatchTranscript(x.node.World, stream, entry.GetBatch()), entry.GetSignature()) {
		return nil, errForged
	}
	return batch, nil
}

// A change leads from one state to the next, which is written over the first one's rows. It must be committed or undone.
type change struct {
	state
	news  []arrival
	whole bool
	// The slots that have a new pose, and those of members that have left the node's view.
	posed, dropped []int
	// The rows as they were, and what has been overwritten in them.
	before   []row
	replaced []replacedRow
}

type replacedRow struct {
	slot int
	row
}

// An opener checks an entry's batch.
type opener func(ident.EntityID, *proto.Entry) (*proto.Batch, error)

// begin makes the change that a batch brings to a state.
func (c *change) begin(s *state, m *proto.BundleBatch, open opener) (err error) {
	c.state = state{m.GetVersion(), m.GetIssuedMs(), s.bounds, s.rows, m.GetSilent(), m.GetOpen(), m.GetLast(), m.GetSignature()}
	c.before = s.rows
	if len(m.GetBounds()) > 0 {
		c.bounds = m.GetBounds()
	}
	if c.whole = m.GetSince() == 0; c.whole && s.version != 0 {
		c.dropUnnamed(m.GetEntries(), m.GetAbridged())
	}
	for _, slot := range m.GetDropped() {
		if slot >= uint32(len(c.rows)) || len(c.dropped) == limits.BundleSlots {
			return errMalformed
		}
		c.drop(int(slot))
	}
	for _, entry := range m.GetEntries() {
		if err = c.enter(entry, open); err != nil {
			return err
		}
	}
	for items := m.GetPoses(); len(items) > 0; {
		item, size := motion.ReadItem(items)
		if items = items[size:]; size == 0 || int(item.Handle) >= len(c.rows) {
			return errMalformed
		}
		r := c.write(int(item.Handle))
		r.poseStamp, c.posed = c.version, append(c.posed, int(item.Handle))
		r.poseSize, r.poseMs = uint8(copy(r.pose[:], item.Packed)), c.issuedMs-uint32(item.Age.Milliseconds())
	}
	return nil
}

// dropUnnamed takes out the members that a whole batch does not have.
func (c *change) dropUnnamed(entries []*proto.Entry, abridged bool) {
	var named [limits.BundleSlots]bool
	for _, entry := range entries {
		named[entry.GetSlot()%limits.BundleSlots] = true
	}
	for slot := range c.rows {
		switch {
		case !c.rows[slot].live || named[slot]:
		case abridged:
			c.drop(slot)
		default:
			c.write(slot).live = false
			c.news = append(c.news, arrival{Entry: &proto.Entry{Slot: uint32(slot)}, stream: c.rows[slot].stream})
		}
	}
}

func (c *change) drop(slot int) { *c.write(slot), c.dropped = row{}, append(c.dropped, slot) }

func (c *change) write(slot int) *row {
	if slot < len(c.before) {
		c.replaced = append(c.replaced, replacedRow{slot, c.rows[slot]})
	}
	return &c.rows[slot]
}

// undo leaves the first state as it was.
func (c *change) undo() {
	for _, r := range slices.Backward(c.replaced) {
		c.before[r.slot] = r.row
	}
}

func (c *change) enter(entry *proto.Entry, open opener) error {
	slot := int(min(entry.GetSlot(), limits.BundleSlots))
	if slot == limits.BundleSlots {
		return errMalformed
	}
	c.rows = extended(c.rows, slot+1)
	r := c.write(slot)
	if len(entry.GetContact()) > 0 {
		owner, ok := contact.Peek(entry.GetContact())
		if !ok || len(entry.GetContact()) > limits.Contact {
			return errMalformed
		}
		if stream := unique.Make(ident.EntityID{Creator: owner.Peer, Incarnation: owner.Incarnation, Counter: entry.GetStream()}); stream != r.stream {
			*r = row{stream: stream}
		}
		c.news = append(c.news, arrival{Entry: entry, stream: r.stream, leaf: owner.Reach == contact.Symmetric})
		return nil
	}
	// A source that has had several versions at once cannot tell which of their entries the node has.
	if entry.GetSerial() <= r.serial || r.stream == (unique.Handle[ident.EntityID]{}) {
		return nil
	}
	next := arrival{Entry: entry, stream: r.stream}
	if len(entry.GetBatch()) > 0 {
		var err error
		if next.batch, err = open(r.stream.Value(), entry); err != nil {
			return err
		}
	}
	if r.live || next.batch.GetSnapshot() != nil {
		r.live, r.serial, c.news = next.batch != nil, entry.GetSerial(), append(c.news, next)
		copy(r.head[:], entry.GetSignature())
	}
	return nil
}

// extended adds zero values up to a length. It grows in small steps, since a crowd's tables are large and soon stop growing.
func extended[T any](list []T, length int) []T {
	if length > cap(list) {
		list = append(make([]T, 0, length+length/8+4), list...)
	}
	return append(list, make([]T, max(length-len(list), 0))...)
}

// poseAge is that of a row's pose when the version was issued.
func (s *state) poseAge(r *row) time.Duration {
	return min(time.Duration(s.issuedMs-r.poseMs)*time.Millisecond, motion.OldestItem)
}

// transcript is what the forwarder signs.
func (s *state) transcript(world ident.WorldID, id ID, scene string) []byte {
	heading := proto.Encode(&proto.BundleBatch{
		Bundle: uint64(id), Version: s.version, IssuedMs: s.issuedMs, Silent: s.silent, Open: s.open, Last: s.ended, Bounds: s.bounds,
	})
	hash := sha256.New()
	var buffer [2048]byte
	hash.Write(ident.Transcript("bundle state", heading, []byte(scene)))
	lines := buffer[:0]
	for slot := range s.rows {
		if r := &s.rows[slot]; r.live {
			if len(lines) > len(buffer)-24-motion.MaxItem {
				hash.Write(lines)
				lines = lines[:0]
			}
			lines = append(binary.BigEndian.AppendUint64(lines, r.serial), r.head[:]...)
			lines = motion.AppendItem(lines, uint32(slot), s.poseAge(r), r.pose[:r.poseSize])
		}
	}
	hash.Write(lines)
	return proto.BundleTranscript(world, hash.Sum(nil))
}
