/** Sends calls in their order, and no faster than a bridge takes them. */
export class Outbox {
    /** @param {boolean} remote */
    constructor(remote: boolean);
    /** @type {Connection | undefined} */
    connection: Connection | undefined;
    /** @param {Outgoing} next */
    push(next: Outgoing): void;
    /** Starts a connection with the calls that a function makes, ahead of those that have waited. @param {Connection} connection @param {() => void} first */
    open(connection: Connection, first: () => void): void;
    /** Returns the callers that an answer is for. @param {number} number */
    answered(number: number): {
        resolve: (notice: import("./types.js").Notice) => void;
        reject: (error: Error) => void;
    }[] | undefined;
    /** Fails the calls that cannot wait for another connection. @param {ThrongError} error */
    fail(error: ThrongError): void;
    flush(): undefined;
    #private;
}
import type { Connection } from "./types.js";
import type { Outgoing } from "./types.js";
import { ThrongError } from "./values.js";
