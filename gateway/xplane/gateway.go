package xplane

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/gateway/dis"
	"github.com/throng/throng/gateway/dis/pdu"
	"github.com/throng/throng/gateway/globe"
	"github.com/throng/throng/gateway/view"
)

const (
	// Kind is that of an aircraft in the world. A game's entity of this kind shows in X-Plane too.
	Kind = "aircraft"
	// MaxAircraft is how many others X-Plane can show.
	MaxAircraft = 19
	// StepEvery is how often Step should be called. X-Plane does not carry an aircraft on between packets.
	StepEvery = time.Second / 30

	positionsPerSecond = 20
	// X-Plane forgets a request when it restarts, so it is asked again whenever it has been silent this long.
	askEvery = 2 * time.Second
	timeOut  = 12 * time.Second
	// DATA gives places in single precision, which is about half a metre.
	tolerance, angleTolerance = 0.25, 0.02
	// An aircraft that is this many metres from where it was heading has been put elsewhere by its pilot.
	jump = 1000
)

// Config describes a gateway.
type Config struct {
	Frame globe.Frame
	Scene string
	// Interest is how far the aircraft sees.
	Interest float64
	// Name, Type and Force are how others see the aircraft.
	Name  string
	Type  pdu.EntityType
	Force uint8
	// Version is X-Plane's major one, from 9 to 12, which decides the rows of DATA.
	Version int
	// Aircraft is how many others X-Plane has loaded, up to MaxAircraft.
	Aircraft int
	// Send gives X-Plane a datagram.
	Send func(datagram []byte)
}

// Stats counts datagrams, but for the first two.
type Stats struct {
	// Flying says that the user's aircraft is in the world, and Shown counts the others in X-Plane.
	Flying bool
	Shown  int
	// Bad are short, long or out of range. Unknown are of another kind, or have no row that is read.
	In, Out, Bad, Unknown uint64
	// OtherFrame counts entities that were left out, since their gateway has another Frame.
	OtherFrame uint64
}

// A Gateway is safe from any goroutine. It polls its node, and uses that node's clock.
type Gateway struct {
	config Config
	node   *facade.Node

	mu     sync.Mutex
	stats  Stats
	flight flight
	// Nil until X-Plane has said where it is.
	own               *facade.Entity
	placedAt, askedAt time.Time
	// RPOS is more exact, so DATA is not read while that comes.
	positionAt time.Time
	traffic    traffic
}

// New returns a gateway that waits for Receive and Step.
func New(node *facade.Node, config Config) (*Gateway, error) {
	switch {
	case config.Send == nil || config.Frame == globe.Frame{}:
		return nil, fmt.Errorf("%w: a gateway needs Config.Send and Config.Frame", facade.ErrInvalid)
	case config.Version < 9 || config.Version > 12:
		return nil, fmt.Errorf("%w X-Plane version %d: give 9, 10, 11 or 12", facade.ErrInvalid, config.Version)
	case config.Aircraft < 0 || config.Aircraft > MaxAircraft:
		return nil, fmt.Errorf("%w number of aircraft %d: give 0 to %d", facade.ErrInvalid, config.Aircraft, MaxAircraft)
	case !(config.Interest > 0 && config.Interest <= node.CellSize()):
		return nil, fmt.Errorf("%w interest %g: give metres, up to the world's cell size of %g", facade.ErrInvalid, config.Interest, node.CellSize())
	case len(config.Name) > facade.MaxNameSize || len(config.Scene) > facade.MaxNameSize:
		return nil, fmt.Errorf("%w name or scene: give at most %d bytes", facade.ErrInvalid, facade.MaxNameSize)
	}
	return &Gateway{config: config, node: node, traffic: newTraffic(config.Aircraft)}, nil
}

// Receive takes a datagram from X-Plane. The node sends on only what its peers could not foresee.
func (g *Gateway) Receive(datagram []byte) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now, next := g.node.Now(), g.flight
	if !g.positionAt.IsZero() && now.Sub(g.positionAt) >= askEvery {
		// RPOS has stopped, and DATA may bring no rates to replace its last.
		next.velocity, next.rates, g.positionAt = r3.Vec{}, r3.Vec{}, time.Time{}
		g.flight = next
	}
	told, err := next.read(datagram, g.config.Version)
	exact := bytes.HasPrefix(datagram, []byte("RPOS"))
	switch {
	case errors.Is(err, errBad):
		g.stats.Bad++
		return
	case told == news{}:
		g.stats.Unknown++
		return
	case exact:
		if g.positionAt = now; next.place == g.flight.place && next.attitude == g.flight.attitude {
			next.velocity, next.rates = r3.Vec{}, r3.Vec{} // It is paused, with the speed that it will go on at.
		}
	case now.Sub(g.positionAt) < askEvery:
		g.stats.In++
		return
	}
	if told.place {
		if err := g.fly(next.motion()); err != nil {
			g.stats.Bad++
			return
		}
		g.placedAt = now
	}
	g.flight, g.stats.In = next, g.stats.In+1
}

func (g *Gateway) fly(m globe.Motion) (err error) {
	switch pose := g.config.Frame.Pose(m); {
	case g.own == nil:
		properties := map[string][]byte{
			dis.NameProperty: []byte(cmp.Or(g.config.Name, Kind)), dis.TypeProperty: []byte(g.config.Type.String()), dis.ForceProperty: fmt.Append(nil, g.config.Force),
		}
		dis.NoteFrame(properties, g.config.Frame)
		g.own, err = g.node.Spawn(facade.EntityConfig{
			Scene: g.config.Scene, Kind: Kind, Pose: pose, Interest: g.config.Interest, Tolerance: tolerance, AngleTolerance: angleTolerance, Properties: properties,
		})
		return err
	case r3.Norm(r3.Sub(r3.Vec(pose.Position), r3.Vec(g.own.Replica().Pose.Position))) > jump:
		return g.own.Teleport(g.config.Scene, pose)
	default:
		return g.own.Move(pose)
	}
}

// Step moves the other aircraft in X-Plane.
func (g *Gateway) Step() {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.node.Now()
	if now.Sub(g.positionAt) >= askEvery && now.Sub(g.askedAt) >= askEvery {
		g.askedAt = now
		g.send(askForPositions(positionsPerSecond))
	}
	if g.own != nil && now.Sub(g.placedAt) > timeOut {
		_ = g.own.Despawn() // It fails only if the node has been closed.
		g.own, g.flight = nil, flight{}
	}
	for _, event := range g.node.Poll() {
		if e, appeared := event.(facade.Appeared); appeared && !dis.InFrame(e.Replica, g.config.Frame) {
			g.stats.OtherFrame++
		}
		g.traffic.hear(event, g.config.Frame)
	}
	g.traffic.choose(g.node, g.own)
	g.traffic.place(g.node, g.config.Frame, g.send)
}

// Close takes the other aircraft away, and stops X-Plane's sending. It leaves the node running.
func (g *Gateway) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.traffic.choose(g.node, nil)
	g.traffic.place(g.node, g.config.Frame, g.send)
	g.send(askForPositions(0))
}

func (g *Gateway) send(datagram []byte) {
	g.stats.Out++
	g.config.Send(datagram)
}

// Stats returns the counts since the start.
func (g *Gateway) Stats() Stats {
	g.mu.Lock()
	defer g.mu.Unlock()
	stats := g.stats
	stats.Flying, stats.Shown = g.own != nil, g.traffic.shown()
	return stats
}

// Sightings returns the user's aircraft and all that it sees, on the ground too.
func (g *Gateway) Sightings() (all []view.Sighting) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.own == nil {
		return nil
	}
	for i, r := range slices.AppendSeq([]facade.Replica{g.own.Replica()}, g.node.Replicas()) {
		if state, ok := dis.Describe(r); ok && dis.InFrame(r, g.config.Frame) {
			s := dis.SightingOf(r, state, g.config.Frame)
			s.Own = i == 0
			all = append(all, s)
		}
	}
	return all
}
