package operator

import (
	"fmt"
	"time"

	"github.com/throng/throng/engine"
	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/ticket"
	"github.com/throng/throng/proto"
)

// Status is how a seed or an operator is doing, as /status gives it.
type Status struct {
	// Trouble says why the health check fails. Empty: it passes.
	Trouble string `json:"trouble,omitzero"`
	// Standby says that it waits to take over. It then has only a World, a Peer and its uptime.
	Standby       bool          `json:"standby,omitzero"`
	World         string        `json:"world"`
	Peer          facade.PeerID `json:"peer"`
	Addr          string        `json:"addr"`
	NAT           string        `json:"nat"`
	UptimeSeconds float64       `json:"uptime_s"`
	// Alone says that the node has joined through others, and now reaches none. It is no trouble, since it still lets players in.
	Alone bool `json:"alone,omitzero"`
	// Links counts the open ones, by the name of their facade.Path.
	Links map[string]int `json:"links"`
	// Cells counts those that the node serves, and Subscriptions the interests in them.
	Cells         int    `json:"cells"`
	Subscriptions int    `json:"subscriptions"`
	BytesSent     uint64 `json:"bytes_sent"`
	BytesReceived uint64 `json:"bytes_received"`

	// The rest of these are zero in an open world. Shut says that players wait for Rules.OperatorsNeeded.
	Shut          bool      `json:"shut,omitzero"`
	TicketExpires time.Time `json:"ticket_expires,omitzero"`
	// Banned counts the peers that are shut out now, and TurnedAway the hellos that the node has refused.
	Banned     int    `json:"banned"`
	TurnedAway uint64 `json:"turned_away"`

	// Operator is nil for a seed.
	Operator *Stats `json:"operator,omitzero"`
}

// statusOf takes a nil operator for a seed.
func statusOf(node *facade.Node, o *Operator) Status {
	traffic := node.Stats()
	s := Status{
		Trouble: "the node has left its world", Peer: node.ID(), Addr: node.Addr(), NAT: node.Connectivity().NAT.String(),
		BytesSent: traffic.BytesSent, BytesReceived: traffic.BytesReceived,
		Links: map[string]int{facade.Direct.String(): 0, facade.Relayed.String(): 0, facade.Tunnelled.String(): 0},
	}
	for _, link := range node.Links() {
		s.Links[link.Path.String()]++
	}
	harness.Of(node).Do(s.readEngine)
	if s.Trouble == "" && traffic.Unreachable > traffic.Neighbours {
		s.Trouble = fmt.Sprintf("%d of the %d peers that are near its entities cannot be reached", traffic.Unreachable, traffic.Unreachable+traffic.Neighbours)
	}
	if err := harness.Of(node).BanFileErr(); err != nil {
		s.Trouble = err.Error()
	}
	if o != nil {
		s.Operator = new(o.Stats())
		if err := o.Err(); err != nil {
			s.Trouble = err.Error()
		}
	}
	return s
}

func (s *Status) readEngine(now seam.Time, e *engine.Engine) {
	s.Trouble, s.World, s.UptimeSeconds, s.TurnedAway = "", e.WorldName(), time.Duration(now).Seconds(), e.Counters().TurnedAway
	s.Alone = !e.Online()
	for _, cell := range e.Interest().Cells {
		if !cell.Copy {
			s.Cells, s.Subscriptions = s.Cells+1, s.Subscriptions+cell.Subscriptions
		}
	}
	access := e.Access()
	if access == nil || access.Own == nil {
		return
	}
	s.Shut, s.TicketExpires = !access.Open(), time.Unix(access.Own.Expires, 0).UTC()
	for peer := range access.Bans() {
		if access.Bars(now, peer) {
			s.Banned++
		}
	}
	// A founder counts as online whatever its peers think of it.
	if why := access.Recheck(now, access.Own); why != proto.Refusal_REFUSAL_NONE {
		s.Trouble = ticket.Explain(why).Error()
	}
}
