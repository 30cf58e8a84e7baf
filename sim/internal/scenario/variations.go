package scenario

import (
	"math"
	"time"
)

const (
	// A slow peer has 128 kbit/s up, and the pairs that it is in have longer to find each other.
	slowUpstream = 16_000
	slowGrace    = 10 * time.Second
	// VolunteerRate is a volunteer's bytes a second each way: 100 Mbit/s.
	VolunteerRate = 12_500_000
	// Below leastUpstream a single handshake takes seconds, and mostUpstream is 80 Gbit/s.
	leastUpstream, mostUpstream = 4000, 10_000_000_000
	maxVolunteers               = 1000
	// crashAfterArrivals lets the last newcomer settle before a crash.
	crashAfterArrivals = 20 * time.Second
)

func (o Options) checkVariations() error {
	switch {
	case o.Upstream != 0 && (o.Upstream < leastUpstream || int64(o.Upstream) > mostUpstream):
		return invalid("upstream %d: give bytes a second from %d to %d, such as 125000 for 1 Mbit/s", o.Upstream, leastUpstream, int64(mostUpstream))
	case !(o.Slow >= 0 && o.Slow <= 1):
		return invalid("share of slow peers %g: give one from 0 to 1, such as 0.33 for a third", o.Slow)
	case o.Slow > 0 && o.Upstream != 0 && o.Upstream <= slowUpstream:
		return invalid("upstream %d beside slow peers, who have %d: give more, or leave one of them out", o.Upstream, slowUpstream)
	case o.Volunteers < 0 || o.Volunteers > maxVolunteers:
		return invalid("number of volunteers %d: give 0 to %d", o.Volunteers, maxVolunteers)
	case !(o.Crash >= 0 && o.Crash <= 1):
		return invalid("share that crashes %g: give one from 0 to 1, such as 0.1 for 10%%", o.Crash)
	}
	return nil
}

// connect gives the players their upstream, and has the volunteers join before them.
func (s *Script) connect(options Options) {
	slow := int(math.Round(options.Slow * float64(len(s.Actors))))
	for rank, i := range Random(options.Seed, "slow", 0).Perm(len(s.Actors)) {
		actor := &s.Actors[i]
		actor.Upstream, actor.Grace = options.Upstream, s.Grace
		if rank < slow {
			actor.Slow, actor.Upstream, actor.Grace = true, slowUpstream, slowGrace
		}
	}
	settled := s.Start() - LeadInRest
	for left := options.Volunteers; left > 0; left-- {
		s.Volunteers = append(s.Volunteers, settled-time.Duration(left)*leadInJoinEvery)
	}
}

// crashAfterLastArrival adds the crash that the options ask for, if any.
func (s *Script) crashAfterLastArrival(options Options) error {
	if options.Crash == 0 {
		return nil
	}
	at := crashAfterArrivals
	if len(s.Actors) > 0 {
		at += s.Actors[len(s.Actors)-1].Join
	}
	s.Faults = append(s.Faults, Fault{At: at, Kind: Crash, Share: options.Crash})
	return s.checkCrash(at)
}

func (s *Script) checkCrash(at time.Duration) error {
	if at >= s.Duration {
		return invalid("duration %v: the crash comes at %v, so give a longer one", s.Duration, at)
	}
	return nil
}
