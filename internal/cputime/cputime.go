// Package cputime reads how much processor time the process has used. It imports nothing of Throng's.
package cputime

import "time"

// Used counts both user and system time. It is zero where the system does not tell.
func Used() time.Duration { return used() }
