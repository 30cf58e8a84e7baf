/** @import {Peer} from "./peer.js" */
/** @import {Data, Delivery, Notice} from "./types.js" */

import { $call, $forget, $take } from "./keys.js";
import { checked, payloadOf, unlessOffline } from "./values.js";

/** The page's place in a match or a party. One member is the host, and puts all reliable messages into one order. */
export class Room {
  #peer;

  /** Use Peer.createRoom or Peer.joinRoom. @param {Peer} peer @param {Notice} notice */
  constructor(peer, { room = "", name = "", scene = "", peer: host = "", members = [] }) {
    this.#peer = peer;
    /** Whoever knows it can join. */
    this.id = room;
    this.name = name;
    /** The room's own, for its entities. */
    this.scene = scene;
    this.host = host;
    /** Their ids, oldest first. */
    this.members = members;
  }

  /** Sends a message to all members, this page included. @param {string} name @param {Data} [data] @param {Delivery} [delivery] */
  async broadcast(name, data = "", delivery = {}) {
    const { unreliable } = checked("a delivery", delivery, ["unreliable"]);
    await this.#peer[$call]({ op: "room-send", room: this.id, name, ...payloadOf(data), unreliable });
  }

  /** @param {string} to @param {string} name @param {Data} [data] @param {Delivery} [delivery] */
  async send(to, name, data = "", delivery = {}) {
    const { unreliable } = checked("a delivery", delivery, ["unreliable"]);
    await this.#peer[$call]({ op: "room-send", room: this.id, peer: String(to), name, ...payloadOf(data), unreliable });
  }

  async leave() {
    this.#peer[$forget](this);
    await this.#peer[$call]({ op: "leave-room", room: this.id }).catch(unlessOffline);
  }

  /** @param {Notice} notice */
  [$take]({ type, peer = "" }) {
    if (type === "host") this.host = peer;
    if (type === "member-joined") this.members = [...this.members, peer];
    if (type === "member-left") this.members = this.members.filter((member) => member !== peer);
  }
}
