package engine

import (
	"testing"
	"time"

	"github.com/throng/throng/transport"
)

// A stub's chain is not weighed against the known owner's, so it must never lead to a listing.
func TestStubInPlaceOfAnAnswerIsRejected(t *testing.T) {
	s := newStage(t)
	p := s.greet(1)
	stub := spawnAt(p.entity(1), 10)
	stub.Snapshot.Stub = true
	p.send(p.update(1, stub))
	s.run(time.Second)
	before := s.node.Counters.Rejected
	p.send(p.update(transport.NoHandle, stub))
	if s.run(time.Second); s.node.Counters.Rejected != before+1 {
		t.Errorf("%d messages were rejected", s.node.Counters.Rejected-before)
	}
}
