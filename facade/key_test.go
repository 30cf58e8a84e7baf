package facade_test

import (
	"crypto/ed25519"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/throng/throng/facade"
)

// A player's identity lives in such a file, so every later release must read it. This one guards nothing.
const (
	firstFormatKey = `-----BEGIN PRIVATE KEY-----
MC4CAQAwBQYDK2VwBCIEIK9Oz8Qhsc4PBYsDpzp7oM88deedryc9quZTaDDLB1Op
-----END PRIVATE KEY-----
`
	firstFormatID = "cva6jw42k5lzgz245ykuizb36ubgacna7kj3qtezfzonco6vgpda"
)

func keyFileWith(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "player.key")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestKeyFileOfTheFirstFormatIsRead(t *testing.T) {
	for name, text := range map[string]string{
		"as written":       firstFormatKey,
		"saved on Windows": "\ufeff" + strings.ReplaceAll(firstFormatKey, "\n", "\r\n"),
		"with a note":      "Ann's key\n\n" + strings.TrimSpace(firstFormatKey),
	} {
		key, err := facade.LoadOrCreateKey(keyFileWith(t, text))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if id := facade.PeerID(key.Public().(ed25519.PublicKey)); id.String() != firstFormatID {
			t.Errorf("%s: the identity is %v", name, id)
		}
	}
}

func TestDamagedKeyFileIsNamedAndLeftAlone(t *testing.T) {
	for _, text := range []string{"", "hello", firstFormatKey[:70], strings.Replace(firstFormatKey, "MC4C", "AAAA", 1)} {
		path := keyFileWith(t, text)
		_, err := facade.LoadOrCreateKey(path)
		if after, _ := os.ReadFile(path); !errors.Is(err, facade.ErrInvalid) || !strings.Contains(err.Error(), path) || string(after) != text {
			t.Errorf("%q gave %v, and is now %q", text, err, after)
		}
	}
}

func TestRacingProgramsCreateOnePrivateKeyFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "saves", "player.key")
	keys, errs := make([]ed25519.PrivateKey, 4), make([]error, 4)
	var group sync.WaitGroup
	for i := range keys {
		group.Go(func() { keys[i], errs[i] = facade.LoadOrCreateKey(path) })
	}
	group.Wait()
	info, statErr := os.Stat(path)
	files, listErr := os.ReadDir(filepath.Dir(path))
	if err := errors.Join(append(errs, statErr, listErr)...); err != nil {
		t.Fatal(err)
	}
	for _, key := range keys {
		if !key.Equal(keys[0]) {
			t.Error("two callers got different keys")
		}
	}
	if len(files) != 1 || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the folder holds %v, and the key has mode %v", files, info.Mode())
	}
}
