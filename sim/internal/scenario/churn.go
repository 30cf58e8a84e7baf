package scenario

import (
	"cmp"
	"time"
)

const (
	churnPeers    = 300
	churnSide     = 3000
	churnLoss     = 0.05
	churnDuration = 220 * time.Second
	// churnEvery is how often one peer leaves and another joins.
	churnEvery   = time.Second
	churnCrashAt = 90 * time.Second
)

// churnFaults fall on multiples of churnEvery, before the leaving and joining of that instant.
var churnFaults = []Fault{
	{At: churnCrashAt, Kind: Crash, Share: 0.3},
	{At: 150 * time.Second, Kind: Cut, Share: 0.5},
	{At: 170 * time.Second, Kind: Heal},
}

func buildChurn(options Options) (*Script, error) {
	script := newScript(options, churnPeers, churnDuration)
	script.CellSize, script.Entity, script.Loss = badumnaCellSize, badumnaEntity, churnLoss
	if err := script.checkSize(script.Peers + int(script.Duration/churnEvery)); err != nil {
		return nil, err
	}
	movement := wander{side: churnSide, speed: badumnaSpeed}
	for range script.Peers {
		script.Actors = append(script.Actors, movement.actor(script, options.Seed, 0))
	}
	joinBeforehand(script.Actors)
	for at := churnEvery; at < script.Duration; at += churnEvery {
		for _, fault := range churnFaults {
			if fault.Kind == Crash {
				fault.Share = cmp.Or(options.Crash, fault.Share)
			}
			if fault.At == at {
				script.Faults = append(script.Faults, fault)
			}
		}
		script.Faults = append(script.Faults, Fault{At: at, Kind: Leave})
		script.Actors = append(script.Actors, movement.actor(script, options.Seed, at))
	}
	if options.Crash > 0 {
		return script, script.checkCrash(churnCrashAt)
	}
	return script, nil
}
