package lan

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// ignoreOtherGroups undoes Linux's habit of giving a socket every group that any program has joined on its port.
func ignoreOtherGroups(network string, socket syscall.RawConn) error {
	level, option := unix.IPPROTO_IP, unix.IP_MULTICAST_ALL
	if network == "udp6" {
		level, option = unix.IPPROTO_IPV6, unix.IPV6_MULTICAST_ALL
	}
	return socket.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), level, option, 0) // Sandboxes and old kernels lack it, and unicast must work there.
	})
}
