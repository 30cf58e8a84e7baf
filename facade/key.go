//go:build !js

package facade

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/throng/throng/internal/newfile"
)

const (
	keyBlock = "PRIVATE KEY"
	// A key takes about 120 bytes, so a much longer file is something else.
	longestKeyFile = 16 << 10
)

// LoadOrCreateKey returns the identity kept in a file, first making the file and its folder if there is
// none. The file is PKCS #8 in PEM, as OpenSSL writes it, and private to its owner. One that exists is
// never overwritten, even if it holds no key.
func LoadOrCreateKey(path string) (ed25519.PrivateKey, error) {
	if path == "" {
		return nil, fmt.Errorf("%w: the key file's path is empty", ErrInvalid)
	}
	key, err := loadKey(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	// If another process got there first, its key is the one.
	if err := createKey(path); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("creating key file %s: %w", path, err)
	}
	return loadKey(path)
}

func loadKey(path string) (ed25519.PrivateKey, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the key file: %w", err)
	}
	text, err := io.ReadAll(io.LimitReader(file, longestKeyFile))
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, fmt.Errorf("reading the key file: %w", err)
	}
	// An editor on Windows may have put a byte order mark in front.
	if block, _ := pem.Decode(bytes.TrimPrefix(text, []byte("\ufeff"))); block != nil && block.Type == keyBlock {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(ed25519.PrivateKey); ok {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%w: %s holds no Ed25519 private key in PEM; restore it, or move it away to get a new identity", ErrInvalid, path)
}

func createKey(path string) error {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return newfile.Write(path, pem.EncodeToMemory(&pem.Block{Type: keyBlock, Bytes: der}))
}
