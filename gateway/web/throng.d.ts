/** Reads a property, or the data of an event or a message, as text. @param {Uint8Array} bytes */
export function textOf(bytes: Uint8Array): string;
export class ThrongError extends Error {
    /** @param {Code} code @param {string} message */
    constructor(code: Code, message: string);
    code: Code;
}
/** Another peer's entity. Whatever it holds is that peer's word: put it in a page as text, never as HTML. */
export class Replica {
    /** @param {Notice} notice */
    constructor({ id, peer, scene, kind, radius, pose, properties }: Notice);
    id: string;
    owner: string;
    scene: string;
    kind: string;
    radius: number;
    /** @type {Map<string, Bytes>} */
    properties: Map<string, Bytes>;
    /** Where to draw it now. @returns {Pose} */
    get pose(): Pose;
    /** A property as text. @param {string} name */
    text(name: string): string | undefined;
    /** @param {number[]} pose */
    [$update](pose: number[]): void;
    #private;
}
/** One of the page's own entities. After a lost connection it is spawned again as it last was, under a new id. */
export class Entity {
    /** Use Peer.spawn. @param {Peer} peer @param {number} number @param {EntityConfig} config */
    constructor(peer: Peer, number: number, { pose, properties, ...config }: EntityConfig);
    /** Empty while it is not in the world. */
    get id(): string;
    /** Call it every frame. A velocity holds until the next call, or until the tab is hidden and its frames stop. @param {PoseInit} pose */
    move(pose: PoseInit): void;
    /** @param {PoseInit} pose @param {string} [scene] */
    teleport(pose: PoseInit, scene?: string): Promise<void>;
    /** @param {number} interest */
    setInterest(interest: number): Promise<void>;
    /** Changes a property, or with null deletes it. @param {string} name @param {Data | null} value */
    set(name: string, value: Data | null): Promise<void>;
    /** Sends an event to the peers that see the entity. @param {string} name @param {Data} [data] @param {Delivery} [delivery] */
    emit(name: string, data?: Data, { unreliable }?: Delivery): Promise<void>;
    /** Chats to the peers that see the entity. @param {string} text */
    say(text: string): Promise<void>;
    despawn(): Promise<void>;
    [$enter](): Promise<void>;
    [$halt](): void;
    [$forget](): void;
    #private;
}
/** A place in a world. It connects at once, and again whenever it has lost its bridge, each time as a new peer. */
export class Peer {
    /** @param {string | URL} [url] The bridge's. By default, that of the one which this module came from. */
    constructor(url?: string | URL);
    /** Empty while it is not connected. */
    get id(): string;
    get online(): boolean;
    /** The page's own. @returns {Entity[]} */
    get entities(): Entity[];
    /** The entities that the page's own can see. @returns {Replica[]} */
    get replicas(): Replica[];
    /**
     * Listens for an event, until the function that it returns is called.
     * @template {keyof Events} Type
     * @param {Type} type
     * @param {(event: Events[Type]) => void} listener
     * @returns {() => void}
     */
    on<Type extends keyof Events>(type: Type, listener: (event: Events[Type]) => void): () => void;
    /** Makes an entity, now or as soon as the peer is connected. A ready or an error event follows. @param {EntityConfig} [config] */
    spawn(config?: EntityConfig): Entity;
    /** Sends a message to a peer by its id, or to a replica's owner. @param {string | Replica} to @param {string} name @param {Data} [data] @param {Delivery} [delivery] */
    send(to: string | Replica, name: string, data?: Data, { unreliable }?: Delivery): Promise<void>;
    /** Chats to a peer or a replica's owner, and resolves once that has it. @param {string | Replica} to @param {string} text */
    whisper(to: string | Replica, text: string): Promise<void>;
    /** Asks an operator's service. @param {string} service @param {Data} [data] @param {{key?: string, operator?: string}} [options] @returns {Promise<Bytes>} */
    request(service: string, data?: Data, { key, operator }?: {
        key?: string;
        operator?: string;
    }): Promise<Bytes>;
    /** @param {string} group @param {Data} [secret] */
    joinGroup(group: string, secret?: Data): Promise<void>;
    /** Chats to a group. @param {string} group @param {string} text */
    tell(group: string, text: string): Promise<void>;
    /** @param {string} group */
    leaveGroup(group: string): Promise<void>;
    /** Ignores a peer's chat. @param {string} peer */
    block(peer: string): Promise<void>;
    /** @param {string} peer */
    unblock(peer: string): Promise<void>;
    /** Leaves the world for good. */
    close(): void;
    /** @param {Record<string, unknown>} call @param {{key?: string, lasting?: boolean}} [options] @returns {Promise<Notice>} */
    [$call](call: Record<string, unknown>, options?: {
        key?: string;
        lasting?: boolean;
    }): Promise<Notice>;
    /** @param {number} number @param {number[]} pose */
    [$queueMove](number: number, pose: number[]): void;
    /** @param {number} number */
    [$forget](number: number): void;
    #private;
}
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
 * Text travels as UTF-8, and textOf reads it.
 */
export type Data = string | Uint8Array;
export type Delivery = {
    unreliable?: boolean;
};
export type Code = "invalid" | "too-large" | "busy" | "not-found" | "not-owner" | "refused" | "unreachable" | "closed" | "failed" | "offline";
export type Scope = "proximity" | "private" | "group";
export type Departure = "out of range" | "despawned" | "owner left" | "owner lost" | "offline";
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
    changed: {
        replica: Replica;
        name: string;
        data: Bytes | undefined;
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
        age: number;
    };
    received: {
        from: string;
        entity: Entity | undefined;
        name: string;
        data: Bytes;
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
     * So many events were lost.
     */
    missed: {
        count: number;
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
    call: Record<string, unknown>;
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
 * An event as the bridge sends it.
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
    age?: number | undefined;
    scope?: Scope | undefined;
    group?: string | undefined;
    text?: string | undefined;
    count?: number | undefined;
    online?: boolean | undefined;
    code?: Code | undefined;
    reason?: string | undefined;
};
declare const $update: unique symbol;
declare const $enter: unique symbol;
declare const $halt: unique symbol;
declare const $forget: unique symbol;
declare const $call: unique symbol;
declare const $queueMove: unique symbol;
export {};
