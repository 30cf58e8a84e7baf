package facade

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/replication"
)

const (
	defaultAngleTolerance = 0.05
	// A packed rotation is off by up to this many radians.
	leastAngleTolerance = 0.002
	// Keeps the time between two poses within a time.Duration.
	leastMaxRate = 1e-3
)

// EntityConfig describes a new entity. Distances are in the game's own units.
type EntityConfig struct {
	// Scene is where it is. Entities see only their own scene.
	Scene string
	// Kind tells other peers what to make of it. Throng does not read it.
	Kind string
	Pose Pose
	// Radius is that of its body, which can be seen from that much further. At most the cell size.
	Radius float64
	// Interest is how far it sees. 0: nothing, which is cheapest for a projectile. At most the cell size.
	Interest float64
	// Hidden makes it see but not be seen, as a spectator's camera.
	Hidden bool
	// Tolerance is how far a replica close by may stray before a new pose is sent. It doubles beyond
	// 400 times that distance, and again beyond 1,600. It is double for a crowd's forwarded poses. 0: 0.1.
	Tolerance float64
	// AngleTolerance is the same for rotation, in radians. 0: 0.05.
	AngleTolerance float64
	// MaxRate bounds the poses sent a second. 0: 20.
	MaxRate float64
	// Weight counts when the upstream is short: an entity of twice the weight is then updated twice as often.
	// It orders direct poses only, not those forwarded in a crowd. From 0.01 to 100. 0: 1.
	Weight float64
	// Claimable lets any peer take it; see Node.Claim.
	Claimable bool
	// StaysClaimable makes it Claimable, and again as soon as it has changed hands, as a ball is.
	StaysClaimable bool
	// Lasting makes it outlast its owner. When that leaves, or has been silent for about 4 s, one of the peers that see it gets
	// Acquired, and its replicas stay listed. An owner that comes back gets Released. It ends if the eight nearest of those
	// peers go within seconds of its owner, or most of them all. It cannot be Hidden.
	//
	// Those peers take their turns 0.8 s apart, the ones with its private properties first. The entity keeps the properties that its
	// heir had. It can have two owners for a while, as across a partition, and what the one that loses has done
	// with it meanwhile is dropped. An owner that was away for over 5 minutes may bring back one that has been despawned since. An
	// heir that cheats can take it at any time, and once it has changed hands so can any peer.
	Lasting bool
	// Properties are its first; see Entity.Set.
	Properties map[string][]byte
}

// Spawn makes an entity that this node owns.
func (n *Node) Spawn(config EntityConfig) (*Entity, error) {
	now := n.begin()
	defer n.end()
	if n.engine.Left() {
		return nil, n.errLeft()
	}
	blueprint, err := config.blueprint(n.cellSize())
	if err != nil {
		return nil, err
	}
	original, err := n.engine.Replicator().Spawn(now, blueprint)
	if err != nil {
		return nil, err
	}
	original.Claimable = config.Claimable || config.StaysClaimable
	return n.entityOf(original), nil
}

func (c *EntityConfig) blueprint(cellSize float64) (replication.Blueprint, error) {
	var entries []property.Entry
	for _, name := range slices.Sorted(maps.Keys(c.Properties)) {
		entries = append(entries, property.Entry{Name: name, Value: bytes.Clone(c.Properties[name])})
	}
	properties, propertiesErr := new(property.Set).With(entries...)
	if c.Lasting && c.Hidden {
		return replication.Blueprint{}, fmt.Errorf("%w: a Lasting entity cannot be Hidden, since it passes to a peer that sees it", ErrInvalid)
	}
	pose, poseErr := c.Pose.checked()
	return replication.Blueprint{
			Scene: c.Scene, Kind: c.Kind, Pose: pose, Radius: c.Radius, Interest: c.Interest, Hidden: c.Hidden,
			Tolerance:      max(cmp.Or(c.Tolerance, motion.DefaultTolerance), limits.MinTolerance),
			AngleTolerance: max(cmp.Or(c.AngleTolerance, defaultAngleTolerance), leastAngleTolerance),
			Interval:       time.Duration(float64(time.Second) / max(cmp.Or(c.MaxRate, motion.DefaultMaxRate), leastMaxRate)),
			Properties:     properties,
			Weight:         cmp.Or(c.Weight, 1),
			Lasting:        c.Lasting, StaysClaimable: c.StaysClaimable,
		}, cmp.Or(
			property.CheckName("Scene", c.Scene), property.CheckName("Kind", c.Kind), poseErr, propertiesErr,
			checkRadius("Radius", c.Radius, cellSize), checkRadius("Interest", c.Interest, cellSize),
			checkAmount("Tolerance", c.Tolerance, limits.MaxTolerance), checkAmount("AngleTolerance", c.AngleTolerance, math.MaxFloat64),
			checkAmount("MaxRate", c.MaxRate, math.MaxFloat64), checkWeight(cmp.Or(c.Weight, 1)),
		)
}

func checkAmount(what string, amount, limit float64) error {
	switch {
	case !geom.Between(amount, 0, math.MaxFloat64):
		return fmt.Errorf("%w: %s is %g, and must be a finite number that is not negative", ErrInvalid, what, amount)
	case amount > limit:
		// Whether such a number is too large or makes no sense is a matter of taste, so it is both.
		return fmt.Errorf("%w, %w: %s is %g, and the limit is %g", ErrInvalid, ErrTooLarge, what, amount, limit)
	}
	return nil
}

func checkWeight(weight float64) error {
	if !geom.Between(weight, limits.MinWeight, limits.MaxWeight) {
		return fmt.Errorf("%w: the weight is %g, and must be from %g to %g", ErrInvalid, weight, limits.MinWeight, limits.MaxWeight)
	}
	return nil
}

func checkRadius(what string, radius, cellSize float64) error {
	err := checkAmount(what, radius, cellSize)
	if err != nil && geom.Between(radius, 0, math.MaxFloat64) {
		return fmt.Errorf("%w, the world's cell size", err)
	}
	return err
}
