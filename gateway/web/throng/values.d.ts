/** Reads a property, or the data of an event or a message, as text. @param {Uint8Array} bytes */
export function textOf(bytes: Uint8Array): string;
/** Sends text, bytes or null as a typed value, as a number or an object always is. @param {Value} value */
export function typed(value: Value): Typed;
/** A misspelt option would otherwise pass unseen, and could make public what was meant for a few. @template {object} T @param {string} what @param {T} given @param {string[]} known */
export function checked<T extends object>(what: string, given: T, known: string[]): T;
/** @param {unknown} error */
export function unlessOffline(error: unknown): void;
/** JSON would write NaN as null. @param {string} key @param {unknown} value */
export function finite(key: string, value: unknown): unknown;
/** @param {PoseInit} pose */
export function numbersOf({ position, velocity, rotation: q }: PoseInit): number[];
/** @param {number[]} numbers @returns {Pose} */
export function poseOf([x, y, z, vx, vy, vz, qx, qy, qz, w]: number[]): Pose;
/** The fields of a call that carry some data. They share nothing with it. @param {Data} data @returns {{data?: string | null, value?: unknown}} */
export function payloadOf(data: Data): {
    data?: string | null;
    value?: unknown;
};
/** @param {string} name @param {Data} data @param {object} delivery @param {string[]} more */
export function messageOf(name: string, data: Data, delivery: object, ...more: string[]): {
    data?: string | null;
    value?: unknown;
    name: string;
};
/** Undoes the payloadOf a typed value. @param {unknown} json @returns {Value | undefined} */
export function valueOf(json: unknown): Value | undefined;
/** @param {string | Uint8Array} data */
export function encode(data: string | Uint8Array): string;
/** @param {string} [base64] @returns {Bytes} */
export function decode(base64?: string): Bytes;
export class ThrongError extends Error {
    /** @param {Code} code @param {string} message */
    constructor(code: Code, message: string);
    code: Code;
}
export class Typed {
    /** Use typed. @param {Value} value */
    constructor(value: Value);
    value: Value;
}
import type { Value } from "./types.js";
import type { PoseInit } from "./types.js";
import type { Pose } from "./types.js";
import type { Data } from "./types.js";
import type { Bytes } from "./types.js";
import type { Code } from "./types.js";
