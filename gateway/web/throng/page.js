// Runs a peer's node in a worker, where a hidden tab's timers are not slowed and a frame is not held up. Data channels exist only
// outside workers, so their packets pass through here.

/** @import {Connection, ConnectionListener, PeerOptions} from "./types.js" */

import { Channels } from "./channels.js";
import { parseSeed } from "./seeds.js";
import { ThrongError, checked } from "./values.js";

const optionTypes = {
  world: "string", seeds: "array", version: "string", compatible: "array", key: "object", authority: "string", ticket: "function", operators: "array",
  upstream: "number", downstream: "number", speedLimit: "number", acceptGifts: "boolean", relayOnly: "boolean", log: "boolean",
};
const keySize = 32;
// In milliseconds: for the last packets to leave, and for a node that does not answer to be ended all the same.
const drain = 200, longestLeave = 15_000;

/** @type {Promise<WebAssembly.Module> | undefined} */
let engine;

// The file is packed, so that its download is small whatever serves it.
async function compileEngine() {
  const url = new URL("./engine.bin", import.meta.url);
  const response = await fetch(url);
  if (!response.ok || !response.body) throw new Error(`${url} is missing; a peer in the page needs the whole npm package`);
  const unpacked = response.body.pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compileStreaming(new Response(unpacked, { headers: { "Content-Type": "application/wasm" } }));
}

/** @param {PeerOptions} options */
export function checkOptions(options) {
  const { world, seeds, key } = checked("a peer", options, Object.keys(optionTypes));
  for (const [name, type] of Object.entries(optionTypes)) {
    const given = Reflect.get(options, name);
    if (given !== undefined && (Array.isArray(given) ? "array" : typeof given) !== type) throw new ThrongError("invalid", `the option ${name} must be of the type ${type}`);
  }
  if (!world || !seeds?.length) throw new ThrongError("invalid", "a peer in the page needs a world, and an array of seeds");
  if (key !== undefined && !(key instanceof Uint8Array && key.length === keySize)) throw new ThrongError("invalid", `a key is a Uint8Array of ${keySize} bytes`);
  for (const seed of seeds) {
    if (!parseSeed(seed)) throw new ThrongError("invalid", `the seed ${JSON.stringify(seed)} is no host:port, no URL and no multiaddr with an IP address`);
  }
}

/** @param {PeerOptions} options @param {ConnectionListener} heard @returns {Connection} */
export function connectInPage({ key = crypto.getRandomValues(new Uint8Array(keySize)), ticket, ...options }, heard) {
  /** @type {ConnectionListener | undefined} */
  let listener = heard;
  let running = false;
  const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
  const post = (/** @type {unknown[]} */ ...message) => worker.postMessage(message);
  const channels = new Channels(post);
  const end = () => {
    worker.terminate();
    setTimeout(() => channels.close(), drain);
  };
  const fail = (/** @type {string} */ reason, final = false) => {
    running = false;
    end();
    listener?.lost(reason, final);
  };

  (engine ??= compileEngine()).then(
    (module) => post("start", module, key),
    (/** @type {Error} */ error) => {
      engine = undefined;
      fail(`the engine cannot be loaded: ${error.message}`);
    },
  );
  worker.onerror = (event) => {
    event.preventDefault();
    fail(`the engine has failed: ${event.message ?? "its worker cannot be loaded"}`);
  };
  worker.onmessage = async ({ data: [type, a, b, c, d] }) => {
    switch (type) {
      case "send":
        return channels.send(a, b, c);
      case "keep":
        return channels.keep(a, b);
      case "connect":
        return channels.connect(a, b, c, d);
      case "frame":
        running = true;
        return listener?.frame(JSON.parse(a));
      case "ended":
        return fail(a, b);
      case "identified":
        try {
          post("call", JSON.stringify({ ...options, ticket: await ticket?.(a) }));
        } catch (error) {
          fail(`there is no ticket: ${error}`);
        }
    }
  };
  return {
    send: (message) => post("call", message),
    close() {
      listener = undefined;
      if (!running) return end();
      post("leave");
      setTimeout(end, longestLeave);
    },
  };
}
