package virtual

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throng/throng/internal/seam"
)

// firstServed is the carrier of the first tunnel that a host serves.
const firstServed = seam.OwnTunnel + 1

// A tunnelPair is a host that only a proxy lets out, and a server for its tunnel.
type tunnelPair struct {
	*Network
	client, server *script
}

func newTunnelPair(t testing.TB) tunnelPair {
	n, server, _ := twoHosts(t)
	server.UseWebPort()
	server.do(seam.ServeTunnels{On: true})
	return tunnelPair{n, start(t, n, behind(ProxyOnly)), server}
}

func (p tunnelPair) request() seam.Tunnel { return seam.Tunnel{Seed: p.server.Addr().String()} }

func openTunnel(t testing.TB) tunnelPair {
	p := newTunnelPair(t)
	p.client.do(p.request())
	p.Advance(time.Second / 2)
	opened := only[seam.Tunnelled](t, p.client)
	must(t, opened.input.Err)
	about(t, "opening", opened.at, 4*oneWay)
	forget(p.client, p.server)
	return p
}

func TestTunnelCarriesPacketsBetweenTheTwoCores(t *testing.T) {
	p := openTunnel(t)
	client, server := spending(p.client), spending(p.server)
	up := seam.Send{Carrier: seam.OwnTunnel, Data: make([]byte, 30), Class: seam.Chat}
	p.client.do(up, up)
	p.server.do(seam.Send{Carrier: firstServed, Data: make([]byte, 200), Class: seam.Forwarding})
	p.Advance(4 * oneWay)
	got := heardOf[seam.Received](p.server)
	if len(got) != 2 {
		t.Fatalf("the server heard %v", p.server.heard)
	}
	if in := got[0].input; in.Carrier != firstServed || in.From.Addr() != p.client.outside().Addr() || in.From == p.client.outside() {
		t.Errorf("the server received %+v", in)
	}
	if in := only[seam.Received](t, p.client).input; in.Carrier != seam.OwnTunnel || in.From.IsValid() {
		t.Errorf("the client received %+v", in)
	}
	// Each end sends one segment and one ACK.
	paid := [...]int{client(seam.Chat), client(seam.Links), server(seam.Forwarding), server(seam.Links)}
	if want := [...]int{2 * 32, 2*52 + 6, 202, 2*52 + 4}; paid != want {
		t.Errorf("packets and headers cost %v, want %v", paid, want)
	}
}

func TestTunnelGathersPackets(t *testing.T) {
	p := openTunnel(t)
	for range 5 {
		p.client.do(seam.Send{Carrier: seam.OwnTunnel, Data: []byte{1}})
		p.Advance(seam.TunnelGather / 5)
	}
	p.Advance(2 * oneWay)
	got := heardOf[seam.Received](p.server)
	if about(t, "the pause", got[1].at-got[0].at, seam.TunnelGather); got[4].at != got[1].at {
		t.Errorf("the packets came as %v", got)
	}
}

func TestLossInATunnelHoldsUpWhatIsBehind(t *testing.T) {
	p := openTunnel(t)
	began := p.Elapsed()
	p.Partition(Outbound, p.client.Host)
	for i := range byte(2) {
		p.client.do(seam.Send{Carrier: seam.OwnTunnel, Data: []byte{i}})
		p.Advance(oneWay)
		p.Heal()
	}
	p.Advance(time.Second)
	got := heardOf[seam.Received](p.server)
	if len(got) != 2 || got[0].input.Data[0] != 0 || got[1].at != got[0].at {
		t.Fatalf("the packets came as %v", got)
	}
	about(t, "the repair", got[0].at-began, 4*oneWay)
}

func TestTunnelDeliversOnceAndInOrderWhateverHappens(t *testing.T) {
	p := openTunnel(t)
	must(t, p.SetLoss(0.03))
	p.SetMischief(Mischief{Duplicate: 0.2, Reorder: 0.2, ReorderBy: oneWay})
	p.client.do(seam.Gate{Rate: 20_000, Burst: 2000, Queue: 2000})
	random := rand.New(rand.NewPCG(1, 1))
	var sent [][]byte
	for i := range 400 {
		sent = append(sent, bytes.Repeat([]byte{byte(i)}, 1+random.IntN(1<<random.IntN(11))))
		p.client.do(seam.Send{Carrier: seam.OwnTunnel, Data: sent[i]})
		p.server.do(seam.KeepTunnel{Carrier: firstServed})
		p.Advance(time.Duration(random.IntN(100)) * time.Millisecond)
	}
	p.Advance(5 * time.Second)
	got := heardOf[seam.Received](p.server)
	if len(got) != len(sent) {
		t.Fatalf("received %d packets of %d", len(got), len(sent))
	}
	for i := range got {
		if !bytes.Equal(got[i].input.Data, sent[i]) {
			t.Fatalf("packet %d is not the one sent", i)
		}
	}
}

func TestTunnelDropsWhatItCannotCarry(t *testing.T) {
	const rate, seconds = 20_000, 10
	for name, narrow := range map[string]func(tunnelPair){
		"gate":   func(p tunnelPair) { p.server.do(seam.Gate{Rate: rate, Burst: 2000, Queue: 2000}) },
		"uplink": func(p tunnelPair) { must(t, p.SetLink(p.server.Host, Link{Upstream: rate, Downstream: 1e9})) },
	} {
		p := openTunnel(t)
		narrow(p)
		for range 100 * seconds {
			p.server.do(seam.Send{Carrier: firstServed, Data: make([]byte, 1000)}, seam.KeepTunnel{Carrier: firstServed})
			p.Advance(10 * time.Millisecond)
		}
		p.Advance(2*maxPacketAge + time.Second)
		inTime := len(heardOf[seam.Received](p.client))
		p.Advance(2 * time.Second)
		if got := len(heardOf[seam.Received](p.client)); got != inTime || got*1000 < rate*seconds*3/4 || got*1000 > rate*(seconds+2) {
			t.Errorf("with a narrow %s, %d packets came in time, and %d in all", name, inTime, got)
		}
	}
}

func TestTunnelFailsToOpen(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(tunnelPair)
		after time.Duration
	}{
		"not served":      {func(p tunnelPair) { p.server.do(seam.ServeTunnels{}) }, 4 * oneWay},
		"dead":            {func(p tunnelPair) { p.Crash(p.server.Host) }, seam.TunnelTimeout},
		"not on port 443": {func(p tunnelPair) { p.server.onWebPort = false }, seam.TunnelTimeout},
		"full of strangers": {func(p tunnelPair) {
			for range maxUnkeptTunnels {
				start(t, p.Network, fastLink).do(p.request())
			}
		}, 4 * oneWay},
		"full": {func(p tunnelPair) {
			for i := range seam.Carrier(seam.MaxTunnels) {
				start(t, p.Network, fastLink).do(p.request())
				p.Advance(oneWay / 5)
				for carrier := range i {
					p.server.do(seam.KeepTunnel{Carrier: firstServed + carrier})
				}
			}
		}, seam.MaxTunnels*oneWay/5 + 4*oneWay},
	} {
		p := newTunnelPair(t)
		c.spoil(p)
		p.Advance(1) // It comes after those that spoil it.
		p.client.do(p.request())
		p.Advance(time.Minute)
		got := only[seam.Tunnelled](t, p.client)
		if about(t, name, got.at, c.after); got.input.Err == nil {
			t.Errorf("%s: it opened", name)
		}
	}
}

func TestHowTunnelsEnd(t *testing.T) {
	for name, c := range map[string]struct {
		end    func(tunnelPair)
		silent bool
	}{
		"the server stops":   {func(p tunnelPair) { p.server.do(seam.ServeTunnels{}) }, false},
		"the server closes":  {func(p tunnelPair) { must(t, p.server.Close()) }, false},
		"the server crashes": {func(p tunnelPair) { p.Crash(p.server.Host) }, true},
		"the server moves":   {func(p tunnelPair) { p.Readdress(p.server.Host) }, true},
		"the router rebinds": {func(p tunnelPair) { p.Rebind(p.client.Host) }, true},
		"the server restarts": {func(p tunnelPair) {
			_, err := p.Restart(p.server.Host, new(script).boot(p.server.peer))
			must(t, err)
		}, false},
	} {
		p := openTunnel(t)
		began := p.Elapsed()
		c.end(p)
		p.Advance(0)
		p.client.do(seam.Send{Carrier: seam.OwnTunnel, Data: []byte{1}})
		p.Advance(seam.TunnelSilence + oneWay)
		ended := only[seam.Tunnelled](t, p.client)
		if ended.input.Err == nil || (ended.at-began >= seam.TunnelSilence-serverHeartbeat) != c.silent {
			t.Errorf("when %s, heard %v after %v", name, ended.input, ended.at-began)
		}
		never[seam.Received](t, p.server)
	}
}

func TestIdleTunnelLastsAsLongAsItsLease(t *testing.T) {
	p := openTunnel(t)
	p.Advance(seam.TunnelLease / 2)
	p.server.do(seam.KeepTunnel{Carrier: firstServed})
	kept := p.Elapsed()
	p.Advance(time.Minute)
	about(t, "the lease", only[seam.Tunnelled](t, p.client).at-kept, seam.TunnelLease+oneWay)
}

func TestNewTunnelEndsTheOldAndHasANewCarrier(t *testing.T) {
	p := openTunnel(t)
	up := seam.Send{Carrier: seam.OwnTunnel, Data: []byte{1}}
	p.client.do(p.request(), up)
	p.Advance(time.Second)
	must(t, only[seam.Tunnelled](t, p.client).input.Err)
	p.client.do(up, seam.Tunnel{})
	p.Advance(time.Second)
	only[seam.Tunnelled](t, p.client)
	if got := only[seam.Received](t, p.server).input.Carrier; got != firstServed+1 || len(p.server.tunnels) > 0 {
		t.Errorf("received on carrier %d, and %d tunnels are left", got, len(p.server.tunnels))
	}
}

func TestGoodbyeLeavesThroughTheTunnel(t *testing.T) {
	p := openTunnel(t)
	p.Partition(Outbound, p.client.Host)
	p.client.do(seam.Send{Carrier: seam.OwnTunnel, Data: []byte("bye")})
	must(t, p.client.Close())
	p.Heal()
	p.Advance(time.Second)
	only[seam.Received](t, p.server)
	if p.client.state != gone || len(p.server.tunnels) > 0 {
		t.Error("the tunnel is still there")
	}
}
