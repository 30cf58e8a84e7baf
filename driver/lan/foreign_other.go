//go:build !linux

package lan

import "syscall"

// ignoreOtherGroups has nothing to do where a socket gets only the groups that it has joined.
func ignoreOtherGroups(string, syscall.RawConn) error { return nil }
