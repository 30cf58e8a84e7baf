package driver

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

const (
	// A connection is closed after strangerLease unless it has carried a request that the core has admitted.
	strangerLease = 2 * seam.LookupStepTimeout
	// admittedLease ends one that is only kept alive. An idle one has timed out before, which costs no packet.
	admittedLease = seam.DHTIdleTimeout + strangerLease
)

var (
	errRefused    = errors.New("the core refuses the peer")
	errNotServing = errors.New("this node does not serve")
)

// connected runs before the swarm takes or opens a stream on conn.
func (h *dhtHost) connected(_ network.Network, conn network.Conn) {
	h.leases.Store(conn, time.AfterFunc(strangerLease, func() { _ = conn.Close() }))
}

func (h *dhtHost) disconnected(_ network.Network, conn network.Conn) {
	if lease, ok := h.leases.LoadAndDelete(conn); ok {
		lease.(*time.Timer).Stop()
	}
}

// renew has conn closed after a time, in place of the one that it had.
func (h *dhtHost) renew(conn network.Conn, after time.Duration) {
	if lease, ok := h.leases.Load(conn); ok {
		lease.(*time.Timer).Reset(after)
	}
}

// vet asks the core about a peer by way of tell, and closes the connections of one that is refused.
func (h *dhtHost) vet(ctx context.Context, id peer.ID, addrs []netip.AddrPort, tell func(event)) error {
	if !h.serving.Load() {
		return errNotServing
	}
	if who, ok := peerOfID(id); ok {
		verdict, forget := h.driver.verdicts.expect(who)
		defer forget()
		tell(event{input: seam.Vet{Peer: who, Addrs: addrs}})
		select {
		case admitted := <-verdict:
			if admitted {
				return nil
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	_ = h.swarm.ClosePeer(id)
	return errRefused
}

// verdicts are the requests that wait for the core's word on a peer.
type verdicts struct {
	mu      sync.Mutex
	waiting map[ident.PeerID][]chan bool
}

func (v *verdicts) expect(who ident.PeerID) (admitted <-chan bool, forget func()) {
	verdict := make(chan bool, 1)
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.waiting == nil {
		v.waiting = map[ident.PeerID][]chan bool{}
	}
	v.waiting[who] = append(v.waiting[who], verdict)
	return verdict, func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		if v.waiting[who] = slices.DeleteFunc(v.waiting[who], func(other chan bool) bool { return other == verdict }); len(v.waiting[who]) == 0 {
			delete(v.waiting, who)
		}
	}
}

func (v *verdicts) give(verdict seam.Verdict) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, waiter := range v.waiting[verdict.Peer] {
		waiter <- verdict.Admitted
	}
	delete(v.waiting, verdict.Peer)
}
