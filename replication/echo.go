package replication

import (
	"cmp"
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// An echo follows one of the node's own entities in a bundle, which shows whether the forwarder does its job. It cannot show what
// others are sent. It is a forward.Follower.
type echo struct {
	// When it first came back. Zero: it has not, or it has gone since.
	heardAt seam.Time
	ever    bool
	// When the oldest batch and the oldest pose were sent that have yet to come back.
	batchAt, posedAt seam.Time
}

func (e *echo) await(now seam.Time) { e.batchAt = cmp.Or(e.batchAt, now) }

func (e *echo) Batch(now seam.Time, batch *proto.Batch, _ seam.Time, _ bool) {
	e.heardAt, e.ever = cmp.Or(e.heardAt, now), true
	if int32(batch.GetClockMs()-transport.Clock(e.batchAt)) >= 0 {
		e.batchAt = 0
	}
}

func (e *echo) Posed(seam.Time, []byte, seam.Time) { e.posedAt = 0 }

func (*echo) Within(seam.Time, geom.Vec, float64, time.Duration) bool { return true }

func (*echo) Doubt() {}

func (e *echo) Gone(now seam.Time, _ bool) {
	if e.heardAt != 0 {
		e.heardAt, e.batchAt = 0, now
	}
}

// overdue is how long the oldest word that has not come back has been away.
func (e *echo) overdue(now seam.Time) time.Duration {
	return now.Sub(min(cmp.Or(e.batchAt, now), cmp.Or(e.posedAt, now)))
}

func (p *publication) carried() bool { return p.echo.heardAt != 0 && !p.dismissed }
