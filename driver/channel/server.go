// Package channel takes WebRTC data channels on a node's own UDP socket, with no signalling. It is an engine part, not public
// API. It imports only from internal.
//
// A page makes up the node's answer by itself, as in version 2 of libp2p's webrtc-direct. The node is the lite end of ICE and the
// server of DTLS and SCTP, and reads one unordered stream that is never repeated.
package channel

import (
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/throng/throng/internal/addrquota"
	"github.com/throng/throng/internal/seam"
)

const (
	// maxChannels is half of a node's links.
	maxChannels = 1024
	// maxUnadmitted is the part of those that strangers can hold, and one address gets at most half of what is free of that.
	maxUnadmitted = 256
	// Strangers' packets are answered out of the node's upstream, so only so many are read in a second. A handshake takes about 15.
	strangersRate = 500
	// A page sends fewer packets than this in a second, whatever its uplink.
	pageRate = 2000
	// A handshake that has not ended by now makes room for another.
	handshakeTimeout = 5 * time.Second

	// The first bytes of DTLS 1.2's records. A dial-back's lies above them.
	firstRecord, handshakeRecord, lastRecord = 20, 22, 25
)

// A Server is all the channels of one socket. It implements driver.Channels.
type Server struct {
	write, deliver func([]byte, netip.AddrPort)
	lease          time.Duration
	running        sync.WaitGroup
	strangers      *rate.Limiter

	mu              sync.RWMutex
	closed          bool
	channels        map[netip.AddrPort]*channel
	all, unadmitted *addrquota.Quota
}

// NewServer takes a function that writes to the socket, and one for what comes out of a channel.
func NewServer(write, deliver func([]byte, netip.AddrPort)) *Server {
	return &Server{
		write: write, deliver: deliver, lease: seam.TunnelLease, strangers: rate.NewLimiter(strangersRate, 2*strangersRate),
		channels: map[netip.AddrPort]*channel{}, all: addrquota.New(maxChannels, 0), unadmitted: addrquota.New(maxUnadmitted, 0),
	}
}

// Take does not keep the packet.
func (s *Server) Take(packet []byte, from netip.AddrPort) bool {
	isRecord := packet[0] >= firstRecord && packet[0] <= lastRecord
	if !isRecord {
		answer, isCheck := answerCheck(packet, from)
		if answer != nil && s.budgetOf(s.find(from)).Allow() {
			s.write(answer, from)
		}
		return isCheck
	}
	c := s.find(from)
	if !s.budgetOf(c).Allow() {
		return true
	}
	if c == nil && packet[0] == handshakeRecord {
		c = s.add(from)
	}
	if c != nil {
		c.take(packet)
	}
	return true
}

func (s *Server) budgetOf(c *channel) *rate.Limiter {
	if c != nil && c.admitted.Load() {
		return c.budget
	}
	return s.strangers
}

func (s *Server) find(addr netip.AddrPort) *channel {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.channels[addr]
}

func (s *Server) add(from netip.AddrPort) *channel {
	s.mu.Lock()
	defer s.mu.Unlock()
	source := addrquota.SourceOf(from.Addr())
	if s.closed || !s.all.Allows(source) || !s.unadmitted.Allows(source) {
		return nil
	}
	s.all.Take(source)
	s.unadmitted.Take(source)
	c := newChannel(from, func(packet []byte) { s.write(slices.Clone(packet), from) })
	s.channels[from] = c
	s.running.Go(func() {
		c.run(s.lease, func(packet []byte) { s.deliver(packet, from) })
		s.mu.Lock()
		defer s.mu.Unlock()
		s.admit(c)
		s.all.Release(source)
		delete(s.channels, from)
	})
	return c
}

// admit needs the lock.
func (s *Server) admit(c *channel) {
	if !c.admitted.Swap(true) {
		s.unadmitted.Release(addrquota.SourceOf(c.remote.Addr()))
	}
}

// Send drops what the channel has no room for. One that is not open takes nothing, since anyone can start one in a peer's name.
func (s *Server) Send(packet []byte, to netip.AddrPort) bool {
	c := s.find(to)
	return c != nil && c.send(packet)
}

// Keep renews a channel's lease.
func (s *Server) Keep(to netip.AddrPort) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.channels[to]; c != nil && c.stream.Load() != nil {
		s.admit(c)
		c.expiry.Reset(s.lease)
	}
}

// Close ends all channels, and waits for them.
func (s *Server) Close() error {
	s.mu.Lock()
	s.closed = true
	for _, c := range s.channels {
		c.end()
	}
	s.mu.Unlock()
	s.running.Wait()
	return nil
}
