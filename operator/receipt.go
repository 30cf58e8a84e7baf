package operator

import (
	"bytes"
	"encoding/binary"
	"errors"
	"time"

	"github.com/throng/throng/arbitration"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/operator/internal/store"
)

const (
	// No receipt is dropped sooner, since its request could then take effect again. With no room, new ones are refused.
	receiptLife = 24 * time.Hour
	digestSize  = 16
	// What a receipt takes beside its digest and answer: its key twice, its number and time, and bbolt's headers.
	receiptOverhead     = 152
	defaultReceiptBytes = 1 << 30
	// A peer may hold this fraction of the room that is still free. The greedy thus meet their limit before the modest do.
	receiptShare = 64
	// Old receipts are dropped in commits of their own, which hold up ticks and so are few and small.
	sweepEvery = time.Minute
	sweepSize  = 4096
	// A request that was under way when the operator stood still may yet come again, however long its clock says that was.
	sweepAfterSleep = 10 * time.Minute
)

var errNoRoom = errors.New("there is no room for the request's receipt")

type receiptKey [len(ident.PeerID{}) + arbitration.KeySize]byte

func keyOf(call arbitration.Call) receiptKey {
	return receiptKey(append(call.From[:], call.GetKey()...))
}

func (k receiptKey) peer() ident.PeerID { return ident.PeerID(k[:]) }

// A receipt is a digest of a request that has taken effect, and then its answer.
type receipt []byte

func (r receipt) size() int64 { return int64(len(r)) + receiptOverhead }

// loggedAt reads an entry of the receipts' log.
func loggedAt(entry []byte) time.Time { return time.Unix(int64(binary.BigEndian.Uint64(entry)), 0) }

// receiptUse is how many bytes of receipts are on disk.
type receiptUse struct {
	total  int64
	byPeer map[ident.PeerID]int64
	// The number of the next in the log.
	next uint64
	// Those that a commit in doubt may have dropped, so that their sizes can no longer be read.
	sweeping []oldReceipt
	// When old ones are next dropped, and when a refusal may next be logged.
	sweepAt, warnAt seam.Time
	// When the operator last ran. Zero: it has only now started.
	ranAt seam.Time
}

func (u *receiptUse) add(peer ident.PeerID, size int64) {
	u.total += size
	if put(&u.byPeer, peer, u.byPeer[peer]+size); u.byPeer[peer] == 0 {
		delete(u.byPeer, peer)
	}
}

func (u *receiptUse) write(w *store.Writer, b *batch, now time.Time) {
	number := u.next
	for key, r := range b.receipts.All() {
		w.Put(store.ReceiptLog, ident.Uint64(number), append(ident.Uint64(uint64(now.Unix())), key[:]...))
		w.Put(store.Receipts, key[:], r)
		number++
	}
}

func (u *receiptUse) noteSaved(b *batch) {
	for key, r := range b.receipts.All() {
		u.add(key.peer(), r.size())
		u.next++
	}
}

func (u *receiptUse) load(s store.Reader) error {
	last, _, err := s.Last(store.ReceiptLog)
	if last != nil {
		u.next = binary.BigEndian.Uint64(last) + 1
	}
	return errors.Join(err, s.Scan(store.Receipts, nil, nil, func(key, value []byte) bool {
		u.add(receiptKey(key).peer(), receipt(value).size())
		return true
	}))
}

// receiptRoom is the size of the largest receipt that a peer may add to a batch.
func (o *Operator) receiptRoom(b *batch, peer ident.PeerID) int64 {
	free, held := o.config.ReceiptBytes-o.receipts.total, o.receipts.byPeer[peer]
	for key, r := range b.receipts.All() {
		if free -= r.size(); key.peer() == peer {
			held += r.size()
		}
	}
	if held > free/receiptShare {
		return 0
	}
	return free
}

func (o *Operator) warnOfNoRoom(peer ident.PeerID) {
	if now := o.engine.Now(); now >= o.receipts.warnAt {
		o.receipts.warnAt = now.Add(sweepEvery)
		o.config.Logger.Warn("requests are refused, since their answers would exceed Config.ReceiptBytes or a peer's share of it",
			"peer", peer, "its_bytes", o.receipts.byPeer[peer], "all_bytes", o.receipts.total)
	}
}

type oldReceipt struct {
	number []byte
	key    receiptKey
	size   int64
}

// oldReceipts returns some that have had their day.
func (o *Operator) oldReceipts(now seam.Time) (old []oldReceipt) {
	var keys [][]byte
	oldest := o.steady(now).Add(-receiptLife).Unix()
	err := o.store.Scan(store.ReceiptLog, nil, nil, func(number, logged []byte) bool {
		if loggedAt(logged).Unix() >= oldest {
			return false
		}
		old, keys = append(old, oldReceipt{number: bytes.Clone(number), key: receiptKey(logged[8:])}), append(keys, bytes.Clone(logged[8:]))
		return len(old) < sweepSize
	})
	if err != nil || len(old) == 0 || o.store.Gather(store.Receipts, keys, 1, func(i int, _, value []byte) { old[i].size = receipt(value).size() }) != nil {
		return nil
	}
	return old
}

func (o *Operator) sweepReceipts(now seam.Time) {
	u := &o.receipts
	if u.ranAt != 0 && now.Sub(u.ranAt) > sweepEvery {
		u.sweepAt = now.Add(sweepAfterSleep)
	}
	if u.ranAt = now; u.sweeping == nil && now >= u.sweepAt && u.total > 0 {
		u.sweepAt, u.sweeping = now.Add(sweepEvery), o.oldReceipts(now)
	}
	old := u.sweeping
	if len(old) == 0 {
		return
	}
	if o.awaitSave(); o.halted != nil {
		return
	}
	err := o.store.Commit(func(w *store.Writer) {
		for _, e := range old {
			w.Put(store.ReceiptLog, e.number, nil)
			w.Put(store.Receipts, e.key[:], nil)
		}
	})
	if !errors.Is(err, store.ErrUnavailable) {
		u.sweeping = nil
	}
	if err != nil {
		_ = o.failSave(now, err) // Nobody has asked for it.
		return
	}
	for _, e := range old {
		u.add(e.key.peer(), -e.size)
	}
	if len(old) == sweepSize {
		u.sweepAt = now
	}
}
