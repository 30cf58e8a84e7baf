/** @import {Connection, Outgoing} from "./types.js" */

import { ThrongError, finite } from "./values.js";

const maxMessageSize = 128 << 10, maxWaiting = 4096;
// The bridge hangs up on a page that sends more than 120 messages or 128 KiB a second, with 5 s of each in hand.
const messageRate = 100, byteRate = 100 << 10, burstSeconds = 2;

/** Sends calls in their order, and no faster than a bridge takes them. */
export class Outbox {
  /** @type {Connection | undefined} */
  connection;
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

  #remote;

  /** @param {boolean} remote */
  constructor(remote) {
    this.#remote = remote;
  }

  /** @param {Outgoing} next */
  push(next) {
    const text = next.callers.length > 0 ? JSON.stringify(next.call, finite) : "";
    if (this.#remote && new Blob([text]).size > maxMessageSize - 32) {
      throw new ThrongError("too-large", "a call is over 128 KiB");
    }
    // Nothing may overtake a call that has no key, such as an event.
    for (let i = this.#waiting.length - 1; next.key && this.#waiting[i]?.key; i--) {
      const earlier = this.#waiting[i];
      if (earlier?.key !== next.key) continue;
      // It goes last, as it would have without the earlier one.
      next.callers.unshift(...earlier.callers);
      this.#waiting.push(...this.#waiting.splice(i).slice(1), next);
      return;
    }
    if (this.#waiting.length + this.#sent.size >= maxWaiting && next.callers.length > 0) throw new ThrongError("busy", "too many calls are waiting");
    this.#waiting.push(next);
    // A node in the page takes calls at any rate, so they wait only for those that would replace them.
    if (this.#remote || !next.key) this.flush();
    else if (this.#waiting.length === 1) queueMicrotask(() => this.flush());
  }

  /** Starts a connection with the calls that a function makes, ahead of those that have waited. @param {Connection} connection @param {() => void} first */
  open(connection, first) {
    const waited = this.#waiting.splice(0);
    first();
    this.#waiting.push(...waited);
    this.connection = connection;
    this.flush();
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
    this.connection = undefined;
    this.#sent.clear();
    this.#waiting = all.filter(waits);
    for (const outgoing of all) if (!waits(outgoing)) for (const { reject } of outgoing.callers) reject(error);
  }

  flush() {
    clearTimeout(this.#timer);
    for (let next; this.connection && (next = this.#waiting[0]); this.#waiting.shift()) {
      const now = performance.now();
      const early = Math.max(this.#messagesPaid, this.#bytesPaid) - now - 1000 * burstSeconds;
      if (this.#remote && early > 0) return void (this.#timer = setTimeout(() => this.flush(), early));
      const call = next.callers.length > 0 ? (this.#count = (this.#count % 0xffffffff) + 1) : undefined;
      const message = JSON.stringify({ call, ...next.call });
      if (call) this.#sent.set(call, next);
      this.#messagesPaid = Math.max(this.#messagesPaid, now) + 1000 / messageRate;
      this.#bytesPaid = Math.max(this.#bytesPaid, now) + (1000 * new TextEncoder().encode(message).length) / byteRate;
      this.connection.send(message);
    }
  }
}
