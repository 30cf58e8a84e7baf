package transport

import (
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/recent"
	"github.com/throng/throng/proto"
)

// A fingerprint is the start of a signed contact, and so of its signature.
type fingerprint [12]byte

// An abridger sends a contact whole once, and after that as its fingerprint. That takes two thirds off the
// reports of a busy cell.
//
// The sender starts afresh when it has remembered limits.Abridged. The receiver keeps that many, and as
// many before them, so it has every one that the sender counts on.
type abridger struct {
	sent     map[fingerprint]struct{}
	received recent.Map[fingerprint, []byte]
}

func abridgeable(signed []byte) bool {
	return len(signed) > len(fingerprint{}) && len(signed) <= limits.AbridgedContact
}

// abridge rewrites a message that is about to be queued.
func (a *abridger) abridge(message *proto.Message) {
	for signed := range message.ThirdPartyContacts() {
		if !abridgeable(*signed) {
			continue
		}
		if _, known := a.sent[fingerprint(*signed)]; known {
			*signed = (*signed)[:len(fingerprint{})]
			continue
		}
		if a.sent == nil || len(a.sent) == limits.Abridged {
			a.sent = map[fingerprint]struct{}{}
		}
		a.sent[fingerprint(*signed)] = struct{}{}
	}
}

// expand undoes abridge. A fingerprint that it does not know stays, and is refused as a contact.
func (a *abridger) expand(message *proto.Message) {
	for signed := range message.ThirdPartyContacts() {
		switch {
		case abridgeable(*signed):
			a.received.Set(fingerprint(*signed), *signed, limits.Abridged)
		case len(*signed) == len(fingerprint{}):
			if whole, ok := a.received.Get(fingerprint(*signed)); ok {
				*signed = whole
			}
		}
	}
}
