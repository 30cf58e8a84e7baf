// Package facade is the API that a game links to keep a virtual world in step among its players'
// machines, with no game server.
//
// A game calls [Join] to get a [Node], and spawns on it the entities that it owns. Each frame it
// moves those, calls [Node.Poll] for what has happened, and draws [Node.Replicas]: the entities of
// other peers that its own can see.
//
// For action games, [Node.ReplicasAt] draws and judges the past, [Node.WorldTime] is a clock that all share, and [Entity.Attach]
// seats one entity on another. A [Property] has a type, [Entity.SetFor] and [Entity.EmitWithin] reach only some peers, and
// [Entity.SetBlob] holds what is large. [Node.Explain] says why an entity is not seen.
//
// Players talk with [Entity.Say], [Node.Whisper] and a [Group], and play matches in a [Room]. Entities change
// hands with [Entity.Give] and [Node.Claim]. [Node.Request] asks a studio's operator to decide something.
//
// Only Join and [Node.Close] wait for the network. Everything else returns at once, is safe from any
// goroutine, inside a loop over replicas too, and copies the bytes that it is given. A call that
// returns an error has changed nothing.
//
// # What a game may rely on
//
//  1. A node lists every unhidden remote entity of the same scene that is within the interest of one
//     of its own, plus the remote's radius, and none beyond 1.5 times that. One that hovers at the edge
//     appears once. Allow 3 s after a spawn or teleport, and 1 s for entities that close by more than a
//     quarter of that range a second.
//  2. Which replicas exist, and their properties, change only in Poll. Poses advance between calls.
//  3. [Appeared] comes first, with every property, and nothing follows [Vanished] but another Appeared.
//     These and [Changed] may be coalesced, and are never dropped. A game that stops polling costs
//     bounded memory; the other events that it lost are counted in [Missed].
//  4. Once an original rests, every replica comes to its exact pose and properties.
//  5. Reliable events and messages from one sender arrive once and in order while both stay in touch.
//     Earlier calls of [Entity.Set] show by then, and all arrive before a despawn that followed. A sender
//     that is too far ahead gets [ErrBusy]; a message that cannot be delivered, [Undelivered]. Events that
//     a receiver could not get within 12 s are counted in [Missed].
//  6. Those who see a node's entity see what it spawns close by within one trip.
//  7. A replica vanishes within 1 s of a despawn or Close on a working path, and otherwise within 8 s.
//     That of a Lasting entity stays if an heir takes over. That of a borrowed one stays for 9 s if its
//     borrower and its operator crash together.
//  8. All of this holds at coordinates up to ±10⁹, at any uptime, whatever the peers' clocks say, and
//     again within 10 s of a sleep, a restart or a change of address, and 15 s of a healed partition.
//     Only a ticket's expiry needs a roughly correct clock.
//  9. NaN, infinity, a negative radius or an oversized value is an error.
//
// [Entity.Ready] says that an entity's view is whole, and [ViewIncomplete] that it does not become so.
//
// The times are for round trips of up to 200 ms. Over longer ones, allow seven round trips for a first view (1) and
// two for a despawn (7). A node that is short of bandwidth can be later still. docs/limits.md has the cases.
//
// [Chat], [Group], [Room], [Entity.Give] and [EntityConfig] have the limits of chat, rooms and hand-overs.
//
// # In a crowd
//
// An entity with more neighbours than its node can keep links to, about a hundred on 1 Mbit/s, reaches
// all but its nearest watchers through other peers. So may one whose node is short of upstream. The promises
// are the same, and only their times are longer:
//
//   - A replica may take 5 s to appear (1).
//   - Far replicas are older by 400 ms and about two round trips. So is news of what their owners spawn (6) and despawn (7).
//   - Properties that change faster than the crowd can carry skip to their latest values, which may be seconds old (4).
//   - When a forwarder fails, what it carried is up to 8 s late. None of it is lost. An entity whose owner has died
//     just before stays for up to 10 s (7).
//   - An event waits for the earlier Sets and events of its sender's other entities only for the 32 that changed last (5).
//
// Each entity's properties and unreliable events then share about 45 kB a second divided by its neighbours, so keep fast state
// small. The peer that forwards an entity can falsify its poses, and delay or withhold the rest, but not alter that. Any peer can
// listen to what is forwarded, so give secrets to [Entity.SetFor].
//
// The package is built on the engine and the driver. It imports neither the simulator nor the operator, so a game links neither.
package facade
