package hosting

import (
	"bytes"
	"crypto/ecdh"
	"testing"
	"time"

	"github.com/flynn/noise"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/sim/internal/virtual"
)

// A tap shows all that one node's keys open.
type tap struct {
	noise.CipherSuite
	opened func([]byte)
}

type tappedCipher struct {
	noise.Cipher
	opened func([]byte)
}

func (t tap) Cipher(key [32]byte) noise.Cipher {
	return tappedCipher{t.CipherSuite.Cipher(key), t.opened}
}

func (c tappedCipher) Decrypt(out []byte, n uint64, ad, sealed []byte) ([]byte, error) {
	plain, err := c.Cipher.Decrypt(out, n, ad, sealed)
	c.opened(plain)
	return plain, err
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func newNetwork(t *testing.T) *virtual.Network {
	network, err := virtual.New(1, virtual.Path{Delay: 75 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.01})
	must(t, err)
	return network
}

func TestWhatIsForTwoPeersIsInNoPacketThatAThirdCanOpen(t *testing.T) {
	words := []string{"for all", "for two", "within"}
	readers := map[string]map[string]bool{}
	network := newNetwork(t)
	fleet := New(network, 1, harness.Tuning{Neighbours: 4, Ciphers: func(static *ecdh.PrivateKey) noise.CipherSuite {
		return tap{StandInCiphers(static), func(plain []byte) {
			for _, word := range words {
				if bytes.Contains(plain, []byte(word)) {
					readers[word][string(static.Bytes())] = true
				}
			}
		}}
	}})
	for _, word := range words {
		readers[word] = map[string]bool{}
	}
	var nodes []*facade.Node
	var avatars []*facade.Entity
	for i := range 12 {
		// The owner and one of its audience need a relay.
		member, err := joinBehind(fleet, map[int]virtual.NAT{1: virtual.Symmetric, 11: virtual.Symmetric}[i], facade.Config{World: "test"})
		must(t, err)
		avatar, err := member.Node.Spawn(facade.EntityConfig{Pose: facade.Pose{Position: facade.Vec{X: 5 * float64(i)}}, Interest: 100, Lasting: i == 1})
		must(t, err)
		nodes, avatars = append(nodes, member.Node), append(avatars, avatar)
		network.Advance(time.Second)
	}
	network.Advance(30 * time.Second)
	if !harness.Of(nodes[1]).Interest().Entities[0].Crowded {
		t.Fatal("no third peer passes the entity on")
	}
	must(t, avatars[1].Set("hat", []byte(words[0])))
	must(t, avatars[1].SetFor([]facade.PeerID{nodes[5].ID(), nodes[11].ID()}, "inventory", []byte(words[1])))
	must(t, avatars[1].EmitWithin(7, "murmur", []byte(words[2]), facade.Reliable))
	network.Advance(10 * time.Second)
	must(t, nodes[1].Close())
	network.Advance(10 * time.Second)
	if all, two, near := len(readers[words[0]]), len(readers[words[1]]), len(readers[words[2]]); all < 11 || two != 2 || near != 2 {
		t.Errorf("%d can read what is for all, %d what is for two, and %d what is for the two nearest", all, two, near)
	}
}
