package session

import (
	"bytes"
	"crypto/ed25519"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/flynn/noise"
	"pgregory.net/rapid"

	"github.com/throng/throng/internal/seam"
	_ "github.com/throng/throng/internal/seeded"
)

var (
	world       = []byte("world")
	here, there = []byte("here"), []byte("there")
)

func keyNumbered(number byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(append(make([]byte, ed25519.SeedSize-1), number))
}

func identity(number byte) *Identity {
	return NewIdentity(keyNumbered(number), world, [32]byte{number})
}

func handshake(a, b *Identity) (ofA, ofB *Keys) {
	outgoing := must(a.Initiate(b.Public(), Index{1}, nil))
	ofB, response, _ := must(b.Accept(outgoing.Packet())).Respond(Index{2}, nil)
	ofA, _, _ = outgoing.Finish(response)
	return ofA, ofB
}

// damaged yields a packet cut at every length, and with each byte changed.
func damaged(packet []byte) (variants [][]byte) {
	for i := range packet {
		changed := bytes.Clone(packet)
		changed[i] ^= 1
		variants = append(variants, packet[:i], changed)
	}
	return append(variants, append(bytes.Clone(packet), 0))
}

func TestAHandshakeCarriesBothPayloadsInSecret(t *testing.T) {
	a, b := identity(1), identity(2)
	outgoing := must(a.Initiate(b.Public(), Index{1}, []byte("hello")))
	incoming := must(b.Accept(outgoing.Packet()))
	ofB, response, _ := incoming.Respond(Index{2}, []byte("answer"))
	ofA, answer, err := outgoing.Finish(response)
	if err != nil || incoming.Peer != a.Public() || string(incoming.Payload) != "hello" || string(answer) != "answer" || ofA.Name != ofB.Name {
		t.Fatalf("%v: the payloads are %q and %q", err, incoming.Payload, answer)
	}
	data := ofA.Seal(nil, 0, []byte("data"))
	if len(outgoing.Packet()) != InitiationOverhead+5 || len(response) != ResponseOverhead+6 || len(data) != DataOverhead+4 {
		t.Errorf("the sizes are %d, %d and %d", len(outgoing.Packet()), len(response), len(data))
	}
	for _, secret := range [][]byte{[]byte("hello"), []byte("answer"), []byte("data"), a.public[:], b.public[:]} {
		if bytes.Contains(slices.Concat(outgoing.Packet(), response, data), secret) {
			t.Errorf("%q is on the wire", secret)
		}
	}
	if _, _, ok := ofA.Open(nil, data, new(Window)); ok {
		t.Error("a packet opens at its own sender")
	}
	if _, payload, ok := ofB.Open(nil, data, new(Window)); !ok || string(payload) != "data" {
		t.Errorf("it opens as %q", payload)
	}
}

// The other end uses only the library, and so checks that the curve and the nonces here are those of the specification.
func TestTheHandshakeIsPlainNoiseIK(t *testing.T) {
	suite := noise.NewCipherSuite(noise.DH25519, noise.CipherChaChaPoly, noise.HashBLAKE2s)
	static := must(suite.GenerateKeypair(rand.NewChaCha8([32]byte{9})))
	plain := must(noise.NewHandshakeState(noise.Config{CipherSuite: suite, Pattern: noise.HandshakeIK, StaticKeypair: static, Prologue: []byte("world\x01\x00\x00")}))
	a := identity(1)
	outgoing := must(a.Initiate(PublicKey(static.Public), Index{1}, []byte("hello")))
	packet := outgoing.Packet()
	if hello, _, _, err := plain.ReadMessage(nil, packet[4:len(packet)-32]); err != nil || string(hello) != "hello" {
		t.Fatal(err)
	}
	response, receive, _, _ := plain.WriteMessage([]byte{5, 1, 0, 0}, []byte{2, 0, 0})
	keys, _, err := outgoing.Finish(append(response, mac(a.macKey[:], response)...))
	if err != nil {
		t.Fatal(err)
	}
	data := keys.Seal(nil, 70_000, []byte("data"))
	receive.SetNonce(70_000)
	if payload, err := receive.Decrypt(nil, data[:6], data[6:]); err != nil || string(payload) != "data" {
		t.Error(err)
	}
}

func TestAnInitiationIsOnlyForItsPeerAndItsWorld(t *testing.T) {
	packet := must(identity(1).Initiate(identity(2).Public(), Index{}, nil)).Packet()
	for _, other := range []*Identity{identity(3), NewIdentity(keyNumbered(2), []byte("other"), [32]byte{})} {
		if _, err := other.Accept(packet); err == nil || other.Addressed(packet) {
			t.Error("another takes it")
		}
	}
}

func TestADamagedHandshakeIsRefusedAndHarmsNothing(t *testing.T) {
	a, b := identity(1), identity(2)
	outgoing := must(a.Initiate(b.Public(), Index{1}, []byte("hello")))
	// Anyone in the world can make the MACs again, so the damage must be found without them.
	body := outgoing.packet[:len(outgoing.packet)-macSize]
	for _, bad := range damaged(body) {
		if _, err := b.Accept(slices.Concat(bad, mac(b.macKey[:], bad), make([]byte, macSize))); err == nil {
			t.Fatalf("the initiation %x is taken", bad)
		}
	}
	_, response, _ := must(b.Accept(outgoing.Packet())).Respond(Index{2}, []byte("answer"))
	body = response[:len(response)-macSize]
	lowOrder := slices.Concat(body[:prefixSize], make([]byte, keySize), body[prefixSize+keySize:])
	for _, bad := range append(damaged(body), lowOrder) {
		outgoing.Packet()
		if _, _, err := outgoing.Finish(slices.Concat(bad, mac(a.macKey[:], bad))); err == nil {
			t.Fatalf("the response %x is taken", bad)
		}
	}
	if _, answer, err := outgoing.Finish(response); err != nil || string(answer) != "answer" {
		t.Errorf("the true response then gives %v", err)
	}
}

func TestFalseResponsesCostAFewKeyExchangesForEachInitiation(t *testing.T) {
	a, b := identity(1), identity(2)
	outgoing := must(a.Initiate(b.Public(), Index{1}, nil))
	_, response, _ := must(b.Accept(outgoing.Packet())).Respond(Index{2}, nil)
	bad := append(bytes.Clone(response[:len(response)-macSize]), 0)
	for range responseTries {
		_, _, _ = outgoing.Finish(slices.Concat(bad, mac(a.macKey[:], bad)))
	}
	if _, _, err := outgoing.Finish(response); err == nil {
		t.Error("one more is read")
	}
	outgoing.Packet()
	if _, _, err := outgoing.Finish(response); err != nil {
		t.Errorf("after a repeat, the true one gives %v", err)
	}
}

func TestAWeakKeyOrALongPayloadIsAnError(t *testing.T) {
	a, b := identity(1), identity(2)
	if _, err := a.Initiate(PublicKey{}, Index{}, nil); err == nil {
		t.Error("a key of low order is dialled")
	}
	if _, err := a.Initiate(b.Public(), Index{}, make([]byte, MaxPacket-InitiationOverhead+1)); err == nil {
		t.Error("an initiation is too long")
	}
	incoming := must(b.Accept(must(a.Initiate(b.Public(), Index{}, make([]byte, MaxPacket-InitiationOverhead))).Packet()))
	if _, _, err := incoming.Respond(Index{}, make([]byte, MaxPacket-ResponseOverhead+1)); err == nil {
		t.Error("a response is too long")
	}
}

func TestDamagedDataOrThatOfOtherKeysDoesNotOpen(t *testing.T) {
	a, b := identity(1), identity(2)
	earlier, _ := handshake(a, b)
	ofA, ofB := handshake(a, b)
	for _, bad := range append(damaged(ofA.Seal(nil, 3, []byte("data"))), earlier.Seal(nil, 3, []byte("data"))) {
		if _, _, ok := ofB.Open(nil, bad, new(Window)); ok {
			t.Errorf("%x opens", bad)
		}
	}
}

func TestANonceIsNeverUsedTwice(t *testing.T) {
	keys, _ := handshake(identity(1), identity(2))
	keys.Seal(nil, 5, nil)
	defer func() {
		if recover() == nil {
			t.Error("it has sealed")
		}
	}()
	keys.Seal(nil, 5, nil)
}

func TestTheWindowAgreesWithASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var w Window
		seen, highest := map[uint64]bool{}, 0
		for _, off := range rapid.SliceOfN(rapid.OneOf(rapid.IntRange(-5, 5), rapid.IntRange(-windowSize-2, -windowSize+2), rapid.IntRange(-2000, 3000)), 50, 300).Draw(t, "offsets") {
			number := max(highest+off, 0)
			want := !seen[uint64(number)] && highest-number < windowSize
			if w.fresh(uint64(number)) != want {
				t.Fatalf("with %d the highest, %d is not fresh: %v", highest, number, want)
			}
			if want {
				w.Mark(uint64(number))
				seen[uint64(number)], highest = true, max(highest, number)
			}
		}
	})
}

func TestACookieProvesOneAddressForAWhile(t *testing.T) {
	a, b, now := identity(1), identity(2), seam.Time(time.Hour)
	outgoing := must(a.Initiate(b.Public(), Index{1}, nil))
	first := outgoing.Packet()
	challenge := b.Challenge(now, here, first)
	if b.Proven(now, here, first) || len(challenge) > len(first) {
		t.Error("it is proven without a cookie, or the challenge amplifies")
	}
	if must(a.Initiate(b.Public(), Index{1}, nil)).TakeCookie(challenge) || slices.ContainsFunc(damaged(challenge)[2*prefixSize:], outgoing.TakeCookie) {
		t.Error("a challenge is taken that is damaged, or to another initiation")
	}
	if !outgoing.TakeCookie(challenge) {
		t.Fatal("the challenge is not taken")
	}
	second := outgoing.Packet()
	if FingerprintOf(first) != FingerprintOf(second) || b.Proven(now, there, second) || !b.Proven(now, here, second) {
		t.Error("the cookie does not prove just its address")
	}
	if !b.Proven(now.Add(cookieLife), here, second) || b.Proven(now.Add(2*cookieLife), here, second) {
		t.Error("the cookie does not last for its time")
	}
}

func TestAMismatchIsBelievedOnlyWholeAndOfItsOwnInitiation(t *testing.T) {
	a, b := identity(1), NewIdentity(keyNumbered(2), []byte("other"), [32]byte{})
	outgoing, later := must(a.Initiate(b.Public(), Index{1}, nil)), must(a.Initiate(b.Public(), Index{1}, nil))
	packet := b.AnswerMismatch(outgoing.Packet(), Note{7, 1})
	if note, ok := outgoing.ReadMismatch(packet); !ok || note != (Note{7, 1}) || len(packet) >= len(outgoing.Packet()) {
		t.Errorf("it is believed: %v, with the note %v, in %d bytes", ok, note, len(packet))
	}
	for _, bad := range append(damaged(packet), identity(3).AnswerMismatch(outgoing.Packet(), Note{}), b.AnswerMismatch(later.Packet(), Note{})) {
		if _, ok := outgoing.ReadMismatch(bad); ok {
			t.Errorf("%x is believed", bad)
		}
	}
}

func FuzzPackets(f *testing.F) {
	a, b := identity(1), identity(2)
	outgoing := must(a.Initiate(b.Public(), Index{1}, nil))
	_, ofB := handshake(a, b)
	f.Add(outgoing.packet[:len(outgoing.packet)-macSize-1])
	f.Add(append([]byte{byte(Response)}, make([]byte, ResponseOverhead)...))
	f.Add(append([]byte{byte(CookieReply)}, make([]byte, cookieReplySize-1)...))
	f.Add(append([]byte{byte(Data)}, make([]byte, DataOverhead)...))
	f.Add(append([]byte{byte(Mismatch)}, make([]byte, mismatchSize-1)...))
	f.Fuzz(func(t *testing.T, body []byte) {
		outgoing.Packet()
		_, _, opened := ofB.Open(nil, body, new(Window))
		_, _, finishErr := outgoing.Finish(slices.Concat(body, mac(a.macKey[:], body)))
		incoming, _ := b.Accept(slices.Concat(body, mac(b.macKey[:], body), make([]byte, macSize)))
		_, mismatched := outgoing.ReadMismatch(body)
		if opened || mismatched || finishErr == nil || outgoing.TakeCookie(body) || incoming != nil && incoming.Peer != a.Public() {
			t.Error("a packet is taken that no peer has made")
		}
	})
}

func BenchmarkHandshake(b *testing.B) {
	first, second := identity(1), identity(2)
	for b.Loop() {
		handshake(first, second)
	}
}
