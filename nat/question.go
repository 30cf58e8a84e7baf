package nat

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
)

// An answer is taken for this long, which covers the slowest path that a handshake survives.
const questionLife = 4 * time.Second

type transaction = [12]byte

// A question is a binding request that awaits its answer.
type question struct {
	id     transaction
	to     netip.AddrPort
	sentAt seam.Time
}

// RequestBinding asks a STUN server where it sees the node's own socket.
func (r *Reachability) RequestBinding(now seam.Time, server netip.AddrPort) {
	r.questions = slices.DeleteFunc(r.questions, func(q question) bool { return now.Sub(q.sentAt) > questionLife })
	q := question{to: server, sentAt: now}
	binary.BigEndian.PutUint64(q.id[:], r.node.Random.Uint64())
	binary.BigEndian.PutUint32(q.id[8:], r.node.Random.Uint32())
	r.questions = append(r.questions[max(len(r.questions)+1-limits.Questions, 0):], q)
	r.node.Out.Push(seam.Send{To: server, Data: bindingRequest(q.id), Class: seam.Links})
}

// answered takes the question that an answer is for. It goes by the transaction alone, since a server with several addresses
// may answer from another.
func (r *Reachability) answered(id transaction) (server netip.AddrPort, ok bool) {
	i := slices.IndexFunc(r.questions, func(q question) bool { return q.id == id })
	if i < 0 {
		return server, false
	}
	server = r.questions[i].to
	r.questions = slices.Delete(r.questions, i, i+1)
	return server, true
}
