package main

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestAWebPortInUseIsAClearError(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = taken.Close() }()
	for _, line := range []string{"demo --listen", "gateway web --world w --listen 127.0.0.1:0 --web-listen"} {
		args := strings.Fields(line)
		status, _, stderr := call(t, append(args, taken.Addr().String())...)
		if status != exitFailure || !strings.Contains(stderr, "another address with "+args[len(args)-1]) {
			t.Errorf("%s: status %d, %s", line, status, stderr)
		}
	}
}

// A caller is a connection from an address.
type caller struct {
	net.Conn
	host   byte
	closed bool
}

func (c *caller) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, c.host), Port: 1} }

func (c *caller) Close() error {
	c.closed = true
	return nil
}

func TestOneAddressCannotHoldAllConnections(t *testing.T) {
	hook := shareConnections(4)
	connect := func(host byte, kept bool) *caller {
		t.Helper()
		c := &caller{host: host}
		if hook(c, http.StateNew); c.closed == kept {
			t.Errorf("host %d: closed is %v", host, c.closed)
		}
		return c
	}
	first := connect(1, true)
	hook(connect(1, true), http.StateIdle)
	hook(connect(1, false), http.StateClosed)
	connect(1, false)
	connect(2, true)
	hook(first, http.StateClosed)
	connect(1, true)
}

func TestALongDownloadIsNotCutOff(t *testing.T) {
	const part, parts = 32 << 10, 3
	server := httptest.NewUnstartedServer(nil)
	server.Config = webServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for range parts {
			_, _ = w.Write(make([]byte, part))
			time.Sleep(2 * server.Config.WriteTimeout)
		}
	}), slog.New(slog.DiscardHandler))
	server.Config.WriteTimeout = 20 * time.Millisecond
	server.Start()
	defer server.Close()
	answer, err := server.Client().Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = answer.Body.Close() }()
	if size, err := io.Copy(io.Discard, answer.Body); size != part*parts || err != nil {
		t.Errorf("%d bytes came: %v", size, err)
	}
}
