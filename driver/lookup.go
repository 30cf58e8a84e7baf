package driver

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"
	"sync"

	dhtpb "github.com/libp2p/go-libp2p-kad-dht/pb"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multistream"
	"github.com/quic-go/quic-go"
	"google.golang.org/protobuf/proto"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// maxCloserPeers is all that an honest answer holds: a bucket and the peer sought.
const maxCloserPeers = seam.BucketSize + 1

// A walk is one lookup. The library chooses whom to ask; the walk asks each of them once, and
// keeps what it hears of their addresses to itself.
type walk struct {
	kademlia *kademlia
	ctx      context.Context
	request  []byte
	running  sync.WaitGroup

	mu       sync.Mutex
	heard    map[peer.ID][]netip.AddrPort
	steps    map[peer.ID]*step
	answered []seam.Route
}

// A step is the verdict, handshake and answer of one peer.
type step struct {
	done   chan struct{}
	answer *dhtpb.Message
	err    error
}

// walkKey finds the walk in the contexts that the library passes back.
type walkKey struct{}

func (k *kademlia) lookUp(order seam.Lookup) seam.Found {
	key, target := order.Key[:], order.Key.Position()
	if order.Self {
		self := ident.PeerOf(k.host.driver.config.Key)
		key, target = self.Multihash(), self.Position()
	}
	ctx, cancel := context.WithTimeout(k.host.driver.ctx, seam.LookupTimeout)
	w := &walk{kademlia: k, ctx: ctx, heard: map[peer.ID][]netip.AddrPort{}, steps: map[peer.ID]*step{}}
	message, err := proto.Marshal(dhtpb.NewMessage(dhtpb.Message_FIND_NODE, key, 0))
	if err == nil {
		w.request = append(binary.AppendUvarint(nil, uint64(len(message))), message...)
		// Its result includes peers that were only heard of, and may be long dead.
		_, err = k.dht.GetClosestPeers(context.WithValue(ctx, walkKey{}, w), string(key))
	}
	if err != nil {
		k.host.driver.config.Logger.Debug("lookup cut short", "err", err)
	}
	cancel()
	w.running.Wait()

	slices.SortFunc(w.answered, func(a, b seam.Route) int {
		return cmp.Compare(a.Peer.Position().Distance(target), b.Peer.Position().Distance(target))
	})
	return seam.Found{Key: order.Key, Peers: w.answered[:min(len(w.answered), seam.BucketSize)]}
}

var errOnlyLookups = errors.New("the DHT sends only for the core's lookups")

// awaitStep returns a peer's answer to the walk in ctx. The step outlives ctx, because the library
// may give up on a peer and then ask it after all.
func awaitStep(ctx context.Context, id peer.ID) (*dhtpb.Message, error) {
	w, ok := ctx.Value(walkKey{}).(*walk)
	if !ok {
		return nil, errOnlyLookups
	}
	w.mu.Lock()
	s := w.steps[id]
	if s == nil {
		s = &step{done: make(chan struct{})}
		w.steps[id] = s
		addrs := mergeAddrs(slices.Clone(w.kademlia.host.book.route(id)), w.heard[id])
		w.running.Go(func() {
			defer close(s.done)
			s.answer, s.err = w.take(id, addrs)
		})
	}
	w.mu.Unlock()
	select {
	case <-s.done:
		return s.answer, s.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// take takes a step, and brings the routing table up to date with its outcome.
func (w *walk) take(id peer.ID, addrs []netip.AddrPort) (*dhtpb.Message, error) {
	answer, at, err := w.ask(id, addrs)
	if err != nil {
		if w.ctx.Err() == nil && w.kademlia.host.serving.Load() {
			w.kademlia.route(id, nil)
		}
		return nil, err
	}
	w.kademlia.learn(id, at)
	w.note(id, at, answer)
	return answer, nil
}

func (w *walk) ask(id peer.ID, addrs []netip.AddrPort) (answer *dhtpb.Message, at netip.AddrPort, err error) {
	h := w.kademlia.host
	ctx, cancel := context.WithTimeout(w.ctx, seam.LookupStepTimeout)
	defer cancel()
	if err := h.vet(ctx, id, addrs, h.driver.post); err != nil {
		return nil, at, err
	}
	for again := true; ; again = false {
		conn, err := h.connect(ctx, id, addrs)
		if err != nil {
			return nil, at, err
		}
		if answer, err = w.exchange(ctx, conn); err == nil {
			h.renew(conn, admittedLease)
			return answer, remoteOf(conn), nil
		}
		if ctx.Err() != nil && w.ctx.Err() == nil {
			_ = conn.Close() // The peer may have moved, and would be asked here again until this timed out.
		}
		if !again || !takesAnother(err) {
			return nil, at, err
		}
	}
}

// takesAnother reports whether a connection has ended in a way that the next need not. A peer that has restarted resets one that
// it has forgotten, and quic-go refuses those that finish their handshakes together, beyond the 32 that it queues.
func takesAnother(err error) bool {
	var closed *quic.TransportError
	return errors.As(err, new(*quic.StatelessResetError)) || errors.As(err, &closed) && closed.ErrorCode == quic.ConnectionRefused
}

// connect returns an open connection to the peer, or makes one.
func (h *dhtHost) connect(ctx context.Context, id peer.ID, addrs []netip.AddrPort) (network.Conn, error) {
	defer h.book.lend(id, slices.DeleteFunc(slices.Clone(addrs), func(to netip.AddrPort) bool { return h.driver.permitSocket(to) != nil }))()
	// The core paces lookups, and a peer that has failed one has left the routing table.
	defer h.swarm.Backoff().Clear(id)
	h.swarm.Backoff().Clear(id)
	return h.swarm.DialPeer(ctx, id)
}

func (w *walk) exchange(ctx context.Context, conn network.Conn) (*dhtpb.Message, error) {
	stream, err := conn.NewStream(ctx)
	if err != nil {
		return nil, err
	}
	reset := func() { _ = stream.Reset() }
	defer context.AfterFunc(ctx, reset)()

	lazy := multistream.NewMSSelect(stream, w.kademlia.protocol)
	_, err = lazy.Write(w.request)
	if err = errors.Join(err, stream.CloseWrite()); err != nil {
		reset()
		return nil, err
	}
	_, message, err := readMessage(lazy, maxAnswer)
	if err != nil {
		reset()
		return nil, err
	}
	_ = stream.Close() // Both directions have ended, so this only frees it.
	answer := &dhtpb.Message{}
	return answer, dhtpb.Unmarshal(message, answer)
}

// note records an answer, and cuts from it what the library should not follow.
func (w *walk) note(from peer.ID, at netip.AddrPort, answer *dhtpb.Message) {
	closer := slices.DeleteFunc(answer.CloserPeers, func(named *dhtpb.Message_Peer) bool {
		_, ok := peerOfID(peer.ID(named.GetId()))
		return !ok
	})
	answer.CloserPeers = closer[:min(len(closer), maxCloserPeers)]

	w.mu.Lock()
	defer w.mu.Unlock()
	if answerer, ok := peerOfID(from); ok {
		w.answered = append(w.answered, seam.Route{Peer: answerer, Addrs: []netip.AddrPort{at}})
	}
	for _, named := range answer.CloserPeers {
		id := peer.ID(named.GetId())
		for _, m := range named.Addresses() {
			if addr, ok := addrOfMultiaddr(m); ok {
				w.heard[id] = mergeAddrs(w.heard[id], []netip.AddrPort{addr})
			}
		}
	}
}

// A walkSender gives the library's requests to the walk that they belong to.
type walkSender struct{}

func (walkSender) SendRequest(ctx context.Context, to peer.ID, _ *dhtpb.Message) (*dhtpb.Message, error) {
	return awaitStep(ctx, to)
}

func (walkSender) SendMessage(context.Context, peer.ID, *dhtpb.Message) error { return errOnlyLookups }

// OnDisconnect has nothing to drop, as no stream outlives its request.
func (walkSender) OnDisconnect(context.Context, peer.ID) {}
