// One end of a data channel, as the little that the other end must know. A peer's words never go into SDP unchecked.

/**
 * @typedef {object} Description
 * @property {string} name For ICE, as is the password.
 * @property {string} password
 * @property {string} fingerprint
 * @property {"actpass" | "active" | "passive"} setup The first is an offer.
 * @property {string[]} candidates Each is a host, a space and a port.
 * @property {string} [answers] The name in the offer.
 */

const mostCandidates = 6;
const namePrefix = "libp2p+webrtc+v2/";
// Every node that takes pages has the certificate of driver/channel.
const nodeFingerprint = "0A:83:CF:78:AA:05:09:70:5F:7D:41:2D:61:13:6D:3C:36:A7:5D:44:44:F0:98:AB:45:A9:B7:90:8D:3C:FE:C5";

/** @param {RTCPeerConnection} connection @param {RTCIceCandidate[]} gathered @returns {Description} */
export function describeOwn({ localDescription }, gathered) {
  const field = (/** @type {string} */ name) => new RegExp(`^a=${name}(.+?)\\s*$`, "m").exec(localDescription?.sdp ?? "")?.[1] ?? "";
  const setup = /** @type {Description["setup"]} */ (field("setup:"));
  const candidates = [...new Set(gathered.map(placeOf))].slice(0, mostCandidates);
  return { name: field("ice-ufrag:"), password: field("ice-pwd:"), fingerprint: field("fingerprint:sha-256 "), setup, candidates };
}

/** @param {RTCIceCandidate} candidate */
export function placeOf({ candidate }) {
  return candidate.split(" ").slice(4, 6).join(" ");
}

/** A native node's answer needs no signalling, as in version 2 of libp2p's webrtc-direct. @param {string} address @param {Description} own @returns {Description} */
export function describeNode(address, { password }) {
  const candidates = [address.replace(/:(\d+)$/, " $1").replace(/[[\]]/g, "")];
  return { name: namePrefix + password, password: namePrefix + password, fingerprint: nodeFingerprint, setup: "passive", candidates };
}

/** Returns undefined unless it is a description. @param {string} text @returns {Description | undefined} */
export function parseDescription(text) {
  const is = (/** @type {RegExp} */ pattern, /** @type {unknown} */ value) => typeof value === "string" && pattern.test(value);
  try {
    const { name, password, fingerprint, setup, candidates, answers } = JSON.parse(text);
    const good =
      is(/^[\w+/]{4,256}$/, name) && is(/^[\w+/]{22,256}$/, password) && is(/^[\dA-F:]{95}$/i, fingerprint) && is(/^(actpass|active|passive)$/, setup) &&
      candidates.length <= mostCandidates && candidates.every((/** @type {unknown} */ place) => is(/^([\da-f.:]+|[\w-]+\.local) \d{1,5}$/i, place));
    return good ? { name, password, fingerprint, setup, candidates, answers } : undefined;
  } catch {
    return undefined;
  }
}

/** @param {Description} remote @returns {RTCSessionDescriptionInit} */
export function sessionOf({ name, password, fingerprint, setup, candidates }) {
  const lines = [
    "v=0", "o=- 0 0 IN IP4 0.0.0.0", "s=-", "t=0 0", "a=group:BUNDLE 0", ...(name.startsWith(namePrefix) ? ["a=ice-lite"] : []),
    "m=application 9 UDP/DTLS/SCTP webrtc-datachannel", "c=IN IP4 0.0.0.0", "a=mid:0", "a=sctp-port:5000",
    `a=ice-ufrag:${name}`, `a=ice-pwd:${password}`, `a=fingerprint:sha-256 ${fingerprint}`, `a=setup:${setup}`,
    ...candidates.map((place, i) => `a=candidate:${i + 1} 1 UDP ${2e9 - i} ${place} typ host`),
  ];
  return { type: setup === "actpass" ? "offer" : "answer", sdp: `${lines.join("\r\n")}\r\n` };
}
