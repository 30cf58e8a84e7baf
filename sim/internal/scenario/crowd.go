package scenario

import (
	"cmp"
	"time"
)

const (
	crowdPeers = 1000
	// The diagonal is within the interest, so that all see all.
	crowdSide  = 200
	crowdSpeed = 1.5
	// However many the peers are, they arrive over crowdArrivals, and stay crowdStay more.
	crowdArrivals = 60 * time.Second
	crowdStay     = 60 * time.Second
	crowdGrace    = 5 * time.Second
)

var crowdEntity = Entity{Interest: 300, Tolerance: 0.1, NameBytes: 16}

func buildCrowd(options Options) (*Script, error) {
	peers := cmp.Or(options.Peers, crowdPeers)
	crowd := arrivals{
		movement: wander{side: crowdSide, speed: crowdSpeed}, entity: crowdEntity,
		peers: peers, joinEvery: crowdArrivals / time.Duration(peers), stay: crowdStay,
	}
	script, err := crowd.build(options)
	if err != nil {
		return nil, err
	}
	script.Grace = crowdGrace
	return script, nil
}
