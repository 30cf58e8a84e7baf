/** @import {Connection, ConnectionListener} from "./types.js" */

const protocol = "throng.1";
const closeRefused = 4403;
// In milliseconds. A bridge speaks every 2 s, but may take 10 s to join.
const silence = 7_000, joining = 15_000;

/** @param {URL} url @param {ConnectionListener} listener @returns {Connection} */
export function connectToBridge(url, listener) {
  const socket = new WebSocket(url.href.replace(/^http/, "ws"), protocol);
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;
  const expect = (/** @type {number} */ within) => {
    clearTimeout(timer);
    timer = setTimeout(() => listener.lost("the bridge has fallen silent", false), within);
  };
  expect(joining);
  socket.onmessage = ({ data }) => {
    expect(silence);
    listener.frame(JSON.parse(data));
  };
  socket.onclose = ({ code, reason }) => listener.lost(reason || "the bridge cannot be reached", code === closeRefused);
  return {
    send: (message) => socket.send(message),
    close() {
      clearTimeout(timer);
      socket.onmessage = socket.onclose = null;
      socket.close();
    },
  };
}
