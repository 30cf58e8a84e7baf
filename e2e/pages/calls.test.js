// The same calls, by a peer in the page and by one through a bridge, each in both roles.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Lab, work } from "./lab.js";

// It runs in the page, with two peers, and returns what they have met.
async function story([one, other]) {
  const { Peer, typed, textOf } = globalThis.throng;
  const next = (peer, type, wanted = () => true) =>
    new Promise((resolve) => {
      const stop = peer.on(type, (event) => wanted(event) && (stop(), resolve(event)));
    });
  const codeOf = (promise) => promise.then(() => "done", (error) => error.code);
  const [a, b] = [new Peer(one), new Peer(other)];
  const scene = `${Math.random()}`, met = {};
  const seeing = [next(a, "appeared"), next(b, "appeared")];
  const ann = a.spawn({ scene, interest: 50, properties: { health: 90, name: typed("Zoë"), plain: "text" } });
  const bob = b.spawn({ scene, interest: 50 });
  const [, { replica }] = await Promise.all(seeing);
  met.properties = [replica.value("health"), replica.value("name"), replica.text("plain"), replica.value("plain") ?? "none"];

  const sent = { at: { x: 1, y: 2, z: 0.5 }, list: [true, null, -7], key: Uint8Array.of(0, 255) };
  const [{ value }] = await Promise.all([next(b, "emitted"), ann.emit("shot", sent, { within: 5 })]);
  met.event = { ...value, key: [...value.key] };
  met.private = (await Promise.all([next(b, "changed"), ann.set("hand", [1], { peers: [b.id] })]))[0].value;
  await Promise.all([next(b, "changed"), ann.setBlob("face", new Uint8Array(50_000).fill(7))]);
  met.blob = (await b.fetch(replica, "face")).filter((byte) => byte === 7).length;
  met.clocksAgree = a.worldTime > 0 && Math.abs(a.worldTime - b.worldTime) < 0.25;
  met.past = (await b.posesAt(b.worldTime)).get(ann.id).position;
  met.mistakes = await Promise.all([b.posesAt(b.worldTime - 5), ann.emit("x", { f() {} }), b.claim(replica), b.fetch(replica, "none"), ann.set("x", 1, { peer: [] })].map(codeOf));

  const ball = a.spawn({ scene, kind: "ball", staysClaimable: true, properties: { bounces: 3 } });
  const shown = (await next(b, "appeared")).replica;
  const [taken, released] = await Promise.all([b.claim(shown, { position: { z: 2 } }), next(a, "released")]);
  met.claim = [taken.inherited.value("bounces"), taken.pose.position.z, released.entity === ball, released.to === b.id, a.entities.length];
  await bob.attach(b.spawn({ scene, kind: "car" }));
  bob.move({ position: { x: 9 } });
  met.seated = [bob.attached, bob.pose.position.x];
  const burst = Array.from({ length: 5000 }, (_, i) => bob.set("count", i));
  await Promise.all([...burst, next(a, "changed", (event) => event.value === 4999)]);
  await bob.detach();
  await Promise.all([next(a, "vanished", (event) => event.replica.kind === "ball"), taken.despawn()]);

  const hosted = await a.createRoom({ name: scene, capacity: 2 });
  let listed;
  while (!listed) listed = (await b.listRooms()).find(({ name }) => name === scene);
  const [joined] = await Promise.all([b.joinRoom(listed.id), next(a, "member-joined")]);
  const [message] = await Promise.all([next(a, "room-received"), joined.broadcast("move", "e4")]);
  await Promise.all([next(b, "host"), hosted.leave()]);
  met.room = [textOf(message.data), message.from === b.id, joined.scene === hosted.scene, joined.host === b.id];

  met.presence = (await Promise.all([next(a, "presence"), a.watch(b.id)]))[0].online;
  const leaving = next(b, "vanished", (event) => event.replica === replica);
  a.close();
  met.departure = (await leaving).reason;
  b.close();
  return met;
}

test("a peer in the page and one through a bridge have the same calls", { timeout: 90_000 }, async (t) => {
  const lab = await Lab.start(t, "seed=public");
  await lab.seed("seed");
  const bridge = `http://${lab.address}:4711/`, inPage = { world: "meadow", seeds: [`${lab.address}:4700`] };
  await lab.run("seed", [join(work, "throng"), "gateway", "web", "--world", "meadow", "--join", inPage.seeds[0], "--web-listen", ":4711", "--origin", "*"]).started;
  const page = await lab.page("seed", "ann");
  for (const roles of [[inPage, bridge], [bridge, inPage]]) {
    assert.deepEqual(await page.evaluate(story, roles), {
      properties: [90, "Zoë", "text", "none"],
      event: { at: { x: 1, y: 2, z: 0.5 }, list: [true, null, -7], key: [0, 255] },
      private: [1],
      blob: 50_000,
      clocksAgree: true,
      past: { x: 0, y: 0, z: 0 },
      mistakes: ["invalid", "invalid", "refused", "not-found", "invalid"],
      claim: [3, 2, true, true, 1],
      seated: [true, 0],
      room: ["e4", true, true, true],
      presence: true,
      departure: "owner left",
    });
  }
});

const firstStatus = (options) =>
  new Promise((resolve) => {
    const peer = new globalThis.throng.Peer({ ...options, ticket: options.ticket && globalThis.issue });
    peer.on("status", (status) => resolve(status) ?? peer.close());
  });

test("a page is told why it does not get in", async (t) => {
  const lab = await Lab.start(t, "seed=public");
  await Promise.all([lab.seed("seed"), lab.seed("seed", "--listen", ":4701", "--key", join(lab.folder, "other.key"), "--no-pages")]);
  const page = await lab.page("seed", "ann"), seeds = [`${lab.address}:4700`];
  const cases = [
    [{ world: "meadow", seeds, version: "2" }, /version/, false],
    [{ world: "moor", seeds }, /"meadow"/, false],
    [{ world: "meadow", seeds, upstream: 5 }, /at least/, false],
    [{ world: "meadow", seeds: [`${lab.address}:4701`] }, /does not take pages/, true],
  ];
  await assert.rejects(page.evaluate(firstStatus, { world: "meadow", seeds: ["nowhere"] }), /no host:port/);
  await assert.rejects(page.evaluate(firstStatus, { world: "meadow", seeds, version: 1 }), /version must be/);
  const statuses = await Promise.all(cases.map(([options]) => page.evaluate(firstStatus, options)));
  cases.forEach(([, reason, retrying], i) => assert.ok(reason.test(statuses[i].reason) && statuses[i].retrying === retrying, JSON.stringify(statuses[i])));
});

test("a page joins a closed world with a ticket", async (t) => {
  const lab = await Lab.start(t, "seed=public");
  const throng = (...args) => execFileSync(join(work, "throng"), ["operator", ...args], { cwd: lab.folder, encoding: "utf8", stdio: "pipe" }).trim();
  throng("init", "--world", "meadow");
  const settings = readFileSync(join(lab.folder, "throng.toml"), "utf8"), authority = /^authority = ["'](.+)["']/m.exec(settings)[1];
  writeFileSync(join(lab.folder, "throng.toml"), settings.replace("#accept_pages = false", "accept_pages = true"));
  const operator = lab.run("seed", ["env", "-C", lab.folder, join(work, "throng"), "operator", "run"]);
  await lab.until("the operator is up", () => /online/.test(operator.log));
  const page = await lab.page("seed", "ann"), options = { world: "meadow", seeds: [`${lab.address}:4700`], authority };
  await page.exposeFunction("issue", (id) => throng("ticket", id, "--name", "ann"));
  assert.equal((await page.evaluate(firstStatus, options)).online, false);
  assert.equal((await page.evaluate(firstStatus, { ...options, ticket: true })).online, true);
});

test("a seed gets its own certificate, by which a page joins", async (t) => {
  const lab = await Lab.start(t, "seed=public");
  const file = (name) => join(lab.folder, name), name = "seed.localhost";
  execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=ca", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", file("ca.key"), "-out", file("ca.pem")], { stdio: "pipe" });
  writeFileSync(file("pebble.json"), JSON.stringify({ pebble: { listenAddress: "127.0.0.1:14000", certificate: file("ca.pem"), privateKey: file("ca.key"), tlsPort: 443, httpPort: 5002 } }));
  await lab.run("seed", ["pebble-challtestsrv", "-defaultIPv6", "", "-http01", "", "-https01", "", "-tlsalpn01", ""]).started;
  await lab.run("seed", ["pebble", "-config", file("pebble.json"), "-dnsserver", "127.0.0.1:8053"], { PEBBLE_VA_NOSLEEP: "1", PEBBLE_WFE_NONCEREJECT: "0" }).printed(/ACME directory/);
  const flags = ["--world", "meadow", "--listen", ":443", "--acme", name, "--acme-directory", "https://127.0.0.1:14000/dir"];
  const seed = lab.run("seed", [join(work, "throng"), "seed", ...flags], { SSL_CERT_FILE: file("ca.pem") });
  await lab.until("the seed has tried", () => /certificate/.test(seed.log));
  assert.match(seed.log, /msg=certificate name=seed.localhost/);
  await lab.page("seed", "ann", { seeds: [`https://${name}`] }, { host: "localhost" });
  await lab.until("the page is in", () => lab.reports.ann?.statuses.length > 0);
  assert.ok(lab.reports.ann.statuses[0].online, lab.reports.ann.statuses[0].reason + seed.log);
});
