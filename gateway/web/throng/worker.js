// The worker that runs a page's node. It is the node's way out but for data channels; driver/page has the other side of each call.

import { fetchSeed, openTunnel } from "./seeds.js";
import "./wasm_exec.js";

const ownTunnel = 1;

const post = (/** @type {unknown[]} */ ...message) => postMessage(message);

/** @type {ReturnType<typeof openTunnel> | undefined} */
let tunnel;

/** The node adds its own functions. It must not be called back before a call of its has returned. @type {Record<string, any>} */
const carrier = {
  /** @param {number} number @param {string} to @param {Uint8Array} packet */
  send: (number, to, packet) => (number === ownTunnel ? tunnel?.send(packet) : post("send", number, to, packet)),

  /** @param {string} seed */
  async fetch(seed) {
    const none = new Uint8Array();
    await fetchSeed(seed).then(
      ({ body = none, fresh = false, key = none, addresses }) => carrier.fetched(seed, "", body, fresh, key, addresses.join(" ")),
      (/** @type {Error} */ error) => carrier.fetched(seed, error.message, none, false, none, ""),
    );
  },

  /** @param {string} seed */
  tunnel(seed) {
    tunnel?.close();
    tunnel = seed ? openTunnel(seed, (reason) => carrier.tunnelled(seed, reason), (packet) => carrier.received(ownTunnel, "", packet)) : undefined;
  },
};
for (const type of ["keep", "connect", "identified", "frame", "ended"]) carrier[type] = post.bind(undefined, type);

onmessage = async ({ data: [type, ...args] }) => {
  if (type !== "start") return carrier[type]?.(...args);
  const [module, key] = args;
  const scope = Object.assign(/** @type {any} */ (globalThis), { throngCarrier: Object.assign(carrier, { key }) });
  const go = new scope.Go();
  const why = await WebAssembly.instantiate(module, go.importObject).then((instance) => go.run(instance)).catch(String);
  post("ended", `the engine has stopped: ${why ?? "see the console"}`, false);
};
