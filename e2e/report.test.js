import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { openBrowser, scratch, throng } from "./stage.js";

const id = "</script><img src=x onerror=alert(1)>";

test("a report opens from its one file, plays its replay, and shows an id as typed", async (t) => {
  const folder = scratch(t);
  const [trace, report] = [join(folder, "trace.csv"), join(folder, "report.html")];
  writeFileSync(trace, `t,id,x,y\n0,${id},5,5\n20,${id},5,5\n0,a,0,0\n20,a,0,1\n0,b,10,10\n20,b,10,9\n`);
  // The table is printed once the report has been written.
  await throng(t, "sim", "trace", trace, "--interest", "20", "--report", report);

  const page = await (await openBrowser(t))(pathToFileURL(report).href);
  assert.equal(await page.locator("svg").count(), 14);
  await page.hover("#map");
  await page.locator("#pointed", { hasText: `Player ${id} misses nobody` }).waitFor();
  assert.equal(await page.locator("img").count(), 0);
  await page.click("#play");
  await page.waitForFunction(() => document.getElementById("time").valueAsNumber > 2);
  assert.deepEqual(await page.evaluate(() => performance.getEntriesByType("resource")), []);
});

test("a report of a bad run says so on its first screen", async (t) => {
  const report = join(scratch(t), "report.html");
  await throng(t, "sim", "walk", "--loss", "0.9", "--report", report);
  const viewport = { width: 390, height: 667 };
  const page = await (await openBrowser(t))(pathToFileURL(report).href, { viewport });
  const { y, height } = await page.locator(".verdict.poor", { hasText: "Players missed" }).boundingBox();
  assert.ok(y + height < viewport.height);
});
