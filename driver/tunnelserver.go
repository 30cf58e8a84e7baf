package driver

import (
	"context"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/throng/throng/internal/seam"
)

// maxUnadmittedTunnels is the part of seam.MaxTunnels that strangers can hold. No limit is per address, because a
// school, a carrier's NAT or a reverse proxy puts a crowd behind one.
const maxUnadmittedTunnels = 64

// A tunnelServer makes a carrier of each WebSocket.
type tunnelServer struct {
	driver *Driver
	lease  time.Duration // seam.TunnelLease, but for tests.

	mu         sync.Mutex
	on         bool
	last       seam.Carrier
	served     map[seam.Carrier]*servedTunnel
	unadmitted int
}

// A servedTunnel is one tunnel at its server.
type servedTunnel struct {
	carrier  seam.Carrier
	queue    *packetQueue
	end      context.CancelFunc
	lease    *time.Timer
	admitted bool // The core has renewed its lease.
}

func newTunnelServer(d *Driver) *tunnelServer {
	return &tunnelServer{driver: d, lease: seam.TunnelLease, last: seam.OwnTunnel, served: map[seam.Carrier]*servedTunnel{}}
}

func (s *tunnelServer) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	d := s.driver
	w.Header().Set("Server", serverName)
	w.Header().Set(protocolHeader, tunnelProtocol)
	if _, fromPage := request.Header["Origin"]; fromPage && !d.takesPage(request) || !websocket.IsWebSocketUpgrade(request) {
		// Any web page could otherwise reach this node through its visitors.
		http.Error(w, "a tunnel is a WebSocket for a Throng node, or for a page that this node takes", http.StatusBadRequest)
		return
	}
	if !slices.Contains(websocket.Subprotocols(request), tunnelProtocol) {
		http.Error(w, "this node runs another version of Throng, whose tunnels speak "+tunnelProtocol, http.StatusUpgradeRequired)
		return
	}
	ctx, end := context.WithCancel(d.tunnels.ctx)
	defer end()
	t, status := s.add(end)
	if t == nil {
		http.Error(w, "this node takes no tunnel now", status)
		return
	}
	defer s.remove(t)
	upgrader := websocket.Upgrader{
		HandshakeTimeout: seam.TunnelTimeout, Subprotocols: []string{tunnelProtocol}, ReadBufferSize: tunnelBuffer, WriteBufferSize: tunnelBuffer,
		CheckOrigin: func(*http.Request) bool { return true },
	}
	socket, err := upgrader.Upgrade(w, request, nil)
	if err != nil {
		return // Upgrade has answered.
	}
	from := addrPortOf(socket.RemoteAddr())
	wire := tunnelWire{socket: socket, queue: t.queue, counter: &d.counter, heartbeat: serverHeartbeat, silence: clientSilence}
	_ = wire.run(ctx, func(packet []byte) {
		d.config.showCarried(packet)
		d.offer(event{input: seam.Received{Carrier: t.carrier, From: from, Data: packet}})
	})
}

// add returns a tunnel, or the HTTP status that refuses it.
func (s *tunnelServer) add(end context.CancelFunc) (*servedTunnel, int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.on {
		return nil, http.StatusForbidden
	}
	if len(s.served) >= seam.MaxTunnels || s.unadmitted >= maxUnadmittedTunnels || s.last == math.MaxUint32 || !s.driver.tunnels.begin() {
		return nil, http.StatusServiceUnavailable
	}
	s.last++
	s.unadmitted++
	t := &servedTunnel{carrier: s.last, queue: newPacketQueue(), end: end, lease: time.AfterFunc(s.lease, end)}
	s.served[t.carrier] = t
	return t, 0
}

func (s *tunnelServer) remove(t *servedTunnel) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.lease.Stop()
	if delete(s.served, t.carrier); !t.admitted {
		s.unadmitted--
	}
	s.driver.tunnels.running.Done()
}

// find returns nil if the tunnel has ended.
func (s *tunnelServer) find(carrier seam.Carrier) *servedTunnel {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.served[carrier]
}

func (s *tunnelServer) keep(carrier seam.Carrier) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.served[carrier]; t != nil {
		if t.lease.Reset(s.lease); !t.admitted {
			t.admitted = true
			s.unadmitted--
		}
	}
}

func (s *tunnelServer) serve(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.on = on; !on {
		for _, t := range s.served {
			t.end()
		}
	}
}
