package dis

import (
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/gateway/dis/pdu"
	"github.com/throng/throng/gateway/globe"
)

// A carrier gives a place in the world to an issuer that has no Entity State, such as an aggregate or a radio that stands alone.
// Its PDUs go to those who see the carrier.
type carrier struct {
	*facade.Entity
	at                 r3.Vec
	arrivedAt, heardAt time.Time
}

// carrierOf returns the carrier of a PDU's issuer, or nil. A PDU that says where its issuer is moves the carrier, or makes it.
func (g *Gateway) carrierOf(now time.Time, p pdu.PDU) *carrier {
	issuer, _, _ := p.Names()
	k := named(p, issuer)
	c := g.events.carriers[k]
	at, located := p.IssuerLocation()
	switch {
	case !located || k.nobody:
		return c
	case c != nil:
		// A Move would have the node estimate a velocity, and carry it on through a minute of silence.
		if r3.Norm(r3.Sub(at, c.at)) > nearIssuer {
			c.at, c.arrivedAt = at, now
			g.count(c.Teleport(g.config.Scene, g.poseAt(at)))
		}
	case len(g.events.carriers) >= maxMarkers:
		g.stats.OverLimit++
		return nil
	default:
		entity, err := g.node.Spawn(facade.EntityConfig{Scene: g.config.Scene, Kind: markerKind, Pose: g.poseAt(at)})
		if g.count(err); err != nil {
			return nil
		}
		c = &carrier{Entity: entity, at: at, arrivedAt: now}
		g.events.carriers[k] = c
	}
	c.heardAt = now
	return c
}

func (g *Gateway) poseAt(at r3.Vec) facade.Pose {
	return g.config.Frame.Pose(globe.Motion{Position: at, Attitude: globe.Turn(r3.Vec{})})
}

func (g *Gateway) tendCarriers(now time.Time) {
	for k, c := range g.events.carriers {
		if now.Sub(c.heardAt) > longTimeOut {
			g.events.waiting = append(g.events.waiting, c.Despawn) // Its events go first.
			delete(g.events.carriers, k)
		}
	}
}
