// Walks in a circle and says whom it sees. The query has its name, and the peer's options as JSON or a bridge's URL.

import * as throng from "throng";

const query = new URLSearchParams(location.search);
const name = query.get("name") ?? "";
const peer = new throng.Peer(query.get("bridge") ?? JSON.parse(query.get("options") ?? "{}"));
const me = peer.spawn({ kind: "walker", interest: 200, properties: { name } });

/** @type {Record<string, number>} When each was first seen, by the wall clock. */
const firstSeen = {};
/** @type {throng.Events["status"][]} */
const statuses = [];
let vanishings = 0;
peer.on("appeared", ({ replica }) => (firstSeen[replica.text("name") ?? ""] ??= Date.now()));
peer.on("vanished", () => vanishings++);
peer.on("status", (status) => statuses.push(status));

// It opens so many more tabs, one after the other, and is then hidden.
const more = Number(query.get("more"));
if (more > 0) {
  const next = new URLSearchParams({ ...Object.fromEntries(query), name: `tab${more}`, more: `${more - 1}` });
  peer.on("ready", () => setTimeout(() => open(`?${next}`, "", "noopener"), Number(query.get("pause"))));
}

// A timer, since a tab in the background gets no frames.
const phase = 2 * Math.PI * Math.random();
setInterval(() => {
  const angle = phase + performance.now() / 10_000;
  me.move({ position: { x: 100 + 20 * Math.cos(angle), y: 100 + 20 * Math.sin(angle) }, velocity: { x: -2 * Math.sin(angle), y: 2 * Math.cos(angle) } });
}, 100);

async function state() {
  const links = peer.id ? await peer.links().catch(() => []) : [];
  const others = peer.replicas.map((other) => [other.text("name"), { x: other.pose.position.x, path: links.find((link) => link.peer === other.owner)?.path }]);
  return { name, id: peer.id, loaded: performance.timeOrigin, hidden: document.hidden, firstSeen, statuses, vanishings, others: Object.fromEntries(others) };
}
setInterval(async () => fetch("/report", { method: "POST", body: JSON.stringify(await state()) }).catch(() => {}), Number(query.get("every") ?? 200));

Object.assign(globalThis, { throng, peer, me });
