/** @import {Connection, Frame, Notice, PeerOptions} from "./types.js" */

import { connectToBridge } from "./bridge.js";
import { $halt } from "./entity.js";
import { Mirror } from "./mirror.js";
import { Outbox } from "./outbox.js";
import { checkOptions, connectInPage } from "./page.js";
import { $update } from "./replica.js";
import { ThrongError, unlessOffline } from "./values.js";

// In milliseconds.
const moveEvery = 33, firstRetry = 500, lastRetry = 5_000;
// The least late of the world's times counts. It is forgotten by so many seconds at each frame, as clocks drift.
const clockDrift = 1e-4;

/** Keeps a peer connected, and carries its calls. */
export class Session {
  id = "";
  online = false;
  closed = false;
  mirror = new Mirror(this);
  #where;
  /** @type {Connection | undefined} */
  #connection;
  #timer = 0;
  #retry = firstRetry;
  #welcomedAt = Infinity;
  // Calls wait for the first connection, and for no later one.
  #everLost = false;
  #reason = "";
  #outbox;
  // The world's time less the page's, in seconds, and the last that a game was given.
  #clockOffset = -Infinity;
  #worldTime = 0;
  /** The latest move of each entity, and whether any is unsent. @type {Map<number, number[]>} */
  #moves = new Map();
  #moved = false;
  /** The groups, blocks and the like to ask for again. @type {Map<string, object>} */
  #repeated = new Map();
  // A hidden tab gets no frames, and its last velocities would carry its entities off.
  #haltIfHidden = () => {
    this.#tellVisibility();
    if (!document.hidden) return;
    for (const entity of this.mirror.entities.values()) entity[$halt]();
    this.#flushMoves();
  };

  /** @param {PeerOptions | string | URL} where */
  constructor(where) {
    if (typeof where === "string" || where instanceof URL) {
      where = new URL(where, globalThis.location?.href);
      if (!where.pathname.endsWith("/peer")) where.pathname = where.pathname.replace(/\/?$/, "/peer");
    } else checkOptions(where);
    this.#where = where;
    this.#outbox = new Outbox(where instanceof URL);
    globalThis.document?.addEventListener("visibilitychange", this.#haltIfHidden);
    this.#connect();
  }

  get worldTime() {
    return (this.#worldTime = Math.max(this.#worldTime, performance.now() / 1000 + this.#clockOffset));
  }

  /** @param {object} call @param {{key?: string, lasting?: boolean}} [options] @returns {Promise<Notice>} */
  call(call, options = {}) {
    return new Promise((resolve, reject) => {
      if (this.closed || (!this.id && this.#everLost && !options.lasting)) throw this.unconnected();
      if (!options.key) this.#flushMoves();
      this.#outbox.push({ call, ...options, callers: [{ resolve, reject }] });
    });
  }

  /** @param {string} key @param {boolean} holds @param {object} call */
  async repeat(key, holds, call) {
    await this.call(call, { lasting: true });
    if (holds) this.#repeated.set(key, call);
    else this.#repeated.delete(key);
  }

  /** Without a pose, it takes an unsent move back. @param {number} number @param {number[]} [pose] */
  move(number, pose) {
    if (!pose) return void this.#moves.delete(number);
    if (!this.mirror.entities.has(number)) return;
    const flush = () => this.#flushMoves();
    if (!this.#moved) this.#where instanceof URL ? setTimeout(flush, moveEvery) : queueMicrotask(flush);
    this.#moved = true;
    this.#moves.set(number, pose);
  }

  close() {
    globalThis.document?.removeEventListener("visibilitychange", this.#haltIfHidden);
    this.#flushMoves();
    this.#outbox.flush();
    this.#lose("the peer has been closed", true);
  }

  unconnected() {
    return this.closed ? new ThrongError("closed", "the peer has been closed") : new ThrongError("offline", "the peer is not connected");
  }

  // A move replaces a waiting one only if it is of the same entities.
  #flushMoves() {
    this.#moved = false;
    if (!this.#outbox.connection || this.#moves.size === 0) return;
    const poses = [...this.#moves].map(([number, pose]) => [number, ...pose]);
    this.#outbox.push({ call: { op: "move", poses }, key: `move ${[...this.#moves.keys()]}`, callers: [] });
    this.#moves.clear();
  }

  #connect() {
    const where = this.#where, listener = { frame: this.#takeFrame.bind(this), lost: this.#lose.bind(this) };
    this.#connection = where instanceof URL ? connectToBridge(where, listener) : connectInPage(where, listener);
  }

  /** @param {Frame} frame */
  #takeFrame({ events = [], poses = [], time }) {
    if (time) this.#clockOffset = Math.max(this.#clockOffset - clockDrift, time - performance.now() / 1000);
    for (const notice of events) {
      if (!this.#connection) return; // A listener has closed it.
      if (notice.type === "welcome") this.#welcome(notice, this.#connection);
      else if (notice.type === "status") this.#setStatus(notice.online, notice.reason);
      else this.mirror.take(notice, this.#outbox.answered(notice.call ?? 0));
    }
    for (const [number, ...pose] of poses) this.mirror.replicas.get(number)?.[$update](pose);
  }

  /** @param {Notice} notice @param {Connection} connection */
  #welcome({ peer = "" }, connection) {
    this.id = peer;
    this.#welcomedAt = performance.now();
    this.#outbox.open(connection, () => {
      for (const [number, entity] of this.mirror.entities) this.mirror.enter(number, entity);
      for (const call of this.#repeated.values()) this.call(call).catch(unlessOffline).catch((error) => this.mirror.report({ error }));
    });
    if (globalThis.document?.hidden) this.#tellVisibility();
    this.#flushMoves();
    this.#setStatus(true);
  }

  #tellVisibility() {
    if (this.id) this.#outbox.push({ call: { op: "visibility", hidden: document.hidden }, key: "visibility", callers: [] });
  }

  /** @param {string} reason @param {boolean} final */
  #lose(reason, final) {
    clearTimeout(this.#timer);
    this.#connection?.close();
    const wasIn = this.id !== "";
    if (performance.now() - this.#welcomedAt > lastRetry) this.#retry = firstRetry;
    [this.#connection, this.id, this.#welcomedAt, this.#everLost, this.closed] = [undefined, "", Infinity, true, final];
    [this.#clockOffset, this.#worldTime] = [-Infinity, 0];
    if (!final) {
      // The spread keeps all of a restarted bridge's pages from coming at once.
      this.#timer = setTimeout(() => this.#connect(), this.#retry * (0.5 + Math.random() / 2));
      this.#retry = Math.min(2 * this.#retry, lastRetry);
    }
    const error = this.unconnected();
    this.#outbox.fail(error);
    this.mirror.lose(wasIn, error);
    this.#setStatus(false, reason);
  }

  #setStatus(online = false, reason = "") {
    if (online === this.online && reason === this.#reason) return;
    this.online = online;
    this.#reason = reason;
    this.mirror.emit("status", { online, retrying: !online && !this.closed, reason });
  }
}
