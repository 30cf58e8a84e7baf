// Runs seeds, players and browsers on the hosts of a NAT lab. The first host serves the site.

import { execFileSync, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const here = (file) => fileURLToPath(new URL(file, import.meta.url));
const natlab = here("../natlab/natlab.sh");
export const work = process.env.PAGES_WORK;
// It is only ever used up by a test that fails.
const patience = 40_000;
let labs = 0;

export class Lab extends EventEmitter {
  // The latest of each player.
  reports = {};
  errors = [];
  folder = mkdtempSync(join(work, "lab-"));
  #env = { ...process.env, NATLAB_PREFIX: `p${process.pid}x${labs++}`, HOME: this.folder, XDG_CONFIG_HOME: this.folder };
  #browsers = new Map();
  #children = [];

  // It ends with the test, which an error that a page does not catch fails.
  static async start(test, ...hosts) {
    const lab = new Lab();
    test?.after(() => lab.close());
    lab.do("up", ...hosts);
    const first = hosts[0].split("=")[0];
    lab.address = lab.do("address", first);
    await lab.run(first, [process.execPath, here("server.js"), join(work, "site")]).started;
    return lab;
  }

  do(...args) {
    return execFileSync(natlab, args, { env: this.#env, encoding: "utf8" }).trim();
  }

  run(host, command, env = {}) {
    const child = spawn(natlab, ["exec", host, ...command], { env: { ...this.#env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
    this.#children.push(child);
    const running = { log: "", kill: () => child.kill("SIGKILL") };
    child.stderr.on("data", (text) => this.emit("report", (running.log += text)));
    const lines = createInterface(child.stdout).on("line", (line) => {
      const report = line.startsWith("{") && JSON.parse(line);
      if (report.name) this.emit("report", (this.reports[report.name] = report));
    });
    running.started = Promise.race([once(lines, "line"), once(child, "close").then(() => Promise.reject(new Error(`${command}: ${running.log}`)))]);
    running.started.catch(() => {});
    running.printed = (pattern) => new Promise((resolve) => lines.on("line", (line) => pattern.test(line) && resolve()));
    return running;
  }

  async seed(host, ...flags) {
    const seed = this.run(host, [join(work, "throng"), "seed", "--world", "meadow", "--key", join(this.folder, `${host}.key`), ...flags]);
    await seed.started;
    return seed;
  }

  player(host, name, ...flags) {
    return this.run(host, [join(work, "player"), "-name", name, "-join", `${this.address}:4700`, ...flags]);
  }

  url(name, options = {}, { host = this.address, path = "/", ...query } = {}) {
    const all = JSON.stringify({ world: "meadow", seeds: [`${this.address}:4700`], log: Boolean(process.env.PAGES_LOG), ...options });
    return `http://${host}${path}?${new URLSearchParams({ name, options: all, ...query })}`;
  }

  async browser(host) {
    if (!this.#browsers.has(host)) {
      const executablePath = join(this.folder, `chromium-${host}`);
      writeFileSync(executablePath, `#!/bin/sh\nexec "${natlab}" exec ${host} chromium "$@"\n`, { mode: 0o755 });
      const launched = chromium.launch({ executablePath, env: this.#env, args: ["--disable-gpu", "--disable-quic"] });
      this.#browsers.set(host, launched.then((browser) => browser.newContext({ ignoreHTTPSErrors: true })));
    }
    return this.#browsers.get(host);
  }

  async page(host, ...what) {
    const page = await (await this.browser(host)).newPage();
    page.on("pageerror", (error) => this.errors.push(error));
    if (process.env.PAGES_LOG) page.on("console", (line) => console.log(what[0], line.text()));
    await page.goto(this.url(...what), { timeout: patience });
    return page;
  }

  // Playwright keeps all its pages visible, so tabs that are to be hidden are opened without it.
  tabs(host, url) {
    const flags = ["--headless", "--disable-gpu", "--disable-popup-blocking", "--disable-background-networking", "--remote-debugging-port=0"];
    const profile = `--user-data-dir=${mkdtempSync(join(this.folder, "profile-"))}`;
    return this.run(host, ["chromium", ...flags, profile, ...(process.getuid() === 0 ? ["--no-sandbox"] : []), url]);
  }

  // Playwright drives only its own build of Firefox.
  firefox(host, url) {
    return this.run(host, ["firefox-esr", "--headless", "--no-remote", "--profile", mkdtempSync(join(this.folder, "profile-")), url]);
  }

  async until(what, condition, limit = patience) {
    for (const signal = AbortSignal.timeout(limit); !condition(); ) {
      await once(this, "report", { signal }).catch(() => Promise.reject(new Error(`it never came that ${what}: ${JSON.stringify(this.reports).slice(0, 3000)}`)));
    }
  }

  view = (name, other) => this.reports[name]?.others[other];

  static pairs = (names) => names.flatMap((name) => names.filter((other) => other !== name).map((other) => [name, other]));

  allSee(...names) {
    return this.until(`${names} see each other`, () => Lab.pairs(names).every((pair) => this.view(...pair)));
  }

  allLinked(path, ...names) {
    return this.until(`${names} are ${path}`, () => Lab.pairs(names).every((pair) => this.view(...pair)?.path === path));
  }

  // A replica whose owner is not heard vanishes within 8 s.
  async allPlayOn(seconds, ...names) {
    const before = names.map((name) => this.reports[name].vanishings), end = Date.now() + 1000 * seconds;
    await this.until("time has passed", () => Date.now() > end, patience + 1000 * seconds);
    if (names.some((name, i) => this.reports[name].vanishings !== before[i])) throw new Error(`one has vanished: ${JSON.stringify(this.reports)}`);
  }

  async close() {
    for (const context of this.#browsers.values()) await (await context).browser().close();
    for (const child of this.#children) child.kill("SIGKILL");
    this.do("down");
    if (this.errors.length > 0) throw this.errors[0];
  }
}
