package driver

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"sync"

	dht "github.com/libp2p/go-libp2p-kad-dht"
	dhtpb "github.com/libp2p/go-libp2p-kad-dht/pb"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/throng/throng/internal/seam"
)

const (
	// worldPrefixSize is how many bytes of the world's id name its DHT. The name opens every
	// request and answer, and the core has compared the whole id by then.
	worldPrefixSize = 8
	// maxRequest is twice a FIND_NODE for a peer's id, the longest key.
	maxRequest = 96
	// maxAnswer is twice a bucket and the peer sought, each with limits.Addrs IPv6 addresses.
	maxAnswer = 4 << 10
)

// A kademlia is the world's DHT, reduced to FIND_NODE. It starts nothing by itself.
//
// Each request has a stream of its own, which holds one message in each direction.
type kademlia struct {
	host     *dhtHost
	dht      *dht.IpfsDHT
	protocol protocol.ID
	routing  sync.Mutex // Makes one step of adding a peer to the table and to the address book.
}

func newKademlia(h *dhtHost, blank host.Host) (*kademlia, error) {
	k := &kademlia{host: h}
	var err error
	k.dht, err = dht.New(kademliaHost{blank, k},
		dht.ProtocolPrefix(protocol.ID(fmt.Sprintf("/throng/%x", h.driver.config.World[:worldPrefixSize]))),
		// The library cannot be told to change its mode, so answer decides.
		dht.Mode(dht.ModeServer),
		dht.BucketSize(seam.BucketSize),
		dht.Concurrency(seam.LookupConcurrency),
		dht.DisableAutoRefresh(),
		dht.DisableProviders(),
		dht.DisableValues(),
		dht.RoutingTablePersistence(0),
		dht.WithCustomMessageSender(func(_ host.Host, names []protocol.ID) dhtpb.MessageSenderWithDisconnect {
			k.protocol = names[0]
			return walkSender{}
		}),
	)
	if err != nil {
		return nil, err
	}
	// This replaces a hook that tells the connection manager, of which there is none.
	k.dht.RoutingTable().PeerRemoved = func(id peer.ID) { h.book.setRoute(id, nil) }
	return k, nil
}

// route offers a peer to the routing table, or takes it out if addrs is empty.
func (k *kademlia) route(id peer.ID, addrs []netip.AddrPort) {
	k.routing.Lock()
	defer k.routing.Unlock()
	if addrs = mergeAddrs(nil, addrs); len(addrs) == 0 {
		k.dht.RoutingTable().RemovePeer(id)
	} else {
		k.offer(id, addrs)
	}
}

// learn offers a peer that has asked or answered, and puts the address at which it did before those that are known.
func (k *kademlia) learn(id peer.ID, at netip.AddrPort) {
	k.routing.Lock()
	defer k.routing.Unlock()
	k.offer(id, mergeAddrs([]netip.AddrPort{at}, k.host.book.route(id)))
}

func (k *kademlia) offer(id peer.ID, addrs []netip.AddrPort) {
	if id == k.dht.PeerID() {
		return
	}
	k.host.book.setRoute(id, addrs)
	// A full bucket keeps its older peers, which are likelier to stay.
	if _, err := k.dht.RoutingTable().TryAddPeer(id, true, false); err != nil {
		k.host.book.setRoute(id, nil)
	}
}

// answer lets the library's handler see a request only if it should be answered.
func (k *kademlia) answer(stream network.Stream, handler network.StreamHandler) {
	request, err := k.acceptRequest(stream)
	if err != nil {
		_ = stream.Reset()
		return
	}
	handler(&requestStream{Stream: stream, request: bytes.NewReader(request)})
}

func (k *kademlia) acceptRequest(stream network.Stream) ([]byte, error) {
	request, _, err := readMessage(stream, maxRequest)
	if err != nil {
		return nil, err
	}
	d, conn := k.host.driver, stream.Conn()
	ctx, cancel := context.WithTimeout(d.ctx, seam.LookupStepTimeout)
	defer cancel()
	from := remoteOf(conn)
	// A flood of requests is dropped like one of packets.
	if err := k.host.vet(ctx, conn.RemotePeer(), nil, d.offer); err != nil {
		return nil, err
	}
	k.host.renew(conn, admittedLease)
	k.learn(conn.RemotePeer(), from)
	return request, nil
}

// readMessage reads a stream that holds one message after its length. The library would allocate
// up to 4 MiB on the word of that length.
func readMessage(stream io.Reader, limit int) (framed, message []byte, err error) {
	framed, err = io.ReadAll(io.LimitReader(stream, int64(limit)+1))
	if err != nil {
		return nil, nil, err
	}
	size, prefix := binary.Uvarint(framed)
	if len(framed) > limit || prefix <= 0 || size != uint64(len(framed)-prefix) {
		return nil, nil, errors.New("malformed DHT message")
	}
	return framed, framed[prefix:], nil
}

// A requestStream replays a request that has been checked.
type requestStream struct {
	network.Stream
	request io.Reader
}

func (s *requestStream) Read(b []byte) (int, error) { return s.request.Read(b) }

// A kademliaHost is the host as the library sees it.
type kademliaHost struct {
	host.Host
	kademlia *kademlia
}

func (h kademliaHost) SetStreamHandler(name protocol.ID, handler network.StreamHandler) {
	h.Host.SetStreamHandler(name, func(stream network.Stream) { h.kademlia.answer(stream, handler) })
}

// Connect runs the whole step. The library cancels this call, unlike a request, once it no longer
// needs the peer, so a dead one that is far from the key does not hold the lookup up.
func (h kademliaHost) Connect(ctx context.Context, to peer.AddrInfo) error {
	_, err := awaitStep(ctx, to.ID)
	return err
}
