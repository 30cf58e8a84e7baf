/** @import {Bytes, Data, Delivery, EntityConfig, Events, Notice, PeerOptions, Pose, PoseInit} from "./types.js" */

import { Entity, idOf } from "./entity.js";
import { Replica } from "./replica.js";
import { Session } from "./session.js";
import { ThrongError, checked, decode, encode, messageOf, numbersOf, payloadOf, poseOf, valueOf } from "./values.js";

const configKeys = [
  "scene", "kind", "pose", "interest", "radius", "hidden", "tolerance", "maxRate", "weight", "claimable", "staysClaimable", "lasting", "properties",
];

/** @type {(keyof Events)[]} */
const eventTypes = [
  "status", "appeared", "vanished", "changed", "owner", "emitted", "received", "chat", "ready", "incomplete", "acquired", "released", "detached",
  "presence", "member-joined", "member-left", "host", "room-received", "room-closed", "missed", "error",
];

/**
 * A place in a world. Its node runs in the page, or in a bridge. It joins at once, and keeps trying. If it loses its node, it
 * starts another, as a new peer.
 */
export class Peer {
  #session;
  #mirror;
  #spawned = 0;

  /** @param {PeerOptions | string | URL} [where] A world and its seeds, or a bridge's URL. By default, that of the bridge which this module came from. */
  constructor(where = import.meta.url.replace(/throng\/[^/]*$/, "")) {
    this.#session = new Session(where);
    this.#mirror = this.#session.mirror;
  }

  /** Empty while it is not connected. */
  get id() {
    return this.#session.id;
  }

  get online() {
    return this.#session.online;
  }

  /** The seconds since the world was founded, which all its peers agree on to within some milliseconds. 0 while it is not connected. */
  get worldTime() {
    return this.#session.worldTime;
  }

  /** The page's own. @returns {Entity[]} */
  get entities() {
    return [...this.#mirror.entities.values()];
  }

  /** The entities that the page's own can see. @returns {Replica[]} */
  get replicas() {
    return [...this.#mirror.replicas.values()];
  }

  /**
   * Listens for an event, until the function that it returns is called.
   * @template {keyof Events} Type
   * @param {Type} type
   * @param {(event: Events[Type]) => void} listener
   * @returns {() => void}
   */
  on(type, listener) {
    if (!eventTypes.includes(type)) throw new ThrongError("invalid", `there is no event ${JSON.stringify(type)}; there are ${eventTypes.join(", ")}`);
    const unwrap = (/** @type {Event} */ event) => listener(/** @type {CustomEvent<Events[Type]>} */ (event).detail);
    this.#mirror.addEventListener(type, unwrap);
    return () => this.#mirror.removeEventListener(type, unwrap);
  }

  /** Makes an entity, now or as soon as the peer is connected. A ready or an error event follows. @param {EntityConfig} [config] */
  spawn(config = {}) {
    checked("an entity", config, configKeys);
    if (this.#session.closed) throw this.#session.unconnected();
    const number = ++this.#spawned;
    const entity = new Entity(this.#session, number, config);
    this.#mirror.entities.set(number, entity);
    if (this.#session.id) this.#mirror.enter(number, entity);
    return entity;
  }

  /** Sends a message to a peer by its id, or to a replica's owner. @param {string | Replica} to @param {string} name @param {Data} [data] @param {Delivery} [delivery] */
  async send(to, name, data = "", delivery = {}) {
    await this.#session.call({ op: "send", ...(to instanceof Replica ? { target: to.id } : { peer: to }), ...messageOf(name, data, delivery) });
  }

  /** Chats to a peer or a replica's owner, and resolves once that has it. @param {string | Replica} to @param {string} text */
  async whisper(to, text) {
    await this.#session.call({ op: "whisper", peer: to instanceof Replica ? to.owner : to, text });
  }

  /** Asks an operator's service. @param {string} service @param {Data} [data] @param {{key?: string, operator?: string}} [options] @returns {Promise<Bytes>} */
  async request(service, data = "", options = {}) {
    return decode((await this.#request(service, data, options)).data);
  }

  /** The same for a service whose answer is typed. @param {string} service @param {Data} [data] @param {{key?: string, operator?: string}} [options] */
  async requestValue(service, data = "", options = {}) {
    return valueOf((await this.#request(service, data, options)).value);
  }

  /** Asks for another peer's entity. With a pose, the replica shows that at once, as when a player kicks a ball. @param {Replica} replica @param {PoseInit} [pose] */
  async claim(replica, pose) {
    const { entity: number = 0 } = await this.#session.call({ op: "claim", target: replica.id, pose: pose && numbersOf(pose) });
    const entity = this.#mirror.entities.get(number);
    if (!entity) throw new ThrongError("not-owner", "the entity has gone again");
    return entity;
  }

  /** Gets one of an entity's blobs. @param {Replica | Entity} of @param {string} name @returns {Promise<Bytes>} */
  async fetch(of, name) {
    return decode((await this.#session.call({ op: "fetch", name, target: of.id || (await idOf(of)) })).data);
  }

  /** Says why an entity is not seen. @param {string} id */
  async explain(id) {
    return (await this.#session.call({ op: "explain", target: id })).text ?? "";
  }

  /** The poses that entities really had at a worldTime up to 2 s ago, by their ids, as for judging a shot. @param {number} time @returns {Promise<Map<string, Pose>>} */
  async posesAt(time) {
    const { past = {} } = await this.#session.call({ op: "past", time });
    return new Map(Object.entries(past).map(([id, numbers]) => [id, poseOf(numbers)]));
  }

  /** Has replicas show the poses of so many seconds ago, from 0 to under 2, which need no guessing. @param {number} seconds */
  async setDelay(seconds) {
    if (typeof seconds !== "number") throw new ThrongError("invalid", "a delay is a number of seconds");
    await this.#session.repeat("delay", true, { op: "delay", time: seconds });
  }

  /** Resolves once the page is the room's host and first member. @param {{name?: string, capacity?: number, unlisted?: boolean}} [config] */
  async createRoom(config = {}) {
    const { name, capacity, unlisted } = checked("a room", config, ["name", "capacity", "unlisted"]);
    return this.#roomOf(await this.#session.call({ op: "create-room", name, capacity, unlisted }));
  }

  /** Resolves once the page is in it. @param {string} id */
  async joinRoom(id) {
    return this.#mirror.rooms.get(id) ?? this.#roomOf(await this.#session.call({ op: "join-room", room: id }));
  }

  async listRooms() {
    return (await this.#session.call({ op: "list-rooms" })).rooms ?? [];
  }

  /** Starts presence events for a peer. @param {string} peer */
  async watch(peer) {
    await this.#session.repeat(`watch ${peer}`, true, { op: "watch", peer });
  }

  /** @param {string} peer */
  async unwatch(peer) {
    await this.#session.repeat(`watch ${peer}`, false, { op: "unwatch", peer });
  }

  /** Replaces a closed world's ticket with a later one. @param {string} ticket */
  async renewTicket(ticket) {
    await this.#session.call({ op: "ticket", text: ticket });
  }

  /** The peers that the node is linked with, and how. */
  async links() {
    return (await this.#session.call({ op: "links" })).links ?? [];
  }

  /** @param {string} group @param {string | Uint8Array} [secret] */
  async joinGroup(group, secret) {
    await this.#session.repeat(`group ${group}`, true, { op: "join", group, data: secret === undefined ? null : encode(secret) });
  }

  /** Chats to a group. @param {string} group @param {string} text */
  async tell(group, text) {
    await this.#session.call({ op: "tell", group, text });
  }

  /** @param {string} group */
  async leaveGroup(group) {
    await this.#session.repeat(`group ${group}`, false, { op: "leave", group });
  }

  /** Ignores a peer's chat. @param {string} peer */
  async block(peer) {
    await this.#session.repeat(`block ${peer}`, true, { op: "block", peer });
  }

  /** @param {string} peer */
  async unblock(peer) {
    await this.#session.repeat(`block ${peer}`, false, { op: "unblock", peer });
  }

  /** Leaves the world for good. */
  close() {
    this.#session.close();
  }

  /** @param {string} service @param {Data} data @param {{key?: string, operator?: string}} options */
  #request(service, data, options) {
    const { key, operator } = checked("a request", options, ["key", "operator"]);
    return this.#session.call({ op: "request", name: service, ...payloadOf(data), key, peer: operator });
  }

  /** @param {Notice} done */
  #roomOf({ room: id = "" }) {
    const room = this.#mirror.rooms.get(id);
    if (!room) throw new ThrongError("closed", "the room has closed again");
    return room;
  }
}
