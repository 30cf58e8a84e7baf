package dis

import (
	"maps"
	"time"

	"golang.org/x/time/rate"

	"github.com/throng/throng/facade"
)

const (
	// DefaultQuota lets one site show MaxEntities at rest, and is a twenty-fifth of a gigabit LAN.
	DefaultQuota = 5_000_000
	// MinQuota lets a peer send the longest PDU.
	MinQuota = 100_000

	// States and events have half of the quota each, so that neither starves the other. One peer may use this share of a half.
	peerShare = 0.25
	// What is not used may be saved up for this many seconds.
	savedSeconds = 2
	// Ethernet, IP and UDP add this many bytes to a datagram.
	framing = 66
)

// A quota bounds the bytes that the world's peers can make a gateway put on its LAN, for each of them and for all.
type quota struct {
	all   *rate.Limiter
	peers map[facade.PeerID]*rate.Limiter
}

func newQuota(bytesPerSecond float64) quota {
	return quota{newBucket(bytesPerSecond), map[facade.PeerID]*rate.Limiter{}}
}

func newBucket(bytesPerSecond float64) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(bytesPerSecond), int(savedSeconds*bytesPerSecond))
}

func (q quota) of(peer facade.PeerID) *rate.Limiter {
	if q.peers[peer] == nil {
		q.peers[peer] = newBucket(peerShare * float64(q.all.Limit()))
	}
	return q.peers[peer]
}

// allows reports whether there is room for a PDU of some size.
func (q quota) allows(now time.Time, peer facade.PeerID, size int) bool {
	return min(q.of(peer).TokensAt(now), q.all.TokensAt(now)) >= float64(size+framing)
}

// spend runs into debt if there is no room.
func (q quota) spend(now time.Time, peer facade.PeerID, size int) {
	q.of(peer).ReserveN(now, size+framing)
	q.all.ReserveN(now, size+framing)
}

func (q quota) expire(now time.Time) {
	maps.DeleteFunc(q.peers, func(_ facade.PeerID, bucket *rate.Limiter) bool {
		return bucket.TokensAt(now) >= float64(bucket.Burst())
	})
}
