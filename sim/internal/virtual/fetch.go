package virtual

import (
	"fmt"
	"net/netip"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/seam"
)

func (n *Network) seedAt(seed string) (*socket, error) {
	addr, err := netip.ParseAddrPort(seed)
	if err != nil {
		return nil, fmt.Errorf("%w: on the virtual network a seed is what Node.Addr returns, not %q", failure.ErrInvalid, seed)
	}
	return n.socketAt(addr), nil
}

func (h *Host) startFetch(seed string) {
	server, err := h.network.seedAt(seed)
	if err != nil {
		h.tell(seam.Fetched{Seed: seed, Err: err})
		return
	}
	serve := func(server *Host, _ *socket) []byte { return server.peerList }
	h.startExchange(server, seam.FetchTimeout, serve, func(body []byte, err error) {
		if err == nil {
			err = checkPeerList(seed, body)
		}
		if err != nil {
			h.tell(seam.Fetched{Seed: seed, Err: err})
			return
		}
		h.tell(seam.Fetched{Seed: seed, Body: body, Fresh: true, Addrs: []netip.AddrPort{server.addr}})
	})
}

func checkPeerList(seed string, body []byte) error {
	switch {
	case len(body) == 0:
		return fmt.Errorf("%w: %s has no peer list yet", failure.ErrUnreachable, seed)
	case len(body) > seam.MaxPeerList:
		return fmt.Errorf("%w: the peer list of %s is over %d bytes", failure.ErrTooLarge, seed, seam.MaxPeerList)
	}
	return nil
}
