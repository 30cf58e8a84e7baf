package facade

import "github.com/throng/throng/internal/seam"

// Stats is what a node has counted since it started. Node.Links gives the round trip, loss, queue and path of each link.
type Stats struct {
	// Bytes at the IP level, acknowledgements and handshakes included.
	BytesSent, BytesReceived uint64
	// ByClass adds up to BytesSent.
	ByClass BytesByClass
	// BytesDelayed waited for over 100 ms at the gate that holds the node to Config.Upstream. BytesDropped found that
	// gate full, and were not sent. Both stay small unless the node is flooded.
	BytesDelayed, BytesDropped uint64
	// Rate is the bytes a second that the node lets itself send now: what it has found its line to carry, and at
	// most 90% of Config.Upstream.
	Rate int
	// Links counts those that are open now.
	Links int
	// Neighbours counts those of them that lead to a peer with an entity nearby. Unreachable counts the peers that are
	// said to have one, and do not answer. While it is not zero, the game is not shown all that it should be.
	Neighbours, Unreachable int
	// Rejected counts other peers' messages that were dropped as malformed, oversized, out of range,
	// not theirs to send, or beyond what the node has room for.
	Rejected uint64
}

// BytesByClass says what a node has sent its bytes for.
type BytesByClass struct {
	Updates    uint64 // Its own poses, properties, events and messages.
	Forwarding uint64 // What it has forwarded, relayed and tunnelled for others, in groups too.
	Chat       uint64 // Whispers, rooms, and its own part in groups.
	Interest   uint64 // Finding out who is near.
	DHT        uint64 // Lookups, and the directory of peers.
	Links      uint64 // Handshakes, keep-alives, peer lists, and acknowledgements that go alone.
}

// Stats returns the node's counts. It allocates nothing, and may be called every frame.
func (n *Node) Stats() Stats {
	traffic := n.driver.Traffic()
	sent := &traffic.SentByClass
	n.mu.Lock()
	defer n.mu.Unlock()
	neighbours, unreachable := n.engine.Replicator().Reach()
	return Stats{
		Neighbours: neighbours, Unreachable: unreachable,
		BytesSent: traffic.Sent, BytesReceived: traffic.Received,
		ByClass: BytesByClass{
			Updates: sent[seam.Updates], Chat: sent[seam.Chat], Forwarding: sent[seam.Forwarding],
			Interest: sent[seam.Interest], DHT: sent[seam.DHT], Links: sent[seam.Links],
		},
		BytesDelayed: traffic.Delayed, BytesDropped: traffic.Dropped, Rate: n.engine.Rate(),
		Links: n.engine.OpenLinks(), Rejected: n.engine.Counters().Rejected,
	}
}
