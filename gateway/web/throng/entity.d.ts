/** Waits for the id of an entity that has only just been spawned. @param {Replica | Entity} of */
export function idOf(of: Replica | Entity): Promise<string>;
export const $adopt: unique symbol;
export const $detach: unique symbol;
export const $enter: unique symbol;
export const $forget: unique symbol;
export const $halt: unique symbol;
export const $passesOn: unique symbol;
/**
 * One of the page's own entities. After a lost connection it is spawned again as it last was, under a new id. One that is lasting or
 * has been another peer's is released instead, since the world may still have it.
 */
export class Entity {
    /** Use Peer.spawn. @param {Session} session @param {number} number @param {EntityConfig} config */
    constructor(session: Session, number: number, { pose, properties, ...config }: EntityConfig);
    /** What it was like when it came from another peer. @type {Replica | undefined} */
    inherited: Replica | undefined;
    /** Empty while it is not in the world. */
    get id(): string;
    /** The last that it was given. */
    get pose(): import("./types.js").Pose;
    /** While it is, it rides its parent, and move does nothing. */
    get attached(): boolean;
    /** Call it every frame. A velocity holds until the next call, or until the tab is hidden and its frames stop. @param {PoseInit} pose */
    move(pose: PoseInit): void;
    /** @param {PoseInit} pose @param {string} [scene] */
    teleport(pose: PoseInit, scene?: string): Promise<void>;
    /** @param {number} interest */
    setInterest(interest: number): Promise<void>;
    /** Changes a property, or with null deletes it. With peers, only those are sent it. @param {string} name @param {Data | null} value @param {{peers?: string[]}} [audience] */
    set(name: string, value: Data | null, audience?: {
        peers?: string[];
    }): Promise<void>;
    /** Gives it a large value, which goes only to the peers that fetch it: 16 MiB, or 95 KiB through a bridge. It travels as fast as the upstream allows. @param {string} name @param {Uint8Array} bytes */
    setBlob(name: string, bytes: Uint8Array): Promise<void>;
    /** Sends an event to the peers that see it, or to those within a distance. @param {string} name @param {Data} [data] @param {Delivery & {within?: number}} [delivery] */
    emit(name: string, data?: Data, delivery?: Delivery & {
        within?: number;
    }): Promise<void>;
    /** Attaches it to another entity, at a pose in that one's own axes. @param {Replica | Entity} parent @param {PoseInit} [pose] */
    attach(parent: Replica | Entity, pose?: PoseInit): Promise<void>;
    detach(): Promise<void>;
    /** @param {boolean} claimable */
    setClaimable(claimable: boolean): Promise<void>;
    /** Hands it to a peer that accepts gifts, and resolves once that has it. @param {string} peer */
    give(peer: string): Promise<void>;
    /** Chats to the peers that see the entity. @param {string} text */
    say(text: string): Promise<void>;
    despawn(): Promise<void>;
    [$enter](): Promise<void>;
    /** @param {Notice} notice */
    [$adopt](notice: Notice): void;
    [$halt](): void;
    [$forget](): void;
    [$detach](): void;
    /** Resolves once its spawn has been answered, or cut off. */
    [$named](): Promise<unknown> | undefined;
    get [$passesOn](): boolean;
    #private;
}
import { Replica } from "./replica.js";
import type { PoseInit } from "./types.js";
import type { Data } from "./types.js";
import type { Delivery } from "./types.js";
import type { Notice } from "./types.js";
declare const $named: unique symbol;
import type { Session } from "./types.js";
import type { EntityConfig } from "./types.js";
export {};
