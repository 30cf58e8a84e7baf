package arbitration

import (
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/meter"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/peer/ticket"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// KeySize is that of a request's key.
const KeySize = 16

// A peer may save up this long's worth of requests.
const burstTime = 2 * time.Second

// No peer can keep an operator from serving for longer, by silence or by false reports.
const confirmWithin = 10 * time.Second

// An honest peer has its requests in the queue twice, if it has sent them again on a new link.
const mostQueuedOfOne = 2 * limits.Requests

// A Call is a request as an operator gets it.
type Call struct {
	*proto.Request
	From ident.PeerID
	// Nil in an open world.
	Ticket *ticket.Ticket
	// Nil: the node has asked itself. An answer belongs to the incarnation that asked, so it goes on no later link.
	link *transport.Link
}

// A Responder is a node's side as an operator. It queues requests until they are taken.
type Responder struct {
	node  *self.Node
	links *transport.Links
	board *overlay.Board
	own   func(seam.Time, *proto.Response)

	// Nil while it is shut.
	boardTask *overlay.BoardTask
	openedAt  seam.Time
	// Whether no other incarnation of the node's key can be serving.
	confirmed  bool
	queue      []Call
	queueBytes int
	queued     ordered.Map[ident.PeerID, int]
	// The longest silent first.
	rates ordered.Map[ident.PeerID, meter.Bucket]
}

// Open has players find the node.
func (r *Responder) Open(now seam.Time) {
	r.openedAt = now
	r.boardTask = r.board.Run(&overlay.BoardTask{Key: boardKey(r.node), Posts: true, Note: r.node.Access.Credential(), Servers: overlay.Holders})
}

// Confirm lets the responder serve once the board's servers have answered, and the node doubts nothing that it has heard of
// its key. An earlier incarnation that still runs is posted at those servers too, so they will have reported it.
func (r *Responder) Confirm(now seam.Time, founder, doubtful bool) {
	if !r.confirmed && r.boardTask != nil {
		r.confirmed = !doubtful && (founder || r.boardTask.Answered()) || now.Sub(r.openedAt) >= confirmWithin
	}
}

// Confirmed reports whether the node may act as its key's operator.
func (r *Responder) Confirmed() bool { return r.confirmed }

// Renew follows a change of the node's ticket.
func (r *Responder) Renew() {
	if r.boardTask != nil {
		r.boardTask.Note = r.node.Access.Credential()
		r.boardTask.Refresh()
	}
}

// Shut turns away the requests that wait. Their links may outlast the operator, and nothing else would have them sent again.
func (r *Responder) Shut(now seam.Time) {
	for call, ok := r.Take(now); ok; call, ok = r.Take(now) {
		r.Answer(now, call, proto.Response_OUTCOME_ABSENT, nil)
	}
	r.boardTask.Withdraw(now)
	r.boardTask = nil
}

// Waiting counts the requests that can be served now.
func (r *Responder) Waiting() int {
	if !r.confirmed {
		return 0
	}
	return len(r.queue)
}

// Take returns the oldest request, and drops those of peers that have since been banned.
func (r *Responder) Take(now seam.Time) (Call, bool) {
	for len(r.queue) > 0 {
		call := r.queue[0]
		r.queue[0] = Call{}
		r.queue, r.queueBytes = r.queue[1:], r.queueBytes-len(call.GetData())
		if left := r.queued.Get(call.From) - 1; left > 0 {
			r.queued.Set(call.From, left)
		} else {
			r.queued.Delete(call.From)
		}
		if !r.node.Access.Bars(now, call.From) {
			return call, true
		}
	}
	return Call{}, false
}

// Answer tells the caller, if its link has lasted. Otherwise it asks again.
func (r *Responder) Answer(now seam.Time, call Call, outcome proto.Response_Outcome, data []byte) {
	response := &proto.Response{Number: call.GetNumber(), Outcome: outcome, Data: data}
	if call.link == nil {
		r.own(now, response)
	} else if r.links.Find(call.From) == call.link {
		call.link.Send(seam.Updates, &proto.Message{Body: &proto.Message_Response{Response: response}})
	}
}

func (r *Responder) take(now seam.Time, link *transport.Link, request *proto.Request) {
	call := Call{Request: request, From: r.node.Peer, link: link}
	if link != nil {
		call.From, call.Ticket = link.Peer(), link.Ticket()
	} else if r.node.Access != nil {
		call.Ticket = r.node.Access.Own
	}
	switch size := len(request.GetData()); {
	case len(request.GetKey()) != KeySize || len(request.GetService()) > limits.Name || size > limits.Reliable:
		r.node.Reject(call.From, "request out of range")
	case r.boardTask == nil:
		// It may be an operator that is starting or stopping, so it cannot say that the request has had no effect.
		r.Answer(now, call, proto.Response_OUTCOME_ABSENT, nil)
	case len(r.queue) >= limits.QueuedRequests || r.queueBytes+size > limits.QueuedRequestBytes ||
		r.queued.Get(call.From) >= mostQueuedOfOne || !r.paces(now, call.From):
		r.Answer(now, call, proto.Response_OUTCOME_BUSY, nil)
	default:
		r.queue, r.queueBytes = append(r.queue, call), r.queueBytes+size
		r.queued.Set(call.From, r.queued.Get(call.From)+1)
	}
}

// paces reports whether a peer may make one more request, and counts it if so.
func (r *Responder) paces(now seam.Time, peer ident.PeerID) bool {
	requests := r.rates.Get(peer)
	if !requests.Take(now, limits.RequestsPerSecond, limits.RequestsPerSecond*burstTime.Seconds()) {
		return false
	}
	r.rates.Delete(peer)
	for other, earlier := range r.rates.All() {
		if earlier.Fill(now, limits.RequestsPerSecond, 0) < 0 && r.rates.Len() < limits.Requesters {
			break
		}
		r.rates.Delete(other)
	}
	r.rates.Set(peer, requests)
	return true
}
