package session

import (
	"fmt"
	"slices"

	"github.com/flynn/noise"
)

// An Outgoing handshake awaits its response.
type Outgoing struct {
	id    *Identity
	peer  PublicKey
	index Index
	state *noise.HandshakeState
	curve noise.DHFunc
	// The initiation up to its first MAC, and the cookie for its second, if one has been asked for.
	packet, cookie []byte
	triesLeft      int
}

// A false response costs a key exchange, and anyone in the world can make its MAC. So only this many are read for each
// time that the initiation is sent.
const responseTries = 2

// Initiate starts a handshake. Anyone who has recorded the initiation can replay it, and whoever later steals the peer's
// lasting key can read its payload.
func (id *Identity) Initiate(peer PublicKey, index Index, payload []byte) (*Outgoing, error) {
	if InitiationOverhead+len(payload) > MaxPacket {
		return nil, errTooLong
	}
	h := &Outgoing{id: id, peer: peer, index: index}
	h.state, h.curve = id.start(index, peer[:])
	packet, _, _, err := h.state.WriteMessage(appendPrefix(nil, Initiation, index), payload)
	if err != nil {
		return nil, fmt.Errorf("the peer's key is no good: %w", err)
	}
	key := id.keyFor("mac", peer)
	h.packet = slices.Concat(packet, mac(key[:], packet))
	return h, nil
}

// Packet returns the initiation. It is sent again as it is, so that a repeat costs neither end a key exchange.
func (h *Outgoing) Packet() []byte {
	if h.triesLeft = responseTries; h.cookie == nil {
		return slices.Concat(h.packet, make([]byte, macSize))
	}
	return slices.Concat(h.packet, mac(h.cookie, h.packet))
}

// Finish reads the response. After an error, the handshake still takes the true one.
func (h *Outgoing) Finish(packet []byte) (keys *Keys, payload []byte, err error) {
	if !is(Response, packet) || Index(packet[1:]) != h.index || h.triesLeft == 0 || !endsInMAC(h.id.macKey[:], packet) {
		return nil, nil, errForged
	}
	h.triesLeft--
	message := packet[prefixSize : len(packet)-macSize]
	// The library undoes a message that fails to decrypt, but not one whose key is of low order.
	if _, err := h.curve.DH(h.state.LocalEphemeral().Private, message[:keySize]); err != nil {
		return nil, nil, errForged
	}
	payload, send, receive, err := h.state.ReadMessage(nil, message)
	if err != nil {
		return nil, nil, errForged
	}
	return newKeys(h.state, Index(payload), send, receive), payload[len(Index{}):], nil
}

// An Incoming handshake has been read, and may be a replay. Only a packet that opens under its keys shows that it is not.
// WireGuard adds a timestamp for that, but players' clocks are often wrong.
type Incoming struct {
	Peer    PublicKey
	Payload []byte

	id    *Identity
	index Index
	state *noise.HandshakeState
}

// Addressed reports whether a packet is an initiation by someone who knows this end's key and world. That costs one hash.
func (id *Identity) Addressed(packet []byte) bool {
	return is(Initiation, packet) && endsInMAC(id.macKey[:], packet[:len(packet)-macSize])
}

// A Fingerprint is the same for each repeat of an initiation, with a cookie or without.
type Fingerprint [macSize]byte

// FingerprintOf takes an initiation.
func FingerprintOf(packet []byte) Fingerprint { return Fingerprint(packet[len(packet)-2*macSize:]) }

// Accept reads an initiation.
func (id *Identity) Accept(packet []byte) (*Incoming, error) {
	if !id.Addressed(packet) {
		return nil, errForged
	}
	index := Index(packet[1:])
	state, _ := id.start(index, nil)
	payload, _, _, err := state.ReadMessage(nil, packet[prefixSize:len(packet)-2*macSize])
	if err != nil {
		return nil, errForged
	}
	return &Incoming{Peer: PublicKey(state.PeerStatic()), Payload: payload, id: id, index: index, state: state}, nil
}

// Respond ends the handshake. Send nothing under its keys until a packet has opened under them.
func (h *Incoming) Respond(index Index, payload []byte) (keys *Keys, packet []byte, err error) {
	if ResponseOverhead+len(payload) > MaxPacket {
		return nil, nil, errTooLong
	}
	packet, receive, send, err := h.state.WriteMessage(appendPrefix(nil, Response, h.index), slices.Concat(index[:], payload))
	if err != nil {
		return nil, nil, err
	}
	key := h.id.keyFor("mac", h.Peer)
	return newKeys(h.state, h.index, send, receive), append(packet, mac(key[:], packet)...), nil
}
