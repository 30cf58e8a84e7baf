/** @import {Bytes, Connection, ConnectionListener, Data, Delivery, Departure, EntityConfig, Events, Frame, Notice, PeerOptions, Pose, PoseInit} from "./types.js" */

import { connectToBridge } from "./bridge.js";
import { Entity, idOf } from "./entity.js";
import { $adopt, $call, $change, $closed, $enter, $forget, $halt, $passesOn, $queueMove, $take, $unseat, $update } from "./keys.js";
import { Outbox } from "./outbox.js";
import { checkOptions, connectInPage } from "./page.js";
import { Replica } from "./replica.js";
import { Room } from "./room.js";
import { ThrongError, checked, decode, encode, numbersOf, payloadOf, poseOf, unlessOffline, valueOf } from "./values.js";

// In milliseconds.
const moveEvery = 33, firstRetry = 500, lastRetry = 5_000;
// The world's time comes late by a little, and the least late counts. It is forgotten by so many seconds at each frame, as clocks drift.
const clockDrift = 1e-4;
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
  #id = "";
  #online = false;
  /** @type {(listener: ConnectionListener) => Connection} */
  #dial;
  #remote;
  /** @type {Connection | undefined} */
  #connection;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #retry = firstRetry;
  #welcomedAt = Infinity;
  // Calls wait for the first connection, and for no later one.
  #everLost = false;
  #closed = false;
  #reason = "";
  #spawned = 0;
  #listeners = new EventTarget();
  #outbox;
  // The world's time less the page's, in seconds, and the last that a game was given.
  #clockOffset = -Infinity;
  #worldTime = 0;
  /** @type {Map<string, Room>} */
  #rooms = new Map();
  /** @type {Map<number, Replica>} */
  #replicas = new Map();
  /** @type {Map<number, Entity>} */
  #entities = new Map();
  /** The latest move of each entity, and whether any is unsent. @type {Map<number, number[]>} */
  #moves = new Map();
  #moved = false;
  /** The groups, blocks and the like to ask for again. @type {Map<string, Record<string, unknown>>} */
  #standing = new Map();
  // A hidden tab gets no frames, and its last velocities would carry its entities off.
  #haltIfHidden = () => {
    this.#tellVisibility();
    if (!document.hidden) return;
    for (const entity of this.#entities.values()) entity[$halt]();
    this.#flushMoves();
  };

  /** @param {PeerOptions | string | URL} [where] A world and its seeds, or a bridge's URL. By default, that of the bridge which this module came from. */
  constructor(where = import.meta.url.replace(/throng\/[^/]*$/, "")) {
    if (typeof where === "string" || where instanceof URL) {
      const url = new URL(where, globalThis.location?.href);
      if (!url.pathname.endsWith("/peer")) url.pathname = url.pathname.replace(/\/?$/, "/peer");
      this.#dial = (listener) => connectToBridge(url, listener);
      this.#remote = true;
    } else {
      checkOptions(where);
      this.#dial = (listener) => connectInPage(where, listener);
      this.#remote = false;
    }
    this.#outbox = new Outbox(this.#remote);
    globalThis.document?.addEventListener("visibilitychange", this.#haltIfHidden);
    this.#connect();
  }

  /** Empty while it is not connected. */
  get id() {
    return this.#id;
  }

  get online() {
    return this.#online;
  }

  /** The seconds since the world was founded, which all its peers agree on to within some milliseconds. 0 while it is not connected. */
  get worldTime() {
    return (this.#worldTime = Math.max(this.#worldTime, performance.now() / 1000 + this.#clockOffset));
  }

  /** The page's own. @returns {Entity[]} */
  get entities() {
    return [...this.#entities.values()];
  }

  /** The entities that the page's own can see. @returns {Replica[]} */
  get replicas() {
    return [...this.#replicas.values()];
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
    this.#listeners.addEventListener(type, unwrap);
    return () => this.#listeners.removeEventListener(type, unwrap);
  }

  /** Makes an entity, now or as soon as the peer is connected. A ready or an error event follows. @param {EntityConfig} [config] */
  spawn(config = {}) {
    checked("an entity", config, configKeys);
    if (this.#closed) throw this.#unconnected();
    const number = ++this.#spawned;
    const entity = new Entity(this, number, config);
    this.#entities.set(number, entity);
    if (this.#id) this.#enter(number, entity);
    return entity;
  }

  /** Sends a message to a peer by its id, or to a replica's owner. @param {string | Replica} to @param {string} name @param {Data} [data] @param {Delivery} [delivery] */
  async send(to, name, data = "", delivery = {}) {
    const { unreliable } = checked("a delivery", delivery, ["unreliable"]);
    await this[$call]({ op: "send", ...(to instanceof Replica ? { target: to.id } : { peer: to }), name, ...payloadOf(data), unreliable });
  }

  /** Chats to a peer or a replica's owner, and resolves once that has it. @param {string | Replica} to @param {string} text */
  async whisper(to, text) {
    await this[$call]({ op: "whisper", peer: to instanceof Replica ? to.owner : to, text });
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
    const { entity: number = 0 } = await this[$call]({ op: "claim", target: replica.id, pose: pose && numbersOf(pose) });
    const entity = this.#entities.get(number);
    if (!entity) throw new ThrongError("not-owner", "the entity has gone again");
    return entity;
  }

  /** Gets one of an entity's blobs. @param {Replica | Entity} of @param {string} name @returns {Promise<Bytes>} */
  async fetch(of, name) {
    return decode((await this[$call]({ op: "fetch", name, target: of.id || (await idOf(of)) })).data);
  }

  /** Says why an entity is not seen. @param {string} id */
  async explain(id) {
    return (await this[$call]({ op: "explain", target: id })).text ?? "";
  }

  /** The poses that entities really had at a worldTime up to 2 s ago, by their ids, as for judging a shot. @param {number} time @returns {Promise<Map<string, Pose>>} */
  async posesAt(time) {
    const { past = {} } = await this[$call]({ op: "past", time });
    return new Map(Object.entries(past).map(([id, numbers]) => [id, poseOf(numbers)]));
  }

  /** Has replicas show the poses of so many seconds ago, from 0 to under 2, which need no guessing. @param {number} seconds */
  async setDelay(seconds) {
    if (typeof seconds !== "number") throw new ThrongError("invalid", "a delay is a number of seconds");
    await this.#stand("delay", true, { op: "delay", time: seconds });
  }

  /** Resolves once the page is the room's host and first member. @param {{name?: string, capacity?: number, unlisted?: boolean}} [config] */
  async createRoom(config = {}) {
    const { name, capacity, unlisted } = checked("a room", config, ["name", "capacity", "unlisted"]);
    return this.#roomOf(await this[$call]({ op: "create-room", name, capacity, unlisted }));
  }

  /** Resolves once the page is in it. @param {string} id */
  async joinRoom(id) {
    return this.#rooms.get(id) ?? this.#roomOf(await this[$call]({ op: "join-room", room: id }));
  }

  async listRooms() {
    return (await this[$call]({ op: "list-rooms" })).rooms ?? [];
  }

  /** Starts presence events for a peer. @param {string} peer */
  async watch(peer) {
    await this.#stand(`watch ${peer}`, true, { op: "watch", peer });
  }

  /** @param {string} peer */
  async unwatch(peer) {
    await this.#stand(`watch ${peer}`, false, { op: "unwatch", peer });
  }

  /** Replaces a closed world's ticket with a later one. @param {string} ticket */
  async renewTicket(ticket) {
    await this[$call]({ op: "ticket", text: ticket });
  }

  /** The peers that the node is linked with, and how. */
  async links() {
    return (await this[$call]({ op: "links" })).links ?? [];
  }

  /** @param {string} group @param {string | Uint8Array} [secret] */
  async joinGroup(group, secret) {
    await this.#stand(`group ${group}`, true, { op: "join", group, data: secret === undefined ? null : encode(secret) });
  }

  /** Chats to a group. @param {string} group @param {string} text */
  async tell(group, text) {
    await this[$call]({ op: "tell", group, text });
  }

  /** @param {string} group */
  async leaveGroup(group) {
    await this.#stand(`group ${group}`, false, { op: "leave", group });
  }

  /** Ignores a peer's chat. @param {string} peer */
  async block(peer) {
    await this.#stand(`block ${peer}`, true, { op: "block", peer });
  }

  /** @param {string} peer */
  async unblock(peer) {
    await this.#stand(`block ${peer}`, false, { op: "unblock", peer });
  }

  /** Leaves the world for good. */
  close() {
    globalThis.document?.removeEventListener("visibilitychange", this.#haltIfHidden);
    this.#flushMoves();
    this.#outbox.flush();
    this.#closed = true;
    this.#lose("the peer has been closed");
  }

  /** @param {Record<string, unknown>} call @param {{key?: string, lasting?: boolean}} [options] @returns {Promise<Notice>} */
  [$call](call, options = {}) {
    return new Promise((resolve, reject) => {
      if (this.#closed || (!this.#id && this.#everLost && !options.lasting)) throw this.#unconnected();
      if (!options.key) this.#flushMoves();
      this.#outbox.push({ call, ...options, callers: [{ resolve, reject }] });
    });
  }

  /** Without a pose, it takes an unsent move back. @param {number} number @param {number[] | undefined} pose */
  [$queueMove](number, pose) {
    if (!pose) return void this.#moves.delete(number);
    if (!this.#entities.has(number)) return;
    if (!this.#moved && this.#remote) setTimeout(() => this.#flushMoves(), moveEvery);
    if (!this.#moved && !this.#remote) queueMicrotask(() => this.#flushMoves());
    this.#moved = true;
    this.#moves.set(number, pose);
  }

  /** @param {number | Room} what An entity's number, or a room. */
  [$forget](what) {
    if (what instanceof Room) return void this.#rooms.delete(what.id);
    this.#entities.delete(what);
    this.#moves.delete(what);
  }

  get [$closed]() {
    return this.#closed;
  }

  /** @param {string} service @param {Data} data @param {{key?: string, operator?: string}} options */
  #request(service, data, options) {
    const { key, operator } = checked("a request", options, ["key", "operator"]);
    return this[$call]({ op: "request", name: service, ...payloadOf(data), key, peer: operator });
  }

  /** @param {Notice} done */
  #roomOf({ room: id = "" }) {
    const room = this.#rooms.get(id);
    if (!room) throw new ThrongError("closed", "the room has closed again");
    return room;
  }

  // A move replaces a waiting one only if it is of the same entities.
  #flushMoves() {
    this.#moved = false;
    if (!this.#outbox.connection || this.#moves.size === 0) return;
    const poses = [...this.#moves].map(([number, pose]) => [number, ...pose]);
    this.#outbox.push({ call: { op: "move", poses }, key: `move ${[...this.#moves.keys()]}`, callers: [] });
    this.#moves.clear();
  }

  /** @param {string} key @param {boolean} holds @param {Record<string, unknown>} call */
  async #stand(key, holds, call) {
    await this[$call](call, { lasting: true });
    if (holds) this.#standing.set(key, call);
    else this.#standing.delete(key);
  }

  /** @param {number} number @param {Entity} entity */
  #enter(number, entity) {
    entity[$enter]().catch(unlessOffline).catch((/** @type {ThrongError} */ error) => {
      this[$forget](number);
      this.#report({ error, entity });
    });
  }

  #connect() {
    this.#connection = this.#dial({
      frame: (frame) => this.#takeFrame(frame),
      lost: (reason, final) => {
        this.#closed = final;
        this.#lose(reason);
      },
    });
  }

  /** @param {Frame} frame */
  #takeFrame({ events = [], poses = [], time }) {
    if (time) this.#clockOffset = Math.max(this.#clockOffset - clockDrift, time - performance.now() / 1000);
    // A listener may close the peer.
    for (const notice of events) if (this.#connection) this.#take(notice, this.#connection);
    for (const [number, ...pose] of poses) this.#replicas.get(number)?.[$update](pose);
  }

  /** @param {string} peer @param {Connection} connection */
  #welcome(peer, connection) {
    this.#id = peer;
    this.#welcomedAt = performance.now();
    this.#outbox.open(connection, () => {
      for (const [number, entity] of this.#entities) this.#enter(number, entity);
      for (const call of this.#standing.values()) this[$call](call).catch(unlessOffline).catch((error) => this.#report({ error }));
    });
    if (globalThis.document?.hidden) this.#tellVisibility();
    this.#flushMoves();
    this.#setStatus(true, "");
  }

  #tellVisibility() {
    if (this.#id) this.#outbox.push({ call: { op: "visibility", hidden: document.hidden }, key: "visibility", callers: [] });
  }

  /** @param {string} reason */
  #lose(reason) {
    clearTimeout(this.#timer);
    this.#connection?.close();
    const wasIn = this.#id !== "";
    if (performance.now() - this.#welcomedAt > lastRetry) this.#retry = firstRetry;
    [this.#connection, this.#id, this.#welcomedAt, this.#everLost] = [undefined, "", Infinity, true];
    [this.#clockOffset, this.#worldTime] = [-Infinity, 0];
    if (!this.#closed) {
      // The spread keeps all of a restarted bridge's pages from coming at once.
      this.#timer = setTimeout(() => this.#connect(), this.#retry * (0.5 + Math.random() / 2));
      this.#retry = Math.min(2 * this.#retry, lastRetry);
    }
    const passedOn = [...this.#entities].filter(([, entity]) => wasIn && entity[$passesOn]);
    for (const entity of this.#entities.values()) entity[$forget]();
    const error = this.#unconnected();
    this.#outbox.fail(error);
    for (const [number] of passedOn) this.#takeOfEntity({ type: "released", entity: number });
    for (const room of [...this.#rooms.keys()]) this.#takeOfRoom({ type: "room-closed", room, code: error.code, reason: error.message });
    for (const number of [...this.#replicas.keys()]) this.#takeOfReplica({ type: "vanished", replica: number, reason: "offline" });
    this.#setStatus(false, reason);
  }

  #unconnected() {
    return this.#closed ? new ThrongError("closed", "the peer has been closed") : new ThrongError("offline", "the peer is not connected");
  }

  /** @param {boolean} online @param {string} reason */
  #setStatus(online, reason) {
    if (online === this.#online && reason === this.#reason) return;
    this.#online = online;
    this.#reason = reason;
    this.#emit("status", { online, retrying: !online && !this.#closed, reason });
  }

  /** @param {Notice} notice @param {Connection} connection */
  #take(notice, connection) {
    const { type, call = 0, peer = "", name = "", age = 0, reason = "", group = "", text = "", scope = "proximity" } = notice;
    const callers = this.#outbox.answered(call);
    switch (type) {
      case "welcome":
        return this.#welcome(peer, connection);
      case "status":
        return this.#setStatus(notice.online ?? false, reason);
      case "done":
        // The room's next event may be in this same frame.
        if (notice.room) this.#rooms.set(notice.room, new Room(this, notice));
        return callers?.forEach(({ resolve }) => resolve(notice));
      case "failed":
      case "undelivered": {
        const error = new ThrongError(notice.code ?? "failed", reason);
        return callers ? callers.forEach(({ reject }) => reject(error)) : this.#report({ error, message: notice.name });
      }
      case "received":
        return this.#emit("received", { from: peer, entity: this.entities.find(({ id }) => id === notice.target), name, ...contentOf(notice), age });
      case "chat":
        return this.#emit("chat", { scope, from: peer, replica: this.#replicas.get(notice.replica ?? 0), group, text });
      case "presence":
        return this.#emit("presence", { peer, online: notice.online ?? false });
      case "missed":
        return this.#emit("missed", { count: notice.count ?? 0, group, from: peer });
      default:
        return notice.room ? this.#takeOfRoom(notice) : notice.entity ? this.#takeOfEntity(notice) : this.#takeOfReplica(notice);
    }
  }

  /** @param {Notice} notice */
  #takeOfEntity(notice) {
    const { type, entity: number = 0, peer = "" } = notice;
    const entity = type === "acquired" ? new Entity(this, number, {}) : this.#entities.get(number);
    if (!entity) return;
    switch (type) {
      case "acquired":
        entity[$adopt](notice);
        this.#entities.set(number, entity);
        return this.#emit(type, { entity, from: peer });
      case "released":
        this[$forget](number);
        this.#emit(type, { entity, to: peer });
        return entity[$forget]();
      case "ready":
      case "incomplete":
        return this.#emit(type, { entity });
      case "detached":
        entity[$unseat]();
        return this.#emit(type, { entity });
    }
  }

  /** @param {Notice} notice */
  #takeOfRoom(notice) {
    const { type, peer = "", name = "", code = "closed", reason = "" } = notice;
    const room = this.#rooms.get(notice.room ?? "");
    if (!room) return;
    room[$take](notice);
    switch (type) {
      case "member-joined":
        return this.#emit(type, { room, peer });
      case "member-left":
        return this.#emit(type, { room, peer, dropped: reason === "dropped" });
      case "host":
        return this.#emit(type, { room });
      case "room-received":
        return this.#emit(type, { room, from: peer, name, ...contentOf(notice) });
      case "room-closed":
        this[$forget](room);
        return this.#emit(type, { room, error: new ThrongError(code, reason) });
    }
  }

  /** @param {Notice} notice */
  #takeOfReplica(notice) {
    const { type, replica: number = 0, name = "", age = 0 } = notice;
    const replica = type === "appeared" ? new Replica(notice) : this.#replicas.get(number);
    if (!replica) return;
    switch (type) {
      case "appeared":
        this.#replicas.set(number, replica);
        return this.#emit("appeared", { replica });
      case "vanished":
        this.#replicas.delete(number);
        return this.#emit("vanished", { replica, reason: /** @type {Departure} */ (notice.reason) });
      case "changed":
        replica[$change](notice);
        return this.#emit("changed", { replica, name, data: replica.properties.get(name), value: replica.value(name) });
      case "emitted":
        return this.#emit("emitted", { replica, name, ...contentOf(notice), age });
      case "owner":
        replica.owner = notice.peer ?? "";
        return this.#emit("owner", { replica });
    }
  }

  /** A mistake must not pass unseen for want of a listener. @param {Events["error"]} failure */
  #report(failure) {
    if (failure.error.code === "closed") return;
    console.warn(failure.error);
    this.#emit("error", failure);
  }

  /** @template {keyof Events} Type @param {Type} type @param {Events[Type]} detail */
  #emit(type, detail) {
    this.#listeners.dispatchEvent(new CustomEvent(type, { detail }));
  }
}

/** @param {Notice} notice */
function contentOf({ data, value }) {
  return { data: decode(data), value: valueOf(value) };
}
