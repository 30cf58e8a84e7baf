// Reads a seed's peer list, and opens a tunnel to it. docs/protocol.md says what the other end expects.

const peersPath = "/throng/peers", tunnelProtocol = "throng.2";
const maxPeerList = 64 << 10, maxWaiting = 256 << 10, recordHeader = 2;
// In milliseconds.
const timeout = 4_000, heartbeat = 5_000;
const base58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
const multiaddr = /^\/ip([46])\/([\da-f.:]+)\/udp\/(\d+)\/quic-v1\/p2p\/(12D3KooW[1-9A-HJ-NP-Za-km-z]{44})$/i;

/** @param {string} seed @returns {{url: URL, key?: Uint8Array} | undefined} */
export function parseSeed(seed) {
  const [, family, host, port, id] = multiaddr.exec(seed) ?? [];
  const node = id ? `http://${family === "6" ? `[${host}]` : host}:${port}` : /^[^/]+:\d+$/.test(seed) ? `http://${seed}` : seed;
  if (!/^https?:\/\//i.test(node) || !URL.canParse(node)) return undefined;
  const url = new URL(node);
  if (url.pathname === "/") url.pathname = peersPath;
  if (id) {
    // The key is the last 32 bytes of the id.
    const number = [...id].reduce((sum, digit) => sum * 58n + BigInt(base58.indexOf(digit)), 0n);
    const key = Uint8Array.from({ length: 32 }, (_, i) => Number(BigInt.asUintN(8, number >> BigInt(8 * (31 - i)))));
    return { url, key };
  }
  return { url };
}

/** @param {URL} url */
function isBarred({ protocol, hostname }) {
  return location.protocol === "https:" && protocol === "http:" && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** @param {string} seed @returns {Promise<{body?: Uint8Array, fresh?: boolean, key?: Uint8Array, addresses: string[]}>} */
export async function fetchSeed(seed) {
  const { url, key } = parseSeed(seed) ?? {};
  if (!url) throw new Error("it is no seed");
  // The node passes over those that are no IP addresses.
  const at = (/** @type {string[]} */ ...hosts) => hosts.map((host) => `${host}:${url.port || (url.protocol === "https:" ? 443 : 80)}`);
  if (key) return { key, addresses: at(url.hostname) };
  if (isBarred(url)) throw new Error("a page from HTTPS needs a seed's https:// URL, or its multiaddr");

  const response = await fetch(url, { signal: AbortSignal.timeout(timeout), credentials: "omit", cache: "no-store" }).catch(() => {
    throw new Error(`it does not answer, or does not take pages from ${location.origin}`);
  });
  if (!response.ok || !response.body) throw new Error(`the server answered HTTP ${response.status} instead of a peer list`);
  let size = 0;
  const limit = new TransformStream({ transform: (chunk, to) => ((size += chunk.length) > maxPeerList ? to.terminate() : to.enqueue(chunk)) });
  const body = new Uint8Array(await new Response(response.body.pipeThrough(limit)).arrayBuffer());
  if (size > maxPeerList) throw new Error(`the peer list is over ${maxPeerList} bytes`);

  const told = response.headers.get("Throng-Address")?.split(" ").map((ip) => (ip.includes(":") ? `[${ip}]` : ip)) ?? [];
  const fresh = url.pathname === peersPath;
  return { body, fresh, addresses: fresh ? at(url.hostname === "localhost" ? "127.0.0.1" : url.hostname, ...told) : [] };
}

/** Returns undefined where the browser forbids it. @param {URL} list */
function socketTo(list) {
  try {
    return isBarred(list) ? undefined : new WebSocket(new URL("tunnel", list).href.replace(/^http/, "ws"), tunnelProtocol);
  } catch {
    return undefined;
  }
}

/** @param {string} seed @param {(reason: string) => void} tell Is given no reason when the tunnel opens. @param {(packet: Uint8Array) => void} deliver */
export function openTunnel(seed, tell, deliver) {
  const list = parseSeed(seed)?.url;
  const socket = list && socketTo(list);
  const write = (/** @type {Uint8Array} */ message) => socket?.readyState === WebSocket.OPEN && socket.bufferedAmount < maxWaiting && socket.send(message);
  const beating = setInterval(() => write(new Uint8Array()), heartbeat);
  let silence = setTimeout(() => fail(socket ? "the tunnel does not open" : "a page from HTTPS needs a tunnel with TLS"), socket ? timeout : 0);

  function close() {
    clearTimeout(silence);
    clearInterval(beating);
    if (socket) socket.onopen = socket.onmessage = socket.onclose = null;
    socket?.close();
  }
  function fail(/** @type {string} */ reason) {
    close();
    tell(reason);
  }
  function heard() {
    clearTimeout(silence);
    silence = setTimeout(() => fail("the tunnel's server has fallen silent"), timeout);
  }

  if (socket) {
    socket.binaryType = "arraybuffer";
    socket.onclose = () => fail("the tunnel was refused or closed");
    socket.onopen = () => {
      heard();
      tell("");
    };
    socket.onmessage = ({ data }) => {
      heard();
      for (let rest = new Uint8Array(data); rest.length > recordHeader && socket.onmessage; ) {
        const end = recordHeader + 256 * (rest[0] ?? 0) + (rest[1] ?? 0);
        deliver(rest.subarray(recordHeader, end));
        rest = rest.subarray(end);
      }
    };
  }
  return { close, send: (/** @type {Uint8Array} */ packet) => write(Uint8Array.of(packet.length >> 8, packet.length, ...packet)) };
}
