//go:build !js

package nat

import (
	"net/netip"
	"slices"

	"github.com/pion/stun/v3"

	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
)

func bindingRequest(id transaction) []byte { return build(stun.BindingRequest, id) }

func (r *Reachability) readSTUN(now seam.Time, in seam.Received) (answer inspect.Sighting, ok bool) {
	var message stun.Message
	if !stun.IsMessage(in.Data) || stun.Decode(in.Data, &message) != nil {
		return answer, false
	}
	switch message.Type {
	case stun.BindingRequest:
		if r.Reachable() && r.stunAnswers.Take(now, limits.STUNAnswersPerSecond, limits.STUNAnswersPerSecond) {
			r.node.Out.Push(seam.Send{To: in.From, Data: reply(&message, in.From), Class: seam.Links})
		}
	case stun.BindingSuccess:
		return r.readAnswer(now, &message)
	}
	return answer, false
}

func (r *Reachability) readAnswer(now seam.Time, message *stun.Message) (answer inspect.Sighting, ok bool) {
	var mapped stun.XORMappedAddress
	if mapped.GetFrom(message) != nil {
		return answer, false
	}
	if answer.By, ok = r.answered(message.TransactionID); !ok {
		return answer, false
	}
	ip, ok := netip.AddrFromSlice(mapped.IP)
	answer.At = netip.AddrPortFrom(ip.Unmap(), uint16(mapped.Port))
	if ok = ok && mapped.Port != 0; ok {
		r.Seen(now, answer.By, answer.At)
	}
	return answer, ok
}

// reply refuses a request that demands more than RFC 8489's binding, such as an answer from another port.
// Ignoring the demand would mislead its sender about its NAT.
func reply(request *stun.Message, from netip.AddrPort) []byte {
	for _, attribute := range request.Attributes {
		asksNothing := attribute.Type == stun.AttrChangeRequest && !slices.ContainsFunc(attribute.Value, func(b byte) bool { return b != 0 })
		if attribute.Type.Required() && !asksNothing {
			return build(stun.BindingError, request.TransactionID, stun.CodeUnknownAttribute, stun.UnknownAttributes{attribute.Type})
		}
	}
	return build(stun.BindingSuccess, request.TransactionID, stun.XORMappedAddress{IP: from.Addr().Unmap().AsSlice(), Port: int(from.Port())})
}

// PunchProbe returns a packet that opens a router for the answer to it, and means nothing to its receiver.
func PunchProbe() []byte {
	return build(stun.NewType(stun.MethodBinding, stun.ClassIndication), transaction{})
}

func build(kind stun.MessageType, id transaction, attributes ...stun.Setter) []byte {
	// The only setter that can fail is given an IP address of a proper length.
	return stun.MustBuild(append([]stun.Setter{kind, stun.NewTransactionIDSetter(id)}, attributes...)...).Raw
}
