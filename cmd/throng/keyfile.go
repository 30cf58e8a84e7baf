package main

import (
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/throng/throng/facade"
)

// worldHashBytes tell apart the worlds on one machine. A name itself may not be fit for a file's.
const worldHashBytes = 8

// seedKey loads or makes the key in file, or in the default file if that is empty. Seeds on a free
// port get no default, because they would all share it.
func seedKey(file, world string, port uint16) (key ed25519.PrivateKey, path string, err error) {
	if file == "" && port == 0 {
		return nil, "", nil
	}
	if file == "" {
		if file, err = defaultKeyFile(world, port); err != nil {
			return nil, "", fmt.Errorf("there is no folder for the seed's key: %w; name a file with --key", err)
		}
	}
	key, err = facade.LoadOrCreateKey(file)
	return key, file, err
}

func defaultKeyFile(world string, port uint16) (string, error) {
	config, err := os.UserConfigDir()
	if err != nil {
		return "", err
	}
	hash := sha256.Sum256([]byte(world))
	return filepath.Join(config, "throng", fmt.Sprintf("seed-%x-%d.key", hash[:worldHashBytes], port)), nil
}
