package dis

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/gateway/dis/pdu"
	"github.com/throng/throng/gateway/globe"
	"github.com/throng/throng/gateway/view"
)

// These suit exercises of tens of kilometres.
const (
	DefaultInterest = 50_000
	DefaultCellSize = 4 * DefaultInterest
)

const (
	// MaxEntities bounds those of the gateway's own site, and again those that it shows of others.
	MaxEntities = 10_000
	// StepEvery is how often Step should be called.
	StepEvery = 25 * time.Millisecond
)

// Config describes a gateway.
type Config struct {
	// World is the name of the node's. Gateways on one LAN know each other by it.
	World string
	Frame globe.Frame
	Scene string
	// Interest is how far the site sees from each of its entities, and from each of the places in Watch.
	Interest float64
	Watch    []globe.Place
	// Exercise is the only one to cross, in both directions. 0: all.
	Exercise uint8
	// Version is given to every Entity State that the gateway sends. 0: its source's, or 7.
	Version uint8
	// Bundle puts several PDUs in a datagram.
	Bundle bool
	// NativeType is for native entities that have no TypeProperty.
	NativeType pdu.EntityType
	// TimeOut is how long any of the site's entities may be silent. 0: as suits its kind.
	TimeOut time.Duration
	// Quota is how many bytes a second the world may put on the LAN. One peer gets a quarter. 0: DefaultQuota.
	Quota int
	// Send puts a datagram on the LAN.
	Send func(datagram []byte)
}

// Stats counts PDUs, but for the first two.
type Stats struct {
	// Own and Shown count the entities of this site, and those of others that it is being sent.
	Own, Shown int
	// StatesIn and EventsIn have come from the LAN and been taken, and StatesOut and EventsOut have been sent there.
	StatesIn, EventsIn, StatesOut, EventsOut uint64
	// Bad are short, long, cut off, of an unknown version or not finite, from either side.
	Bad uint64
	// Unrouted name no entity that leads anywhere, or are of a type that names none.
	Unrouted uint64
	// OtherExercise have been filtered, and Echoes are this gateway's or another's own output.
	OtherExercise, Echoes uint64
	// Conflicts claim an entity that is another site's, and OverLimit have found no room.
	Conflicts, OverLimit uint64
	// Lost were for a target that could not be reached, or came while Step was not being called.
	Lost uint64
	// OtherFrame counts entities, and changes of them, that were left out since their gateway has another Frame.
	OtherFrame uint64
}

// A Gateway is safe from any goroutine. It polls its node, and uses that node's clock.
type Gateway struct {
	config Config
	node   *facade.Node

	mu     sync.Mutex
	stats  Stats
	site   site
	remote remote
	events eventQueue
	loops  loops
	// What peers may still put on the LAN.
	stateQuota, eventQuota quota
	// The bundle that is being filled.
	outgoing []byte
}

// New returns a gateway that waits for Receive and Step.
func New(node *facade.Node, config Config) (*Gateway, error) {
	switch {
	case config.World == "" || config.Send == nil || config.Frame == globe.Frame{}:
		return nil, fmt.Errorf("%w: a gateway needs Config.World, Config.Send and Config.Frame", facade.ErrInvalid)
	case config.Version != 0 && (config.Version < pdu.OldestVersion || config.Version > pdu.NewestVersion):
		return nil, fmt.Errorf("%w DIS version %d: give 5, 6 or 7", facade.ErrInvalid, config.Version)
	case config.TimeOut != 0 && config.TimeOut < time.Second:
		return nil, fmt.Errorf("%w time-out %v: give a second or more", facade.ErrInvalid, config.TimeOut)
	case config.Quota != 0 && config.Quota < MinQuota:
		return nil, fmt.Errorf("%w quota %d: give at least %d bytes a second", facade.ErrInvalid, config.Quota, MinQuota)
	case !(config.Interest > 0 && config.Interest <= node.CellSize()):
		return nil, fmt.Errorf("%w interest %g: give metres, up to the world's cell size of %g", facade.ErrInvalid, config.Interest, node.CellSize())
	}
	for _, place := range config.Watch {
		pose := config.Frame.Pose(globe.Motion{Position: place.Geocentric(), Attitude: place.Level()})
		if _, err := node.Spawn(facade.EntityConfig{Scene: config.Scene, Pose: pose, Interest: config.Interest, Hidden: true}); err != nil {
			return nil, err
		}
	}
	half := float64(cmp.Or(config.Quota, DefaultQuota)) / 2
	return &Gateway{
		config: config, node: node, site: newSite(), remote: newRemote(), events: eventQueue{carriers: map[key]*carrier{}}, loops: newLoops(config.World, node.ID()),
		stateQuota: newQuota(half), eventQuota: newQuota(half),
	}, nil
}

// Receive takes a datagram from the LAN, and keeps none of it.
func (g *Gateway) Receive(datagram []byte, from netip.AddrPort) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.node.Now()
	for p, err := range pdu.Split(datagram) {
		switch {
		case err != nil:
			g.stats.Bad++
		case !g.admits(p.Exercise()):
			g.stats.OtherExercise++
		case g.loops.echoes(now, p, from):
			g.stats.Echoes++
		case isState(p):
			g.takeState(now, p)
		default:
			g.takeEvent(now, p)
		}
	}
}

func isState(p pdu.PDU) bool {
	return p.Type() == pdu.TypeEntityState || p.Type() == pdu.TypeEntityStateUpdate
}

func (g *Gateway) admits(exercise uint8) bool { return exercise == cmp.Or(g.config.Exercise, exercise) }

// Step moves the site's entities on, and tells the LAN what the world has done.
func (g *Gateway) Step() {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.node.Now()
	g.sendWaiting(now)
	g.tendSite(now)
	g.tendCarriers(now)
	for _, event := range g.node.Poll() {
		switch e := event.(type) {
		case facade.Appeared:
			if data := e.Replica.Property(eventProperty); e.Replica.Kind == markerKind && len(data) > 0 {
				g.relayEvent(now, e.Replica.Owner, data)
			}
			g.follow(now, e.Replica)
		case facade.Changed:
			g.follow(now, e.Replica)
		case facade.Vanished:
			g.drop(now, e.Replica)
		case facade.Emitted:
			if e.Name == EventName {
				g.relayEvent(now, e.Replica.Owner, e.Data)
			}
		case facade.Received:
			if e.Name == EventName {
				g.relayEvent(now, e.From, e.Data)
			}
		case facade.Undelivered:
			g.stats.Lost++
		case facade.Missed:
			g.stats.Lost += uint64(e.Count)
		}
	}
	g.releaseHeld(now)
	g.refresh(now)
	g.loops.expire(now)
	g.stateQuota.expire(now)
	g.eventQuota.expire(now)
	g.flush()
}

// Close tells the LAN that the other sites' entities are gone. It leaves the node running.
func (g *Gateway) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for replica := range g.node.Replicas() {
		g.drop(g.node.Now(), replica)
	}
	g.flush()
}

func (g *Gateway) send(p pdu.PDU) {
	if g.config.Bundle {
		var fits bool
		if g.outgoing, fits = pdu.Bundle(g.outgoing, p); fits {
			return
		}
	}
	if g.flush(); g.config.Bundle {
		g.outgoing = append(g.outgoing, p...)
	} else {
		g.config.Send(p)
	}
}

func (g *Gateway) flush() {
	if len(g.outgoing) > 0 {
		g.config.Send(g.outgoing)
		g.outgoing = nil
	}
}

// count is for what the node has refused.
func (g *Gateway) count(err error) {
	if errors.Is(err, facade.ErrTooLarge) && !errors.Is(err, facade.ErrInvalid) {
		g.stats.OverLimit++
	} else if err != nil {
		g.stats.Bad++
	}
}

// Stats returns the counts since the start.
func (g *Gateway) Stats() Stats {
	g.mu.Lock()
	defer g.mu.Unlock()
	stats := g.stats
	stats.Own, stats.Shown = len(g.site.entities), len(g.remote.shown)
	return stats
}

// Sightings returns the site's own entities and those that it is shown, by name.
func (g *Gateway) Sightings() (all []view.Sighting) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.node.Now()
	for _, e := range g.site.entities {
		all = append(all, view.Sighting{
			Name: nameOf(e.state), Force: e.state.Force, Own: true, Grounded: e.state.Type.IsGrounded(), Motion: e.state.Reckon(now.Sub(e.heardAt)),
		})
	}
	for _, f := range g.remote.shown {
		if replica, listed := g.node.Replica(f.id); listed {
			all = append(all, SightingOf(replica, f.state, g.config.Frame))
		}
	}
	slices.SortFunc(all, func(a, b view.Sighting) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Position.X, b.Position.X))
	})
	return all
}

// SightingOf takes a replica with what Describe says of it. A native entity keeps its whole name.
func SightingOf(r facade.Replica, state *pdu.EntityState, frame globe.Frame) view.Sighting {
	const longestName = 100
	name := cmp.Or(string(r.Property(NameProperty)), nameOf(state))
	// The type that a game's entity gets by default says nothing of whether it flies.
	grounded := state.Type.IsGrounded() && (r.Kind == Kind || len(r.Property(TypeProperty)) > 0)
	return view.Sighting{Name: fmt.Sprintf("%.*s", longestName, name), Force: state.Force, Grounded: grounded, Motion: frame.Motion(r.Pose)}
}
