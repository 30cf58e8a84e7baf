/** @import {Peer} from "./peer.js" */
/** @import {Data, Delivery, EntityConfig, Notice, PoseInit} from "./types.js" */

import { $adopt, $call, $enter, $forget, $halt, $queueMove } from "./keys.js";
import { Replica } from "./replica.js";
import { encode, numbersOf, payloadOf, poseOf, unlessOffline } from "./values.js";

// An entity that was moved within so many milliseconds is taken to be moved by the page's frames.
const slowestFrame = 1000;

/**
 * One of the page's own entities. After a lost connection it is spawned again as it last was, under a new id. One that is lasting or
 * has been another peer's is released instead, since the world may still have it.
 */
export class Entity {
  #id = "";
  #peer;
  #number;
  // These three hold only what a node has accepted, so that a refused change cannot spoil the next spawn.
  #config;
  #properties;
  /** The calls that set its private properties and blobs. @type {Map<string, Record<string, unknown>>} */
  #extras = new Map();
  #pose;
  #scene;
  #movedAt = -Infinity;
  /** What it was like when it came from another peer. @type {Replica | undefined} */
  inherited;

  /** Use Peer.spawn. @param {Peer} peer @param {number} number @param {EntityConfig} config */
  constructor(peer, number, { pose = { position: {} }, properties = {}, ...config }) {
    this.#peer = peer;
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

  get lasting() {
    return this.#config.lasting ?? false;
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

  /** Changes a property, or with null deletes it. With peers, only those are sent it. @param {string} name @param {Data | null} value @param {{peers?: string[]}} [audience] */
  async set(name, value, { peers } = {}) {
    const payload = value === null ? { data: null } : payloadOf(value);
    await this.#store({ op: "set", entity: this.#number, name, ...payload, peers: peers && [...peers] });
    if (value !== null && !peers) this.#properties.set(name, payload);
  }

  /** Gives it a large value, which goes only to the peers that fetch it: 16 MiB, or 95 KiB through a bridge. @param {string} name @param {Uint8Array} bytes */
  async setBlob(name, bytes) {
    await this.#store({ op: "blob", entity: this.#number, name, data: encode(bytes) });
  }

  /** Sends an event to the peers that see it, or to those within a distance. @param {string} name @param {Data} [data] @param {Delivery & {within?: number}} [delivery] */
  async emit(name, data = "", { unreliable, within } = {}) {
    await this.#peer[$call]({ op: "emit", entity: this.#number, name, ...payloadOf(data), unreliable, within });
  }

  /** Seats it on another entity, at a pose in that one's own axes. It cannot be moved until it is detached. @param {Replica | Entity} parent @param {PoseInit} [pose] */
  async attach(parent, pose = { position: {} }) {
    await this.#peer[$call]({ op: "attach", entity: this.#number, target: parent.id, pose: numbersOf(pose) });
  }

  async detach() {
    await this.#peer[$call]({ op: "detach", entity: this.#number });
  }

  /** @param {boolean} claimable */
  async setClaimable(claimable) {
    await this.#peer[$call]({ op: "claimable", entity: this.#number, claimable }, { lasting: true });
    this.#config.claimable = claimable;
  }

  /** Hands it to a peer that accepts gifts, and resolves once that has it. @param {string} peer */
  async give(peer) {
    await this.#peer[$call]({ op: "give", entity: this.#number, peer });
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

  /** @param {{name: string, op: string, peers?: string[]} & Record<string, unknown>} call */
  async #store(call) {
    await this.#peer[$call](call, { lasting: true, key: `set ${this.#number} ${call.name}` });
    this.#properties.delete(call.name);
    if (call.peers || call.op === "blob") this.#extras.set(call.name, call);
    else this.#extras.delete(call.name);
  }

  async [$enter]() {
    const fields = (/** @type {"data" | "value"} */ field) =>
      Object.fromEntries([...this.#properties].filter(([, payload]) => field in payload).map(([name, payload]) => [name, payload[field]]));
    const spawn = { op: "spawn", entity: this.#number, ...this.#config, pose: this.#pose, properties: fields("data"), values: fields("value") };
    const spawned = this.#peer[$call](spawn).then(({ id = "" }) => (this.#id = id));
    await Promise.all([spawned, ...[...this.#extras.values()].map((call) => this.#peer[$call](call))]);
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
    this.#peer[$queueMove](this.#number, this.#pose);
  }

  [$forget]() {
    this.#id = "";
  }
}
