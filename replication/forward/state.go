package forward

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"time"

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
	stream ident.EntityID
	// It has entered, and has not gone.
	live bool
	// The serial of its last entry, and the start of that one's signature.
	serial uint64
	head   [16]byte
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
	stream ident.EntityID
	batch  *proto.Batch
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

// after returns the state that a batch leads to, and what is news in that. The bundle's own state stays as it is.
func (s *state) after(m *proto.BundleBatch, open func(ident.EntityID, *proto.Entry) (*proto.Batch, error)) (next state, news []arrival, err error) {
	next = state{m.GetVersion(), m.GetIssuedMs(), s.bounds, slices.Clone(s.rows), m.GetSilent(), m.GetOpen(), m.GetLast(), m.GetSignature()}
	if len(m.GetBounds()) > 0 {
		next.bounds = m.GetBounds()
	}
	for _, entry := range m.GetEntries() {
		if news, err = next.enter(news, entry, open); err != nil {
			return next, nil, err
		}
	}
	for items := m.GetPoses(); len(items) > 0; {
		item, size := motion.ReadItem(items)
		if items = items[size:]; size == 0 || int(item.Handle) >= len(next.rows) {
			return next, nil, errMalformed
		}
		r := &next.rows[item.Handle]
		r.poseStamp = next.version
		r.poseSize, r.poseMs = uint8(copy(r.pose[:], item.Packed)), next.issuedMs-uint32(item.Age.Milliseconds())
	}
	return next, news, nil
}

func (s *state) enter(news []arrival, entry *proto.Entry, open func(ident.EntityID, *proto.Entry) (*proto.Batch, error)) ([]arrival, error) {
	slot := int(min(entry.GetSlot(), limits.BundleSlots))
	if slot == limits.BundleSlots {
		return nil, errMalformed
	}
	s.rows = append(s.rows, make([]row, max(slot+1-len(s.rows), 0))...)
	r := &s.rows[slot]
	if len(entry.GetContact()) > 0 {
		peer, incarnation, ok := contact.Peek(entry.GetContact())
		if !ok || len(entry.GetContact()) > limits.Contact {
			return nil, errMalformed
		}
		if stream := (ident.EntityID{Creator: peer, Incarnation: incarnation, Counter: entry.GetStream()}); stream != r.stream {
			*r = row{stream: stream}
		}
		return append(news, arrival{Entry: entry, stream: r.stream}), nil
	}
	// A source that has had several versions at once cannot tell which of their entries the node has.
	if entry.GetSerial() <= r.serial || r.stream.Counter == 0 {
		return news, nil
	}
	next := arrival{Entry: entry, stream: r.stream}
	if len(entry.GetBatch()) > 0 {
		var err error
		if next.batch, err = open(r.stream, entry); err != nil {
			return nil, err
		}
	}
	if !r.live && next.batch.GetSnapshot() == nil {
		return news, nil
	}
	r.live, r.serial = next.batch != nil, entry.GetSerial()
	copy(r.head[:], entry.GetSignature())
	return append(news, next), nil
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
	hash.Write(ident.Transcript("bundle state", heading, []byte(scene)))
	var buffer [24 + motion.MaxItem]byte
	for slot := range s.rows {
		if r := &s.rows[slot]; r.live {
			line := append(binary.BigEndian.AppendUint64(buffer[:0], r.serial), r.head[:]...)
			hash.Write(motion.AppendItem(line, uint32(slot), s.poseAge(r), r.pose[:r.poseSize]))
		}
	}
	return proto.BundleTranscript(world, hash.Sum(nil))
}
