// A peer of a Throng world, in a page. It talks to "throng gateway web", and has no dependencies.

/** @typedef {{x: number, y: number, z: number}} Vec */
/** @typedef {{x: number, y: number, z: number, w: number}} Quat */
/** @typedef {{position: Vec, velocity: Vec, rotation: Quat}} Pose Velocity is in units a second. */
/** @typedef {{position: Partial<Vec>, velocity?: Partial<Vec>, rotation?: Quat}} PoseInit A velocity that is left out is estimated. */
/** @typedef {Uint8Array<ArrayBuffer>} Bytes */
/** @typedef {string | Uint8Array} Data Text travels as UTF-8, and textOf reads it. */
/** @typedef {{unreliable?: boolean}} Delivery */
/** @typedef {"invalid" | "too-large" | "busy" | "not-found" | "not-owner" | "refused" | "unreachable" | "closed" | "failed" | "offline"} Code */
/** @typedef {"proximity" | "private" | "group"} Scope */
/** @typedef {"out of range" | "despawned" | "owner left" | "owner lost" | "offline"} Departure */

/**
 * @typedef {object} EntityConfig Distances are in the game's own units.
 * @property {string} [scene] Entities see only their own scene.
 * @property {string} [kind] Tells other peers what to make of it.
 * @property {PoseInit} [pose]
 * @property {number} [interest] How far it sees, up to the world's cell size. Without it, it sees nothing.
 * @property {number} [radius] Its body can be seen from that much further.
 * @property {boolean} [hidden] It sees but is not seen, as a spectator.
 * @property {number} [tolerance] How far its replicas may stray before a new pose is sent: 0.1.
 * @property {Record<string, Data>} [properties]
 */

/**
 * @typedef {object} Events
 * @property {{online: boolean, retrying: boolean, reason: string}} status The peer has entered its world, or lost it.
 * @property {{replica: Replica}} appeared
 * @property {{replica: Replica, reason: Departure}} vanished
 * @property {{replica: Replica, name: string, data: Bytes | undefined}} changed
 * @property {{replica: Replica}} owner It has been handed to another peer.
 * @property {{replica: Replica, name: string, data: Bytes, age: number}} emitted The age is in seconds.
 * @property {{from: string, entity: Entity | undefined, name: string, data: Bytes, age: number}} received
 * @property {{scope: Scope, from: string, replica: Replica | undefined, group: string, text: string}} chat A speaker does not hear itself.
 * @property {{entity: Entity}} ready An entity's view is whole.
 * @property {{entity: Entity}} incomplete It has failed to become so for 10 s. A ready event may still follow.
 * @property {{count: number}} missed So many events were lost.
 * @property {{error: ThrongError, entity?: Entity, message?: string}} error A spawn, a move or a named message has failed after its call returned.
 */

/**
 * @typedef {object} Outgoing A call that waits for its turn or its answer.
 * @property {Record<string, unknown>} call
 * @property {string} [key] A later call with the same key replaces it.
 * @property {boolean} [lasting] It waits for the next connection if this one is lost.
 * @property {{resolve: (notice: Notice) => void, reject: (error: Error) => void}[]} callers
 */

/**
 * @typedef {object} Notice An event as the bridge sends it.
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
 * @property {number} [age]
 * @property {Scope} [scope]
 * @property {string} [group]
 * @property {string} [text]
 * @property {number} [count]
 * @property {boolean} [online]
 * @property {Code} [code]
 * @property {string} [reason]
 */

const protocol = "throng.1";
const closeRefused = 4403;
const maxMessageSize = 128 << 10, maxCoordinate = 1e12, maxSpeed = 1e7, maxWaiting = 4096;
// The bridge hangs up on a page that sends more than 120 messages or 128 KiB a second, with 5 s of each in hand.
const messageRate = 100, byteRate = 100 << 10, burstSeconds = 2;
// In milliseconds. A bridge speaks every 2 s, but may take 10 s to join.
const moveEvery = 33, silence = 7_000, joining = 15_000, firstRetry = 500, lastRetry = 5_000;
const configKeys = ["scene", "kind", "pose", "interest", "radius", "hidden", "tolerance", "properties"];
// A replica glides to a new pose, unless that is further off than it could travel in jumpAfter.
const glide = 100, jumpAfter = 500;
// An entity that was moved within so many milliseconds is taken to be moved by the page's frames.
const slowestFrame = 1000;

// The keys of methods that this module's classes call on each other, and a game cannot.
const $update = Symbol(), $enter = Symbol(), $call = Symbol(), $queueMove = Symbol(), $forget = Symbol(), $halt = Symbol();

export class ThrongError extends Error {
  /** @param {Code} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.name = "ThrongError";
    this.code = code;
  }
}

/** Reads a property, or the data of an event or a message, as text. @param {Uint8Array} bytes */
export function textOf(bytes) {
  return new TextDecoder().decode(bytes);
}

/** Another peer's entity. Whatever it holds is that peer's word: put it in a page as text, never as HTML. */
export class Replica {
  #pose;
  #posedAt = performance.now();
  #offset = [0, 0, 0];

  /** @param {Notice} notice */
  constructor({ id = "", peer = "", scene = "", kind = "", radius = 0, pose = [], properties = {} }) {
    this.id = id;
    this.owner = peer;
    this.scene = scene;
    this.kind = kind;
    this.radius = radius;
    /** @type {Map<string, Bytes>} */
    this.properties = new Map(Object.entries(properties).map(([name, value]) => [name, decode(value)]));
    this.#pose = pose;
  }

  /** Where to draw it now. @returns {Pose} */
  get pose() {
    const [x = 0, y = 0, z = 0] = this.#drawnAt(performance.now());
    const [, , , vx = 0, vy = 0, vz = 0, qx = 0, qy = 0, qz = 0, w = 1] = this.#pose;
    return { position: { x, y, z }, velocity: { x: vx, y: vy, z: vz }, rotation: { x: qx, y: qy, z: qz, w } };
  }

  /** A property as text. @param {string} name */
  text(name) {
    const value = this.properties.get(name);
    return value && textOf(value);
  }

  /** @param {number[]} pose */
  [$update](pose) {
    const now = performance.now();
    const offset = this.#drawnAt(now).map((drawn, axis) => drawn - (pose[axis] ?? 0));
    const speeds = Math.hypot(...this.#pose.slice(3, 6)) + Math.hypot(...pose.slice(3, 6));
    this.#offset = Math.hypot(...offset) <= (speeds * jumpAfter) / 1000 ? offset : [0, 0, 0];
    this.#pose = pose;
    this.#posedAt = now;
  }

  /** @param {number} now */
  #drawnAt(now) {
    const age = now - this.#posedAt;
    const left = Math.max(0, 1 - age / glide);
    return this.#offset.map((offset, axis) => (this.#pose[axis] ?? 0) + ((this.#pose[axis + 3] ?? 0) * age) / 1000 + offset * left);
  }
}

/** One of the page's own entities. After a lost connection it is spawned again as it last was, under a new id. */
export class Entity {
  #id = "";
  #peer;
  #number;
  // These two hold only what a bridge has accepted, so that a refused change cannot spoil the next spawn.
  #config;
  #properties;
  #pose;
  #scene;
  #movedAt = -Infinity;

  /** Use Peer.spawn. @param {Peer} peer @param {number} number @param {EntityConfig} config */
  constructor(peer, number, { pose = { position: {} }, properties = {}, ...config }) {
    this.#peer = peer;
    this.#number = number;
    this.#config = config;
    this.#scene = config.scene ?? "";
    this.#pose = numbersOf(pose);
    this.#properties = new Map(Object.entries(properties).map(([name, value]) => [name, encode(value)]));
  }

  /** Empty while it is not in the world. */
  get id() {
    return this.#id;
  }

  /** Call it every frame. A velocity holds until the next call, or until the tab is hidden and its frames stop. @param {PoseInit} pose */
  move(pose) {
    this.#pose = numbersOf(pose);
    this.#movedAt = performance.now();
    this.#peer[$queueMove](this.#number, this.#pose);
  }

  /** @param {PoseInit} pose @param {string} [scene] */
  async teleport(pose, scene = this.#scene) {
    this.#pose = numbersOf(pose);
    this.#scene = scene;
    try {
      await this.#peer[$call]({ op: "teleport", entity: this.#number, scene, pose: this.#pose }, { lasting: true });
      this.#config.scene = scene;
    } catch (error) {
      if (this.#scene === scene) this.#scene = this.#config.scene ?? "";
      throw error;
    }
  }

  /** @param {number} interest */
  async setInterest(interest) {
    await this.#peer[$call]({ op: "interest", entity: this.#number, interest }, { lasting: true, key: `interest ${this.#number}` });
    this.#config.interest = interest;
  }

  /** Changes a property, or with null deletes it. @param {string} name @param {Data | null} value */
  async set(name, value) {
    const data = value === null ? null : encode(value);
    await this.#peer[$call]({ op: "set", entity: this.#number, name, data }, { lasting: true, key: `set ${this.#number} ${name}` });
    if (data === null) this.#properties.delete(name);
    else this.#properties.set(name, data);
  }

  /** Sends an event to the peers that see the entity. @param {string} name @param {Data} [data] @param {Delivery} [delivery] */
  async emit(name, data = "", { unreliable } = {}) {
    await this.#peer[$call]({ op: "emit", entity: this.#number, name, data: encode(data), unreliable });
  }

  /** Chats to the peers that see the entity. @param {string} text */
  async say(text) {
    await this.#peer[$call]({ op: "say", entity: this.#number, text });
  }

  async despawn() {
    const done = this.#peer.id && this.#peer[$call]({ op: "despawn", entity: this.#number }).catch(unlessOffline);
    this.#peer[$forget](this.#number);
    await done;
    this.#id = "";
  }

  async [$enter]() {
    const properties = Object.fromEntries(this.#properties);
    const { id = "" } = await this.#peer[$call]({ op: "spawn", entity: this.#number, ...this.#config, pose: this.#pose, properties });
    this.#id = id;
  }

  [$halt]() {
    if (performance.now() - this.#movedAt > slowestFrame) return;
    const hasRotation = this.#pose.length > 6;
    this.#pose = [...this.#pose.slice(0, 3), 0, 0, 0, ...(hasRotation ? this.#pose.slice(-4) : [])];
    this.#peer[$queueMove](this.#number, this.#pose);
  }

  [$forget]() {
    this.#id = "";
  }
}

/** Sends calls in their order, and no faster than a bridge takes them. */
class Outbox {
  /** @type {WebSocket | undefined} */
  socket;
  /** @type {Outgoing[]} */
  #waiting = [];
  /** @type {Map<number, Outgoing>} */
  #sent = new Map();
  #count = 0;
  // The times by which all that has been sent is paid for, at each rate.
  #messagesPaid = 0;
  #bytesPaid = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /** @param {Outgoing} next */
  push(next) {
    if (next.callers.length > 0 && new Blob([JSON.stringify(next.call, finite)]).size > maxMessageSize - 32) {
      throw new ThrongError("too-large", "a call is over 128 KiB");
    }
    // Nothing may overtake a call that has no key, such as an event.
    for (let i = this.#waiting.length - 1; next.key && this.#waiting[i]?.key; i--) {
      const earlier = this.#waiting[i];
      if (earlier?.key !== next.key) continue;
      earlier.call = next.call;
      earlier.callers.push(...next.callers);
      return;
    }
    if (this.#waiting.length >= maxWaiting && next.callers.length > 0) throw new ThrongError("busy", "too many calls are waiting");
    this.#waiting.push(next);
    this.#flush();
  }

  /** Starts a connection with the calls that a function makes, ahead of those that have waited. @param {WebSocket} socket @param {() => void} first */
  open(socket, first) {
    const waited = this.#waiting.splice(0);
    first();
    this.#waiting.push(...waited);
    this.socket = socket;
    this.#flush();
  }

  /** Returns the callers that an answer is for. @param {number} number */
  answered(number) {
    const callers = this.#sent.get(number)?.callers;
    this.#sent.delete(number);
    return callers;
  }

  /** Fails the calls that cannot wait for another connection. @param {ThrongError} error */
  fail(error) {
    const all = [...this.#sent.values(), ...this.#waiting];
    const waits = (/** @type {Outgoing} */ { lasting }) => lasting && error.code === "offline";
    this.socket = undefined;
    this.#sent.clear();
    this.#waiting = all.filter(waits);
    for (const outgoing of all) if (!waits(outgoing)) for (const { reject } of outgoing.callers) reject(error);
  }

  #flush() {
    clearTimeout(this.#timer);
    for (let next; this.socket && (next = this.#waiting[0]); this.#waiting.shift()) {
      const now = performance.now();
      const early = Math.max(this.#messagesPaid, this.#bytesPaid) - now - 1000 * burstSeconds;
      if (early > 0) return void (this.#timer = setTimeout(() => this.#flush(), early));
      const call = next.callers.length > 0 ? (this.#count = (this.#count % 0xffffffff) + 1) : undefined;
      const message = JSON.stringify({ call, ...next.call });
      if (call) this.#sent.set(call, next);
      this.#messagesPaid = Math.max(this.#messagesPaid, now) + 1000 / messageRate;
      this.#bytesPaid = Math.max(this.#bytesPaid, now) + (1000 * new TextEncoder().encode(message).length) / byteRate;
      this.socket.send(message);
    }
  }
}

/** A place in a world. It connects at once, and again whenever it has lost its bridge, each time as a new peer. */
export class Peer {
  #id = "";
  #online = false;
  #url;
  /** @type {WebSocket | undefined} */
  #socket;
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
  #outbox = new Outbox();
  /** @type {Map<number, Replica>} */
  #replicas = new Map();
  /** @type {Map<number, Entity>} */
  #entities = new Map();
  /** The latest move of each entity, and whether any is unsent. @type {Map<number, number[]>} */
  #moves = new Map();
  #moved = false;
  /** The groups and blocks to ask for again. @type {Map<string, Record<string, unknown>>} */
  #standing = new Map();
  // A hidden tab gets no frames, and its last velocities would carry its entities off.
  #haltIfHidden = () => {
    if (!document.hidden) return;
    for (const entity of this.#entities.values()) entity[$halt]();
    this.#flushMoves();
  };

  /** @param {string | URL} [url] The bridge's. By default, that of the one which this module came from. */
  constructor(url = new URL("./", import.meta.url)) {
    this.#url = new URL(url, globalThis.location?.href);
    if (!this.#url.pathname.endsWith("/peer")) this.#url.pathname = this.#url.pathname.replace(/\/?$/, "/peer");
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
    const unwrap = (/** @type {Event} */ event) => listener(/** @type {CustomEvent<Events[Type]>} */ (event).detail);
    this.#listeners.addEventListener(type, unwrap);
    return () => this.#listeners.removeEventListener(type, unwrap);
  }

  /** Makes an entity, now or as soon as the peer is connected. A ready or an error event follows. @param {EntityConfig} [config] */
  spawn(config = {}) {
    const unknown = Object.keys(config).find((key) => !configKeys.includes(key));
    if (unknown) throw new ThrongError("invalid", `an entity has no "${unknown}", only ${configKeys.join(", ")}`);
    if (this.#closed) throw this.#unconnected();
    const number = ++this.#spawned;
    const entity = new Entity(this, number, config);
    this.#entities.set(number, entity);
    if (this.#id) this.#enter(number, entity);
    return entity;
  }

  /** Sends a message to a peer by its id, or to a replica's owner. @param {string | Replica} to @param {string} name @param {Data} [data] @param {Delivery} [delivery] */
  async send(to, name, data = "", { unreliable } = {}) {
    await this[$call]({ op: "send", ...(to instanceof Replica ? { target: to.id } : { peer: to }), name, data: encode(data), unreliable });
  }

  /** Chats to a peer or a replica's owner, and resolves once that has it. @param {string | Replica} to @param {string} text */
  async whisper(to, text) {
    await this[$call]({ op: "whisper", peer: to instanceof Replica ? to.owner : to, text });
  }

  /** Asks an operator's service. @param {string} service @param {Data} [data] @param {{key?: string, operator?: string}} [options] @returns {Promise<Bytes>} */
  async request(service, data = "", { key, operator } = {}) {
    return decode((await this[$call]({ op: "request", name: service, data: encode(data), key, peer: operator })).data);
  }

  /** @param {string} group @param {Data} [secret] */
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

  /** @param {number} number @param {number[]} pose */
  [$queueMove](number, pose) {
    if (!this.#entities.has(number)) return;
    if (!this.#moved) setTimeout(() => this.#flushMoves(), moveEvery);
    this.#moved = true;
    this.#moves.set(number, pose);
  }

  /** @param {number} number */
  [$forget](number) {
    this.#entities.delete(number);
    this.#moves.delete(number);
  }

  // A move replaces a waiting one only if it is of the same entities.
  #flushMoves() {
    this.#moved = false;
    if (!this.#outbox.socket || this.#moves.size === 0) return;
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
    const socket = (this.#socket = new WebSocket(this.#url.href.replace(/^http/, "ws"), protocol));
    this.#expect(joining);
    socket.onmessage = ({ data }) => {
      this.#expect(silence);
      /** @type {{events?: Notice[], poses?: [number, ...number[]][]}} */
      const { events = [], poses = [] } = JSON.parse(data);
      // A listener may close the peer.
      for (const notice of events) if (!this.#closed) this.#take(notice, socket);
      for (const [number, ...pose] of poses) this.#replicas.get(number)?.[$update](pose);
    };
    socket.onclose = ({ code, reason }) => {
      this.#closed = code === closeRefused;
      this.#lose(reason || "the bridge cannot be reached");
    };
  }

  /** @param {number} within */
  #expect(within) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#lose("the bridge has fallen silent"), within);
  }

  /** @param {string} peer @param {WebSocket} socket */
  #welcome(peer, socket) {
    this.#id = peer;
    this.#welcomedAt = performance.now();
    this.#outbox.open(socket, () => {
      for (const [number, entity] of this.#entities) this.#enter(number, entity);
      for (const call of this.#standing.values()) this[$call](call).catch(unlessOffline).catch((error) => this.#report({ error }));
    });
    this.#flushMoves();
    this.#setStatus(true, "");
  }

  /** @param {string} reason */
  #lose(reason) {
    clearTimeout(this.#timer);
    if (this.#socket) {
      this.#socket.onmessage = this.#socket.onclose = null;
      this.#socket.close();
    }
    if (performance.now() - this.#welcomedAt > lastRetry) this.#retry = firstRetry;
    [this.#socket, this.#id, this.#welcomedAt, this.#everLost] = [undefined, "", Infinity, true];
    if (!this.#closed) {
      // The spread keeps all of a restarted bridge's pages from coming at once.
      this.#timer = setTimeout(() => this.#connect(), this.#retry * (0.5 + Math.random() / 2));
      this.#retry = Math.min(2 * this.#retry, lastRetry);
    }
    for (const entity of this.#entities.values()) entity[$forget]();
    this.#outbox.fail(this.#unconnected());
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

  /** @param {Notice} notice @param {WebSocket} socket */
  #take(notice, socket) {
    const { type, call = 0, peer = "", name = "", age = 0, reason = "", group = "", text = "", scope = "proximity" } = notice;
    const callers = this.#outbox.answered(call);
    switch (type) {
      case "welcome":
        return this.#welcome(peer, socket);
      case "status":
        return this.#setStatus(notice.online ?? false, reason);
      case "done":
        return callers?.forEach(({ resolve }) => resolve(notice));
      case "failed":
      case "undelivered": {
        const error = new ThrongError(notice.code ?? "failed", reason);
        return callers ? callers.forEach(({ reject }) => reject(error)) : this.#report({ error, message: notice.name });
      }
      case "received":
        return this.#emit("received", { from: peer, entity: this.entities.find(({ id }) => id === notice.target), name, data: decode(notice.data), age });
      case "chat":
        return this.#emit("chat", { scope, from: peer, replica: this.#replicas.get(notice.replica ?? 0), group, text });
      case "ready":
      case "incomplete": {
        const entity = this.#entities.get(notice.entity ?? 0);
        return entity && this.#emit(type, { entity });
      }
      case "missed":
        return this.#emit("missed", { count: notice.count ?? 0 });
      default:
        return this.#takeOfReplica(notice);
    }
  }

  /** @param {Notice} notice */
  #takeOfReplica(notice) {
    const { type, replica: number = 0, name = "", data, age = 0 } = notice;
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
        if (data === undefined) replica.properties.delete(name);
        else replica.properties.set(name, decode(data));
        return this.#emit("changed", { replica, name, data: replica.properties.get(name) });
      case "emitted":
        return this.#emit("emitted", { replica, name, data: decode(data), age });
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

/** @param {unknown} error */
function unlessOffline(error) {
  if (!(error instanceof ThrongError && error.code === "offline")) throw error;
}

/** JSON would write NaN as null. @param {string} key @param {unknown} value */
function finite(key, value) {
  if (typeof value === "number" && !Number.isFinite(value)) throw new ThrongError("invalid", `${key} is ${value}`);
  return value;
}

/** @param {PoseInit} pose */
function numbersOf({ position, velocity, rotation: q }) {
  /** @param {Partial<Vec>} v @param {number} limit */
  const triple = (v, limit) => {
    const numbers = typeof v === "object" && !Array.isArray(v) ? [v.x ?? 0, v.y ?? 0, v.z ?? 0] : [NaN];
    if (numbers.every((n) => Number.isFinite(n) && Math.abs(n) <= limit)) return numbers;
    throw new ThrongError("invalid", `a pose is {position: {x, y, z}}, with coordinates within ±${maxCoordinate} and a velocity within ±${maxSpeed}`);
  };
  const rotation = q ? [q.x, q.y, q.z, q.w] : [];
  if (!rotation.every(Number.isFinite)) throw new ThrongError("invalid", "a rotation is four finite numbers");
  return [...triple(position, maxCoordinate), ...(velocity ? triple(velocity, maxSpeed) : []), ...rotation];
}

/** @param {Data} data */
function encode(data) {
  const bytes = typeof data === "string" ? new TextEncoder().encode(data) : data;
  if (!(bytes instanceof Uint8Array)) throw new ThrongError("invalid", "data is a string or a Uint8Array");
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

/** @param {string} [base64] @returns {Bytes} */
function decode(base64 = "") {
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}
