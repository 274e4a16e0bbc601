// Usage: node bench/view_speed.js EVERYCALL [CALLS]
// Opens a trace of a million calls and one of CALLS (a billion) in Chromium, in turn, and fails if
// the large one takes over twice as long to draw, zoom, pan or search, or too much memory.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
execFileSync(here("../web/tools/install.sh"), { stdio: "inherit" });
const { LAPTOP, launchBrowser, settled, startServer } =
  await import("../tests/view/browser/driver.js");

const RUNS = 3;
const MOST_RATIO = 2;
const MOST_MEGABYTES = { page: 300, server: 500 };
const CLOSEST = 2000; // Zooming ends when so many nanoseconds fill the screen.

const everycall = resolve(process.argv[2]);
const sizes = [1e6, Number(process.argv[3] ?? 1e9)];
const directory = mkdtempSync(join(tmpdir(), "everycall-view-"));
process.on("exit", () => rmSync(directory, { recursive: true }));

function record(calls) {
  const [program, trace] = [join(directory, "frames"), join(directory, `${calls}.trace`)];
  execFileSync("gcc", [
    "-O2",
    "-g",
    "-finstrument-functions",
    here("viewer/frames.c"),
    "-o",
    program,
  ]);
  execFileSync(everycall, ["trace", "-q", "-o", trace, program, String(calls)], {
    stdio: "inherit",
  });
  return trace;
}

async function timed(page, action) {
  const start = performance.now();
  await action();
  await settled(page);
  return performance.now() - start;
}

const mean = (values) => values.reduce((a, b) => a + b) / values.length;
const peakMegabytes = (pid) =>
  /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1024;

async function pageMegabytes(browser) {
  const { processInfo } = await (
    await browser.newBrowserCDPSession()
  ).send("SystemInfo.getProcessInfo");
  return Math.max(
    ...processInfo.filter(({ type }) => type === "renderer").map(({ id }) => peakMegabytes(id)),
  );
}

/** From starting the server to its timeline; then down to single calls, with a pan at each step. */
async function visit(browser, trace) {
  const page = await browser.newPage({ viewport: LAPTOP });
  let server;
  const first = await timed(page, async () => {
    server = await startServer(everycall, trace);
    await page.goto(`${server.url}#view=timeline`);
  });
  const [zooms, pans] = [[], []];
  const { end } = (await (await fetch(`${server.url}api/about`)).json()).trace;
  for (let shown = end; shown > CLOSEST; shown *= 2 / 3) {
    zooms.push(await timed(page, () => page.keyboard.press("w")));
    pans.push(await timed(page, () => page.keyboard.press("d")));
  }
  await page.keyboard.press("0");
  await settled(page);
  const search = await timed(page, async () => {
    await page.fill("#search", "frame");
    await page.keyboard.press("Enter");
  });
  for (const key of ["Escape", "Escape"]) await timed(page, () => page.keyboard.press(key));
  await page.dragAndDrop("canvas", "canvas", {
    sourcePosition: { x: 300, y: 20 },
    targetPosition: { x: 900, y: 20 },
  });
  const range = await timed(page, () => page.keyboard.press("3"));
  if (await page.locator("[role=alert]").count())
    throw new Error(await page.innerText("[role=alert]"));
  const memory = { page: await pageMegabytes(browser), server: peakMegabytes(server.pid) };
  await page.close();
  await server.stop();
  return {
    times: {
      "first picture": first,
      zoom: mean(zooms),
      pan: mean(pans),
      search,
      "range's flame graph": range,
    },
    memory,
  };
}

const traces = sizes.map(record);
const browser = await launchBrowser();
const visits = [[], []];
for (let run = 0; run < RUNS; run++)
  for (const [i, trace] of traces.entries()) visits[i].push(await visit(browser, trace));
await browser.close();

function print(name, cells, verdict = "", isMissed = false) {
  console.log(
    name.padEnd(22),
    ...cells.map((cell) => cell.padStart(12)),
    ` ${verdict}${isMissed ? "  MISSED" : ""}`,
  );
  if (isMissed) process.exitCode = 1;
}

print(
  "calls",
  sizes.map((calls) => calls.toExponential(0)),
);
for (const name of Object.keys(visits[0][0].times)) {
  const [small, large] = visits.map((runs) => Math.min(...runs.map(({ times }) => times[name])));
  print(
    name,
    [small, large].map((time) => `${time.toFixed(0)} ms`),
    `${(large / small).toFixed(2)}x`,
    large > MOST_RATIO * small,
  );
}
for (const [name, most] of Object.entries(MOST_MEGABYTES)) {
  const peaks = visits.map((runs) => Math.max(...runs.map(({ memory }) => memory[name])));
  print(
    `${name}'s peak memory`,
    peaks.map((peak) => `${peak.toFixed(0)} MB`),
    `of ${most}`,
    peaks[1] > most,
  );
}
