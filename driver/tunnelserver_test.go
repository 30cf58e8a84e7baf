package driver

import (
	"bytes"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"

	"github.com/throng/throng/internal/seam"
)

// openRaw returns a WebSocket to the server, or the status with which that refused.
func openRaw(t *testing.T, server *script, header http.Header, protocols ...string) (*websocket.Conn, int) {
	t.Helper()
	socket, response, err := (&websocket.Dialer{Subprotocols: protocols}).Dial("ws://"+server.addr.String()+tunnelPath, header)
	if response == nil {
		t.Fatal(err)
	}
	_ = response.Body.Close()
	if err == nil {
		t.Cleanup(func() { _ = socket.Close() })
	}
	return socket, response.StatusCode
}

func TestTunnelIsRefusedToBrowsersOtherVersionsAndWhileOff(t *testing.T) {
	server := startServer(t, Config{})
	if _, status := openRaw(t, server, http.Header{"Origin": {"http://" + server.addr.String()}}, tunnelProtocol); status != http.StatusBadRequest {
		t.Errorf("a browser got status %d", status)
	}
	if _, status := openRaw(t, server, nil); status != http.StatusUpgradeRequired {
		t.Errorf("another version got status %d", status)
	}
	expectError(t, server.tunnelTo(start(t, Config{}).addr.String()), "serves no tunnel")
}

func TestTunnelsAreBoundedApartFromListReaders(t *testing.T) {
	server := startServer(t, Config{})
	expectFull := func() {
		t.Helper()
		expectError(t, start(t, Config{}).tunnelTo(server.addr.String()), "no room")
	}
	for range seam.MaxTunnels / maxUnadmittedTunnels {
		var keeps []seam.Output
		for range maxUnadmittedTunnels {
			socket, status := openRaw(t, server, nil, tunnelProtocol)
			if socket == nil || socket.WriteMessage(websocket.BinaryMessage, appendRecord(nil, []byte("1"))) != nil {
				t.Fatalf("got status %d", status)
			}
			keeps = append(keeps, seam.KeepTunnel{Carrier: server.expectPacket("1").Carrier})
		}
		expectFull()
		server.do(keeps...)
		server.settle()
	}
	expectFull()
	if err := start(t, Config{}).fetch(server.addr.String()).Err; err != nil {
		t.Error(err)
	}
}

func TestOnlyAKeptTunnelOutlastsItsLease(t *testing.T) {
	t.Parallel()
	server, kept, stranger := listen(t, Config{}), start(t, Config{}), start(t, Config{})
	// Without heartbeats, the stranger's would end earlier and for another reason.
	server.driver.tunnelServer.lease = seam.TunnelSilence + serverHeartbeat
	server.queue(seam.ServeTunnels{On: true})
	server.driver.Run(server)
	server.settle()
	carrier := enter(kept, server)
	enter(stranger, server)
	renewal := time.AfterFunc(seam.TunnelSilence/2, func() { server.do(seam.KeepTunnel{Carrier: carrier}) })
	defer renewal.Stop()
	expectError(t, await[seam.Tunnelled](stranger).Err, "closed by its server")
	exchange(kept, server)
}

func TestServerEndsATunnelThatBringsAnythingButPackets(t *testing.T) {
	server, record := startServer(t, Config{}), appendRecord(nil, []byte("packet"))
	for _, message := range [][]byte{record[:len(record)-1], bytes.Repeat(record, maxTunnelMessage/len(record)+1)} {
		socket, _ := openRaw(t, server, nil, tunnelProtocol)
		began := time.Now()
		_ = socket.WriteMessage(websocket.BinaryMessage, message)
		if err := (tunnelWire{socket: socket, silence: patience}).receive(func([]byte) {}); time.Since(began) >= seam.TunnelLease {
			t.Errorf("%d bytes ended it after %v with %v", len(message), time.Since(began), err)
		}
	}
}

func TestPacketQueueBatchesAndDropsTheOldest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 1000
		q := newPacketQueue()
		for i := range maxQueuedPackets + 2 {
			q.push(bytes.Repeat([]byte{byte(i)}, size), seam.Chat)
		}
		if got := q.take(new(trafficCounter)); len(got) != maxTunnelMessage/(recordHeader+size)*(recordHeader+size) || got[recordHeader] != 2 {
			t.Errorf("got %d bytes, from packet %d on", len(got), got[recordHeader])
		}
		advance(maxPacketAge + time.Millisecond)
		if got := q.take(new(trafficCounter)); got != nil {
			t.Errorf("%d stale bytes were kept", len(got))
		}
	})
}
