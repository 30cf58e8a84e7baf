// Package arbitration carries a player's requests to the operator that has their service, and the answers back. It is an
// engine part, not public API. It may import overlay, transport and the layers below those.
//
// Operators post themselves on one board. A request is sent again, under the same key, whenever its link has ended. Once
// it may have reached an operator it goes to no other, since only that one knows whether it has taken effect.
package arbitration

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// A request is given up after this long, which outlasts an operator's restart.
	patience = 30 * time.Second
	// One that is known to have had no effect waits less long for a database, and is sent this often.
	outagePatience, outagePause = 5 * time.Second, time.Second
)

var (
	errNoOperator = fmt.Errorf("%w: no operator could be reached; the request has had no effect", failure.ErrUnreachable)
	errUnnamed    = fmt.Errorf("%w: in an open world anyone can claim to be an operator; name yours in Config.Operators or Request.Operator", failure.ErrInvalid)
	errOutage     = fmt.Errorf("%w: the operator's database is down; the request has had no effect", failure.ErrUnreachable)
	errInDoubt    = fmt.Errorf("%w: the operator's database is down; the request may have taken effect, so repeat it only with its key", failure.ErrUnreachable)
	errNoAnswer   = fmt.Errorf("%w: the operator did not answer; the request may have taken effect, so repeat it only with its key", failure.ErrUnreachable)
)

// A Request is a game's. Its values have been checked.
type Request struct {
	Service, Key string
	Data         []byte
	// Zero: whichever of the trusted has the service.
	Operator ident.PeerID
}

// An Answer is what the game is told.
type Answer struct {
	Number   uint64
	Service  string
	Operator ident.PeerID
	Data     []byte
	Err      error
}

type pending struct {
	*proto.Request
	// The operator that the game has named, or that the request may have reached.
	bound     ident.PeerID
	named     bool
	startedAt seam.Time
	// Nil unless it awaits an answer there.
	link *transport.Link
	// How many times it may have reached that operator.
	sendings int
	// Those that have said that they lack the service.
	lacking []ident.PeerID
	// When to try again an operator that has said that its database is down, and whether the request may be in there.
	retryAt seam.Time
	doubted bool
}

// Requests is a node's side as a player, and its Responder.
type Requests struct {
	Responder
	tell func(Answer)
	// The only operators that may answer. With none, a closed world's tickets say who may, and otherwise each request.
	trusted []ident.PeerID

	last      uint64
	pending   []*pending
	operators operators
}

// New returns a node's requests, of which there are none yet.
func New(node *self.Node, links *transport.Links, board *overlay.Board, trusted []ident.PeerID, tell func(Answer)) *Requests {
	r := &Requests{Responder: Responder{node: node, links: links, board: board}, tell: tell, trusted: trusted}
	r.operators = operators{node: node, links: links, board: board}
	r.own = func(now seam.Time, response *proto.Response) { r.readResponse(now, nil, response) }
	return r
}

func boardKey(node *self.Node) ident.Key { return ident.Hash("operators", node.World[:]) }

// Send starts a request, and returns its number. It copies the data.
func (r *Requests) Send(now seam.Time, request Request) (uint64, error) {
	switch named := request.Operator != (ident.PeerID{}); {
	case named && !r.trusts(request.Operator, true):
		return 0, fmt.Errorf("%w: Request.Operator is %s, which is not one of Config.Operators", failure.ErrInvalid, request.Operator)
	case !named && len(r.trusted) == 0 && r.node.Access == nil && r.boardTask == nil:
		return 0, errUnnamed
	case len(r.pending) >= limits.Requests:
		return 0, fmt.Errorf("%w: %d requests await their answers already", failure.ErrBusy, limits.Requests)
	}
	r.last++
	key := ident.Hash("request", ident.Uint64(uint64(r.node.Incarnation)), ident.Uint64(r.last))
	if request.Key != "" {
		key = ident.Hash("request key", []byte(request.Key))
	}
	r.pending = append(r.pending, &pending{
		Request: &proto.Request{Number: r.last, Service: request.Service, Key: key[:KeySize], Data: bytes.Clone(request.Data)},
		bound:   request.Operator, named: request.Operator != ident.PeerID{}, startedAt: now,
	})
	r.Tick(now)
	return r.last, nil
}

// trusts reports whether a peer may answer a request, which may have named it. A closed world checks its ticket besides.
func (r *Requests) trusts(peer ident.PeerID, named bool) bool {
	switch {
	case peer == r.node.Peer:
		return true
	case len(r.trusted) > 0:
		return slices.Contains(r.trusted, peer)
	}
	return named || r.node.Access != nil
}

// Tick sends what can be sent, oldest first, and gives up on what is overdue.
func (r *Requests) Tick(now seam.Time) {
	for _, p := range slices.Clone(r.pending) {
		switch {
		case now.Sub(p.startedAt) >= patience && (p.doubted || p.sendings > 0 && p.retryAt != 0):
			r.finish(p, nil, errInDoubt)
		case now.Sub(p.startedAt) >= patience && p.sendings > 0:
			r.finish(p, nil, errNoAnswer)
		case now.Sub(p.startedAt) >= patience:
			r.finish(p, nil, errNoOperator)
		case p.link == nil && now >= p.retryAt && (p.sendings == 0 || p.bound != r.node.Peer):
			r.pursue(now, p)
		}
	}
	r.operators.watch(slices.ContainsFunc(r.pending, func(p *pending) bool { return p.link == nil && now >= p.retryAt }))
}

func (r *Requests) pursue(now seam.Time, p *pending) {
	wanted := func(peer ident.PeerID) bool {
		return r.trusts(peer, p.named) && !slices.Contains(p.lacking, peer) && (p.bound == peer || p.bound == ident.PeerID{})
	}
	if r.boardTask != nil && wanted(r.node.Peer) {
		p.bound, p.sendings = r.node.Peer, 1
		r.take(now, nil, p.Request)
		return
	}
	link, found := r.operators.call(now, wanted)
	switch {
	case link != nil && !link.Congested():
		p.link, p.bound, p.sendings = link, link.Peer(), p.sendings+1
		link.Keep()
		link.Send(seam.Updates, &proto.Message{Body: &proto.Message_Request{Request: p.Request}})
	case !found && len(p.lacking) > 0 && (p.named || r.operators.complete()):
		r.finish(p, nil, fmt.Errorf("%w: no operator has a service %q", failure.ErrNotFound, p.GetService()))
	}
}

// Described takes a peer's hello, which a request may have been waiting for.
func (r *Requests) Described(now seam.Time) {
	if len(r.pending) > 0 {
		r.Tick(now)
	}
}

// Ended takes the end of a link.
func (r *Requests) Ended(now seam.Time, link *transport.Link, why transport.Ending) {
	if why == transport.Failed || why == transport.Left {
		r.operators.lose(now, link.Peer())
	}
	for _, p := range r.pending {
		if p.link == link {
			p.link = nil
		}
	}
}

// Message takes a message, and reports whether it was about a request.
func (r *Requests) Message(now seam.Time, link *transport.Link, message *proto.Message) bool {
	switch {
	case message.GetRequest() != nil:
		r.take(now, link, message.GetRequest())
	case message.GetResponse() != nil:
		r.readResponse(now, link, message.GetResponse())
	default:
		return false
	}
	return true
}

// readResponse takes a nil link for the node's own responder.
func (r *Requests) readResponse(now seam.Time, link *transport.Link, response *proto.Response) {
	from := r.node.Peer
	if link != nil {
		from = link.Peer()
	}
	i := slices.IndexFunc(r.pending, func(p *pending) bool {
		return p.GetNumber() == response.GetNumber() && p.sendings > 0 && p.link == link
	})
	if i < 0 {
		return
	}
	switch p := r.pending[i]; response.GetOutcome() {
	case proto.Response_OUTCOME_DONE:
		r.finish(p, response.GetData(), nil)
	case proto.Response_OUTCOME_REFUSED:
		reason := plain(response.GetData())
		r.finish(p, []byte(reason), fmt.Errorf("%w: %s", failure.ErrRefused, reason))
	case proto.Response_OUTCOME_NO_SERVICE:
		if p.unlink(); !p.named {
			p.bound = ident.PeerID{}
		}
		p.sendings, p.doubted, p.lacking = 0, false, append(p.lacking, from)
	case proto.Response_OUTCOME_ABSENT, proto.Response_OUTCOME_BUSY:
		r.putOff(now, p, from, response.GetOutcome() == proto.Response_OUTCOME_BUSY)
	case proto.Response_OUTCOME_UNAVAILABLE, proto.Response_OUTCOME_IN_DOUBT:
		p.unlink()
		p.sendings, p.retryAt, p.doubted = p.sendings-1, now.Add(outagePause), p.doubted || response.GetOutcome() == proto.Response_OUTCOME_IN_DOUBT
		if p.sendings == 0 && !p.doubted && now.Sub(p.startedAt) >= outagePatience {
			r.finish(p, nil, errOutage)
		}
	case proto.Response_OUTCOME_KEY_REUSED:
		r.finish(p, nil, fmt.Errorf("%w: the request's key has been used for another", failure.ErrInvalid))
	default:
		r.finish(p, nil, fmt.Errorf("%w: the operator could not carry the request out; its log says why", failure.ErrFailed))
	}
}

// putOff takes an answer which says only that this sending has had no effect.
func (r *Requests) putOff(now seam.Time, p *pending, from ident.PeerID, busy bool) {
	if busy && p.sendings == 1 && !p.doubted {
		r.finish(p, nil, fmt.Errorf("%w: the operator has too many requests, from this peer or from all", failure.ErrBusy))
		return
	}
	p.unlink()
	r.operators.lose(now, from)
	if p.sendings--; p.sendings == 0 && !p.named && !p.doubted {
		p.bound = ident.PeerID{}
	}
}

func (r *Requests) finish(p *pending, data []byte, err error) {
	p.unlink()
	r.pending = slices.DeleteFunc(r.pending, func(other *pending) bool { return other == p })
	r.tell(Answer{Number: p.GetNumber(), Service: p.GetService(), Operator: p.bound, Data: data, Err: err})
}

func (p *pending) unlink() {
	if p.link != nil {
		p.link.Release()
		p.link = nil
	}
}

// plain makes a remote peer's reason safe to print.
func plain(reason []byte) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, strings.ToValidUTF8(string(reason[:min(len(reason), limits.Reason)]), ""))
}
