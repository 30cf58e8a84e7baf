package dis

import (
	"bytes"
	"crypto/sha256"
	"maps"
	"net/netip"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/gateway/dis/pdu"
)

const (
	// A gateway that has been silent for more than a heartbeat has gone.
	gatewayTimeOut = heartbeat + 2*time.Second
	// The copies of an event all come within this long.
	memory = 30 * time.Second
	// Each of the maps holds at most this many. Beyond it, a copy may pass.
	remembered  = 100_000
	expireEvery = time.Second

	// An Entity State has 15 bytes of other dead-reckoning parameters from here on. With a first byte of zero, DIS reads none.
	// A gateway fills the rest with its signature, then four bytes for its world, then eight for itself.
	markAt         = 89
	worldAt, ownAt = 3, 7
)

var signature = []byte{0, 'T', 'h'}

func isSigned(p pdu.PDU) bool {
	return len(p) >= markAt+len(loops{}.mark) && p.Type() == pdu.TypeEntityState && bytes.HasPrefix(p[markAt:], signature)
}

// Unmark lets a gateway take an Entity State that another has sent, as when a recording is replayed.
func Unmark(p pdu.PDU) {
	if isSigned(p) {
		clear(p[markAt:][:len(loops{}.mark)])
	}
}

// loops keeps what a gateway has put on a LAN from going back into the world, and lets only one of a LAN's gateways speak.
type loops struct {
	mark [15]byte
	// When each of the world's gateways was last heard, by the address that it sends from.
	gateways map[netip.AddrPort]time.Time
	// The same for simulators. An address that is in both is a hub's, which repeats all.
	simulators map[netip.AddrPort]time.Time
	// When a gateway with a lower mark last spoke of each entity, and of any.
	spokenFor map[key]time.Time
	outranked time.Time

	// Events by their contents, and by their senders' numbers.
	events  map[[sha256.Size]byte]origin
	serials map[serial]time.Time
	// When a gateway last put each event on the LAN.
	told      map[[sha256.Size]byte]time.Time
	expiredAt time.Time
}

// An origin is the peer that an event came from, or zero for the LAN.
type origin struct {
	peer facade.PeerID
	at   time.Time
}

type serial struct {
	peer   facade.PeerID
	number uint64
	// A sender that restarts counts anew.
	contents [sha256.Size]byte
}

func newLoops(world string, self facade.PeerID) loops {
	l := loops{
		gateways: map[netip.AddrPort]time.Time{}, simulators: map[netip.AddrPort]time.Time{}, spokenFor: map[key]time.Time{},
		events: map[[sha256.Size]byte]origin{}, serials: map[serial]time.Time{}, told: map[[sha256.Size]byte]time.Time{},
	}
	hash := sha256.Sum256([]byte(world))
	copy(l.mark[:], signature)
	copy(l.mark[worldAt:], hash[:])
	copy(l.mark[ownAt:], self[:])
	return l
}

func remember[K comparable, V any](in map[K]V, key K, value V) {
	if _, known := in[key]; known || len(in) < remembered {
		in[key] = value
	}
}

// echoes judges a PDU from the LAN.
func (l *loops) echoes(now time.Time, p pdu.PDU, from netip.AddrPort) bool {
	if p.Type() == pdu.TypeEntityState {
		mark := p[markAt:][:len(l.mark)]
		if !bytes.HasPrefix(mark, l.mark[:ownAt]) {
			remember(l.simulators, from, now)
			return false
		}
		if remember(l.gateways, from, now); bytes.Compare(mark, l.mark[:]) < 0 {
			id, _, _ := p.Names()
			remember(l.spokenFor, key{exercise: p.Exercise(), id: id}, now)
			l.outranked = now
		}
		return true
	}
	if isState(p) {
		return false
	}
	hash := sha256.Sum256(p)
	if gateway := !l.gateways[from].IsZero(); gateway && l.simulators[from].IsZero() || l.events[hash].peer != (facade.PeerID{}) {
		remember(l.told, hash, now)
		return true
	}
	remember(l.events, hash, origin{at: now})
	return false
}

// isNews judges an event from the world. One site may send the same PDU twice, as a heartbeat whose timestamp stands still.
func (l *loops) isNews(now time.Time, p pdu.PDU, from facade.PeerID, number uint64) bool {
	hash := sha256.Sum256(p)
	first, heard := l.events[hash]
	if _, again := l.serials[serial{from, number, hash}]; again || heard && first.peer != from {
		return false
	}
	remember(l.serials, serial{from, number, hash}, now)
	remember(l.events, hash, origin{from, now})
	return true
}

// yields reports whether another gateway is telling the LAN of an entity.
func (l *loops) yields(now time.Time, k key) bool { return now.Sub(l.spokenFor[k]) < gatewayTimeOut }

// standsBy reports whether another gateway is telling the LAN of events.
func (l *loops) standsBy(now time.Time) bool { return now.Sub(l.outranked) < gatewayTimeOut }

func (l *loops) wasTold(p pdu.PDU) bool { return !l.told[sha256.Sum256(p)].IsZero() }

func (l *loops) expire(now time.Time) {
	if now.Sub(l.expiredAt) < expireEvery {
		return
	}
	l.expiredAt = now
	maps.DeleteFunc(l.gateways, func(_ netip.AddrPort, at time.Time) bool { return now.Sub(at) > memory })
	maps.DeleteFunc(l.simulators, func(_ netip.AddrPort, at time.Time) bool { return now.Sub(at) > longTimeOut })
	maps.DeleteFunc(l.told, func(_ [sha256.Size]byte, at time.Time) bool { return now.Sub(at) > memory })
	maps.DeleteFunc(l.spokenFor, func(_ key, at time.Time) bool { return now.Sub(at) > gatewayTimeOut })
	maps.DeleteFunc(l.events, func(_ [sha256.Size]byte, o origin) bool { return now.Sub(o.at) > memory })
	maps.DeleteFunc(l.serials, func(_ serial, at time.Time) bool { return now.Sub(at) > memory })
}
