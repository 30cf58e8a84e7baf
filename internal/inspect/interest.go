package inspect

import (
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
)

// A Tier is a way of finding neighbours.
type Tier uint8

// The tiers. Auto is none of them: it leaves the choice to the node.
const (
	Auto Tier = iota
	InCell
	InRegion
	InGossip
	Tiers // How many there are.
)

func (t Tier) String() string { return [...]string{"auto", "cell", "bounded", "gossip"}[t] }

// Interest is the state of one node's interest management.
type Interest struct {
	Entities []Entity
	Cells    []Cell
	Regions  []Region
	Bundles  []Bundle
}

// An Entity is one of the node's own.
type Entity struct {
	ID       ident.EntityID
	Tier     Tier
	Crowded  bool
	Interest float64
	Hidden   bool
}

// A Cell is one that the node holds.
type Cell struct {
	Scene         string
	Centre        geom.Vec
	Subscriptions int
	// Copy says that it only stands by for the cell's server.
	Copy bool
}

// A Region is one that the node manages.
type Region struct {
	Scene           string
	Centre          geom.Vec
	Radius          float64
	Members, Guests int
}

// A Bundle is one that the node hears.
type Bundle struct {
	Forwarder                 ident.PeerID
	Members, Depth, Listeners int
	// Own counts the node's entities in it.
	Own int
}
