/** @import {Departure, Events, Notice, Outgoing, Session} from "./types.js" */

import { $adopt, $detach, $enter, $forget, $passesOn, Entity } from "./entity.js";
import { $change, Replica } from "./replica.js";
import { Room } from "./room.js";
import { ThrongError, decode, unlessOffline, valueOf } from "./values.js";

/** Turns a node's notices into state and events. */
export class Mirror extends EventTarget {
  /** @type {Map<string, Room>} */
  rooms = new Map();
  /** @type {Map<number, Replica>} */
  replicas = new Map();
  /** @type {Map<number, Entity>} */
  entities = new Map();
  #session;

  /** @param {Session} session */
  constructor(session) {
    super();
    this.#session = session;
  }

  /** @param {number} number @param {Entity} entity */
  enter(number, entity) {
    entity[$enter]().catch(unlessOffline).catch((error) => {
      this.forget(number);
      this.report({ error, entity });
    });
  }

  /** @param {number} number */
  forget(number) {
    this.entities.delete(number);
    this.#session.move(number);
  }

  /** @param {boolean} wasIn @param {ThrongError} error */
  lose(wasIn, { code, message: reason }) {
    const passedOn = [...this.entities].filter(([, entity]) => wasIn && entity[$passesOn]);
    for (const entity of this.entities.values()) entity[$forget]();
    for (const [entity] of passedOn) this.take({ type: "released", entity });
    for (const [room] of [...this.rooms]) this.take({ type: "room-closed", room, code, reason });
    for (const [replica] of [...this.replicas]) this.take({ type: "vanished", replica, reason: "offline" });
  }

  /** @param {Notice} notice @param {Outgoing["callers"]} [callers] */
  take(notice, callers) {
    const { type, peer = "", name = "", age = 0, reason = "", group = "", text = "", scope = "proximity" } = notice;
    switch (type) {
      case "done":
        // The room's next event may be in this same frame.
        if (notice.room) this.rooms.set(notice.room, new Room(this.#session, notice));
        return callers?.forEach(({ resolve }) => resolve(notice));
      case "failed":
      case "undelivered": {
        const error = new ThrongError(notice.code ?? "failed", reason);
        return callers ? callers.forEach(({ reject }) => reject(error)) : this.report({ error, message: notice.name });
      }
      case "received":
        return this.emit(type, { from: peer, entity: [...this.entities.values()].find(({ id }) => id === notice.target), name, ...contentOf(notice), age });
      case "chat":
        return this.emit(type, { scope, from: peer, replica: this.replicas.get(notice.replica ?? 0), group, text });
      case "presence":
        return this.emit(type, { peer, online: notice.online ?? false });
      case "missed":
        return this.emit(type, { count: notice.count ?? 0, group, from: peer });
      default:
        return notice.room ? this.#takeOfRoom(notice) : notice.entity ? this.#takeOfEntity(notice) : this.#takeOfReplica(notice);
    }
  }

  /** @param {Notice} notice */
  #takeOfEntity(notice) {
    const { type, entity: number = 0, peer = "" } = notice;
    const entity = type === "acquired" ? new Entity(this.#session, number, {}) : this.entities.get(number);
    if (!entity) return;
    switch (type) {
      case "acquired":
        entity[$adopt](notice);
        this.entities.set(number, entity);
        return this.emit(type, { entity, from: peer });
      case "released":
        this.forget(number);
        this.emit(type, { entity, to: peer });
        return entity[$forget]();
      case "ready":
      case "incomplete":
        return this.emit(type, { entity });
      case "detached":
        entity[$detach]();
        return this.emit(type, { entity });
    }
  }

  /** @param {Notice} notice */
  #takeOfRoom(notice) {
    const { type, peer = "", name = "", code = "closed", reason = "" } = notice;
    const room = this.rooms.get(notice.room ?? "");
    if (!room) return;
    switch (type) {
      case "member-joined":
        room.members = [...room.members, peer];
        return this.emit(type, { room, peer });
      case "member-left":
        room.members = room.members.filter((member) => member !== peer);
        return this.emit(type, { room, peer, dropped: reason === "dropped" });
      case "host":
        room.host = peer;
        return this.emit(type, { room });
      case "room-received":
        return this.emit(type, { room, from: peer, name, ...contentOf(notice) });
      case "room-closed":
        this.rooms.delete(room.id);
        return this.emit(type, { room, error: new ThrongError(code, reason) });
    }
  }

  /** @param {Notice} notice */
  #takeOfReplica(notice) {
    const { type, replica: number = 0, name = "", age = 0 } = notice;
    const replica = type === "appeared" ? new Replica(notice) : this.replicas.get(number);
    if (!replica) return;
    switch (type) {
      case "appeared":
        this.replicas.set(number, replica);
        return this.emit(type, { replica });
      case "vanished":
        this.replicas.delete(number);
        return this.emit(type, { replica, reason: /** @type {Departure} */ (notice.reason) });
      case "changed":
        replica[$change](notice);
        return this.emit(type, { replica, name, data: replica.properties.get(name), value: replica.value(name) });
      case "emitted":
        return this.emit(type, { replica, name, ...contentOf(notice), age });
      case "owner":
        replica.owner = notice.peer ?? "";
        return this.emit(type, { replica });
    }
  }

  /** A mistake must not pass unseen for want of a listener. @param {Events["error"]} failure */
  report(failure) {
    if (failure.error.code === "closed") return;
    console.warn(failure.error);
    this.emit("error", failure);
  }

  /** @template {keyof Events} Type @param {Type} type @param {Events[Type]} detail */
  emit(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}

/** @param {Notice} notice */
function contentOf({ data, value }) {
  return { data: decode(data), value: valueOf(value) };
}
