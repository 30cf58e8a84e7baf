package facade

import (
	"cmp"
	"fmt"

	"github.com/throng/throng/arbitration"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/property"
)

// A Request asks a studio's operator to decide what players cannot be trusted to. See package operator.
type Request struct {
	// Service names the operator's handler.
	Service string
	// Data is at most MaxReliableSize bytes.
	Data []byte
	// Key is for a request that the game may itself send again, as after ErrUnreachable or its own restart. Of one peer's
	// requests with the same key, one takes effect, and the others get its answer. Empty: the request is a new one.
	Key string
	// Operator picks one of several that have the service, such as a persistent entity's owner. Zero: any of
	// Config.Operators, or if that is empty, any that a closed world's authority has made one.
	Operator PeerID
}

// A RequestID tells a node's requests apart.
type RequestID uint64

// Answered ends a request. With no Err, its effects are on the operator's disk.
type Answered struct {
	ID       RequestID
	Service  string
	Operator PeerID
	// Data is the service's answer, or with ErrRefused its reason.
	Data []byte
	// Err wraps ErrRefused and the handler's reason, ErrNotFound, ErrBusy, ErrFailed, ErrInvalid or ErrUnreachable. Only
	// with the last may the request have taken effect.
	Err error
}

func (Answered) event() {}

// Request sends a request, which ends in Answered within 30 s. Meanwhile it is sent again whenever its operator is lost or
// restarts, and still takes effect once. In an open world it gives ErrInvalid unless the game has named an operator.
func (n *Node) Request(request Request) (RequestID, error) {
	now := n.begin()
	defer n.end()
	switch {
	case n.engine.Left():
		return 0, n.errLeft()
	case request.Service == "":
		return 0, fmt.Errorf("%w: Request.Service is empty", ErrInvalid)
	}
	if err := cmp.Or(Reliable.check(request.Service, request.Data), property.CheckName("Request.Key", request.Key)); err != nil {
		return 0, err
	}
	number, err := n.engine.Requests().Send(now, arbitration.Request{
		Service: request.Service, Key: request.Key, Data: request.Data, Operator: ident.PeerID(request.Operator),
	})
	return RequestID(number), err
}
