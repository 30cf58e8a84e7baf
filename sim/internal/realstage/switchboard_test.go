package realstage

import (
	"net"
	"net/netip"
	"testing"
	"time"
)

func TestPacketsStopAtACutAndAfterACrash(t *testing.T) {
	var board switchboard
	open := func() (*line, net.PacketConn) {
		l := &line{board: &board}
		conn, err := l.listen(netip.MustParseAddrPort("127.0.0.1:0"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		return l, conn
	}
	farLine, far := open()
	receiverLine, receiver := open()
	nearLine, near := open()
	send := func(from net.PacketConn, text string) {
		if _, err := from.WriteTo([]byte(text), receiver.LocalAddr()); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(want string) {
		t.Helper()
		if err := receiver.SetReadDeadline(time.Now().Add(5 * time.Second)); err != nil {
			t.Fatal(err)
		}
		buffer := make([]byte, 64)
		if n, _, err := receiver.ReadFrom(buffer); err != nil || string(buffer[:n]) != want {
			t.Fatalf("got %q, %v; want %q", buffer[:n], err, want)
		}
	}

	board.cut([]*line{receiverLine, nearLine})
	send(far, "across the cut")
	send(near, "on one side")
	expect("on one side")

	board.cut(nil)
	nearLine.dead.Store(true)
	send(near, "after a crash")
	send(far, "after the heal")
	expect("after the heal")
	if got := farLine.first().String(); got != far.LocalAddr().String() {
		t.Errorf("the line is at %s, its socket at %s", got, far.LocalAddr())
	}
}
