// The types that the other parts share.

/** @import {Entity} from "./entity.js" */
/** @import {Replica} from "./replica.js" */
/** @import {Room} from "./room.js" */
/** @import {ThrongError, Typed} from "./values.js" */

/** @typedef {{x: number, y: number, z: number}} Vec */
/** @typedef {{x: number, y: number, z: number, w: number}} Quat */
/** @typedef {{position: Vec, velocity: Vec, rotation: Quat}} Pose Velocity is in units a second. */
/** @typedef {{position: Partial<Vec>, velocity?: Partial<Vec>, rotation?: Quat}} PoseInit A velocity that is left out is estimated. */
/** @typedef {Uint8Array<ArrayBuffer>} Bytes */
/** @typedef {null | boolean | number | string | Uint8Array | unknown[] | {[key: string]: unknown}} Value The same as a typed property in Go. {x, y, z} is a Vec. */
/** @typedef {string | Uint8Array | Typed | Exclude<Value, null>} Data Text and bytes travel as they are, and textOf reads the first. All else is a typed Value. */
/** @typedef {{unreliable?: boolean}} Delivery */
/** @typedef {"invalid" | "too-large" | "busy" | "not-found" | "not-owner" | "refused" | "unreachable" | "closed" | "full" | "failed" | "offline"} Code */
/** @typedef {{id: string, name: string, host: string, members: number, capacity: number}} RoomInfo */
/** @typedef {{peer: string, path: "direct" | "relayed" | "tunnelled", roundTrip: number, loss: number}} Link The round trip is in seconds. */
/** @typedef {"proximity" | "private" | "group"} Scope */
/** @typedef {"out of range" | "despawned" | "owner left" | "owner lost" | "owned" | "offline"} Departure */

/**
 * @typedef {object} PeerOptions For a peer that runs in the page.
 * @property {string} world Peers of different worlds never meet.
 * @property {string[]} seeds Each is a host:port, the URL of a peer list, or a multiaddr with an IP address. A page from HTTPS needs one of the last two.
 * @property {string} [version] The game's own. A peer with another is refused, unless each lists the other's as compatible.
 * @property {string[]} [compatible] "1.*" stands for all that start with "1.".
 * @property {Uint8Array} [key] 32 secret bytes, which keep the peer's id from visit to visit. Two tabs must not share them.
 * @property {string} [authority] The public key of a closed world's.
 * @property {(id: string) => Promise<string>} [ticket] Gets this peer's ticket to that world, as from a login service.
 * @property {string[]} [operators] The ids of the peers that may answer requests.
 * @property {number} [upstream] The most bytes to send in a second: 125,000.
 * @property {number} [downstream] What peers are asked to keep within together: 1,250,000.
 * @property {number} [speedLimit] Replicas that go faster stand still.
 * @property {boolean} [acceptGifts] Other peers may hand this one entities.
 * @property {boolean} [relayOnly] Everything goes through a seed, so that no other peer learns this one's address.
 * @property {boolean} [log] The node says what it does in the console.
 */

/**
 * @typedef {object} EntityConfig Distances are in the game's own units.
 * @property {string} [scene] Entities see only their own scene.
 * @property {string} [kind] Tells other peers what to make of it.
 * @property {PoseInit} [pose]
 * @property {number} [interest] How far it sees, up to the world's cell size. Without it, it sees nothing.
 * @property {number} [radius] Its body can be seen from that much further.
 * @property {boolean} [hidden] It sees but is not seen, as a spectator.
 * @property {number} [tolerance] How far its replicas may stray before a new pose is sent: 0.1.
 * @property {number} [maxRate] The most poses to send in a second: 20.
 * @property {number} [weight] Its share of a short upstream, from 0.01 to 100: 1.
 * @property {boolean} [claimable] Any peer may take it.
 * @property {boolean} [staysClaimable] And again once it has changed hands, as a ball.
 * @property {boolean} [lasting] When its owner goes, a peer that sees it takes over.
 * @property {Record<string, Data>} [properties]
 */

/**
 * @typedef {object} Events
 * @property {{online: boolean, retrying: boolean, reason: string}} status The peer has entered its world, or lost it.
 * @property {{replica: Replica}} appeared
 * @property {{replica: Replica, reason: Departure}} vanished
 * @property {{replica: Replica, name: string, data: Bytes | undefined, value: Value | undefined}} changed The value is undefined unless the data is typed.
 * @property {{replica: Replica}} owner It has been handed to another peer.
 * @property {{replica: Replica, name: string, data: Bytes, value: Value | undefined, age: number}} emitted The age is in seconds.
 * @property {{from: string, entity: Entity | undefined, name: string, data: Bytes, value: Value | undefined, age: number}} received
 * @property {{scope: Scope, from: string, replica: Replica | undefined, group: string, text: string}} chat A speaker does not hear itself.
 * @property {{entity: Entity}} ready An entity's view is whole.
 * @property {{entity: Entity}} incomplete It has failed to become so for 10 s. A ready event may still follow.
 * @property {{entity: Entity, from: string}} acquired An entity has become the page's: claimed, given or inherited.
 * @property {{entity: Entity, to: string}} released It is no longer the page's. If the connection was lost, its new owner is not known.
 * @property {{entity: Entity}} detached It no longer rides its parent, since the page has lost sight of that.
 * @property {{peer: string, online: boolean}} presence See Peer.watch.
 * @property {{room: Room, peer: string}} member-joined
 * @property {{room: Room, peer: string, dropped: boolean}} member-left
 * @property {{room: Room}} host Another member has taken over.
 * @property {{room: Room, from: string, name: string, data: Bytes, value: Value | undefined}} room-received
 * @property {{room: Room, error: ThrongError}} room-closed The page is no longer in it.
 * @property {{count: number, group: string, from: string}} missed So many events were lost, or lines of one member of a group.
 * @property {{error: ThrongError, entity?: Entity, message?: string}} error A spawn, a move or a named message has failed after its call returned.
 */

/**
 * @typedef {object} Outgoing A call that waits for its turn or its answer.
 * @property {object} call
 * @property {string} [key] A later call with the same key replaces it.
 * @property {boolean} [lasting] It waits for the next connection if this one is lost.
 * @property {{resolve: (notice: Notice) => void, reject: (error: Error) => void}[]} callers
 */

/**
 * @typedef {object} Notice An event as the node sends it.
 * @property {string} type
 * @property {number} [call]
 * @property {number} [replica]
 * @property {number} [entity]
 * @property {string} [id]
 * @property {string} [target]
 * @property {string} [peer]
 * @property {string} [scene]
 * @property {string} [kind]
 * @property {number} [radius]
 * @property {number[]} [pose]
 * @property {Record<string, string>} [properties]
 * @property {string} [name]
 * @property {string} [data]
 * @property {unknown} [value]
 * @property {Record<string, unknown>} [values]
 * @property {string} [room]
 * @property {string[]} [members]
 * @property {RoomInfo[]} [rooms]
 * @property {Record<string, number[]>} [past]
 * @property {Link[]} [links]
 * @property {number} [age]
 * @property {Scope} [scope]
 * @property {string} [group]
 * @property {string} [text]
 * @property {number} [count]
 * @property {boolean} [online]
 * @property {Code} [code]
 * @property {string} [reason]
 */

/**
 * @typedef {object} Frame
 * @property {Notice[]} [events]
 * @property {[number, ...number[]][]} [poses]
 * @property {number} [time]
 */

/**
 * @typedef {object} Connection The way to a page's node, which is in a bridge or in a worker.
 * @property {(message: string) => void} send
 * @property {() => void} close Its listener hears no more.
 */

/** @typedef {import("./session.js").Session} Session */
/** @typedef {{frame: (frame: Frame) => void, lost: (reason: string, final: boolean) => void}} ConnectionListener */

export {};
