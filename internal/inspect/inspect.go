// Package inspect holds what a core tells the simulator and other tools about its workings. It imports only from internal.
package inspect

import "time"

// Counters only grow, from the start of a node.
type Counters struct {
	// CellInserts counts the subscriptions stored in the cells that the node serves, copies included.
	CellInserts uint64
	// CellQueriesPeak is the most subscriptions, renewals and queries that its cells got in one period.
	CellQueriesPeak int
	// CrowdAnswersPeak is the most queries from gossipers that one of its places answered in any period.
	CrowdAnswersPeak int
	// Merges, Splits and HandOvers count what the regions that it managed have done.
	Merges, Splits, HandOvers uint64
	// TierTicks counts the ticks that the node's entities have spent in each tier.
	TierTicks [Tiers]uint64
	// Responses counts the acknowledgements that have timed a round trip, and ResponseTime adds those up.
	Responses    uint64
	ResponseTime time.Duration
	// Poses counts those that have come from their owners in datagrams, and were news. The module in bench reads it.
	Poses uint64
	// GroupCopiesPeak is the most members of a group that the node has passed one broadcast on to.
	GroupCopiesPeak int
	// Rejected counts the messages dropped as malformed, oversized, out of range or not the
	// sender's to send.
	Rejected uint64
	// TurnedAway counts the hellos that a closed world has refused.
	TurnedAway uint64
}
