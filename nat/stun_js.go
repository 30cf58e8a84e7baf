package nat

import (
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/seam"
)

// A page asks only to find out whether a data channel works. The STUN library would add a tenth to its download.

const bindingRequestStart = "\x00\x01\x00\x00\x21\x12\xa4\x42"

func bindingRequest(id transaction) []byte { return append([]byte(bindingRequestStart), id[:]...) }

func (r *Reachability) readSTUN(_ seam.Time, in seam.Received) (answer inspect.Sighting, ok bool) {
	if len(in.Data) >= len(bindingRequestStart)+len(transaction{}) {
		answer.By, ok = r.answered(transaction(in.Data[len(bindingRequestStart):]))
	}
	return answer, ok
}

// PunchProbe is never sent by a page.
func PunchProbe() []byte { return nil }
