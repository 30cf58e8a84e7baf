package natlab

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// onHost lets the test open sockets of its own on a host, where they then stay.
func (l *lab) onHost(host string, open func() error) {
	l.t.Helper()
	runtime.LockOSThread()
	home, homeErr := os.Open("/proc/thread-self/ns/net")
	away, awayErr := os.Open("/run/netns/" + l.prefix + "-" + host)
	if err := errors.Join(homeErr, awayErr); err != nil {
		l.t.Fatal(err)
	}
	if err := unix.Setns(int(away.Fd()), unix.CLONE_NEWNET); err != nil {
		l.t.Fatal(err)
	}
	if err := errors.Join(open(), unix.Setns(int(home.Fd()), unix.CLONE_NEWNET), home.Close(), away.Close()); err != nil {
		l.t.Fatal(err)
	}
	runtime.UnlockOSThread()
}

// listen takes a TCP port of a host until the test ends.
func (l *lab) listen(host string) (listener net.Listener) {
	l.t.Helper()
	address := l.address(host).String() + ":0"
	l.onHost(host, func() (err error) {
		listener, err = net.Listen("tcp", address)
		return err
	})
	l.t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func (l *lab) dial(host, address string) (conn *net.TCPConn) {
	l.t.Helper()
	l.onHost(host, func() error {
		opened, err := net.DialTimeout("tcp", address, patience)
		conn, _ = opened.(*net.TCPConn)
		return err
	})
	l.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// get returns a web server's whole answer, with its headers.
func (l *lab) get(host, address, path string) string {
	l.t.Helper()
	conn := l.dial(host, address)
	deadlineErr := conn.SetDeadline(time.Now().Add(patience))
	_, writeErr := fmt.Fprintf(conn, "GET %s HTTP/1.0\r\nHost: %s\r\n\r\n", path, address)
	answer, readErr := io.ReadAll(conn)
	if err := errors.Join(deadlineErr, writeErr, readErr, conn.Close()); err != nil {
		l.t.Fatal(err)
	}
	return string(answer)
}
