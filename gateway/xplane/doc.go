// Package xplane flies an X-Plane user's aircraft in a world, and puts the nearest other aircraft into X-Plane. "throng
// gateway xplane" runs it. It is tested against packets, and not against X-Plane itself.
//
// It imports only facade and other packages of gateway, and opens no socket.
//
// # The user's aircraft
//
// The gateway asks X-Plane for RPOS 20 times a second. Without RPOS it reads DATA, if X-Plane is set to send it the
// rows for position and for pitch, roll and heading. Config.Version says which rows those are. While Stats.Flying is
// false, no position has come from X-Plane. Neither packet is authenticated, so anyone who can send to the gateway
// speaks for the simulator.
//
// Other peers are sent only what their dead reckoning cannot foresee. The aircraft leaves the world after 12 s of
// silence, and comes back with a new DIS id.
//
// # Other aircraft
//
// The nearest ones, up to Config.Aircraft, go to X-Plane by VEHX 30 times a second. X-Plane must have that many loaded,
// and draws its own models for them. An aircraft is a DIS platform of the air domain, or an entity of the kind
// "aircraft". VEHX cannot remove one, so a free one is parked at 89° south.
//
// [Gateway.Sightings] feeds the same views as a DIS gateway does. Package [dis] lists their routes.
package xplane
