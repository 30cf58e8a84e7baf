package contact

import (
	"bytes"
	"crypto/ed25519"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

var (
	world = ident.WorldOf("meadow", nil)
	key   = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	addrs = []netip.AddrPort{netip.MustParseAddrPort("192.0.2.1:4700"), netip.MustParseAddrPort("[2001:db8::1]:1")}
)

func trusting(ident.PeerID, []byte, []byte) bool { return true }

func unsigned(message *proto.Contact) []byte {
	return append(make([]byte, ed25519.SignatureSize), proto.Encode(message)...)
}

func TestOnlyTheExactContactOpensAndOnlyInItsWorld(t *testing.T) {
	where := Addressing{Addrs: addrs, Reach: Filtered, Relays: []Relay{{Peer: ident.PeerID{1}, Addrs: addrs[:1]}}}
	signed, checker := Sign(world, key, 7, 3, where), NewChecker(world, Ed25519)
	if opened, ok := checker.Open(signed.Signed); !ok || !reflect.DeepEqual(opened, signed) {
		t.Fatalf("opened %v, want %v", opened, signed)
	}
	if _, ok := NewChecker(ident.WorldOf("desert", nil), Ed25519).Open(signed.Signed); ok {
		t.Error("it opens in another world")
	}
	for i := range signed.Signed {
		forged := bytes.Clone(signed.Signed)
		forged[i] ^= 1
		_, changedOpens := checker.Open(forged)
		if _, cutOpens := checker.Open(signed.Signed[:i]); changedOpens || cutOpens {
			t.Errorf("it opens when changed or cut at byte %d", i)
		}
	}
}

func TestContactOutOfRangeIsRefusedWhoeverSigned(t *testing.T) {
	peer := ident.PeerOf(key)
	for name, message := range map[string]*proto.Contact{
		"short key":          {Key: peer[1:]},
		"zero key":           {Key: make([]byte, len(peer))},
		"too many addresses": {Key: peer[:], Addrs: make([][]byte, limits.Addrs+1)},
		"too many relays":    {Key: peer[:], Relays: make([]*proto.Relay, limits.Relays+1)},
		"relay with no key":  {Key: peer[:], Relays: []*proto.Relay{{}}},
		"relay's addresses":  {Key: peer[:], Relays: []*proto.Relay{{Key: peer[:], Addrs: make([][]byte, limits.RelayAddrs+1)}}},
		"too large":          {Key: peer[:], Addrs: [][]byte{make([]byte, limits.Contact)}},
	} {
		if _, ok := NewChecker(world, trusting).Open(unsigned(message)); ok {
			t.Errorf("%s: it opens", name)
		}
	}
}

func TestAddressesThatNameNoHostAreSkipped(t *testing.T) {
	peer := ident.PeerOf(key)
	message := &proto.Contact{Key: peer[:], Addrs: [][]byte{{1, 2, 3}, EncodeAddr(addrs[0])}}
	for _, text := range []string{"0.0.0.0:1", "192.0.2.1:0", "224.0.0.1:1", "255.255.255.255:1"} {
		message.Addrs = append(message.Addrs, EncodeAddr(netip.MustParseAddrPort(text)))
	}
	if opened, ok := NewChecker(world, trusting).Open(unsigned(message)); !ok || !reflect.DeepEqual(opened.Addrs, addrs[:1]) {
		t.Fatalf("opened %v", opened)
	}
}

func TestCheckerRemembersThoseInUseWithinItsLimit(t *testing.T) {
	peer, checks := ident.PeerOf(key), 0
	checker := NewChecker(world, func(ident.PeerID, []byte, []byte) bool { checks++; return true })
	const others = 5 * limits.CheckedContacts
	for i := range uint64(others) {
		checker.Open(unsigned(&proto.Contact{Key: peer[:]}))
		checker.Open(unsigned(&proto.Contact{Key: peer[:], Sequence: 1 + i}))
	}
	if held := checker.known.Len(); checks != 1+others || held > 2*limits.CheckedContacts {
		t.Fatalf("%d checks were made, and %d contacts are held", checks, held)
	}
	for turn := range time.Duration(2) {
		checker.Tick(seam.Time(0).Add((turn + 1) * ageEvery))
	}
	if held := checker.known.Len(); held > 0 {
		t.Fatalf("%d contacts are held that have not come for long", held)
	}
}
