// What a game gives and gets, and the form that it has in a message.

/** @import {Bytes, Code, Data, Pose, PoseInit, Value, Vec} from "./types.js" */

const maxCoordinate = 1e12, maxSpeed = 1e7, deepest = 32;
const base64Text = /^[A-Za-z0-9+/]*={0,2}$/;
// String.fromCharCode takes only so many arguments.
const piece = 8192;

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

export class Typed {
  /** Use typed. @param {Value} value */
  constructor(value) {
    this.value = value;
  }
}

/** Sends text, bytes or null as a typed value, as a number or an object always is. @param {Value} value */
export function typed(value) {
  return new Typed(value);
}

/** A misspelt option would otherwise pass unseen, and could make public what was meant for a few. @template {object} T @param {string} what @param {T} given @param {string[]} known */
export function checked(what, given, known) {
  if (typeof given !== "object" || given === null) throw new ThrongError("invalid", `${what} takes an object, with ${known.join(", ")}`);
  const unknown = Object.keys(given).find((key) => !known.includes(key));
  if (unknown) throw new ThrongError("invalid", `${what} has no "${unknown}", only ${known.join(", ")}`);
  return given;
}

/** @param {unknown} error */
export function unlessOffline(error) {
  if (!(error instanceof ThrongError && error.code === "offline")) throw error;
}

/** JSON would write NaN as null. @param {string} key @param {unknown} value */
export function finite(key, value) {
  if (typeof value === "number" && !Number.isFinite(value)) throw new ThrongError("invalid", `${key} is ${value}`);
  return value;
}

/** @param {PoseInit} pose */
export function numbersOf({ position, velocity, rotation: q }) {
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

/** @param {number[]} numbers @returns {Pose} */
export function poseOf([x = 0, y = 0, z = 0, vx = 0, vy = 0, vz = 0, qx = 0, qy = 0, qz = 0, w = 1]) {
  return { position: { x, y, z }, velocity: { x: vx, y: vy, z: vz }, rotation: { x: qx, y: qy, z: qz, w } };
}

/** The fields of a call that carry some data. They share nothing with it. @param {Data} data @returns {{data?: string | null, value?: unknown}} */
export function payloadOf(data) {
  if (typeof data === "string" || data instanceof Uint8Array) return { data: encode(data) };
  return { value: toJSON(data instanceof Typed ? data.value : (data ?? undefined), 0) };
}

/** @param {string} name @param {Data} data @param {object} delivery @param {string[]} more */
export function messageOf(name, data, delivery, ...more) {
  return { name, ...checked("a delivery", delivery, ["unreliable", ...more]), ...payloadOf(data) };
}

/** @param {unknown} value @param {number} depth @returns {unknown} */
function toJSON(value, depth) {
  if (value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return value;
  if (value instanceof Uint8Array) return { $bytes: encode(value) };
  if (depth < deepest && Array.isArray(value)) return Array.from(value, (item) => toJSON(item, depth + 1));
  if (depth < deepest && typeof value === "object" && [Object.prototype, null].includes(Object.getPrototypeOf(value))) {
    if ("$bytes" in value) throw new ThrongError("invalid", 'the key "$bytes" is reserved');
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, toJSON(item, depth + 1)]));
  }
  throw new ThrongError("invalid", `data is a string, a Uint8Array, a finite number, a boolean, or arrays and plain objects of those, at most ${deepest} deep, and not ${typeof value === "number" ? value : `this ${typeof value}`}`);
}

/** Undoes the payloadOf a typed value. @param {unknown} json @returns {Value | undefined} */
export function valueOf(json) {
  if (typeof json !== "object" || json === null) return /** @type {Value | undefined} */ (json);
  if (Array.isArray(json)) return json.map((item) => valueOf(item) ?? null);
  const entries = Object.entries(json), [key, text] = entries[0] ?? [];
  if (entries.length === 1 && key === "$bytes" && typeof text === "string" && text.length % 4 === 0 && base64Text.test(text)) return decode(text);
  return Object.fromEntries(entries.map(([name, item]) => [name, valueOf(item) ?? null]));
}

/** @param {string | Uint8Array} data */
export function encode(data) {
  const bytes = typeof data === "string" ? new TextEncoder().encode(data) : data;
  if (!(bytes instanceof Uint8Array)) throw new ThrongError("invalid", "data is a string or a Uint8Array");
  let text = "";
  for (let start = 0; start < bytes.length; start += piece) text += String.fromCharCode(...bytes.subarray(start, start + piece));
  return btoa(text);
}

/** @param {string} [base64] @returns {Bytes} */
export function decode(base64 = "") {
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}
