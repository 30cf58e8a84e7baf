/** @param {URL} url @param {ConnectionListener} listener @returns {Connection} */
export function connectToBridge(url: URL, listener: ConnectionListener): Connection;
import type { ConnectionListener } from "./types.js";
import type { Connection } from "./types.js";
