/** The page's place in a match or a party. One member is the host, and puts all reliable messages into one order. */
export class Room {
    /** Use Peer.createRoom or Peer.joinRoom. @param {Session} session @param {Notice} notice */
    constructor(session: Session, { room, name, scene, peer: host, members }: Notice);
    /** Whoever knows it can join. */
    id: string;
    name: string;
    /** The room's own, for its entities. */
    scene: string;
    host: string;
    /** Their ids, oldest first. */
    members: string[];
    /** Sends a message to all members, this page included. @param {string} name @param {Data} [data] @param {Delivery} [delivery] */
    broadcast(name: string, data?: Data, delivery?: Delivery): Promise<void>;
    /** @param {string} to @param {string} name @param {Data} [data] @param {Delivery} [delivery] */
    send(to: string, name: string, data?: Data, delivery?: Delivery): Promise<void>;
    leave(): Promise<void>;
    #private;
}
import type { Data } from "./types.js";
import type { Delivery } from "./types.js";
import type { Session } from "./types.js";
import type { Notice } from "./types.js";
