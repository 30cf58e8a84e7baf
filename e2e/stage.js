// Starts the throng command and a browser for the tests in this folder.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

// It is only ever used up by a test that fails.
export const patience = 60_000;

let binary = process.env.THRONG_BINARY;

function built() {
  if (!binary) {
    const folder = mkdtempSync(join(tmpdir(), "throng-"));
    process.on("exit", () => rmSync(folder, { recursive: true }));
    binary = join(folder, "throng");
    execFileSync("go", ["build", "-o", binary, "./cmd/throng"], { stdio: "inherit" });
  }
  return binary;
}

// start runs the command until the test ends.
export function start(test, ...args) {
  const child = spawn(built(), args, { stdio: ["ignore", "pipe", "pipe"] });
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  const exited = once(child, "close");
  const stop = async (signal) => {
    child.kill(signal);
    return (await exited)[0];
  };
  const logged = async (pattern) => {
    while (!pattern.test(log)) await once(child.stderr, "data", { signal: AbortSignal.timeout(patience) });
    return log.match(pattern);
  };
  test.after(() => stop("SIGKILL"));
  return { child, stop, logged, exited, log: () => log };
}

// throng is start, and returns once the command has printed its first line.
export async function throng(test, ...args) {
  const running = start(test, ...args);
  const [printed] = await Promise.race([once(createInterface(running.child.stdout), "line"), running.exited]);
  if (typeof printed !== "string") throw new Error(`throng ${args.join(" ")}: ${running.log()}`);
  return { printed, ...running };
}

// gateway starts a bridge on loopback. A later flag replaces an earlier one.
export function gateway(test, ...more) {
  return throng(test, "gateway", "web", "--world", "meadow", "--listen", "127.0.0.1:0", "--web-listen", "127.0.0.1:0", ...more);
}

// scratch returns a folder that lasts until the test ends.
export function scratch(test) {
  const folder = mkdtempSync(join(tmpdir(), "throng-"));
  test.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

// openBrowser returns a function that opens a page. An error that a page does not catch fails the test.
export async function openBrowser(test) {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("install chromium, or name a browser in CHROMIUM");
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--enable-unsafe-swiftshader", "--disable-quic"] });
  const errors = [];
  test.after(async () => {
    await browser.close();
    if (errors.length > 0) throw errors[0];
  });
  return async (url, options = {}) => {
    const page = await browser.newPage(options);
    page.setDefaultTimeout(patience);
    page.on("pageerror", (error) => errors.push(error));
    await page.goto(url);
    return page;
  };
}
