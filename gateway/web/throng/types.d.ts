export type Vec = {
    x: number;
    y: number;
    z: number;
};
export type Quat = {
    x: number;
    y: number;
    z: number;
    w: number;
};
/**
 * Velocity is in units a second.
 */
export type Pose = {
    position: Vec;
    velocity: Vec;
    rotation: Quat;
};
/**
 * A velocity that is left out is estimated.
 */
export type PoseInit = {
    position: Partial<Vec>;
    velocity?: Partial<Vec>;
    rotation?: Quat;
};
export type Bytes = Uint8Array<ArrayBuffer>;
/**
 * The same as a typed property in Go. {x, y, z} is a Vec.
 */
export type Value = null | boolean | number | string | Uint8Array | unknown[] | {
    [key: string]: unknown;
};
/**
 * Text and bytes travel as they are, and textOf reads the first. All else is a typed Value.
 */
export type Data = string | Uint8Array | Typed | Exclude<Value, null>;
export type Delivery = {
    unreliable?: boolean;
};
export type Code = "invalid" | "too-large" | "busy" | "not-found" | "not-owner" | "refused" | "unreachable" | "closed" | "full" | "failed" | "offline";
export type RoomInfo = {
    id: string;
    name: string;
    host: string;
    members: number;
    capacity: number;
};
/**
 * The round trip is in seconds.
 */
export type Link = {
    peer: string;
    path: "direct" | "relayed" | "tunnelled";
    roundTrip: number;
    loss: number;
};
export type Scope = "proximity" | "private" | "group";
export type Departure = "out of range" | "despawned" | "owner left" | "owner lost" | "owned" | "offline";
/**
 * For a peer that runs in the page.
 */
export type PeerOptions = {
    /**
     * Peers of different worlds never meet.
     */
    world: string;
    /**
     * Each is a host:port, the URL of a peer list, or a multiaddr with an IP address. A page from HTTPS needs one of the last two.
     */
    seeds: string[];
    /**
     * The game's own. A peer with another is refused, unless each lists the other's as compatible.
     */
    version?: string | undefined;
    /**
     * "1.*" stands for all that start with "1.".
     */
    compatible?: string[] | undefined;
    /**
     * 32 secret bytes, which keep the peer's id from visit to visit. Two tabs must not share them.
     */
    key?: Uint8Array<ArrayBufferLike> | undefined;
    /**
     * The public key of a closed world's.
     */
    authority?: string | undefined;
    /**
     * Gets this peer's ticket to that world, as from a login service.
     */
    ticket?: ((id: string) => Promise<string>) | undefined;
    /**
     * The ids of the peers that may answer requests.
     */
    operators?: string[] | undefined;
    /**
     * The most bytes to send in a second: 125,000.
     */
    upstream?: number | undefined;
    /**
     * What peers are asked to keep within together: 1,250,000.
     */
    downstream?: number | undefined;
    /**
     * Replicas that go faster stand still.
     */
    speedLimit?: number | undefined;
    /**
     * Other peers may hand this one entities.
     */
    acceptGifts?: boolean | undefined;
    /**
     * Everything goes through a seed, so that no other peer learns this one's address.
     */
    relayOnly?: boolean | undefined;
    /**
     * The node says what it does in the console.
     */
    log?: boolean | undefined;
};
/**
 * Distances are in the game's own units.
 */
export type EntityConfig = {
    /**
     * Entities see only their own scene.
     */
    scene?: string | undefined;
    /**
     * Tells other peers what to make of it.
     */
    kind?: string | undefined;
    pose?: PoseInit | undefined;
    /**
     * How far it sees, up to the world's cell size. Without it, it sees nothing.
     */
    interest?: number | undefined;
    /**
     * Its body can be seen from that much further.
     */
    radius?: number | undefined;
    /**
     * It sees but is not seen, as a spectator.
     */
    hidden?: boolean | undefined;
    /**
     * How far its replicas may stray before a new pose is sent: 0.1.
     */
    tolerance?: number | undefined;
    /**
     * The most poses to send in a second: 20.
     */
    maxRate?: number | undefined;
    /**
     * Its share of a short upstream, from 0.01 to 100: 1.
     */
    weight?: number | undefined;
    /**
     * Any peer may take it.
     */
    claimable?: boolean | undefined;
    /**
     * And again once it has changed hands, as a ball.
     */
    staysClaimable?: boolean | undefined;
    /**
     * When its owner goes, a peer that sees it takes over.
     */
    lasting?: boolean | undefined;
    properties?: Record<string, Data> | undefined;
};
export type Events = {
    /**
     * The peer has entered its world, or lost it.
     */
    status: {
        online: boolean;
        retrying: boolean;
        reason: string;
    };
    appeared: {
        replica: Replica;
    };
    vanished: {
        replica: Replica;
        reason: Departure;
    };
    /**
     * The value is undefined unless the data is typed.
     */
    changed: {
        replica: Replica;
        name: string;
        data: Bytes | undefined;
        value: Value | undefined;
    };
    /**
     * It has been handed to another peer.
     */
    owner: {
        replica: Replica;
    };
    /**
     * The age is in seconds.
     */
    emitted: {
        replica: Replica;
        name: string;
        data: Bytes;
        value: Value | undefined;
        age: number;
    };
    received: {
        from: string;
        entity: Entity | undefined;
        name: string;
        data: Bytes;
        value: Value | undefined;
        age: number;
    };
    /**
     * A speaker does not hear itself.
     */
    chat: {
        scope: Scope;
        from: string;
        replica: Replica | undefined;
        group: string;
        text: string;
    };
    /**
     * An entity's view is whole.
     */
    ready: {
        entity: Entity;
    };
    /**
     * It has failed to become so for 10 s. A ready event may still follow.
     */
    incomplete: {
        entity: Entity;
    };
    /**
     * An entity has become the page's: claimed, given or inherited.
     */
    acquired: {
        entity: Entity;
        from: string;
    };
    /**
     * It is no longer the page's. If the connection was lost, its new owner is not known.
     */
    released: {
        entity: Entity;
        to: string;
    };
    /**
     * It no longer rides its parent, since the page has lost sight of that.
     */
    detached: {
        entity: Entity;
    };
    /**
     * See Peer.watch.
     */
    presence: {
        peer: string;
        online: boolean;
    };
    "member-joined": {
        room: Room;
        peer: string;
    };
    "member-left": {
        room: Room;
        peer: string;
        dropped: boolean;
    };
    /**
     * Another member has taken over.
     */
    host: {
        room: Room;
    };
    "room-received": {
        room: Room;
        from: string;
        name: string;
        data: Bytes;
        value: Value | undefined;
    };
    /**
     * The page is no longer in it.
     */
    "room-closed": {
        room: Room;
        error: ThrongError;
    };
    /**
     * So many events were lost, or lines of one member of a group.
     */
    missed: {
        count: number;
        group: string;
        from: string;
    };
    /**
     * A spawn, a move or a named message has failed after its call returned.
     */
    error: {
        error: ThrongError;
        entity?: Entity;
        message?: string;
    };
};
/**
 * A call that waits for its turn or its answer.
 */
export type Outgoing = {
    call: object;
    /**
     * A later call with the same key replaces it.
     */
    key?: string | undefined;
    /**
     * It waits for the next connection if this one is lost.
     */
    lasting?: boolean | undefined;
    callers: {
        resolve: (notice: Notice) => void;
        reject: (error: Error) => void;
    }[];
};
/**
 * An event as the node sends it.
 */
export type Notice = {
    type: string;
    call?: number | undefined;
    replica?: number | undefined;
    entity?: number | undefined;
    id?: string | undefined;
    target?: string | undefined;
    peer?: string | undefined;
    scene?: string | undefined;
    kind?: string | undefined;
    radius?: number | undefined;
    pose?: number[] | undefined;
    properties?: Record<string, string> | undefined;
    name?: string | undefined;
    data?: string | undefined;
    value?: unknown;
    values?: Record<string, unknown> | undefined;
    room?: string | undefined;
    members?: string[] | undefined;
    rooms?: RoomInfo[] | undefined;
    past?: Record<string, number[]> | undefined;
    links?: Link[] | undefined;
    age?: number | undefined;
    scope?: Scope | undefined;
    group?: string | undefined;
    text?: string | undefined;
    count?: number | undefined;
    online?: boolean | undefined;
    code?: Code | undefined;
    reason?: string | undefined;
};
export type Frame = {
    events?: Notice[] | undefined;
    poses?: [number, ...number[]][] | undefined;
    time?: number | undefined;
};
/**
 * The way to a page's node, which is in a bridge or in a worker.
 */
export type Connection = {
    send: (message: string) => void;
    /**
     * Its listener hears no more.
     */
    close: () => void;
};
export type Session = import("./session.js").Session;
export type ConnectionListener = {
    frame: (frame: Frame) => void;
    lost: (reason: string, final: boolean) => void;
};
import type { Typed } from "./values.js";
import type { Replica } from "./replica.js";
import type { Entity } from "./entity.js";
import type { Room } from "./room.js";
import type { ThrongError } from "./values.js";
