/** @import {Data, Delivery, EntityConfig, Notice, PoseInit, Session} from "./types.js" */

import { Replica } from "./replica.js";
import { ThrongError, checked, encode, messageOf, numbersOf, payloadOf, poseOf, unlessOffline } from "./values.js";

// Keys of methods that are not for games.
export const $adopt = Symbol(), $detach = Symbol(), $enter = Symbol(), $forget = Symbol(), $halt = Symbol(), $passesOn = Symbol();
const $named = Symbol();
// An entity that was moved within so many milliseconds is taken to be moved by the page's frames.
const slowestFrame = 1000;

/**
 * One of the page's own entities. After a lost connection it is spawned again as it last was, under a new id. One that is lasting or
 * has been another peer's is released instead, since the world may still have it.
 */
export class Entity {
  #id = "";
  #session;
  #number;
  // These three hold only what a node has accepted, so that a refused change cannot spoil the next spawn.
  #config;
  #properties;
  /** The calls that set its private properties and blobs. @type {Map<string, object>} */
  #extras = new Map();
  #pose;
  #scene;
  #movedAt = -Infinity;
  #attached = false;
  // Of attach and detach, the last holds.
  #attachments = 0;
  /** @type {Promise<unknown> | undefined} */
  #spawned;
  #announce = () => {};
  /** What it was like when it came from another peer. @type {Replica | undefined} */
  inherited;

  /** Use Peer.spawn. @param {Session} session @param {number} number @param {EntityConfig} config */
  constructor(session, number, { pose = { position: {} }, properties = {}, ...config }) {
    this.#session = session;
    this.#number = number;
    this.#config = config;
    this.#scene = config.scene ?? "";
    this.#pose = numbersOf(pose);
    this.#properties = new Map(Object.entries(properties).map(([name, value]) => [name, payloadOf(value)]));
  }

  /** Empty while it is not in the world. */
  get id() {
    return this.#id;
  }

  /** The last that it was given. */
  get pose() {
    return poseOf(this.#pose.length === 7 ? [...this.#pose.slice(0, 3), 0, 0, 0, ...this.#pose.slice(3)] : this.#pose);
  }

  /** While it is, it rides its parent, and move does nothing. */
  get attached() {
    return this.#attached;
  }

  /** Call it every frame. A velocity holds until the next call, or until the tab is hidden and its frames stop. @param {PoseInit} pose */
  move(pose) {
    if (this.#attached) return;
    this.#pose = numbersOf(pose);
    this.#movedAt = performance.now();
    this.#session.move(this.#number, this.#pose);
  }

  /** @param {PoseInit} pose @param {string} [scene] */
  async teleport(pose, scene = this.#scene) {
    this.#pose = numbersOf(pose);
    this.#scene = scene;
    this.#session.move(this.#number);
    try {
      await this.#session.call({ op: "teleport", entity: this.#number, scene, pose: this.#pose }, { lasting: true });
      this.#config.scene = scene;
    } catch (error) {
      if (this.#scene === scene) this.#scene = this.#config.scene ?? "";
      throw error;
    }
  }

  /** @param {number} interest */
  async setInterest(interest) {
    await this.#session.call({ op: "interest", entity: this.#number, interest }, { lasting: true, key: `interest ${this.#number}` });
    this.#config.interest = interest;
  }

  /** Changes a property, or with null deletes it. With peers, only those are sent it. @param {string} name @param {Data | null} value @param {{peers?: string[]}} [audience] */
  async set(name, value, audience = {}) {
    const { peers } = checked("an audience", audience, ["peers"]);
    if ("peers" in audience && !Array.isArray(peers)) throw new ThrongError("invalid", "peers is an array of ids");
    const payload = value === null ? { data: null } : payloadOf(value);
    await this.#store({ op: "set", entity: this.#number, name, ...payload, peers: peers && [...peers] });
    if (value !== null && !peers) this.#properties.set(name, payload);
  }

  /** Gives it a large value, which goes only to the peers that fetch it: 16 MiB, or 95 KiB through a bridge. It travels as fast as the upstream allows. @param {string} name @param {Uint8Array} bytes */
  async setBlob(name, bytes) {
    await this.#store({ op: "blob", entity: this.#number, name, data: encode(bytes) });
  }

  /** Sends an event to the peers that see it, or to those within a distance. @param {string} name @param {Data} [data] @param {Delivery & {within?: number}} [delivery] */
  async emit(name, data = "", delivery = {}) {
    await this.#session.call({ op: "emit", entity: this.#number, ...messageOf(name, data, delivery, "within") });
  }

  /** Attaches it to another entity, at a pose in that one's own axes. @param {Replica | Entity} parent @param {PoseInit} [pose] */
  async attach(parent, pose = { position: {} }) {
    const turn = ++this.#attachments, target = parent.id || (await idOf(parent));
    if (turn !== this.#attachments) return;
    await this.#session.call({ op: "attach", entity: this.#number, pose: numbersOf(pose), target });
    if (turn === this.#attachments) this.#attached = true;
  }

  async detach() {
    this.#attachments++;
    this.#attached = false;
    await this.#session.call({ op: "detach", entity: this.#number });
  }

  /** @param {boolean} claimable */
  async setClaimable(claimable) {
    await this.#session.call({ op: "claimable", entity: this.#number, claimable }, { lasting: true });
    this.#config.claimable = claimable;
  }

  /** Hands it to a peer that accepts gifts, and resolves once that has it. @param {string} peer */
  async give(peer) {
    await this.#session.call({ op: "give", entity: this.#number, peer });
  }

  /** Chats to the peers that see the entity. @param {string} text */
  async say(text) {
    await this.#session.call({ op: "say", entity: this.#number, text });
  }

  async despawn() {
    const done = this.#session.id && this.#session.call({ op: "despawn", entity: this.#number }).catch(unlessOffline);
    this.#session.mirror.forget(this.#number);
    await done;
    this[$forget]();
  }

  /** @param {{name: string, op: string, peers?: string[]} & Record<string, unknown>} call */
  async #store(call) {
    await this.#session.call(call, { lasting: true, key: `set ${this.#number} ${call.name}` });
    this.#properties.delete(call.name);
    if (call.data !== null && (call.peers || call.op === "blob")) this.#extras.set(call.name, call);
    else this.#extras.delete(call.name);
  }

  async [$enter]() {
    const fields = (/** @type {"data" | "value"} */ field) =>
      Object.fromEntries([...this.#properties].filter(([, payload]) => field in payload).map(([name, payload]) => [name, payload[field]]));
    const spawn = { op: "spawn", entity: this.#number, ...this.#config, pose: this.#pose, properties: fields("data"), values: fields("value") };
    const spawned = this.#session.call(spawn).then(({ id = "" }) => (this.#id = id)).finally(() => this.#announce());
    await Promise.all([spawned, ...[...this.#extras.values()].map((call) => this.#session.call(call))]);
  }

  /** @param {Notice} notice */
  [$adopt](notice) {
    this.inherited = new Replica(notice);
    this.#id = this.inherited.id;
    this.#scene = this.#config.scene = this.inherited.scene;
    this.#pose = notice.pose ?? [];
  }

  [$halt]() {
    if (performance.now() - this.#movedAt > slowestFrame) return;
    const hasRotation = this.#pose.length > 6;
    this.#pose = [...this.#pose.slice(0, 3), 0, 0, 0, ...(hasRotation ? this.#pose.slice(-4) : [])];
    this.#session.move(this.#number, this.#pose);
  }

  [$forget]() {
    this.#id = "";
    this.#attached = false;
    this.#announce();
  }

  [$detach]() {
    this.#attached = false;
  }

  /** Resolves once its spawn has been answered, or cut off. */
  [$named]() {
    if (this.#session.closed || !this.#session.mirror.entities.has(this.#number)) return undefined;
    return (this.#spawned ??= new Promise((resolve) => (this.#announce = () => resolve((this.#spawned = undefined)))));
  }

  get [$passesOn]() {
    return Boolean(this.#config.lasting || this.inherited);
  }
}

/** Waits for the id of an entity that has only just been spawned. @param {Replica | Entity} of */
export async function idOf(of) {
  if (!of.id && of instanceof Entity) await of[$named]();
  if (!of.id) throw new ThrongError("not-found", "that entity is not in the world");
  return of.id;
}
