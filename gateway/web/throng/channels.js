// A page's data channels: to native nodes by their addresses, and to other pages by number. internal/seam/channel.go says what the
// node expects of them.

/** @import {Description} from "./description.js" */

import { describeNode, describeOwn, parseDescription, placeOf, sessionOf } from "./description.js";

const socket = 0, firstCarrier = 2;
const maxOpen = 128, maxBuffered = 64 << 10, maxPacket = 1200, maxRemembered = 1024;
// Chromium lets a page hold 500 connections, and counts closed ones until they are collected. So only so many are made at once,
// and then one in so many milliseconds, by all the page's peers together.
const madeAtOnce = 300, madeEvery = 2_000;
// Other pages' offers leave so many of those to the page's own dials, and each page has a rate of its own.
const keptForDials = 100, offersAtOnce = 4, offerEvery = 20_000;
// Packets a second. The worker's queue has no limit of its own.
const maxPacketRate = 1000;
// In milliseconds. A channel lasts for a lease after the node last said that a link uses it.
const lease = 10_000, gathering = 700, firstRest = 2_000, longestRest = 300_000;
// A peer behind a router has this long to open it, before the page's first check could spoil the mapping.
const punching = 300;

let madeUntil = 0;

class Channel {
  /** The latest packets that were sent before it opened. @type {Uint8Array<ArrayBuffer>[]} */
  early = [];
  opened = false;
  /** The time by which the packets that have come are paid for. */
  paidUntil = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  timer;
  /** @type {RTCIceCandidate[]} */
  gathered = [];

  /** @param {number} carrier @param {string} address @param {string} peer @param {string} observers */
  constructor(carrier, address, peer, observers) {
    this.carrier = carrier;
    this.address = address;
    this.peer = peer;
    this.connection = new RTCPeerConnection({ iceServers: observers ? [{ urls: observers.split(" ").map((observer) => `stun:${observer}`) }] : [] });
    this.data = this.connection.createDataChannel("", { negotiated: true, id: 0, ordered: false, maxRetransmits: 0 });
    this.data.binaryType = "arraybuffer";
  }

  /** Whether another packet is within its rate, with a second's worth in hand. */
  admits() {
    const now = performance.now();
    if (this.paidUntil - now > 1000) return false;
    this.paidUntil = Math.max(this.paidUntil, now) + 1000 / maxPacketRate;
    return true;
  }

  /** Resolves once it knows its outside and inside addresses, or will not soon. @returns {Promise<Description>} */
  async gather() {
    const done = new Promise((resolve) => {
      setTimeout(resolve, gathering);
      this.connection.onicecandidate = ({ candidate }) => {
        if (candidate && / udp /i.test(candidate.candidate)) this.gathered[isOutside(candidate) ? "unshift" : "push"](candidate);
        // Its inside address may come second, and is all that a page behind the same router can use.
        if (!candidate || (this.gathered.some(isOutside) && !this.gathered.every(isOutside))) resolve(undefined);
      };
    });
    await this.connection.setLocalDescription();
    await done;
    return describeOwn(this.connection, this.gathered);
  }
}

/** @param {RTCIceCandidate} candidate */
function isOutside({ candidate }) {
  return candidate.includes(" typ srflx");
}

export class Channels {
  #post;
  #closed = false;
  #last = firstCarrier - 1;
  /** By the address, or by the number of the carrier. @type {Map<string | number, Channel>} */
  #channels = new Map();
  /** The latest to each other page. @type {Map<string, Channel>} */
  #pages = new Map();
  /** The addresses and pages whose channels have failed. @type {Map<string, {rest: number, until: number}>} */
  #failures = new Map();
  /** The time by which each page's offers are paid for. @type {Map<string, number>} */
  #offers = new Map();

  /** @param {(...message: unknown[]) => void} post Tells the node. */
  constructor(post) {
    this.#post = post;
  }

  /** @param {number} carrier @param {string} to @param {Uint8Array<ArrayBuffer>} packet */
  send(carrier, to, packet) {
    const channel = this.#channels.get(carrier || to) ?? (carrier === socket ? this.#dial(to) : undefined);
    if (channel?.data.readyState === "open") {
      if (channel.data.bufferedAmount < maxBuffered) channel.data.send(packet);
    } else if (channel) {
      channel.early = [...channel.early.slice(-1), packet];
    }
  }

  /** @param {number} carrier @param {string} to */
  keep(carrier, to) {
    const channel = this.#channels.get(carrier || to);
    if (channel) this.#renew(channel);
  }

  /** @param {string} peer @param {string} to @param {string} offer @param {string} observers */
  connect(peer, to, offer, observers) {
    const earlier = this.#pages.get(peer), theirs = parseDescription(offer);
    if (to) {
      if (!this.#channels.has(to)) this.#attempt(this.#open(socket, to, peer, observers), (channel) => this.#punch(channel));
    } else if (!offer) {
      if (!earlier) this.#attempt(this.#open(++this.#last, "", peer, observers), (channel) => this.#offer(channel));
    } else if (theirs?.setup === "actpass") {
      if (madeUntil - performance.now() > (madeAtOnce - keptForDials) * madeEvery || !this.#mayOffer(peer)) return;
      if (earlier) this.#remove(earlier);
      this.#failures.delete(peer);
      this.#attempt(this.#open(++this.#last, "", peer, observers), (channel) => this.#answer(channel, theirs));
    } else if (theirs && earlier && theirs.answers === describeOwn(earlier.connection, []).name) {
      this.#attempt(earlier, ({ connection }) => connection.setRemoteDescription(sessionOf(theirs)));
    }
  }

  close() {
    this.#closed = true;
    for (const channel of this.#channels.values()) this.#remove(channel);
  }

  /** An honest page rests between its offers. @param {string} peer */
  #mayOffer(peer) {
    const now = performance.now(), paidUntil = Math.max(this.#offers.get(peer) ?? 0, now);
    if (paidUntil - now > offersAtOnce * offerEvery) return false;
    if (this.#offers.size >= maxRemembered) this.#offers.clear();
    this.#offers.set(peer, paidUntil + offerEvery);
    return true;
  }

  /** @param {string} address */
  #dial(address) {
    const dialled = this.#open(socket, address, "", "");
    this.#attempt(dialled, async ({ connection }) => {
      await connection.setLocalDescription();
      await connection.setRemoteDescription(sessionOf(describeNode(address, describeOwn(connection, []))));
    });
    return dialled;
  }

  /** @param {Channel} channel */
  async #punch(channel) {
    const own = await channel.gather();
    const [host = "", port] = channel.gathered[0] ? placeOf(channel.gathered[0]).split(" ") : [];
    this.#post("gathered", channel.peer, "", `${host.includes(":") ? `[${host}]` : host}:${port}`);
    await new Promise((resolve) => setTimeout(resolve, punching));
    await channel.connection.setRemoteDescription(sessionOf(describeNode(channel.address, own)));
  }

  /** @param {Channel} channel */
  async #offer(channel) {
    this.#post("gathered", channel.peer, JSON.stringify(await channel.gather()), "");
  }

  /** @param {Channel} channel @param {Description} theirs */
  async #answer(channel, theirs) {
    await channel.connection.setRemoteDescription(sessionOf(theirs));
    this.#post("gathered", channel.peer, JSON.stringify({ ...(await channel.gather()), answers: theirs.name }), "");
  }

  /** A channel that fails needs no more than to be removed: the link stays on its relay. @param {Channel | undefined} channel @param {(channel: Channel) => Promise<void>} step */
  #attempt(channel, step) {
    if (channel) step(channel).catch(() => this.#remove(channel));
  }

  /** Returns undefined if there is no room for another, or no WebRTC. @param {number} carrier @param {string} address @param {string} peer @param {string} observers */
  #open(carrier, address, peer, observers) {
    const now = performance.now();
    const rests = now < (this.#failures.get(address || peer)?.until ?? 0);
    if (this.#closed || rests || this.#channels.size >= maxOpen || madeUntil - now > madeAtOnce * madeEvery) return undefined;
    madeUntil = Math.max(madeUntil, now) + madeEvery;
    let channel;
    try {
      channel = new Channel(carrier, address, peer, observers);
    } catch {
      this.#noteFailure(address || peer);
      return undefined;
    }
    const { connection, data } = channel;
    this.#channels.set(carrier || address, channel);
    if (!address) this.#pages.set(peer, channel);
    this.#renew(channel);
    data.onclose = () => this.#remove(channel);
    connection.oniceconnectionstatechange = () => connection.iceConnectionState === "failed" && this.#remove(channel);
    data.onmessage = ({ data: packet }) => packet.byteLength <= maxPacket && channel.admits() && this.#post("received", carrier, address, new Uint8Array(packet));
    data.onopen = () => {
      channel.opened = true;
      this.#failures.delete(address || peer);
      this.#renew(channel);
      for (const packet of channel.early.splice(0)) this.send(carrier, address, packet);
      if (peer && connection.localDescription?.type === "offer") this.#post("connected", peer, carrier, address);
    };
    return channel;
  }

  /** @param {Channel} channel */
  #renew(channel) {
    clearTimeout(channel.timer);
    channel.timer = setTimeout(() => this.#remove(channel), lease);
  }

  /** @param {Channel} channel */
  #remove(channel) {
    const { carrier, address, peer } = channel;
    if (this.#channels.get(carrier || address) !== channel) return;
    this.#channels.delete(carrier || address);
    if (!address) this.#pages.delete(peer);
    if (!channel.opened) this.#noteFailure(address || peer);
    clearTimeout(channel.timer);
    channel.connection.close();
  }

  /** @param {string} target */
  #noteFailure(target) {
    const rest = Math.min(2 * (this.#failures.get(target)?.rest ?? firstRest / 2), longestRest);
    if (this.#failures.size >= maxRemembered) this.#failures.clear();
    this.#failures.set(target, { rest, until: performance.now() + rest });
  }
}
