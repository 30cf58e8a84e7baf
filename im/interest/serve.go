package interest

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
)

// With the largest contacts, this many introductions still fit a frame.
const introductionsPerReport = 48

// ReadSubscribe returns the entry that a request asks for. It reports false if that is out of range.
func ReadSubscribe(now seam.Time, node *self.Node, from *contact.Contact, request *proto.Subscribe) (Entry, bool) {
	e, ok := readEntry(now, node, from, request.GetSubscription())
	return e, ok && len(request.GetKnown()) <= limits.Introductions && len(request.GetUnreachable()) <= limits.Unreachable
}

func readEntry(now seam.Time, node *self.Node, of *contact.Contact, m *proto.Subscription) (Entry, bool) {
	bounds, ok := ReadBounds(m.GetBounds(), node.CellSize)
	lease := min(time.Duration(m.GetLeaseMs())*time.Millisecond, Lease)
	return Entry{Introduction: Introduce(of, m.GetNumber(), bounds), Sequence: m.GetSequence(), Expires: now.Add(lease)}, ok && m.GetNumber() != 0 && bounds.Reach() > 0
}

// Subscribe stores what ReadSubscribe returned, and answers the request with one report or more. The
// entry is nil if there is no room.
func (t *Table) Subscribe(now seam.Time, asked Entry, request *proto.Subscribe) (*Entry, []*proto.Report) {
	asked.newcomer = request.GetArriving()
	e := t.put(now, asked)
	if e == nil {
		return nil, nil
	}
	whole := e.Client == nil && !request.GetFresh()
	if e.Client == nil || request.GetFresh() {
		e.Client = &Client{}
		for _, id := range request.GetKnown() {
			e.Client.told = append(e.Client.told, ID(id))
		}
		slices.Sort(e.Client.told)
		e.Client.told = slices.Compact(e.Client.told)
	}
	reports := t.Reports(now, e)
	for _, report := range reports {
		report.Answers = e.Sequence
	}
	reports[0].Whole = whole
	return e, reports
}

// Decline answers a request that will not be stored.
func Decline(request *proto.Subscribe) *proto.Report {
	asked := request.GetSubscription()
	return &proto.Report{Number: asked.GetNumber(), Answers: asked.GetSequence(), Declined: true}
}

// HasNews reports whether it is time to send a client its Reports unasked.
// While the allowance is low, one that has not been told to gossip is told so, and one that has can wait.
func (t *Table) HasNews(now seam.Time, e *Entry) bool {
	c := e.Client
	return c != nil && c.pushAt != 0 && now >= c.pushAt && (c.pressing || !c.crowded || t.Allowance.ample(now))
}

// Reports writes a client's changes as one report or more, and takes it as told.
func (t *Table) Reports(now seam.Time, e *Entry) []*proto.Report {
	added, removed := t.changes(now, e)
	last := &proto.Report{Number: e.Number, Crowded: e.Client.crowded}
	if t.Overloaded(now) && !Large(e.Number) {
		last.PaceMs = uint32(t.pace.interval.Milliseconds())
	}
	reports := []*proto.Report{last}
	for _, other := range added {
		if len(last.GetAdded()) == introductionsPerReport {
			last = &proto.Report{Number: e.Number, Crowded: e.Client.crowded}
			reports = append(reports, last)
		}
		introduction := other.Proto()
		introduction.Arriving = other.arriving(now)
		last.Added = append(last.Added, introduction)
	}
	for _, id := range removed {
		last.Removed = append(last.Removed, uint64(id))
	}
	return reports
}

// arriving reports whether an entry is a newcomer. Its own word counts only while it is new here too.
func (e *Entry) arriving(now seam.Time) bool {
	return e.newcomer && now.Sub(e.since) < ArrivalTime && !Large(e.Number)
}

// SendReports posts reports from a place.
func SendReports(post Post, to *contact.Contact, place *proto.Place, reports ...*proto.Report) {
	for _, report := range reports {
		report.Place = place
		post(to, &proto.Message{Body: &proto.Message_Report{Report: report}})
	}
}

// Unsubscribe ends the reports to a client. It returns the entry if that has been removed too.
func (t *Table) Unsubscribe(from *contact.Contact, request *proto.Unsubscribe) *Entry {
	e := t.Get(IDOf(from, request.GetNumber()))
	if e == nil {
		return nil
	}
	if e.Client = nil; request.GetSequence() < e.Sequence {
		return nil
	}
	e.Sequence = request.GetSequence()
	t.Delete(e)
	return e
}
