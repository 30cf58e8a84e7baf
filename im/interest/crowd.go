package interest

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
)

const (
	// Threshold is the paper's T: the neighbours above which an entity gossips, the contacts that a
	// newcomer to a crowd is given, and the queries that a server answers for crowds in one Period.
	Threshold = 25
	// Period is the beat of gossip.
	Period = time.Second

	// A sample outlasts the renewal of a gossiper that always queries.
	sampleLease = RenewEvery + 2*time.Second
	// An outsider that has had its first report is kept at this many of the sample. They are its way in,
	// and gossip does the rest.
	sampleKept = 8
	// The nearest of a crowd may not be in the sample, so an outsider is given a few that are up to this
	// many times too far to meet it.
	crowdReach      = 1.5
	representatives = 3
)

// AnswerQuery takes a gossiper into the sample and tells it whom it is missing, if the budget allows.
func (t *Table) AnswerQuery(now seam.Time, node *self.Node, budget *Budget, from *contact.Contact, query *Query, outsider bool) *proto.Sample {
	if !budget.admit(now, &t.pace) {
		return &proto.Sample{Salt: query.Salt, Declined: true, PaceMs: uint32(max(t.pace.interval, Period).Milliseconds())}
	}
	node.Counters.CrowdAnswersPeak = max(node.Counters.CrowdAnswersPeak, budget.spent(now))

	asker := Entry{Introduction: Introduce(from, query.Number, query.Bounds), Expires: now.Add(sampleLease), Outsider: outsider, sampled: true}
	if held := t.Get(asker.ID); held == nil || held.Client == nil {
		t.put(now, asker)
		t.trimSample()
	}
	room := Threshold
	if query.Crowded {
		room = thinNews
	} else if !t.Allowance.ample(now) {
		room = t.thinRoom(now)
	}
	answer := query.NewAnswer(room)
	// Others in the crowd can be found by gossip, so outsiders and regions come first.
	for _, sampled := range []bool{false, true} {
		for _, e := range t.entries {
			if e.sampled == sampled && e.Bounds.Meets(asker.Bounds) && concerns(&asker, e) {
				answer.Offer(e.Contact, e.Number, e.Bounds, e.arriving(now))
			}
		}
	}
	if t.Allowance.spend(now, proto.Size(answer.Sample)); t.pace.interval > Period {
		answer.Sample.PaceMs = uint32(t.pace.interval.Milliseconds())
	}
	return answer.Sample
}

func (t *Table) trimSample() {
	var oldest *Entry
	count := 0
	for _, e := range t.entries {
		if e.sampled {
			if count++; oldest == nil || e.Expires < oldest.Expires {
				oldest = e
			}
		}
	}
	if count > limits.Sampled {
		t.Delete(oldest)
	}
}

// sampleFor picks the members of a crowd that a client is to know: those that it knows already and still
// meets, and then the nearest.
func (t *Table) sampleFor(e *Entry) []*Entry {
	var kept, others []*Entry
	for _, other := range t.entries {
		if !other.sampled || !concerns(e, other) {
			continue
		}
		switch far := remoteness(e, other); {
		case far <= 1 && e.Client.knows(other.ID) && len(kept) < Threshold:
			kept = append(kept, other)
		case far <= crowdReach:
			others = append(others, other)
		}
	}
	slices.SortStableFunc(others, func(a, b *Entry) int { return cmp.Compare(remoteness(e, a), remoteness(e, b)) })
	quota := Threshold
	if e.Client.served {
		quota = sampleKept
	}
	for _, other := range others {
		if len(kept) >= quota || len(kept) >= representatives && remoteness(e, other) > 1 {
			break
		}
		kept = append(kept, other)
	}
	return kept
}

// remoteness is the distance between two entries, as a share of that at which they would meet.
func remoteness(a, b *Entry) float64 {
	if reach := a.Bounds.Range(b.Bounds); reach > 0 {
		return a.Bounds.Centre.Distance(b.Bounds.Centre) / reach
	}
	return math.Inf(1)
}
