// Prints the figures of pages that are peers, in words and as JSON for e2e/targets. It needs an idle machine.

import { readdirSync, readFileSync } from "node:fs";
import { loadavg } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { Lab, work } from "./lab.js";

const tabs = Number(process.argv[2] ?? 20), natives = 30, warmUp = 20, window = 30;

function download() {
  const folder = join(work, "site/node_modules/throng");
  const files = readdirSync(folder, { recursive: true }).filter((file) => /^throng.*\.(js|bin)$/.test(file));
  let plain = 0, compressed = 0;
  for (const file of files) {
    const bytes = readFileSync(join(folder, file));
    plain += bytes.length;
    compressed += (file.endsWith(".js") ? gzipSync(bytes) : bytes).length;
  }
  console.log(`download: ${plain} bytes, or ${compressed} with the scripts compressed too`);
  console.log(JSON.stringify({ download_bytes: compressed }));
}

// The browsers run already, and have not seen the site.
async function firstSight(browser) {
  const lab = await Lab.start(undefined, "seed=public", "a=portrestricted", "b=portrestricted", "go=public");
  await lab.seed("seed");
  lab.player("go", "go");
  const after = (name) => `/wait.html#${encodeURIComponent(lab.url(name))}`;
  for (const [host, name] of [["a", "ann"], ["b", "bob"]]) {
    const url = `http://${lab.address}${after(name)}`;
    if (browser === "Firefox") lab.firefox(host, url);
    else await (await (await lab.browser(host)).newPage()).goto(url);
  }
  const names = ["ann", "bob", "go"];
  await lab.until("all see each other", () => Lab.pairs(names).every((pair) => lab.view(...pair)), 60_000);
  const loaded = Math.max(lab.reports.ann.loaded, lab.reports.bob.loaded);
  const seen = Math.max(...Lab.pairs(names).map(([name, other]) => lab.reports[name].firstSeen[other]));
  console.log(`${browser}: all three see each other ${Math.round(seen - loaded)} ms after two pages began to load, ${Math.round(Math.abs(lab.reports.ann.loaded - lab.reports.bob.loaded))} ms apart`);
  console.log(JSON.stringify({ [`${browser.toLowerCase()}_first_sight_s`]: (seen - loaded) / 1000 }));
  await lab.close();
}

async function crowd() {
  const lab = await Lab.start(undefined, "seed=public", "tabs=public", "go=public");
  await lab.seed("seed", "--admin", "127.0.0.1:4701");
  const forwarded = () => {
    const script = "fetch('http://127.0.0.1:4701/metrics').then((r) => r.text()).then(console.log)";
    return Number(/class="forwarding"} (\S+)/.exec(lab.do("exec", "seed", process.execPath, "-e", script))[1]);
  };
  lab.player("go", "go", "-count", `${natives}`, "-every", "1s");
  await lab.until("the native peers are in", () => Object.keys(lab.reports).length === natives);
  lab.tabs("tabs", lab.url(`tab${tabs}`, {}, { every: 1000, more: tabs - 1, pause: 3000 }));
  await lab.until("all tabs are in", () => Object.keys(lab.reports).length === natives + tabs, 15_000 * tabs);
  await pause(1000 * warmUp);

  const vanishings = () => Object.values(lab.reports).reduce((sum, report) => sum + report.vanishings, 0);
  const before = { forwarded: forwarded(), vanishings: vanishings() }, paths = {};
  let seen = 0, due = 0, fromTabs = 0;
  lab.on("report", ({ name, others }) => {
    if (!others) return;
    [seen, due, fromTabs] = [seen + Object.keys(others).length, due + tabs + natives - 1, fromTabs + name.startsWith("tab")];
    if (name.startsWith("tab")) for (const { path } of Object.values(others)) paths[path || "none"] = (paths[path || "none"] ?? 0) + 1;
  });
  await pause(1000 * window);
  const figures = { awareness: seen / due, flicker: vanishings() - before.vanishings, seed_forwarded_bytes: forwarded() - before.forwarded };
  console.log(`${tabs} tabs among ${natives} native peers, for ${window} s: awareness ${figures.awareness.toFixed(5)}, with ${fromTabs} of ${tabs * window} reports from tabs`);
  console.log(`  ${figures.flicker} replicas vanished, the seed passed on ${figures.seed_forwarded_bytes} bytes, and the tabs' paths were ${JSON.stringify(paths)}`);
  console.log(`  ${Object.values(lab.reports).filter((report) => report.hidden).length} tabs were hidden, and the load was ${loadavg()[0].toFixed(1)}`);
  console.log(JSON.stringify(figures));
  await lab.close();
}

download();
if (process.argv[2] === undefined || tabs === 0) for (const browser of ["Chromium", "Firefox"]) await firstSight(browser);
if (tabs > 0) await crowd();
