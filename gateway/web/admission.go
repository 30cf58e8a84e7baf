package web

import (
	"maps"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/time/rate"

	"github.com/throng/throng/internal/addrquota"
)

// Each join costs the world handshakes and lookups, so clients that come and go are held to this many a second, and
// those of one address to half of it.
const joinRate = 10

var (
	full        = &closeReason{websocket.CloseTryAgainLater, "the bridge is full"}
	addressFull = &closeReason{websocket.CloseTryAgainLater, "the bridge has too many pages from this address"}
)

// admission decides which clients get a place.
type admission struct {
	places *addrquota.Quota
	joins  *rate.Limiter
	// Only the sources that have joined lately, so joinRate bounds their number.
	joinsOf map[addrquota.Source]*rate.Limiter
}

func newAdmission(config *Config) admission {
	return admission{
		places:  addrquota.New(config.MaxClients, config.MaxPerAddress),
		joins:   rate.NewLimiter(joinRate, config.MaxClients),
		joinsOf: map[addrquota.Source]*rate.Limiter{},
	}
}

// admit returns nil if the client has been given a place.
func (a *admission) admit(source addrquota.Source, now time.Time) *closeReason {
	own := a.joinsOf[source]
	if own == nil {
		own = rate.NewLimiter(joinRate/2, a.places.Most())
	}
	switch {
	case a.places.Full():
		return full
	case !a.places.Allows(source) || own.TokensAt(now) < 1:
		return addressFull
	case !a.joins.AllowN(now, 1):
		return full
	}
	maps.DeleteFunc(a.joinsOf, func(_ addrquota.Source, joins *rate.Limiter) bool {
		return joins.TokensAt(now) >= float64(joins.Burst())
	})
	own.AllowN(now, 1)
	a.joinsOf[source] = own
	a.places.Take(source)
	return nil
}
