package hosting

import (
	"bytes"
	"crypto/ecdh"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"io"

	"github.com/flynn/noise"
)

const keySize, tagSize = 32, 16

var errOtherKey = errors.New("sealed under another key or number")

// StandInCiphers is a harness.Tuning.Ciphers that protects nothing. Its packets have the true sizes, and open under just the
// keys and numbers that true ones would. The virtual network damages no packet, so a run comes out as with the true ciphers.
func StandInCiphers(static *ecdh.PrivateKey) noise.CipherSuite {
	return noise.NewCipherSuite(clearExchange{static}, clearCipher{}, noise.HashSHA256)
}

// A clearExchange has public keys that are their own secrets.
type clearExchange struct{ static *ecdh.PrivateKey }

func (clearExchange) GenerateKeypair(random io.Reader) (noise.DHKey, error) {
	key := make([]byte, keySize)
	_, err := io.ReadFull(random, key)
	return noise.DHKey{Private: key, Public: key}, err
}

func (x clearExchange) DH(private, public []byte) ([]byte, error) {
	if bytes.Equal(private, x.static.Bytes()) {
		private = x.static.PublicKey().Bytes()
	}
	shared := make([]byte, keySize)
	subtle.XORBytes(shared, private, public)
	shared[keySize-1] &= 0x7f // X25519 ignores the highest bit.
	return shared, nil
}

func (clearExchange) DHLen() int     { return keySize }
func (clearExchange) DHName() string { return "Clear" }

// A clearCipher ends each message in the start of its key, and its number.
type clearCipher struct{ key uint64 }

func (clearCipher) Cipher(key [keySize]byte) noise.Cipher {
	return clearCipher{binary.LittleEndian.Uint64(key[:])}
}

func (clearCipher) CipherName() string { return "Clear" }

func (c clearCipher) Encrypt(out []byte, number uint64, _, plain []byte) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(append(out, plain...), c.key), number)
}

func (c clearCipher) Decrypt(out []byte, number uint64, _, sealed []byte) ([]byte, error) {
	size := len(sealed) - tagSize
	if size < 0 || binary.LittleEndian.Uint64(sealed[size:]) != c.key || binary.LittleEndian.Uint64(sealed[size+tagSize/2:]) != number {
		return nil, errOtherKey
	}
	return append(out, sealed[:size]...), nil
}
