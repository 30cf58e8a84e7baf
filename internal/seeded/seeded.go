// Package seeded makes the property tests of whichever package imports it repeat from run to run. To try other inputs, give `go
// test` the flag -rapid.seed=N, or 0 for a random seed. It imports nothing of Throng's.
package seeded

import (
	"flag"

	_ "pgregory.net/rapid" // It defines the flag.
)

func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}
