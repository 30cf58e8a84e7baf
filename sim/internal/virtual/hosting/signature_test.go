package hosting

import (
	"crypto/ed25519"
	"testing"

	"github.com/throng/throng/internal/ident"
)

func TestMemoRemembersOnlyTheExactSignature(t *testing.T) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	signer, message := ident.PeerOf(key), []byte("contact")
	signature := ed25519.Sign(key, message)
	var memo signatureMemo
	for range 2 {
		if !memo.verify(signer, message, signature) {
			t.Error("a good signature failed")
		}
		if memo.verify(ident.PeerID{1}, message, signature) || memo.verify(signer, message[1:], signature) ||
			memo.verify(signer, message, signature[1:]) || memo.verify(signer, message, make([]byte, len(signature))) {
			t.Error("a bad signature passed")
		}
	}
}
