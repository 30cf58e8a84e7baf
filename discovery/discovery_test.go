package discovery

import (
	"encoding/json"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/testwire"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// A world answers fetches: a seed's name stands for a peer, or for a static list.
type world struct {
	*testwire.Wire
	named  map[string]*peer
	static map[string][]byte
	count  int
}

type peer struct {
	*testwire.Host
	*Discovery
	published, stored         []byte
	remembered, inUse, listed []*contact.Contact
	statuses                  []bool
	cause                     error
	fetches                   int
}

func newWorld() *world {
	return &world{Wire: testwire.New(1), named: map[string]*peer{}, static: map[string][]byte{}}
}

func (w *world) join(name string, seeds ...string) *peer { return w.joinAs(name, Config{Seeds: seeds}) }

func (w *world) joinAs(name string, config Config) *peer {
	w.count++
	p, node := &peer{}, testwire.Node(w.count, 0)
	links := transport.New(node, p)
	p.Discovery = New(node, links, p, config)
	p.Host = &testwire.Host{Node: node, Links: links, OnTick: func(now seam.Time) { p.Tick(now, false) }}
	p.OnOutput = func(out seam.Output) {
		switch out := out.(type) {
		case seam.Publish:
			p.published = out.Body
		case seam.Remember:
			p.stored = out.Body
		case seam.Fetch:
			p.fetches++
			w.After(2*w.Delay, func() { p.Fetched(p.Now(), w.fetch(p, out.Seed)) })
		}
	}
	w.Add(p.Host)
	w.named[name] = p
	return p
}

func (w *world) fetch(p *peer, name string) seam.Fetched {
	switch host := w.named[name]; {
	case p.Cut:
	case w.static[name] != nil:
		return seam.Fetched{Seed: name, Body: w.static[name]}
	case host != nil && !host.Crashed && host.published != nil:
		return seam.Fetched{Seed: name, Body: host.published, Fresh: true, Addrs: []netip.AddrPort{host.Node.Contact.Addrs[0]}}
	}
	return seam.Fetched{Seed: name, Err: errors.New("connection refused")}
}

func (*peer) Founded(seam.Time) {}

func (*peer) Approaching(seam.Time, []transport.TunnelServer, []contact.Relay, time.Duration) {}

func (p *peer) ServersListed(_ seam.Time, servers []*contact.Contact) { p.listed = servers }

func (*peer) InFlashCrowd([]*contact.Contact) {}

func (p *peer) ServersInUse(seam.Time) []*contact.Contact { return p.inUse }

func TestSeedBriefsANewcomer(t *testing.T) {
	w := newWorld()
	seed := w.join("seed")
	seed.inUse = []*contact.Contact{testwire.Node(90, 0).Contact, testwire.Node(91, 0).Contact}
	w.Advance(2 * time.Second)
	w.static["copy"] = seed.published
	direct, byCopy := w.join("direct", "seed"), w.join("by copy", "copy")
	w.Advance(time.Second)
	if len(direct.listed) != 2 || direct.listed[1].Peer != seed.inUse[1].Peer {
		t.Errorf("was given the servers %v", direct.listed)
	}
	if byCopy.listed != nil {
		t.Error("a copy of a list, which may be old, was taken for a fresh one")
	}
}

func listOf(peers ...*peer) []byte {
	list := peerList{Format: fileFormat, World: testwire.World}
	for _, p := range peers {
		list.Peers = append(list.Peers, p.Node.Contact.Signed)
	}
	body, _ := json.Marshal(list)
	return body
}

func (p *peer) StatusChanged(online bool, cause error) {
	p.statuses, p.cause = append(p.statuses, online), cause
}

func (p *peer) Remembered(int) []*contact.Contact                 { return p.remembered }
func (*peer) Entered(seam.Time, ident.PeerID, bool)               {}
func (*peer) Message(seam.Time, *transport.Link, *proto.Message)  {}
func (*peer) Observed(seam.Time, *transport.Link)                 {}
func (*peer) Posted(seam.Time, *transport.Link, *proto.Message)   {}
func (*peer) Poses(seam.Time, *transport.Link, seam.Time, []byte) {}
func (*peer) Receipt(seam.Time, *transport.Link, uint64, bool)    {}

func (p *peer) wantStatuses(t *testing.T, want ...bool) {
	t.Helper()
	if !slices.Equal(p.statuses, want) {
		t.Fatalf("online was %v, want %v; the last cause was %v", p.statuses, want, p.cause)
	}
}

func TestDeadSeedDoesNotDelayALiveOne(t *testing.T) {
	w := newWorld()
	w.join("live")
	p := w.join("", "dead", "live")
	w.Advance(time.Second)
	p.wantStatuses(t, true)
}

func TestDeadSeedIsNamedOnceAndTriedEverMoreSeldom(t *testing.T) {
	w := newWorld()
	p := w.join("", "late")
	w.Advance(joinPatience + time.Second)
	if p.wantStatuses(t, false); !errors.Is(p.cause, failure.ErrUnreachable) || !strings.Contains(p.cause.Error(), "seed late") {
		t.Fatalf("the cause is %v", p.cause)
	}
	if w.Advance(10 * time.Minute); p.fetches > int(10*time.Minute/longestFetchPause)*4/3 {
		t.Fatalf("%d fetches in ten minutes", p.fetches)
	}
	w.join("late")
	w.Advance(longestFetchPause + time.Second)
	p.wantStatuses(t, false, true)
}

func TestStaticListWorksPastDeadAndOutdatedPeers(t *testing.T) {
	w := newWorld()
	listed := []*peer{w.join("outdated")}
	listed[0].Node.GameVersion = "old"
	for range 9 {
		dead := w.join("dead")
		dead.Crashed, listed = true, append(listed, dead)
	}
	w.static["list"] = listOf(append(listed, w.join("live"))...)
	p := w.join("", "list")
	w.Advance(4 * time.Second)
	p.wantStatuses(t, true)
}

func TestListOfFormatOneServesAsACopyAndAsAPeerFile(t *testing.T) {
	w := newWorld()
	seed := w.join("seed")
	w.Advance(time.Second)
	w.static["copy"] = listOf(seed)
	byCopy, returning := w.join("", "copy"), w.joinAs("", Config{Seeds: []string{"dead"}, Remembered: listOf(seed)})
	w.Advance(2 * time.Second)
	byCopy.wantStatuses(t, true)
	returning.wantStatuses(t, true)
}

func TestRefusalIsReportedAtOnceAndNotHiddenBySilence(t *testing.T) {
	w := newWorld()
	seed, gone := w.join("seed"), w.join("gone", "seed")
	w.Advance(2 * time.Second)
	gone.Crashed = true
	w.static["list"] = listOf(seed, gone)
	direct, listed := w.join("", "seed"), w.join("", "list")
	direct.Node.GameVersion, listed.Node.GameVersion = "new", "new"
	w.Advance(500 * time.Millisecond)
	direct.wantStatuses(t, false)
	w.Advance(joinPatience)
	listed.wantStatuses(t, false)
	if !errors.Is(direct.cause, failure.ErrVersion) || !errors.Is(listed.cause, failure.ErrVersion) {
		t.Fatalf("the causes are %v and %v", direct.cause, listed.cause)
	}
}

func TestCutOffNodeGoesOfflineAndOnlineOnce(t *testing.T) {
	for _, seedSurvives := range []bool{true, false} {
		w := newWorld()
		seed, other, p := w.join("seed"), w.join("other", "seed"), w.join("", "seed")
		p.remembered = []*contact.Contact{other.Node.Contact}
		w.Advance(2 * time.Second)
		p.links.To(seed.Node.Contact).Watch(true)
		p.Cut, seed.Crashed = true, !seedSurvives
		w.Advance(time.Minute)
		p.wantStatuses(t, true, false)
		p.Cut = false
		w.Advance(rememberedEvery + 3*time.Second + time.Second)
		p.wantStatuses(t, true, false, true)
		w.Advance(time.Minute)
		p.wantStatuses(t, true, false, true)
	}
}

func TestNodeStaysOnlineWhileAnyPeerAnswers(t *testing.T) {
	w := newWorld()
	seed, quiet, recent, p := w.join("seed"), w.join("quiet", "seed"), w.join("recent", "seed"), w.join("", "seed")
	for _, other := range []*peer{quiet, recent} {
		w.Advance(time.Second)
		p.links.To(other.Node.Contact).Check()
	}
	w.Advance(time.Second)
	p.links.To(seed.Node.Contact).Watch(true)
	seed.Crashed, recent.Crashed = true, true
	w.Advance(time.Minute)
	p.wantStatuses(t, true)
}
