/**
 * A place in a world. Its node runs in the page, or in a bridge. It joins at once, and keeps trying. If it loses its node, it
 * starts another, as a new peer.
 */
export class Peer {
    /** @param {PeerOptions | string | URL} [where] A world and its seeds, or a bridge's URL. By default, that of the bridge which this module came from. */
    constructor(where?: PeerOptions | string | URL);
    /** Empty while it is not connected. */
    get id(): string;
    get online(): boolean;
    /** The seconds since the world was founded, which all its peers agree on to within some milliseconds. 0 while it is not connected. */
    get worldTime(): number;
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
    send(to: string | Replica, name: string, data?: Data, delivery?: Delivery): Promise<void>;
    /** Chats to a peer or a replica's owner, and resolves once that has it. @param {string | Replica} to @param {string} text */
    whisper(to: string | Replica, text: string): Promise<void>;
    /** Asks an operator's service. @param {string} service @param {Data} [data] @param {{key?: string, operator?: string}} [options] @returns {Promise<Bytes>} */
    request(service: string, data?: Data, options?: {
        key?: string;
        operator?: string;
    }): Promise<Bytes>;
    /** The same for a service whose answer is typed. @param {string} service @param {Data} [data] @param {{key?: string, operator?: string}} [options] */
    requestValue(service: string, data?: Data, options?: {
        key?: string;
        operator?: string;
    }): Promise<import("./types.js").Value | undefined>;
    /** Asks for another peer's entity. With a pose, the replica shows that at once, as when a player kicks a ball. @param {Replica} replica @param {PoseInit} [pose] */
    claim(replica: Replica, pose?: PoseInit): Promise<Entity>;
    /** Gets one of an entity's blobs. @param {Replica | Entity} of @param {string} name @returns {Promise<Bytes>} */
    fetch(of: Replica | Entity, name: string): Promise<Bytes>;
    /** Says why an entity is not seen. @param {string} id */
    explain(id: string): Promise<string>;
    /** The poses that entities really had at a worldTime up to 2 s ago, by their ids, as for judging a shot. @param {number} time @returns {Promise<Map<string, Pose>>} */
    posesAt(time: number): Promise<Map<string, Pose>>;
    /** Has replicas show the poses of so many seconds ago, from 0 to under 2, which need no guessing. @param {number} seconds */
    setDelay(seconds: number): Promise<void>;
    /** Resolves once the page is the room's host and first member. @param {{name?: string, capacity?: number, unlisted?: boolean}} [config] */
    createRoom(config?: {
        name?: string;
        capacity?: number;
        unlisted?: boolean;
    }): Promise<import("./room.js").Room>;
    /** Resolves once the page is in it. @param {string} id */
    joinRoom(id: string): Promise<import("./room.js").Room>;
    listRooms(): Promise<import("./types.js").RoomInfo[]>;
    /** Starts presence events for a peer. @param {string} peer */
    watch(peer: string): Promise<void>;
    /** @param {string} peer */
    unwatch(peer: string): Promise<void>;
    /** Replaces a closed world's ticket with a later one. @param {string} ticket */
    renewTicket(ticket: string): Promise<void>;
    /** The peers that the node is linked with, and how. */
    links(): Promise<import("./types.js").Link[]>;
    /** @param {string} group @param {string | Uint8Array} [secret] */
    joinGroup(group: string, secret?: string | Uint8Array): Promise<void>;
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
    #private;
}
import { Entity } from "./entity.js";
import { Replica } from "./replica.js";
import type { Events } from "./types.js";
import type { EntityConfig } from "./types.js";
import type { Data } from "./types.js";
import type { Delivery } from "./types.js";
import type { Bytes } from "./types.js";
import type { PoseInit } from "./types.js";
import type { Pose } from "./types.js";
import type { PeerOptions } from "./types.js";
