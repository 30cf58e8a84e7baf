package hosting

import (
	"slices"
	"testing"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/sim/internal/virtual"
)

func TestSeedsAreHostsThatCanBeCalled(t *testing.T) {
	network, err := virtual.New(1, virtual.Path{})
	if err != nil {
		t.Fatal(err)
	}
	f := New(network, 1, harness.Tuning{})
	var hosts []*virtual.Host
	for _, kind := range []virtual.NAT{virtual.Public, virtual.Symmetric, virtual.ProxyOnly, virtual.FullCone, virtual.PortRestricted} {
		member, err := joinBehind(f, kind, facade.Config{World: "w"})
		if err != nil {
			t.Fatal(err)
		}
		hosts = append(hosts, member.Host)
	}
	expect := func(from ...int) {
		t.Helper()
		var want []string
		for _, i := range from {
			addr, _ := hosts[i].Outside()
			want = append(want, addr.String())
		}
		if got := f.worlds[0].seeds(f.random); !slices.Equal(got, want) {
			t.Errorf("the seeds are %v, want %v", got, want)
		}
	}
	expect(0, 3)
	network.Crash(hosts[0])
	expect(3)
	network.Crash(hosts[3])
	expect(1)
}

func joinBehind(f *Fleet, nat virtual.NAT, config facade.Config) (Member, error) {
	link := virtual.HomeLink(config.Upstream, config.Downstream)
	link.NAT = nat
	return f.JoinOn(link, config)
}
