/** Turns a node's notices into state and events. */
export class Mirror extends EventTarget {
    /** @param {Session} session */
    constructor(session: Session);
    /** @type {Map<string, Room>} */
    rooms: Map<string, Room>;
    /** @type {Map<number, Replica>} */
    replicas: Map<number, Replica>;
    /** @type {Map<number, Entity>} */
    entities: Map<number, Entity>;
    /** @param {number} number @param {Entity} entity */
    enter(number: number, entity: Entity): void;
    /** @param {number} number */
    forget(number: number): void;
    /** @param {boolean} wasIn @param {ThrongError} error */
    lose(wasIn: boolean, { code, message: reason }: ThrongError): void;
    /** @param {Notice} notice @param {Outgoing["callers"]} [callers] */
    take(notice: Notice, callers?: Outgoing["callers"]): void;
    /** A mistake must not pass unseen for want of a listener. @param {Events["error"]} failure */
    report(failure: Events["error"]): void;
    /** @template {keyof Events} Type @param {Type} type @param {Events[Type]} detail */
    emit<Type extends keyof Events>(type: Type, detail: Events[Type]): void;
    #private;
}
import { Room } from "./room.js";
import { Replica } from "./replica.js";
import { Entity } from "./entity.js";
import { ThrongError } from "./values.js";
import type { Notice } from "./types.js";
import type { Outgoing } from "./types.js";
import type { Events } from "./types.js";
import type { Session } from "./types.js";
