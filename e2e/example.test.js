import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gateway, openBrowser, scratch, throng } from "./stage.js";

const example = (t, ...more) => gateway(t, "--serve", "examples/web", ...more);
const expectStatus = (page, text) => page.locator("#status", { hasText: text }).waitFor();

// expectPointer moves one page's pointer to shares of its width and height, and waits until the other shows it there.
async function expectPointer(mover, watcher, across, down) {
  const { width, height } = mover.viewportSize();
  await mover.mouse.move(across * width, down * height);
  await watcher.waitForFunction(([across, down]) => {
    const dot = document.querySelector(".pointer")?.getBoundingClientRect();
    return dot && Math.hypot(dot.x + dot.width / 2 - across * innerWidth, dot.y + dot.height / 2 - down * innerHeight) < 3;
  }, [across, down]);
}

test("pointers are seen from corner to corner, in windows of any size", async (t) => {
  const [open, { printed: url }] = await Promise.all([openBrowser(t), example(t)]);
  const ann = await open(url, { viewport: { width: 1920, height: 1080 } });
  const bob = await open(url, { viewport: { width: 390, height: 667 } });
  await expectPointer(ann, bob, 0.99, 0.99);
  await expectPointer(bob, ann, 0.01, 0.01);
});

test("the example says that it is cut off, why, and when it is back", async (t) => {
  const [open, first] = await Promise.all([openBrowser(t), example(t)]);
  const { host, port } = new URL(first.printed);
  const page = await open(first.printed);
  await expectStatus(page, "Connected");
  // The browser takes any name under localhost for loopback, and the bridge takes it for a stranger's.
  const origin = `http://game.localhost:${port}`;
  const stranger = await open(origin);
  await expectStatus(stranger, "Cut off: the bridge does not allow this page's origin");

  await first.stop("SIGTERM");
  await expectStatus(page, "Cut off: the bridge cannot be reached");
  await example(t, "--web-listen", host, "--origin", origin);
  await expectStatus(page, "Connected");
  await expectStatus(stranger, "Connected");
});

test("a page on a bridge with TLS meets one on another bridge, through a seed", async (t) => {
  const folder = scratch(t);
  const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  const selfSigned = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost".split(" ");
  execFileSync("openssl", [...selfSigned, "-out", cert, "-keyout", key], { stdio: "pipe" });
  const seed = await throng(t, "seed", "--world", "meadow", "--listen", "127.0.0.1:0", "--key", join(folder, "seed.key"));
  const [open, secure, plain] = await Promise.all([
    openBrowser(t),
    example(t, "--join", seed.printed, "--tls-cert", cert, "--tls-key", key),
    example(t, "--join", seed.printed),
  ]);
  assert.match(secure.printed, /^https:/);
  const ann = await open(secure.printed, { ignoreHTTPSErrors: true });
  const bob = await open(plain.printed);
  await expectPointer(ann, bob, 0.25, 0.5);
  await expectPointer(bob, ann, 0.75, 0.5);
});

test("the first commands of docs/bridge.md work in an empty folder", async (t) => {
  const folder = scratch(t);
  const [, preparation, site] = readFileSync("docs/bridge.md", "utf8").match(/```sh\n(.*?)throng gateway web --world \w+ --serve (\w+)\n```/s);
  execFileSync("sh", ["-ec", preparation], { cwd: folder });
  const [open, { printed: url }] = await Promise.all([openBrowser(t), gateway(t, "--serve", join(folder, site))]);
  const [ann, bob] = [await open(url), await open(url)];
  await ann.fill("input", "Ann");
  await bob.getByText("Also here: Ann").waitFor();
});
