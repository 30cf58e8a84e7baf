/** Keeps a peer connected, and carries its calls. */
export class Session {
    /** @param {PeerOptions | string | URL} where */
    constructor(where: PeerOptions | string | URL);
    id: string;
    online: boolean;
    closed: boolean;
    mirror: Mirror;
    get worldTime(): number;
    /** @param {object} call @param {{key?: string, lasting?: boolean}} [options] @returns {Promise<Notice>} */
    call(call: object, options?: {
        key?: string;
        lasting?: boolean;
    }): Promise<Notice>;
    /** @param {string} key @param {boolean} holds @param {object} call */
    repeat(key: string, holds: boolean, call: object): Promise<void>;
    /** Without a pose, it takes an unsent move back. @param {number} number @param {number[]} [pose] */
    move(number: number, pose?: number[]): undefined;
    close(): void;
    unconnected(): ThrongError;
    #private;
}
import { Mirror } from "./mirror.js";
import type { Notice } from "./types.js";
import { ThrongError } from "./values.js";
import type { PeerOptions } from "./types.js";
