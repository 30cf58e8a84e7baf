// Package cores shares independent jobs among the processor's cores.
//
// It imports nothing of Throng.
package cores

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Waking another core takes about as long as this many small jobs.
const jobsPerCore = 8

// Each calls job with every number below count, in any order, and returns when all are done.
func Each(count int, job func(i int)) {
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
			job(i)
		}
	}
	var helpers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), count/jobsPerCore) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
}
