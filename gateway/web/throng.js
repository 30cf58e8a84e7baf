// A peer of a Throng world, in a page. It talks to "throng gateway web", and has no dependencies.

/** @typedef {{x: number, y: number, z: number}} Vec */
/** @typedef {{x: number, y: number, z: number, w: number}} Quat */
/** @typedef {{position: Vec, velocity: Vec, rotation: Quat}} Pose Velocity is in units a second. */
/** @typedef {{position: Partial<Vec>, velocity?: Partial<Vec>, rotation?: Quat}} PoseInit */
/** @typedef {string | Uint8Array} Data Text travels as UTF-8. */
/** @typedef {{unreliable?: boolean}} Delivery */
/** @typedef {"invalid" | "too-large" | "busy" | "not-found" | "not-owner" | "refused" | "unreachable" | "closed" | "failed" | "offline"} Code */

/**
 * @typedef {object} EntityConfig As facade.EntityConfig.
 * @property {string} [scene]
 * @property {string} [kind]
 * @property {PoseInit} [pose]
 * @property {number} [radius]
 * @property {number} [interest] How far it sees.
 * @property {boolean} [hidden]
 * @property {number} [tolerance]
 * @property {Record<string, Data>} [properties]
 */

/**
 * @typedef {object} Events
 * @property {{online: boolean, reason: string}} status The peer has entered its world, or lost it and tries again.
 * @property {{replica: Replica}} appeared
 * @property {{replica: Replica, reason: string}} vanished
 * @property {{replica: Replica, name: string, value: Uint8Array | undefined}} changed
 * @property {{replica: Replica, name: string, data: Uint8Array, age: number}} emitted The age is in seconds.
 * @property {{from: string, entity: Entity | undefined, name: string, data: Uint8Array, age: number}} received
 * @property {{scope: string, from: string, replica: Replica | undefined, group: string, text: string}} chat
 * @property {{entity: Entity}} ready An entity's view has filled.
 * @property {{count: number}} missed So many events were lost.
 * @property {ThrongError} error A move or a message has failed after its call returned.
 */

/**
 * @typedef {object} Notice An event as the bridge sends it.
 * @property {string} type
 * @property {number} [call]
 * @property {number} [replica]
 * @property {number} [entity]
 * @property {string} [id]
 * @property {string} [peer]
 * @property {string} [scene]
 * @property {string} [kind]
 * @property {number} [radius]
 * @property {number[]} [pose]
 * @property {Record<string, string>} [properties]
 * @property {string} [name]
 * @property {string} [data]
 * @property {number} [age]
 * @property {string} [scope]
 * @property {string} [group]
 * @property {string} [text]
 * @property {number} [count]
 * @property {boolean} [online]
 * @property {Code} [code]
 * @property {string} [reason]
 */

const protocol = "throng.1";
const closeRefused = 4403;
const maxMessageSize = 128 << 10;
// In milliseconds. A bridge speaks every 2 s, but may take 10 s to join.
const moveEvery = 33, silence = 7_000, joining = 15_000, firstRetry = 500, lastRetry = 5_000;
// A replica glides to a new pose, unless that is further off than it could travel in jumpAfter.
const glide = 100, jumpAfter = 500;

// The keys of methods that this module's classes call on each other, and a game cannot.
const $update = Symbol(), $enter = Symbol(), $call = Symbol(), $queueMove = Symbol(), $forget = Symbol();

export class ThrongError extends Error {
  /** @param {Code} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.name = "ThrongError";
    this.code = code;
  }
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
    /** @type {Map<string, Uint8Array>} */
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
    return value && new TextDecoder().decode(value);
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
  /** Empty while the peer is not connected. */
  id = "";
  #peer;
  #number;
  #config;
  #pose;
  #properties;

  /** @param {Peer} peer @param {number} number @param {EntityConfig} config */
  constructor(peer, number, { pose = { position: {} }, properties = {}, ...config }) {
    this.#peer = peer;
    this.#number = number;
    this.#config = config;
    this.#pose = numbersOf(pose);
    this.#properties = new Map(Object.entries(properties).map(([name, value]) => [name, encode(value)]));
  }

  /** Call it every frame. A velocity holds until the next call, and a hidden tab gets no frames. @param {PoseInit} pose */
  move(pose) {
    this.#pose = numbersOf(pose);
    this.#peer[$queueMove](this.#number, this.#pose);
  }

  /** @param {PoseInit} pose @param {string} [scene] */
  async teleport(pose, scene = this.#config.scene ?? "") {
    const numbers = numbersOf(pose);
    const done = this.#change({ op: "teleport", scene, pose: numbers });
    this.#pose = numbers;
    await done;
    this.#config.scene = scene;
  }

  /** @param {number} interest */
  async setInterest(interest) {
    await this.#change({ op: "interest", interest });
    this.#config.interest = interest;
  }

  /** Changes a property, or with null deletes it. @param {string} name @param {Data | null} value */
  async set(name, value) {
    const data = value === null ? null : encode(value);
    await this.#change({ op: "set", name, data });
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
    const done = this.#change({ op: "despawn" });
    this.#peer[$forget](this.#number);
    await done;
  }

  async [$enter]() {
    const properties = Object.fromEntries(this.#properties);
    const { id = "" } = await this.#peer[$call]({ op: "spawn", entity: this.#number, ...this.#config, pose: this.#pose, properties });
    this.id = id;
  }

  /** State need not wait for a connection, since the next spawn carries it. @param {object} call */
  async #change(call) {
    await this.#peer[$call]({ entity: this.#number, ...call }).catch(unlessOffline);
  }
}

/** A place in a world. It connects at once, and again whenever it has lost its bridge, each time as a new peer. */
export class Peer {
  /** Empty while it is not connected. */
  id = "";
  online = false;

  #url;
  /** @type {WebSocket | undefined} */
  #socket;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #retry = firstRetry;
  #closed = false;
  #reason = "";
  #count = 0;
  #listeners = new EventTarget();
  /** @type {Map<number, Replica>} */
  #replicas = new Map();
  /** @type {Map<number, Entity>} */
  #entities = new Map();
  /** @type {Map<number, number[]>} */
  #moves = new Map();
  /** @type {Map<number, {resolve: (notice: Notice) => void, reject: (error: Error) => void}>} */
  #calls = new Map();
  /** The groups and blocks to ask for again. @type {Map<string, object>} */
  #standing = new Map();

  /** @param {string | URL} [url] The bridge's WebSocket. By default, that of the bridge which this module came from. */
  constructor(url = new URL("peer", import.meta.url)) {
    this.#url = new URL(url, globalThis.location?.href).href.replace(/^http/, "ws");
    this.#connect();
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

  /** Makes an entity, now or as soon as the peer is connected. A refusal comes as an error event. @param {EntityConfig} [config] */
  spawn(config = {}) {
    if (this.#closed) throw new ThrongError("closed", "the peer has been closed");
    const number = ++this.#count;
    const entity = new Entity(this, number, config);
    this.#entities.set(number, entity);
    if (this.id) this.#enter(number, entity);
    return entity;
  }

  /** Sends a message to a peer by its id, or to a replica's owner. @param {string | Replica} to @param {string} name @param {Data} [data] @param {Delivery} [delivery] */
  async send(to, name, data = "", { unreliable } = {}) {
    await this[$call]({ op: "send", ...(to instanceof Replica ? { target: to.id } : { peer: to }), name, data: encode(data), unreliable });
  }

  /** Chats to one peer, and resolves once that has it. @param {string} peer @param {string} text */
  async whisper(peer, text) {
    await this[$call]({ op: "whisper", peer, text });
  }

  /** Asks an operator's service. @param {string} service @param {Data} [data] @param {{key?: string, operator?: string}} [options] @returns {Promise<Uint8Array>} */
  async request(service, data = "", { key, operator } = {}) {
    return decode((await this[$call]({ op: "request", name: service, data: encode(data), key, peer: operator })).data);
  }

  /** @param {string} group @param {Data} [secret] */
  async joinGroup(group, secret) {
    await this.#stand(`group ${group}`, { op: "join", group, data: secret === undefined ? null : encode(secret) });
  }

  /** Chats to a group. @param {string} group @param {string} text */
  async tell(group, text) {
    await this[$call]({ op: "tell", group, text });
  }

  /** @param {string} group */
  async leaveGroup(group) {
    this.#standing.delete(`group ${group}`);
    await this[$call]({ op: "leave", group }).catch(unlessOffline);
  }

  /** Ignores a peer's chat. @param {string} peer */
  async block(peer) {
    await this.#stand(`block ${peer}`, { op: "block", peer });
  }

  /** @param {string} peer */
  async unblock(peer) {
    this.#standing.delete(`block ${peer}`);
    await this[$call]({ op: "unblock", peer }).catch(unlessOffline);
  }

  /** Leaves the world for good. */
  close() {
    this.#flushMoves();
    this.#closed = true;
    this.#lose("the peer has been closed");
  }

  /** @param {object} call @returns {Promise<Notice>} */
  [$call](call) {
    return new Promise((resolve, reject) => {
      if (!this.id) throw this.#unconnected();
      const id = ++this.#count;
      const message = JSON.stringify({ id, ...call }, finite);
      // The bridge would hang up.
      if (new Blob([message]).size > maxMessageSize) throw new ThrongError("too-large", "a call is over 128 KiB");
      this.#flushMoves();
      this.#calls.set(id, { resolve, reject });
      this.#socket?.send(message);
    });
  }

  /** @param {number} number @param {number[]} pose */
  [$queueMove](number, pose) {
    if (!this.#entities.has(number)) return;
    if (this.#moves.size === 0) setTimeout(() => this.#flushMoves(), moveEvery);
    this.#moves.set(number, pose);
  }

  /** @param {number} number */
  [$forget](number) {
    this.#entities.delete(number);
    this.#moves.delete(number);
  }

  #flushMoves() {
    if (this.id && this.#moves.size > 0) {
      this.#socket?.send(JSON.stringify({ op: "move", poses: [...this.#moves].map(([number, pose]) => [number, ...pose]) }));
    }
    this.#moves.clear();
  }

  /** @param {string} key @param {object} call */
  async #stand(key, call) {
    const before = this.#standing.get(key);
    this.#standing.set(key, call);
    try {
      await this[$call](call).catch(unlessOffline);
    } catch (error) {
      if (before) this.#standing.set(key, before);
      else this.#standing.delete(key);
      throw error;
    }
  }

  /** @param {number} number @param {Entity} entity */
  #enter(number, entity) {
    entity[$enter]().catch(unlessOffline).catch((/** @type {ThrongError} */ error) => {
      this[$forget](number);
      this.#report(error);
    });
  }

  #connect() {
    const socket = (this.#socket = new WebSocket(this.#url, protocol));
    this.#expect(joining);
    socket.onmessage = ({ data }) => {
      this.#expect(silence);
      /** @type {{events?: Notice[], poses?: [number, ...number[]][]}} */
      const { events = [], poses = [] } = JSON.parse(data);
      // A listener may close the peer.
      for (const notice of events) if (!this.#closed) this.#take(notice);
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

  /** @param {string} reason */
  #lose(reason) {
    clearTimeout(this.#timer);
    if (this.#socket) {
      this.#socket.onmessage = this.#socket.onclose = null;
      this.#socket.close();
    }
    this.#socket = undefined;
    this.id = "";
    if (!this.#closed) {
      // The spread keeps all of a restarted bridge's pages from coming at once.
      this.#timer = setTimeout(() => this.#connect(), this.#retry * (0.5 + Math.random() / 2));
      this.#retry = Math.min(2 * this.#retry, lastRetry);
    }
    for (const entity of this.#entities.values()) entity.id = "";
    for (const { reject } of this.#calls.values()) reject(this.#unconnected());
    this.#calls.clear();
    for (const number of [...this.#replicas.keys()]) this.#take({ type: "vanished", replica: number, reason: "offline" });
    this.#setStatus(false, reason);
  }

  #unconnected() {
    return this.#closed ? new ThrongError("closed", "the peer has been closed") : new ThrongError("offline", "the peer is not connected");
  }

  /** @param {boolean} online @param {string} reason */
  #setStatus(online, reason) {
    if (online === this.online && reason === this.#reason) return;
    this.online = online;
    this.#reason = reason;
    this.#emit("status", { online, reason });
  }

  /** @param {Notice} notice */
  #take(notice) {
    const { type, call = 0, peer = "", name = "", age = 0, reason = "", group = "", text = "", scope = "" } = notice;
    const waiting = this.#calls.get(call);
    this.#calls.delete(call);
    switch (type) {
      case "welcome":
        this.id = peer;
        this.#retry = firstRetry;
        this.#moves.clear();
        for (const [number, entity] of this.#entities) this.#enter(number, entity);
        for (const standing of this.#standing.values()) this[$call](standing).catch(unlessOffline).catch((error) => this.#report(error));
        return this.#setStatus(true, "");
      case "status":
        return this.#setStatus(notice.online ?? false, reason);
      case "done":
        return waiting?.resolve(notice);
      case "failed":
      case "undelivered":
        return (waiting?.reject ?? ((error) => this.#report(error)))(new ThrongError(notice.code ?? "failed", reason));
      case "received": {
        const entity = notice.id ? [...this.#entities.values()].find(({ id }) => id === notice.id) : undefined;
        return this.#emit("received", { from: peer, entity, name, data: decode(notice.data), age });
      }
      case "chat":
        return this.#emit("chat", { scope, from: peer, replica: this.#replicas.get(notice.replica ?? 0), group, text });
      case "ready": {
        const entity = this.#entities.get(notice.entity ?? 0);
        return entity && this.#emit("ready", { entity });
      }
      case "missed":
        return this.#emit("missed", { count: notice.count ?? 0 });
      default:
        return this.#takeOfReplica(notice);
    }
  }

  /** @param {Notice} notice */
  #takeOfReplica(notice) {
    const { type, replica: number = 0, name = "", data, age = 0, reason = "" } = notice;
    const replica = type === "appeared" ? new Replica(notice) : this.#replicas.get(number);
    if (!replica) return;
    switch (type) {
      case "appeared":
        this.#replicas.set(number, replica);
        return this.#emit("appeared", { replica });
      case "vanished":
        this.#replicas.delete(number);
        return this.#emit("vanished", { replica, reason });
      case "changed":
        if (data === undefined) replica.properties.delete(name);
        else replica.properties.set(name, decode(data));
        return this.#emit("changed", { replica, name, value: replica.properties.get(name) });
      case "emitted":
        return this.#emit("emitted", { replica, name, data: decode(data), age });
      case "owner":
        replica.owner = notice.peer ?? "";
    }
  }

  /** A mistake must not pass unseen for want of a listener. @param {Error} error */
  #report(error) {
    console.warn(error);
    this.#emit("error", error instanceof ThrongError ? error : new ThrongError("failed", error.message));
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
function numbersOf({ position: p, velocity: v = {}, rotation: q }) {
  const numbers = [p.x ?? 0, p.y ?? 0, p.z ?? 0, v.x ?? 0, v.y ?? 0, v.z ?? 0, ...(q ? [q.x, q.y, q.z, q.w] : [])];
  if (!numbers.every(Number.isFinite)) throw new ThrongError("invalid", "a pose needs finite numbers");
  return numbers;
}

/** @param {Data} data */
function encode(data) {
  const bytes = typeof data === "string" ? new TextEncoder().encode(data) : data;
  if (!(bytes instanceof Uint8Array)) throw new ThrongError("invalid", "data is a string or a Uint8Array");
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

/** @param {string} [base64] @returns {Uint8Array} */
function decode(base64 = "") {
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}
