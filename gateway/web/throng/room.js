/** @import {Data, Delivery, Notice, Session} from "./types.js" */

import { messageOf, unlessOffline } from "./values.js";

/** The page's place in a match or a party. One member is the host, and puts all reliable messages into one order. */
export class Room {
  #session;

  /** Use Peer.createRoom or Peer.joinRoom. @param {Session} session @param {Notice} notice */
  constructor(session, { room = "", name = "", scene = "", peer: host = "", members = [] }) {
    this.#session = session;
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
    await this.#session.call({ op: "room-send", room: this.id, ...messageOf(name, data, delivery) });
  }

  /** @param {string} to @param {string} name @param {Data} [data] @param {Delivery} [delivery] */
  async send(to, name, data = "", delivery = {}) {
    await this.#session.call({ op: "room-send", room: this.id, peer: String(to), ...messageOf(name, data, delivery) });
  }

  async leave() {
    this.#session.mirror.rooms.delete(this.id);
    await this.#session.call({ op: "leave-room", room: this.id }).catch(unlessOffline);
  }
}
