export const $change: unique symbol;
export const $update: unique symbol;
/** Another peer's entity. Whatever it holds is that peer's word: put it in a page as text, never as HTML. */
export class Replica {
    /** @param {Notice} notice */
    constructor({ id, peer, scene, kind, radius, pose, properties, values }: Notice);
    id: string;
    owner: string;
    scene: string;
    kind: string;
    radius: number;
    /** @type {Map<string, Bytes>} */
    properties: Map<string, Bytes>;
    /** Where to draw it now. @returns {Pose} */
    get pose(): Pose;
    /** A property as text. @param {string} name */
    text(name: string): string | undefined;
    /** A typed property. A peer can give it any type, so check that. @param {string} name @returns {Value | undefined} */
    value(name: string): Value | undefined;
    /** @param {Notice} notice */
    [$change]({ name, data, value }: Notice): void;
    /** @param {number[]} pose */
    [$update](pose: number[]): void;
    #private;
}
import type { Bytes } from "./types.js";
import type { Pose } from "./types.js";
import type { Value } from "./types.js";
import type { Notice } from "./types.js";
