/** @import {Bytes, Notice, Pose, Value} from "./types.js" */

import { decode, poseOf, textOf, valueOf } from "./values.js";

export const $change = Symbol(), $update = Symbol();
// A replica glides to a new pose, unless that is further off than it could travel in jumpAfter.
const glide = 100, jumpAfter = 500;

/** Another peer's entity. Whatever it holds is that peer's word: put it in a page as text, never as HTML. */
export class Replica {
  #pose;
  #posedAt = performance.now();
  #offset = [0, 0, 0];
  #values;

  /** @param {Notice} notice */
  constructor({ id = "", peer = "", scene = "", kind = "", radius = 0, pose = [], properties = {}, values = {} }) {
    this.id = id;
    this.owner = peer;
    this.scene = scene;
    this.kind = kind;
    this.radius = radius;
    /** @type {Map<string, Bytes>} */
    this.properties = new Map(Object.entries(properties).map(([name, value]) => [name, decode(value)]));
    this.#values = new Map(Object.entries(values));
    this.#pose = pose;
  }

  /** Where to draw it now. @returns {Pose} */
  get pose() {
    return poseOf([...this.#drawnAt(performance.now()), ...this.#pose.slice(3)]);
  }

  /** A property as text. @param {string} name */
  text(name) {
    const value = this.properties.get(name);
    return value && textOf(value);
  }

  /** A typed property. A peer can give it any type, so check that. @param {string} name @returns {Value | undefined} */
  value(name) {
    return valueOf(this.#values.get(name));
  }

  /** @param {Notice} notice */
  [$change]({ name = "", data, value }) {
    if (data === undefined) this.properties.delete(name);
    else this.properties.set(name, decode(data));
    if (value === undefined) this.#values.delete(name);
    else this.#values.set(name, value);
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
