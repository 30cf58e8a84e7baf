package transport

import (
	"github.com/throng/throng/internal/limits"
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
	sent          map[fingerprint]struct{}
	recent, older map[fingerprint][]byte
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
			if a.recent == nil || len(a.recent) == limits.Abridged {
				a.recent, a.older = map[fingerprint][]byte{}, a.recent
			}
			a.recent[fingerprint(*signed)] = *signed
		case len(*signed) == len(fingerprint{}):
			if whole, ok := a.recent[fingerprint(*signed)]; ok {
				*signed = whole
			} else if whole, ok := a.older[fingerprint(*signed)]; ok {
				*signed = whole
			}
		}
	}
}
