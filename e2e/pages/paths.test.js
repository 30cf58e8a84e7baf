import assert from "node:assert/strict";
import { createPublicKey } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Lab, work } from "./lab.js";

test("a static page and a seed are a game, which outlasts the seed", async (t) => {
  const lab = await Lab.start(t, "seed=public", "a=portrestricted", "b=portrestricted", "go=public");
  const seed = await lab.seed("seed");
  lab.player("go", "go");
  await Promise.all([lab.page("a", "ann"), lab.page("b", "bob", {}, { path: "/bundled/" })]);
  await lab.allLinked("direct", "ann", "bob", "go");
  seed.kill();
  await lab.allPlayOn(12, "ann", "bob", "go");
});

test("Firefox plays with Chromium and Go, and outlasts the seed", async (t) => {
  const lab = await Lab.start(t, "seed=public", "a=portrestricted", "b=portrestricted", "go=public");
  const seed = await lab.seed("seed");
  lab.player("go", "go");
  lab.firefox("a", lab.url("fox"));
  await lab.page("b", "bob");
  await lab.allLinked("direct", "fox", "bob", "go");
  seed.kill();
  await lab.allPlayOn(10, "fox", "bob", "go");
});

test("behind NATs, pages are direct where those allow it, and relayed where not", async (t) => {
  const lab = await Lab.start(t, "seed=public", "a=portrestricted", "b=symmetric", "c=noudp", "go=portrestricted", "plain=public");
  await lab.seed("seed");
  lab.player("go", "go");
  lab.player("plain", "plain", "-pages=false");
  await Promise.all([lab.page("a", "ann"), lab.page("a", "amy"), lab.page("b", "bob"), lab.page("c", "cat")]);
  const all = ["ann", "amy", "bob", "cat", "go", "plain"];
  await lab.allSee(...all);
  await lab.allLinked("direct", "ann", "amy", "go");
  await lab.allPlayOn(9, ...all);
  for (const other of ["bob", "cat", "plain"]) assert.equal(lab.view("ann", other).path, "relayed", other);
  assert.ok((await (await lab.browser("c")).pages()[0].evaluate(() => globalThis.peer.links())).some(({ path }) => path === "tunnelled"));
});

test("a page says when it is cut off, and comes back", async (t) => {
  const lab = await Lab.start(t, "seed=public", "a=portrestricted");
  await lab.seed("seed");
  lab.player("seed", "go");
  await lab.page("a", "ann");
  await lab.allSee("ann", "go");
  // Its reports come the same way, so they are read afterwards.
  lab.do("block", "a", "seed");
  const page = (await lab.browser("a")).pages()[0];
  const { reason, retrying } = await page.evaluate(() => new Promise((resolve) => globalThis.peer.on("status", resolve)));
  assert.ok(reason && retrying, reason);
  delete lab.reports.ann;
  lab.do("unblock", "a", "seed");
  await lab.allLinked("direct", "ann", "go");
  assert.equal(lab.reports.ann.statuses.at(-1).online, true);
});

test("a page that hides its address opens no data channel", async (t) => {
  const lab = await Lab.start(t, "seed=public", "a=portrestricted", "b=portrestricted");
  await lab.seed("seed");
  await Promise.all([lab.page("a", "ann", { relayOnly: true }), lab.page("b", "bob")]);
  await lab.allLinked("relayed", "ann", "bob");
  await lab.allPlayOn(3, "ann", "bob");
  const [a, b] = [lab.do("address", "a.gw"), lab.do("address", "b.gw")];
  assert.ok(!lab.do("flows").split("\n").some((flow) => flow.includes(a) && flow.includes(b)));
});

test("a page plays on in a hidden tab", async (t) => {
  const lab = await Lab.start(t, "seed=public", "a=portrestricted");
  await lab.seed("seed");
  lab.player("seed", "go");
  lab.tabs("a", lab.url("ann", {}, { more: 1 }));
  await lab.until("it is hidden", () => lab.reports.ann?.hidden);
  await lab.allLinked("direct", "ann", "tab1", "go");
  await lab.allPlayOn(15, "ann", "tab1", "go");
  assert.ok(lab.reports.ann.hidden && lab.reports.ann.statuses.length === 1);
});

test("a seed's multiaddr needs no HTTP", async (t) => {
  const lab = await Lab.start(t, "seed=public", "a=portrestricted");
  await lab.seed("seed");
  // The id is libp2p's form of the key, in base 58.
  const key = createPublicKey(readFileSync(join(lab.folder, "seed.key"))).export({ type: "spki", format: "der" }).subarray(-32);
  let id = "";
  for (let rest = BigInt(`0x2408011220${key.toString("hex")}`); rest > 0; rest /= 58n) id = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"[rest % 58n] + id;
  lab.player("seed", "go");
  await lab.page("a", "ann", { seeds: [`/ip4/${lab.address}/udp/4700/quic-v1/p2p/1${id}`] });
  await lab.allLinked("direct", "ann", "go");
});

test("the first steps of docs/web.md work on one machine", async (t) => {
  const lab = await Lab.start(t, "home=portrestricted");
  writeFileSync(join(work, "site/hello.html"), /```html\n(.*?)```/s.exec(readFileSync(new URL("../../docs/web.md", import.meta.url), "utf8"))[1]);
  await lab.seed("home", "--world", "hello", "--listen", "127.0.0.1:4700");
  const [ann, bob] = await Promise.all([1, 2].map(() => lab.page("home", "", {}, { host: "localhost", path: "/hello.html" })));
  await ann.fill("#own", "<b>Ann");
  await bob.getByText("Also here: <b>Ann").waitFor();
});
