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
    /** @type {Map<string, Uint8Array>} */
    properties: Map<string, Uint8Array>;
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
    /** @param {Peer} peer @param {number} number @param {EntityConfig} config */
    constructor(peer: Peer, number: number, { pose, properties, ...config }: EntityConfig);
    /** Empty while the peer is not connected. */
    id: string;
    /** Call it every frame. A velocity holds until the next call, and a hidden tab gets no frames. @param {PoseInit} pose */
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
    #private;
}
/** A place in a world. It connects at once, and again whenever it has lost its bridge, each time as a new peer. */
export class Peer {
    /** @param {string | URL} [url] The bridge's WebSocket. By default, that of the bridge which this module came from. */
    constructor(url?: string | URL);
    /** Empty while it is not connected. */
    id: string;
    online: boolean;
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
    /** Makes an entity, now or as soon as the peer is connected. A refusal comes as an error event. @param {EntityConfig} [config] */
    spawn(config?: EntityConfig): Entity;
    /** Sends a message to a peer by its id, or to a replica's owner. @param {string | Replica} to @param {string} name @param {Data} [data] @param {Delivery} [delivery] */
    send(to: string | Replica, name: string, data?: Data, { unreliable }?: Delivery): Promise<void>;
    /** Chats to one peer, and resolves once that has it. @param {string} peer @param {string} text */
    whisper(peer: string, text: string): Promise<void>;
    /** Asks an operator's service. @param {string} service @param {Data} [data] @param {{key?: string, operator?: string}} [options] @returns {Promise<Uint8Array>} */
    request(service: string, data?: Data, { key, operator }?: {
        key?: string;
        operator?: string;
    }): Promise<Uint8Array>;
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
    /** @param {object} call @returns {Promise<Notice>} */
    [$call](call: object): Promise<Notice>;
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
export type PoseInit = {
    position: Partial<Vec>;
    velocity?: Partial<Vec>;
    rotation?: Quat;
};
/**
 * Text travels as UTF-8.
 */
export type Data = string | Uint8Array;
export type Delivery = {
    unreliable?: boolean;
};
export type Code = "invalid" | "too-large" | "busy" | "not-found" | "not-owner" | "refused" | "unreachable" | "closed" | "failed" | "offline";
/**
 * As facade.EntityConfig.
 */
export type EntityConfig = {
    scene?: string | undefined;
    kind?: string | undefined;
    pose?: PoseInit | undefined;
    radius?: number | undefined;
    /**
     * How far it sees.
     */
    interest?: number | undefined;
    hidden?: boolean | undefined;
    tolerance?: number | undefined;
    properties?: Record<string, Data> | undefined;
};
export type Events = {
    /**
     * The peer has entered its world, or lost it and tries again.
     */
    status: {
        online: boolean;
        reason: string;
    };
    appeared: {
        replica: Replica;
    };
    vanished: {
        replica: Replica;
        reason: string;
    };
    changed: {
        replica: Replica;
        name: string;
        value: Uint8Array | undefined;
    };
    /**
     * The age is in seconds.
     */
    emitted: {
        replica: Replica;
        name: string;
        data: Uint8Array;
        age: number;
    };
    received: {
        from: string;
        entity: Entity | undefined;
        name: string;
        data: Uint8Array;
        age: number;
    };
    chat: {
        scope: string;
        from: string;
        replica: Replica | undefined;
        group: string;
        text: string;
    };
    /**
     * An entity's view has filled.
     */
    ready: {
        entity: Entity;
    };
    /**
     * So many events were lost.
     */
    missed: {
        count: number;
    };
    /**
     * A move or a message has failed after its call returned.
     */
    error: ThrongError;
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
    peer?: string | undefined;
    scene?: string | undefined;
    kind?: string | undefined;
    radius?: number | undefined;
    pose?: number[] | undefined;
    properties?: Record<string, string> | undefined;
    name?: string | undefined;
    data?: string | undefined;
    age?: number | undefined;
    scope?: string | undefined;
    group?: string | undefined;
    text?: string | undefined;
    count?: number | undefined;
    online?: boolean | undefined;
    code?: Code | undefined;
    reason?: string | undefined;
};
declare const $update: unique symbol;
declare const $enter: unique symbol;
declare const $call: unique symbol;
declare const $queueMove: unique symbol;
declare const $forget: unique symbol;
export {};
