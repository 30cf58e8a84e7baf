package priority

import (
	"time"

	"github.com/throng/throng/internal/seam"
)

const (
	// What may leave at once is taken from the rate, so that the two together fit any second.
	burstShare = 0.06
	// The queue is as deep as a home router's, and holds a handshake of the DHT however slow the node.
	gateQueueTime  = 250 * time.Millisecond
	leastGateQueue = 2 * seam.LargestPacket
)

// gateFor has a burst of less than a packet below twice seam.LargestPacket, so one large packet may then exceed the ceiling.
func gateFor(upstream int) seam.Gate {
	burst := max(int(burstShare*float64(upstream)), min(seam.LargestPacket, upstream/2))
	rate := upstream - burst
	return seam.Gate{Rate: rate, Burst: burst, Queue: max(int(float64(rate)*gateQueueTime.Seconds()), leastGateQueue)}
}
