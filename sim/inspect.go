package sim

import (
	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
)

// An Inspection shows how a node finds its neighbours, and what it does for others. It is for tools and
// research: no game needs it. Its fields stay, but their values follow the engine from release to release.
type Inspection struct {
	// Tiers gives each of the node's entities as "cell", "bounded" or "gossip".
	Tiers   map[facade.EntityID]string
	Cells   []Cell
	Regions []Region
	// Bundles are those of a crowd that the node hears.
	Bundles []Bundle
}

// A Bundle is some entities whose news reaches a node through other peers.
type Bundle struct {
	Forwarder facade.PeerID
	// Members counts its entities, and Own those of them that are the node's.
	Members, Own int
	// Depth is the hops from the forwarder to the node, and Listeners counts those that the node passes it to.
	Depth, Listeners int
}

// A Cell is one that a node holds subscriptions for.
type Cell struct {
	Scene         string
	Centre        facade.Vec
	Subscriptions int
	// Copy says that the node only stands by for the cell's server.
	Copy bool
}

// A Region is one that a node manages.
type Region struct {
	Scene           string
	Centre          facade.Vec
	Radius          float64
	Members, Guests int
}

// Inspect describes a node, whether it runs on a Network or on real sockets.
func Inspect(node *facade.Node) Inspection {
	state := harness.Of(node).Interest()
	inspection := Inspection{Tiers: map[facade.EntityID]string{}}
	for _, entity := range state.Entities {
		var id facade.EntityID
		_ = id.UnmarshalBinary(entity.ID.Bytes()) // It has the right size.
		inspection.Tiers[id] = entity.Tier.String()
	}
	for _, c := range state.Cells {
		inspection.Cells = append(inspection.Cells, Cell{c.Scene, facade.Vec(c.Centre), c.Subscriptions, c.Copy})
	}
	for _, r := range state.Regions {
		inspection.Regions = append(inspection.Regions, Region{r.Scene, facade.Vec(r.Centre), r.Radius, r.Members, r.Guests})
	}
	for _, b := range state.Bundles {
		inspection.Bundles = append(inspection.Bundles, Bundle{facade.PeerID(b.Forwarder), b.Members, b.Own, b.Depth, b.Listeners})
	}
	return inspection
}
