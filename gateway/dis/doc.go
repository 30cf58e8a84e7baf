// Package dis joins a LAN of IEEE 1278.1 DIS simulators, called a site, to a world. It reads versions 5, 6 and 7,
// singly or in bundles. "throng gateway dis" runs it.
//
// It imports only facade and other packages of gateway, and opens no socket.
//
// # Entities
//
// An Entity State keeps its id, types, force, marking, appearance, capabilities and articulation. An Entity State
// Update changes a known entity.
//
//   - The source's gateway reckons each entity by its own algorithm, of all nine, from when the PDU arrived. Timestamps
//     only put overtaken PDUs in order, since some simulators never advance theirs.
//   - The far gateway sends a PDU when the LAN's reckoning would be off by 1 m or 3°, on any other change, and every
//     5 s. It gives no acceleration, and RPB in place of RVB, since simulators disagree on what an acceleration in body
//     axes includes.
//   - A jump of over 100 m, beyond what the entity travels in a second, reaches the far site as a jump. A shorter one
//     is a quick glide.
//   - An entity ends when it is deactivated, or has been silent for its time-out. When it ends or leaves a site's
//     range, that site is sent it deactivated.
//   - A site is the authority for its entities. While its LAN speaks for an id, it is sent no state or event from
//     another with that id, even if the other used it first.
//
// The time-out is 144 s for a ship or a submarine. In version 7 it is the same for a land vehicle and for anything at
// rest, unless that is seen to send heartbeats less than 12 s apart. For any other entity it is 12 s. Config.TimeOut
// sets one for all.
//
// # Events
//
// Other PDUs cross reliably and unchanged. Where one goes depends on what it names:
//
//   - One that is issued by an entity of the site, or names one as its munition, goes to the sites that see that
//     entity.
//   - An Attribute PDU for some of the site's entities goes to the sites that see them. Of those within 1 km of each
//     other, the first stands for all.
//   - One that names another site's entity as its target, or designates, tracks or jams it, goes to that site if the
//     sender sees the entity.
//   - A Start/Resume, a Stop/Freeze or an Acknowledge for an application, a site or all goes to the sites with an
//     entity of those applications that the sender sees.
//   - A Fire or a Detonation that is over 1 km from its issuer, or from an unknown or new one, goes to the sites that
//     see the place.
//   - One from an aggregate, or from a radio that belongs to no entity, goes to the sites that see the place in its
//     last Aggregate State or Transmitter PDU.
//   - Any other, such as a Comment to all, a minefield or the weather, goes nowhere. It counts in Stats.Unrouted.
//
// PDUs that go the same way keep their order, but for those that go to a place. A site finds a place as it finds an
// entity, usually within 3 s, and misses the PDU if that takes over 6 s.
//
// # Two gateways on a LAN
//
// A gateway marks each Entity State that it sends, in the other dead-reckoning parameters, whose first byte of zero
// tells simulators to ignore them. No gateway of the same world takes such a PDU, or an event that it has had from the
// world or from a gateway's address. Far sites therefore hear each entity and event once. A tool that rewrites those
// parameters and sends the PDU back defeats the mark.
//
// One gateway speaks to the LAN, and another takes over after 7 s of its silence. An event that the speaker leaves out
// is sent by another a second later. A gateway that starts beside a running one may tell the LAN of its own entities
// until it has heard each, and may repeat the Fires and Detonations of the last 6 s.
//
// # A game's entities
//
// They show at site 32000, with an application and an entity number hashed from their id, in exercise 1 or
// Config.Exercise. The body's x axis is its nose. These properties, as text, say how they look:
//
//	Property   Gives                                    Default
//	name       The marking, cut to 11 ASCII characters  The entity's kind
//	dis.type   The type, such as 1:2:225:1:3:0:0        Config.NativeType
//	dis.force  1 friendly, 2 opposing, 3 neutral        0
//
// A game sees a DIS entity with the kind "dis" and a name. [Describe] gives the rest. It should skip replicas of the
// kind "dis.event", which mark the place of a Fire, a Detonation, a radio or an aggregate.
//
// PDUs come as events and messages named "dis.pdu", whose data is a serial number of 8 bytes and then the PDU. A game
// may send them too. One is taken for a copy if its sender has sent the same number and PDU within 30 s, or if the same
// PDU has come from elsewhere in that time.
//
// # Limits
//
// What goes beyond these counts in Stats.OverLimit:
//
//   - 10,000 entities of the site, and 10,000 that it is shown.
//   - 4,096 events that wait for a slow site.
//   - 1,000 marked places, and 1,000 radios and aggregates with no entity.
//   - Config.Quota, which is what the world may put on the LAN: 5 MB/s by default, half for Entity States and half for
//     events. One peer gets a quarter of each. An event beyond it is dropped. An Entity State waits, and the latest is
//     sent.
//
// A PDU that is short, overlong, cut off, of another version or has a NaN counts in Stats.Bad. The good ones of its
// bundle are kept.
//
// A site with more than some hundreds of moving entities needs a node with more than the default upstream.
//
// DIS has no authentication, so anyone who can send to the gateway speaks for the site. Any peer of the world can put
// PDUs on the LAN, within the quota, as long as they claim none of the site's entities, and name an entity or are a
// Fire or a Detonation. Close the world to choose those peers.
//
// # Views
//
// [Gateway.Sightings] gives the site's entities and those that it sees. [view.Handler] serves them, coloured by force,
// but none near the earth's centre:
//
//	/world.kml     A network link for an earth browser, which reads /entities.kml every second
//	/entities.kml  A placemark for each entity. Ships, and vehicles, people and buildings of the land
//	               domain, are put on the browser's own surface
//	/live.html     The live scene in a web browser. The page fetches its viewer, X_ITE, from jsDelivr
//	/live.x3d      A scene for any viewer of X3D 4, which reads /figures.x3d five times a second
//	/scene.x3d     An X3D scene of the present moment, in metres
//
// The command serves these at --views, to anyone who can reach that port. Ask by an IP address or as localhost: it
// answers other host names with 403, against DNS rebinding.
package dis
