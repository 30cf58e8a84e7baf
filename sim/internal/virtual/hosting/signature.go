package hosting

import (
	"crypto/ed25519"
	"crypto/sha256"
	"sync"

	"github.com/throng/throng/internal/ident"
)

// maxRemembered bounds the memo at about 100 MB, which holds every contact of the largest world.
const maxRemembered = 1 << 19

// A signatureMemo checks each signature once, however many nodes meet it.
type signatureMemo struct {
	mu       sync.Mutex
	verdicts map[signed]bool
}

type signed struct {
	signer    ident.PeerID
	digest    [sha256.Size]byte
	signature [ed25519.SignatureSize]byte
}

func (m *signatureMemo) verify(signer ident.PeerID, message, signature []byte) bool {
	if len(signature) != ed25519.SignatureSize {
		return false
	}
	key := signed{signer: signer, digest: sha256.Sum256(message), signature: [ed25519.SignatureSize]byte(signature)}
	m.mu.Lock()
	good, known := m.verdicts[key]
	m.mu.Unlock()
	if known {
		return good
	}
	good = ed25519.Verify(signer[:], message, signature)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.verdicts == nil || len(m.verdicts) == maxRemembered {
		m.verdicts = map[signed]bool{}
	}
	m.verdicts[key] = good
	return good
}
