package main

import (
	"net"
	"sync/atomic"
)

const (
	headers = 20 + 8 // IPv4 and UDP.
	// A batch is taken to hold packets of QUIC's largest size, so a rival's count errs low.
	largestPacket = 1452
)

// A countedSocket leaves quic-go its batched reads and writes.
type countedSocket struct {
	*net.UDPConn
	sent *atomic.Uint64
}

func listenCounted(sent *atomic.Uint64) (net.PacketConn, error) {
	udp, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	return countedSocket{udp, sent}, nil
}

func (s countedSocket) count(size int) {
	s.sent.Add(uint64(size + headers*((size+largestPacket-1)/largestPacket)))
}

func (s countedSocket) WriteTo(packet []byte, to net.Addr) (int, error) {
	s.count(len(packet))
	return s.UDPConn.WriteTo(packet, to)
}

func (s countedSocket) WriteMsgUDP(packets, oob []byte, to *net.UDPAddr) (n, oobn int, err error) {
	s.count(len(packets))
	return s.UDPConn.WriteMsgUDP(packets, oob, to)
}
