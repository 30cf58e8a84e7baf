/** @param {PeerOptions} options */
export function checkOptions(options: PeerOptions): void;
/** @param {PeerOptions} options @param {ConnectionListener} heard @returns {Connection} */
export function connectInPage({ key, ticket, ...options }: PeerOptions, heard: ConnectionListener): Connection;
import type { PeerOptions } from "./types.js";
import type { ConnectionListener } from "./types.js";
import type { Connection } from "./types.js";
