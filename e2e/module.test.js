import assert from "node:assert/strict";
import { test } from "node:test";
import { gateway, openBrowser } from "./stage.js";

// twoPeers opens a page with the peers ann and bob, whose avatars see each other.
async function twoPeers(t) {
  const [open, bridge] = await Promise.all([openBrowser(t), gateway(t, "--max-entities", "2")]);
  const page = await open(bridge.printed);
  await page.evaluate(async () => {
    const { Peer } = await import("/throng.js");
    const next = (peer, type) => new Promise((resolve) => peer.on(type, resolve));
    const [ann, bob] = [new Peer(), new Peer()];
    const avatar = ann.spawn({ kind: "avatar", interest: 50, properties: { name: "Ånn" } });
    bob.spawn({ interest: 50 });
    const [{ replica }] = await Promise.all([next(bob, "appeared"), next(ann, "appeared")]);
    Object.assign(window, { game: { ann, bob, avatar, replica, next } });
  });
  return { page, bridge };
}

test("the module has a peer's abilities", { timeout: 120_000 }, async (t) => {
  const { page } = await twoPeers(t);
  const seen = await page.evaluate(async () => {
    const { ann, bob, avatar, replica, next } = window.game;
    const cause = async (peer, type, action) => (await Promise.all([next(peer, type), action()]))[0];
    const code = (promise) => promise.then(() => "done", (error) => error.code);
    const seen = { name: replica.text("name"), same: replica.id === avatar.id && replica.owner === ann.id };
    seen.set = [...(await cause(bob, "changed", () => avatar.set("hat", new Uint8Array([0, 255])))).data];
    await cause(bob, "changed", () => avatar.set("hat", null));
    seen.properties = [...replica.properties.keys()];
    seen.emitted = (await cause(bob, "emitted", () => avatar.emit("wave"))).name;
    seen.received = (await cause(ann, "received", () => bob.send(replica, "poke"))).entity === avatar;
    seen.whisper = (await cause(ann, "chat", () => bob.whisper(ann.id, "psst"))).scope;
    await Promise.all([ann.joinGroup("guild", "sixteen secret bytes"), bob.joinGroup("guild", "sixteen secret bytes")]);
    const telling = setInterval(() => ann.tell("guild", "rally"), 200);
    seen.group = (await next(bob, "chat")).group;
    clearInterval(telling);
    await ann.block(bob.id);
    seen.failures = await Promise.all([
      bob.whisper(ann.id, "psst"), avatar.setInterest(NaN), avatar.say("a".repeat(3000)), avatar.emit("big", new Uint8Array(200_000)), avatar.set("n", () => 7),
    ].map(code));
    seen.limit = (await cause(ann, "error", () => [ann.spawn({ hidden: true }), ann.spawn({ hidden: true })])).error.code;
    seen.vanished = (await cause(bob, "vanished", () => avatar.teleport({ position: {} }, "cellar"))).replica === replica;
    ann.close();
    seen.closed = await code(avatar.say("bye"));
    return seen;
  });
  assert.deepEqual(seen, {
    name: "Ånn", same: true, set: [0, 255], properties: ["name"], emitted: "wave", received: true, whisper: "private", group: "guild",
    failures: ["refused", "invalid", "too-large", "too-large", "invalid"], limit: "too-large", vanished: true, closed: "closed",
  });
});

test("a peer whose bridge hangs comes back with what has changed meanwhile", { timeout: 120_000 }, async (t) => {
  const { page, bridge } = await twoPeers(t);
  bridge.child.kill("SIGSTOP");
  await page.waitForFunction(() => !window.game.ann.online && !window.game.bob.online && window.game.bob.replicas.length === 0);
  await page.evaluate(() => {
    const { avatar } = window.game;
    avatar.move({ position: { x: 7 } });
    avatar.set("name", "Bea");
    window.refusal = avatar.set("big", "x".repeat(20_000)).catch((error) => error.code);
  });
  bridge.child.kill("SIGCONT");
  await page.waitForFunction(() => window.game.bob.replicas.some((replica) => replica.text("name") === "Bea" && Math.abs(replica.pose.position.x - 7) < 0.2));
  assert.equal(await page.evaluate(() => window.refusal), "too-large");
});

test("a page that calls too fast is slowed, and keeps its connection", { timeout: 120_000 }, async (t) => {
  const { page } = await twoPeers(t);
  const kept = await page.evaluate(async () => {
    const { ann, avatar } = window.game;
    const id = ann.id;
    await Promise.all(Array.from({ length: 3000 }, (_, i) => avatar.set(`p${i % 3}`, String(i))));
    await Promise.all(Array.from({ length: 700 }, () => avatar.emit("tick", "", { unreliable: true })));
    return ann.id === id;
  });
  assert.ok(kept);
  await page.waitForFunction(() => window.game.replica.text("p2") === "2999");
});

test("an entity stops when its tab is hidden", { timeout: 120_000 }, async (t) => {
  const { page } = await twoPeers(t);
  await page.evaluate(() => window.game.avatar.move({ position: {}, velocity: { x: 0.5 } }));
  await page.waitForFunction(() => window.game.replica.pose.velocity.x > 0.4);
  await page.evaluate(() => {
    window.game.avatar.move({ position: { x: 9 }, velocity: { x: 0.5 }, rotation: { x: 0, y: 0, z: 1, w: 0 } });
    // A headless browser hides no tab.
    Object.defineProperty(document, "hidden", { value: true });
    document.dispatchEvent(new Event("visibilitychange"));
  });
  await page.waitForFunction(() => {
    const { position, velocity, rotation } = window.game.replica.pose;
    return Math.abs(position.x - 9) < 0.2 && Math.abs(velocity.x) < 0.01 && Math.abs(rotation.z) > 0.99;
  });
});
