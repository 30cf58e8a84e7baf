package channel

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pion/dtls/v3"
	"github.com/pion/sctp"
	"github.com/pion/stun/v3"

	"github.com/throng/throng/internal/seam"
)

var pageAddr = netip.MustParseAddrPort("192.0.2.7:50000")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open plays a page's part, and returns its stream and what the server delivers.
func open(t *testing.T, lease time.Duration) (*Server, *sctp.Stream, <-chan []byte) {
	var server *Server
	page := newChannel(pageAddr, func(packet []byte) { server.Take(packet, pageAddr) })
	delivered := make(chan []byte, 16)
	server = NewServer(func(packet []byte, _ netip.AddrPort) { page.conn.push(packet) }, func(packet []byte, _ netip.AddrPort) { delivered <- packet })
	server.lease = lease
	t.Cleanup(func() { must(t, server.Close()) })

	secure, err := dtls.ClientWithOptions(page.conn, new(net.UDPAddr), dtls.WithInsecureSkipVerify(true))
	must(t, err)
	t.Cleanup(func() { _ = secure.Close() })
	must(t, secure.HandshakeContext(t.Context()))
	association, err := sctp.ClientWithOptions(sctp.WithNetConn(secure), sctp.WithLoggerFactory(silent))
	must(t, err)
	stream, err := association.OpenStream(0, sctp.PayloadTypeWebRTCBinary)
	must(t, err)
	return server, stream, delivered
}

func TestTheLargestPacketPassesBothWays(t *testing.T) {
	server, stream, delivered := open(t, time.Minute)
	packet := bytes.Repeat([]byte{7}, seam.MaxPacket)
	_, err := stream.Write(packet)
	must(t, err)
	if got := <-delivered; !bytes.Equal(got, packet) || !server.Send(packet, pageAddr) || server.Send(packet, netip.MustParseAddrPort("192.0.2.8:1")) {
		t.Fatalf("%d bytes have come, or the channel is not found by its address", len(got))
	}
	// A browser drops a message of any other type.
	if size, kind, err := stream.ReadSCTP(make([]byte, 2*len(packet))); err != nil || size != len(packet) || kind != sctp.PayloadTypeWebRTCBinary {
		t.Errorf("%d bytes of type %v: %v", size, kind, err)
	}
}

func TestAForgedAlertLeavesAChannelOpen(t *testing.T) {
	server, stream, delivered := open(t, time.Minute)
	for range 2 {
		_, err := stream.Write([]byte{7})
		must(t, err)
		select {
		case <-delivered:
		case <-time.After(10 * time.Second):
			t.Fatal("the channel has ended")
		}
		server.Take([]byte{21, 254, 253, 0, 0, 0, 0, 0, 0, 0, 60, 0, 2, 2, 40}, pageAddr)
	}
}

func TestAFloodOfChecksIsNotAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		name, answers := namePrefix+strings.Repeat("p", 22), 0
		check := stun.MustBuild(stun.BindingRequest, stun.NewUsername(name+":page"), stun.NewShortTermIntegrity(name)).Raw
		server := NewServer(func([]byte, netip.AddrPort) { answers++ }, nil)
		for range 10 * strangersRate {
			server.Take(check, pageAddr)
		}
		if answers != 2*strangersRate {
			t.Errorf("%d answers", answers)
		}
	})
}

func TestAChannelEndsWithItsLease(t *testing.T) {
	server, stream, _ := open(t, 50*time.Millisecond)
	if _, err := stream.Read(make([]byte, 1)); err == nil {
		t.Error("something has come")
	}
	if server.running.Wait(); server.find(pageAddr) != nil {
		t.Error("it is kept")
	}
}

func TestStrangersHoldOnlySoManyPlaces(t *testing.T) {
	server := NewServer(func([]byte, netip.AddrPort) {}, nil)
	for port := range uint16(2 * maxUnadmitted) {
		server.Take([]byte{handshakeRecord}, netip.AddrPortFrom(pageAddr.Addr(), port))
	}
	other := netip.MustParseAddrPort("192.0.2.8:1")
	server.Take([]byte{handshakeRecord}, other)
	server.mu.RLock()
	held := len(server.channels)
	server.mu.RUnlock()
	if held > maxUnadmitted/2+1 || server.find(other) == nil || server.Send([]byte{7}, other) {
		t.Errorf("%d are held, another address has no place, or one that is not open takes packets", held)
	}
	must(t, server.Close())
}

func FuzzChecks(f *testing.F) {
	name := namePrefix + strings.Repeat("p", 22)
	good := stun.MustBuild(stun.BindingRequest, stun.NewUsername(name+":page"), stun.NewShortTermIntegrity(name), stun.Fingerprint).Raw
	wrong := stun.MustBuild(stun.BindingRequest, stun.NewUsername(name+":page"), stun.NewShortTermIntegrity("wrong")).Raw
	plain := stun.MustBuild(stun.BindingRequest).Raw
	for packet, want := range map[string]string{string(good): "true true", string(wrong): "false true", string(plain): "false false"} {
		if answer, isCheck := answerCheck([]byte(packet), pageAddr); fmt.Sprint(answer != nil, isCheck) != want {
			f.Errorf("%x: answered %v, a check %v", packet, answer != nil, isCheck)
		}
		f.Add([]byte(packet))
	}
	f.Fuzz(func(t *testing.T, packet []byte) {
		if answer, _ := answerCheck(packet, pageAddr); len(answer) > len(packet) {
			t.Errorf("%d bytes answer %d", len(answer), len(packet))
		}
	})
}

func TestPagesKnowTheCertificate(t *testing.T) {
	script, err := os.ReadFile("../../gateway/web/throng/description.js")
	must(t, err)
	fingerprint := strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(certificate().Certificate[0])), " ", ":")
	if !bytes.Contains(script, []byte(fingerprint)) {
		t.Errorf("the script lacks %s", fingerprint)
	}
}
