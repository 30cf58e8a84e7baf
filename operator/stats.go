package operator

import (
	"cmp"
	"sync"

	"github.com/throng/throng/engine"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// Stats is what an operator holds, and what it has counted since it was attached.
type Stats struct {
	Entities int `json:"entities"`
	// Static counts those of the entities that stay on disk, and Loaded those of them that are in memory for players nearby.
	Static int `json:"static"`
	Loaded int `json:"loaded"`
	// Lent counts those of the entities that players have.
	Lent       int   `json:"lent"`
	Tasks      int   `json:"tasks"`
	StoreBytes int64 `json:"store_bytes"`
	// ReceiptBytes is how much of Config.ReceiptBytes is in use.
	ReceiptBytes int64 `json:"receipt_bytes"`

	// RequestsDone have been answered, and RequestsRepeated are those of them that had been before.
	RequestsDone     uint64 `json:"requests_done"`
	RequestsRepeated uint64 `json:"requests_repeated"`
	// RequestsRefused have had an error from their handler, had none, or found no room for their answer.
	// RequestsFailed have met a panic, an overrun or a store that could not be used.
	RequestsRefused uint64 `json:"requests_refused"`
	RequestsFailed  uint64 `json:"requests_failed"`

	TaskRuns     uint64 `json:"task_runs"`
	TaskFailures uint64 `json:"task_failures"`
	// TicksMissed counts the turns that ticks have skipped, because the operator was too busy or its disk was full.
	TicksMissed uint64 `json:"ticks_missed"`
	// Saves counts the commits to disk.
	Saves        uint64 `json:"saves"`
	SaveFailures uint64 `json:"save_failures"`
}

func (s *Stats) count(outcome proto.Response_Outcome) {
	switch outcome {
	case proto.Response_OUTCOME_DONE:
		s.RequestsDone++
	case proto.Response_OUTCOME_FAILED, proto.Response_OUTCOME_UNAVAILABLE, proto.Response_OUTCOME_IN_DOUBT:
		s.RequestsFailed++
	default:
		s.RequestsRefused++
	}
}

// published can be read while a transaction runs.
type published struct {
	mu             sync.Mutex
	stats          Stats
	trouble, fatal error
}

func (o *Operator) publish() {
	stats := o.counts
	stats.ReceiptBytes = o.receipts.total
	stats.Entities, stats.Static, stats.Tasks, stats.StoreBytes = o.entities.Len()+o.staticTotals.Count, o.staticTotals.Count, len(o.jobQueue.jobs), o.store.Size()
	o.engine.Do(func(_ seam.Time, e *engine.Engine) {
		if stats.Lent = e.Ownership().Loans(); o.keeper != nil {
			stats.Loaded = o.keeper.Held()
		}
	})
	p := &o.published
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stats, p.trouble, p.fatal = stats, cmp.Or(o.halted, o.storeErr), o.halted
}

// Stats does not wait for a transaction.
func (o *Operator) Stats() Stats {
	o.published.mu.Lock()
	defer o.published.mu.Unlock()
	return o.published.stats
}

// Err says why the operator cannot do its work now: its store cannot be written, its disk is full, another runs
// with its key, or it has stopped. It is nil when all is well, and again once a full disk has room.
func (o *Operator) Err() error {
	ousted := o.engine.Ousted()
	o.published.mu.Lock()
	defer o.published.mu.Unlock()
	return cmp.Or(ousted, o.published.trouble)
}

func (o *Operator) fatal() error {
	o.published.mu.Lock()
	defer o.published.mu.Unlock()
	return o.published.fatal
}
