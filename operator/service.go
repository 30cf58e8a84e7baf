package operator

import (
	"bytes"
	"encoding/binary"
	"errors"
	"time"

	"github.com/throng/throng/arbitration"
	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/engine"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/operator/internal/store"
	"github.com/throng/throng/proto"
)

// A request is known again for this long, unless this many have come since. At its pace, one peer needs nearly three hours
// for that.
const (
	receiptLife  = 24 * time.Hour
	mostReceipts = 1_000_000
	digestSize   = 16
)

// A Service decides a player's facade.Request. If it returns an answer, of at most facade.MaxReliableSize bytes, the
// player gets that once the transaction is on disk. An error rolls the transaction back. The player is shown one from
// [Refuse], and of any other learns only that the request has failed.
type Service func(tx *Tx, request Request) ([]byte, error)

// Refuse is how a service says no. The player gets facade.ErrRefused, with up to 512 bytes of the reason as Answered.Data.
func Refuse(reason string) error { return refusal(reason) }

type refusal string

func (r refusal) Error() string { return string(r) }

func (refusal) Unwrap() error { return facade.ErrRefused }

// A Request is a player's, as a Service gets it.
type Request struct {
	// From has only its Peer in an open world.
	From    facade.Holder
	Service string
	// Data is whatever the player has sent.
	Data []byte
}

type receiptKey [len(ident.PeerID{}) + arbitration.KeySize]byte

// A receipt is a digest of a request that has taken effect, and then its answer.
type receipt []byte

// write also drops up to two that are too old, which keeps ahead of their coming.
func (r receipt) write(w *store.Writer, key receiptKey, now time.Time) {
	var number uint64
	for range 2 {
		firstKey, first, lastKey := w.Ends(store.ReceiptLog)
		if firstKey == nil {
			break
		}
		number = binary.BigEndian.Uint64(lastKey) + 1
		if number-binary.BigEndian.Uint64(firstKey) < mostReceipts && now.Sub(time.Unix(int64(binary.BigEndian.Uint64(first)), 0)) < receiptLife {
			break
		}
		w.Put(store.ReceiptLog, firstKey, nil)
		w.Put(store.Receipts, first[8:], nil)
	}
	w.Put(store.ReceiptLog, ident.Uint64(number), append(ident.Uint64(uint64(now.Unix())), key[:]...))
	w.Put(store.Receipts, key[:], r)
}

// An answer waits for its batch's commit.
type answer struct {
	call    arbitration.Call
	outcome proto.Verdict_Outcome
	data    []byte
	// It holds whatever becomes of the batch.
	final bool
}

func (o *Operator) nextCall() (call arbitration.Call, ok bool) {
	o.engine.Do(func(now seam.Time, e *engine.Engine) { call, ok = e.Requests().Take(now) })
	return call, ok
}

func (o *Operator) serve(b *batch, call arbitration.Call) answer {
	key, name := receiptKey(append(call.From[:], call.GetKey()...)), call.GetService()
	hash := ident.Hash("request", []byte(name), call.GetData())
	digest := hash[:digestSize:digestSize]
	stored, err := o.store.Get(store.Receipts, key[:])
	earlier, service := receipt(stored), o.config.Services[name]
	if b.receipts.Has(key) {
		earlier = b.receipts.Get(key)
	}
	switch {
	case err != nil:
		return answer{call, proto.Verdict_OUTCOME_ABSENT, nil, true}
	case bytes.HasPrefix(earlier, digest):
		o.counts.RequestsRepeated++
		return answer{call, proto.Verdict_OUTCOME_DONE, earlier[digestSize:], stored != nil}
	case earlier != nil:
		return answer{call, proto.Verdict_OUTCOME_KEY_REUSED, nil, stored != nil}
	case service == nil:
		return answer{call, proto.Verdict_OUTCOME_NO_SERVICE, nil, true}
	}
	request := Request{From: facade.Holder{Peer: facade.PeerID(call.From)}, Service: name, Data: call.GetData()}
	if t := call.Ticket; t != nil {
		request.From.Name, request.From.Role, request.From.Expires = t.Name, t.Role, time.Unix(t.Expires, 0)
	}
	var reply []byte
	err = o.run(b, name, func(tx *Tx) error {
		data, err := service(tx, request)
		// The error is examined here, where a panic in that is caught too.
		if reason, refused := errors.AsType[refusal](err); refused {
			return reason
		} else if err != nil {
			return crashed("%s", err.Error())
		}
		if len(data) > facade.MaxReliableSize {
			return crashed("its answer has %d bytes, and the limit is %d", len(data), facade.MaxReliableSize)
		}
		return tx.do(func() error {
			// A request that only reads can run again, and so need not wait for the disk or fill it.
			if reply = bytes.Clone(data); !tx.changes.empty() {
				tx.changes.receipts.Set(key, append(digest, data...))
			}
			return nil
		})
	})
	switch {
	case errors.As(err, new(crash)):
		o.config.Logger.Error("service failed", "service", name, "peer", call.From, "error", err)
		return answer{call, proto.Verdict_OUTCOME_FAILED, nil, true}
	case err != nil:
		reason := []byte(err.Error())
		return answer{call, proto.Verdict_OUTCOME_REFUSED, reason[:min(len(reason), limits.Reason)], false}
	}
	return answer{call, proto.Verdict_OUTCOME_DONE, reply, false}
}

// answer follows the batch's commit. If that has failed, even a refusal may have rested on what is now undone.
func (o *Operator) answer(answers []answer, commitErr error) {
	if len(answers) == 0 {
		return
	}
	o.engine.Do(func(now seam.Time, e *engine.Engine) {
		for _, a := range answers {
			switch {
			case commitErr == nil || a.final:
			case o.halted != nil:
				continue
			default:
				a.outcome, a.data = proto.Verdict_OUTCOME_FAILED, nil
			}
			o.counts.count(a.outcome)
			e.Requests().Answer(now, a.call, a.outcome, bytes.Clone(a.data))
		}
	})
}
