// Package natlab tests Throng behind real NATs, which natlab.sh builds from Linux network namespaces.
// The script run starts the tests, and without it they skip.
//
// The package itself holds only the JSON that the tests exchange with the program in player.
package natlab

import (
	"net/netip"
	"time"

	"github.com/throng/throng/facade"
)

const (
	// World is the one that every lab plays in.
	World = "lab"
	// Interest is how far a player sees.
	Interest = 100
	// Frame is the pace of a player's loop, and so of its beats.
	Frame = 25 * time.Millisecond
)

// A Setup is a player's only argument.
type Setup struct {
	Name string  // The kind of its entity.
	X    float64 // Where that starts.
	// Circles has it run in a circle around the X axis.
	Circles bool
	// Frame replaces the constant, so that many players fit on few processors.
	Frame time.Duration
	// Forgets keeps nothing in its State of those who have gone, so that all that grows is the node's.
	Forgets bool

	Seeds                       []string
	RelayOnly, PortMapping, LAN bool
	PeerFile                    string
	Upstream                    int
	// For a closed world.
	Authority, KeyFile, Ticket string
}

// An Order is a line of a player's input. The player leaves when the input ends.
type Order struct {
	MoveTo   *float64
	Property string
	Event    string
	Message  string
	To       facade.PeerID `json:",omitzero"` // Of the message.
	// BeatSize starts a stream of numbered reliable events of so many bytes, one every Frame.
	BeatSize int
	// Weigh asks for new Holdings.
	Weigh bool
}

// A State is a line of a player's output. The first comes once it has joined.
type State struct {
	ID    facade.PeerID
	Addr  string
	Ready bool

	NAT        string
	Outside    netip.AddrPort
	PortMapped bool
	Tunnel     string
	Relaying   bool
	Relayed    uint64 // Bytes sent for others.

	Links       map[facade.PeerID]Link
	EverRelayed map[facade.PeerID]bool   // The peers to which it has had a relayed link.
	Others      map[string]Other         // By name: all that it has ever seen.
	Messages    map[facade.PeerID]string // The last from each.
	Undelivered []string

	Holdings Holdings `json:",omitzero"`
}

// Holdings are what a process keeps. The heap is in bytes, without garbage.
type Holdings struct{ Heap, Goroutines, Descriptors int }

// A Link is facade's, without what changes all the time.
type Link struct {
	Path  string
	Addr  netip.AddrPort
	Relay facade.PeerID `json:",omitzero"`
}

// An Other is what a player knows of another.
type Other struct {
	Visible  bool
	Vanished int // Times.
	X        float64
	Property string
	Event    string // The last, beats apart.

	Beats, BeatBytes int
	// Skips counts the beats that did not follow on from the one before.
	Skips int
	// LongestSilence is between two beats.
	LongestSilence time.Duration
}
