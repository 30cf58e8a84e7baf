import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { on, once } from "node:events";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import dis from "open-dis";
import { openBrowser, patience, start, throng } from "./stage.js";

const home = { x: -2813188.5, y: -4332018.5, z: 3729255.5 };

async function openSocket(t) {
  const socket = createSocket("udp4").bind(0, "127.0.0.1");
  await once(socket, "listening");
  t.after(() => socket.close());
  return { socket, addr: `127.0.0.1:${socket.address().port}` };
}

// openSite starts a gateway with a simulator of its own.
async function openSite(t, ...flags) {
  const { socket, addr } = await openSocket(t);
  const gateway = await throng(t, "gateway", "dis", "--world", "drill", "--listen", "127.0.0.1:0", "--dis-listen", "127.0.0.1:0", "--dis-send", addr, ...flags);
  const [, port] = await gateway.logged(/dis_listen=127.0.0.1:(\d+)/);
  return { gateway, socket, port };
}

function tank(entity, name) {
  const pdu = new dis.EntityStatePdu();
  Object.assign(pdu, { exerciseID: 1, forceId: 2, entityAppearance: 8 });
  Object.assign(pdu.entityID, { site: 7, application: 8, entity });
  Object.assign(pdu.entityType, { entityKind: 1, domain: 1, country: 225, category: 1 });
  Object.assign(pdu.entityLocation, home);
  pdu.marking.setMarking(name);
  return pdu;
}

function bytesOf(pdu) {
  const stream = new dis.OutputStream(new ArrayBuffer(1500));
  pdu.encodeToBinary(stream);
  return new Uint8Array(stream.toByteArray());
}

async function expectTank(socket, want) {
  for await (const [datagram] of on(socket, "message", { signal: AbortSignal.timeout(patience) })) {
    const got = new dis.PduFactory().createPdu(Uint8Array.from(datagram).buffer);
    const identity = (pdu) => JSON.stringify([pdu.entityID, pdu.entityType, pdu.forceId, pdu.entityAppearance, pdu.exerciseID, pdu.marking.getMarking()]);
    assert.equal(identity(got), identity(want));
    return assert.ok(["x", "y", "z"].every((axis) => Math.abs(got.entityLocation[axis] - home[axis]) < 1));
  }
}

function beat(t, socket, port, pdu) {
  const timer = setInterval(() => socket.send(bytesOf(pdu), port, "127.0.0.1"), 200);
  t.after(() => clearInterval(timer));
  return timer;
}

test("open-dis sends an entity into each gateway, and receives it from the other", async (t) => {
  const north = await openSite(t);
  const south = await openSite(t, "--join", north.gateway.printed, "--views", "127.0.0.1:0");
  const [ours, theirs] = [tank(1, "<b>North"), tank(2, "South")];
  const timers = [beat(t, north.socket, north.port, ours), beat(t, south.socket, south.port, theirs)];
  await Promise.all([expectTank(south.socket, ours), expectTank(north.socket, theirs)]);
  timers.forEach(clearInterval);

  const [, link] = await south.gateway.logged(/views=(\S+)/);
  const [, href] = (await (await fetch(link)).text()).match(/<href>(.*)<\/href>/);
  assert.match(await (await fetch(href)).text(), /<name>&lt;b&gt;North/);
  assert.equal(await south.gateway.stop("SIGTERM"), 0);
});

test("what one gateway has sent is recorded, and replayed into another", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "throng-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "drill.dislog");
  const recorder = start(t, "gateway", "dis", "record", file, "--dis-listen", "127.0.0.1:0");
  const [, recorded] = await recorder.logged(/comes to (\S+)/);
  const north = await openSite(t);
  const south = await openSite(t, "--join", north.gateway.printed, "--watch", "36,-123", "--dis-send", recorded);
  const timer = beat(t, north.socket, north.port, tank(1, "North"));
  await expectTank(south.socket, tank(1, "North"));
  clearInterval(timer);
  while (statSync(file).size === 0) await setImmediate();
  assert.equal(await recorder.stop("SIGINT"), 0);

  const again = await openSite(t);
  const watcher = await openSite(t, "--join", again.gateway.printed, "--watch", "36,-123");
  start(t, "gateway", "dis", "replay", file, "--dis-send", `127.0.0.1:${again.port}`);
  await expectTank(watcher.socket, tank(1, "North"));
});

test("the X3D view moves in a browser", async (t) => {
  const { gateway, socket, port } = await openSite(t, "--views", "127.0.0.1:0");
  const [, views] = await gateway.logged(/views="?(http:\S+\/)world.kml/);
  const page = await (await openBrowser(t))("about:blank");
  // The viewer comes from its npm package here, and the page checks its hash.
  await page.route(/^https:/, (route) => {
    const path = new URL(route.request().url()).pathname.replace(/^\/npm\/x_ite@[^/]+/, "node_modules/x_ite");
    return route.fulfill({ path, headers: { "Access-Control-Allow-Origin": "*" } });
  });
  await page.goto(`${views}live.html`);
  const eastOfTank = () => {
    const inline = document.querySelector("x3d-canvas").browser?.currentScene?.rootNodes.at(-1);
    return inline?.getValue().getInternalScene?.()?.rootNodes[0]?.children[0]?.translation.x;
  };
  const pdu = tank(1, "Tiger");
  const beating = beat(t, socket, port, pdu);
  for (const east of [0, 40, 80]) {
    Object.assign(pdu.entityLocation, { x: home.x + 0.839 * east, y: home.y - 0.545 * east });
    await page.waitForFunction(`Math.abs((${eastOfTank})() - ${east}) < 10`);
  }
  clearInterval(beating);
  if (process.env.THRONG_SCREENSHOT) await page.screenshot({ path: process.env.THRONG_SCREENSHOT });
});
