package channel

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"crypto/tls"
	_ "embed"
	"encoding/pem"
)

//go:embed certificate.pem
var certificatePEM []byte

// certificate is the same at every node, and its key is no secret. A browser insists on DTLS, and on knowing the certificate
// beforehand. What goes through is a link's packets, which are sealed already, and a page so needs only a peer's address.
func certificate() tls.Certificate {
	block, _ := pem.Decode(certificatePEM)
	secret := sha256.Sum256([]byte("throng data channel"))
	key, _ := ecdsa.ParseRawPrivateKey(elliptic.P256(), secret[:]) // That number is in range.
	return tls.Certificate{Certificate: [][]byte{block.Bytes}, PrivateKey: key}
}
