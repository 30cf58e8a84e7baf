package facade_test

import (
	"crypto/tls"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/throng/throng/facade"
)

func realPathTo(node, other *facade.Node) (facade.Path, bool) {
	links := node.Links()
	i := slices.IndexFunc(links, func(l facade.Link) bool { return l.Peer == other.ID() })
	if i < 0 {
		return 0, false
	}
	return links[i].Path, true
}

func TestRealRelayOnlyPlayersMeetThroughTheirSeed(t *testing.T) {
	t.Parallel()
	join := realOnLoopback(t)
	seed := join.must(t, facade.Config{})
	shy := facade.Config{Seeds: []string{seed.Addr()}, RelayOnly: true}
	a, b := join.must(t, shy), join.must(t, shy)
	alice, bob := realSpawn(t, a, 0), realSpawn(t, b, 10)
	realAwait(t, realPatience, "they see each other", func() bool { return realSees(a, bob) && realSees(b, alice) })
	toSeed, _ := realPathTo(a, seed)
	toOther, _ := realPathTo(a, b)
	if toSeed != facade.Tunnelled || toOther != facade.Relayed || a.Connectivity().Tunnel != seed.Addr() || seed.Stats().ByClass.Forwarding == 0 {
		t.Errorf("the links are %+v, and the seed has relayed %d bytes", a.Links(), seed.Stats().ByClass.Forwarding)
	}

	// Its goodbye goes through a relay and a tunnel that close with it.
	realClose(t, b)
	realAwait(t, realPatience, "bob is despawned", func() bool {
		return slices.ContainsFunc(a.Poll(), func(e facade.Event) bool {
			gone, ok := e.(facade.Vanished)
			return ok && gone.Reason == facade.OwnerLeft
		})
	})
}

func TestRealPeerFileGetsAPlayerInWithItsSeedDown(t *testing.T) {
	t.Parallel()
	join := realOnLoopback(t)
	seed := join.must(t, facade.Config{})
	config := facade.Config{Seeds: []string{seed.Addr()}}
	stayer := join.must(t, config)
	realSpawn(t, stayer, 0)

	config.PeerFile = filepath.Join(t.TempDir(), "new folder", "peers.json")
	visitor := join.must(t, config)
	realSpawn(t, visitor, 0)
	realAwait(t, realPatience, "they meet", func() bool {
		_, linked := realPathTo(visitor, stayer)
		return linked
	})
	realClose(t, visitor)
	realClose(t, seed)
	if _, linked := realPathTo(join.must(t, config), stayer); !linked {
		t.Error("it got in, but not through the peer that stayed")
	}
}

func TestRealPeerFileThatIsSomethingElseIsLeftAlone(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "save.json"), `{"gold": 100}`
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	realExpectRefusal(t, realOnLoopback(t), facade.Config{PeerFile: path}, facade.ErrInvalid, "save.json")
	if after, err := os.ReadFile(path); err != nil || string(after) != text {
		t.Errorf("it now holds %q, %v", after, err)
	}
}

func TestRealJoinRefusesSettingsThatCannotWork(t *testing.T) {
	seeds := []string{"127.0.0.1:1"}
	for word, config := range map[string]facade.Config{
		"Config.Seeds": {RelayOnly: true},
		"LAN":          {RelayOnly: true, Seeds: seeds, LAN: true},
		"PortMapping":  {RelayOnly: true, Seeds: seeds, PortMapping: true},
		"certificate":  {TLS: &tls.Config{MinVersion: tls.VersionTLS12}},
		"PublicRanges": {PublicRanges: make([]netip.Prefix, 1)},
	} {
		realExpectRefusal(t, realOnLoopback(t), config, facade.ErrInvalid, word)
	}
}
