package operator

import (
	"bytes"
	"errors"
	"time"

	"github.com/throng/throng/arbitration"
	"github.com/throng/throng/engine"
	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/operator/internal/store"
	"github.com/throng/throng/proto"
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

// An answer waits for its batch's commit.
type answer struct {
	call    arbitration.Call
	outcome proto.Response_Outcome
	data    []byte
	// It holds whatever becomes of the batch.
	final bool
}

func (o *Operator) nextCall() (call arbitration.Call, ok bool) {
	o.engine.Do(func(now seam.Time, e *engine.Engine) { call, ok = e.Requests().Take(now) })
	return call, ok
}

func (o *Operator) serve(b *batch, call arbitration.Call) answer {
	key, name := keyOf(call), call.GetService()
	hash := ident.Hash("request", []byte(name), call.GetData())
	digest := hash[:digestSize:digestSize]
	stored, err := o.store.Get(store.Receipts, key[:])
	earlier, service := receipt(stored), o.config.Services[name]
	if b.receipts.Has(key) {
		earlier, err = b.receipts.Get(key), nil
	}
	switch {
	case errors.Is(err, store.ErrUnavailable):
		return answer{call, proto.Response_OUTCOME_UNAVAILABLE, nil, true}
	case err != nil:
		return answer{call, proto.Response_OUTCOME_ABSENT, nil, true}
	case bytes.HasPrefix(earlier, digest):
		o.counts.RequestsRepeated++
		return answer{call, proto.Response_OUTCOME_DONE, earlier[digestSize:], stored != nil}
	case earlier != nil:
		return answer{call, proto.Response_OUTCOME_KEY_REUSED, nil, stored != nil}
	case service == nil:
		return answer{call, proto.Response_OUTCOME_NO_SERVICE, nil, true}
	}
	request := Request{From: facade.Holder{Peer: facade.PeerID(call.From)}, Service: name, Data: call.GetData()}
	if t := call.Ticket; t != nil {
		request.From.Name, request.From.Role, request.From.Expires = t.Name, t.Role, time.Unix(t.Expires, 0)
	}
	var reply []byte
	room := o.receiptRoom(b, call.From)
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
			if reply = bytes.Clone(data); tx.changes.empty() {
				return nil
			}
			kept := receipt(append(digest, data...))
			if kept.size() > room {
				return errNoRoom
			}
			tx.changes.receipts.Set(key, kept)
			return nil
		})
	})
	switch {
	case errors.Is(err, errNoRoom):
		o.warnOfNoRoom(call.From)
		return answer{call, proto.Response_OUTCOME_BUSY, nil, true}
	case errors.Is(err, store.ErrUnavailable):
		return answer{call, proto.Response_OUTCOME_UNAVAILABLE, nil, true}
	case errors.As(err, new(crash)):
		o.config.Logger.Error("service failed", "service", name, "peer", call.From, "error", err)
		return answer{call, proto.Response_OUTCOME_FAILED, nil, true}
	case err != nil:
		reason := []byte(err.Error())
		return answer{call, proto.Response_OUTCOME_REFUSED, reason[:min(len(reason), limits.Reason)], false}
	}
	return answer{call, proto.Response_OUTCOME_DONE, reply, false}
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
			case errors.Is(commitErr, store.ErrUnavailable):
				a.outcome, a.data = o.outcomeInOutage(keyOf(a.call)), nil
			default:
				a.outcome, a.data = proto.Response_OUTCOME_FAILED, nil
			}
			o.counts.count(a.outcome)
			e.Requests().Answer(now, a.call, a.outcome, bytes.Clone(a.data))
		}
	})
}
