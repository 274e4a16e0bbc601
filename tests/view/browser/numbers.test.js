// What the page shows of a profile, number by number. test_numbers.py records the files.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { LAPTOP } from "./driver.js";
import { Viewer, everycall, number, report, starting, sum } from "./page.js";

const FUNCTIONS = ["main", "even", "odd", "leaf"];

/** Adds up the amounts that have one key, and leaves out zeros. */
function tally(pairs) {
  const sums = {};
  for (const [key, amount] of pairs) if (amount) sums[key] = (sums[key] ?? 0) + amount;
  return sums;
}

/** Each cost of a listing, by its line or address and its callee. */
async function listed(viewer) {
  const rows = await viewer.page.locator("#view tbody tr:not(.origin, .gap)").evaluateAll((all) =>
    all.map(({ cells }) => ({
      cost: cells[0].title,
      place: cells[1].textContent,
      callee: cells[2].querySelector(".name")?.title,
      calls: /([\d,]+) calls? to/.exec(cells[2].textContent)?.[1] ?? "0",
    })),
  );
  let at;
  return tally(
    rows.flatMap(({ cost, place, callee, calls }) => [
      [`${(at = place || at)} ${callee ?? "self"}`, number(cost)],
      [`${at} calls of ${callee}`, callee && number(calls)],
    ]),
  );
}

const annotated = (placeOf, ...words) =>
  tally(
    report(...words).sites.flatMap((site) => [
      [`${placeOf(site)} ${site.callee ?? "self"}`, site.cost],
      [`${placeOf(site)} calls of ${site.callee}`, site.calls],
    ]),
  );

/** The figures of a tree's nodes, by their paths. */
function byPath(nodes) {
  const path = [];
  return tally(
    nodes.flatMap(({ depth, name, ...figures }) => {
      path.splice(depth, Infinity, name);
      return Object.entries(figures).map(([key, amount]) => [`${path} ${key}`, amount]);
    }),
  );
}

async function wholeTree(viewer) {
  const closed = viewer.page.locator("#view tr[aria-expanded=false] .toggle");
  while (await closed.count())
    await viewer.act(() => closed.evaluateAll((all) => all.forEach((toggle) => toggle.click())));
  return byPath(
    (await viewer.rows()).map((row) => ({
      depth: row.level - 1,
      name: row.name,
      self: number(row.Self ?? row.Cost),
      inclusive: number(row.Inclusive ?? row.Cost),
      calls: number(row.Calls),
    })),
  );
}

const reportedTree = (...words) =>
  byPath(
    report("--tree", ...words).tree.map(({ depth, name, self, inclusive, calls }) => ({
      depth,
      name,
      self: self.Ir,
      inclusive: inclusive.Ir,
      calls,
    })),
  );

async function checkPane(viewer, name, { functions, calls }) {
  const { self, inclusive, calls: count } = functions.find((row) => row.name === name);
  const facts = await viewer.page
    .locator("#details .facts td")
    .evaluateAll((cells) => cells.map((cell) => cell.title || cell.textContent));
  const each = count ? [Math.round(inclusive.Ir / count)] : [];
  assert.deepEqual(facts.map(number), [self.Ir, inclusive.Ir, count, ...each]);
  for (const [title, own, other] of [
    ["Callers", "callee", "caller"],
    ["Callees", "caller", "callee"],
  ]) {
    const expected = calls.filter((call) => call[own] === name);
    const table = `#details section:has(h2:text('${title}')) table`;
    const rows = expected.length ? await viewer.rows(table) : [];
    assert.deepEqual(
      rows.map((row) => [row.name, number(row.Cost), number(row.Calls)]).sort(),
      expected.map((call) => [call[other], call.inclusive.Ir, call.count]).sort(),
    );
  }
}

for (const file of ["calls.out", "stacks.out"]) {
  test(`${file}: every number of Source and of the pane is report's`, async (t) => {
    const viewer = await Viewer.of(t, file);
    for (const name of FUNCTIONS) {
      await viewer.select(name);
      await checkPane(viewer, name, report(file));
      await viewer.tab("Source");
      await viewer.click("button >> text=Lines");
      const chosen = `--annotate=${name}`;
      assert.deepEqual(
        await listed(viewer),
        annotated(({ line }) => line, chosen, file),
      );
      await viewer.click("button >> text=Instructions");
      assert.deepEqual(
        await listed(viewer),
        annotated(({ address }) => address.toString(16), chosen, "--asm", file),
      );
    }
  });

  test(`${file}: every number of the trees is report's`, async (t) => {
    const viewer = await Viewer.of(t, file);
    await viewer.tab("Call tree");
    assert.match(await viewer.text(".tools .badge"), file === "calls.out" ? /^Deeper/ : /^Inlined/);
    assert.deepEqual(await wholeTree(viewer), reportedTree(file));

    await viewer.click("#view tr:has(.inlined)");
    await checkPane(viewer, "descend", report("--by=inlined", file));
    await viewer.choose("Inlined", "0");
    assert.deepEqual(await wholeTree(viewer), reportedTree("--no-inlined", file));
    await viewer.click("text=Bottom-up");
    assert.deepEqual(await wholeTree(viewer), reportedTree("--no-inlined", "--invert", file));
    await viewer.choose("Inlined", "1");
    await viewer.checkTable(report("--by=inlined", file), "Ir");
  });
}

test("Source opens on the costliest line, steps on, and leads to instructions and back", async (t) => {
  const viewer = await Viewer.of(t, "stacks.out");
  await viewer.page.setViewportSize({ width: 1366, height: 260 });
  t.after(() => viewer.page.setViewportSize(LAPTOP));
  await viewer.select("even");
  await viewer.tab("Source");
  const costs = tally(report("--annotate=even", "stacks.out").sites.map((s) => [s.line, s.cost]));
  const ranked = Object.keys(costs).sort((a, b) => costs[b] - costs[a]);
  const current = async () => {
    const row = viewer.page.locator(".hottest").first();
    const { y, height } = await row.boundingBox();
    assert.ok(y > 100 && y + height < 260);
    return row.locator(".gutter").innerText();
  };
  assert.equal(await current(), ranked[0]);
  await viewer.press("n", "n", "p");
  assert.equal(await current(), ranked[1]);
  await viewer.choose("Line", { index: 0 });

  await viewer.click(".hottest .gutter a");
  await current();
  const heading = "tbody:has(.hottest) .origin";
  assert.match(await viewer.text(heading), new RegExp(`^cycle.c:${ranked[0]} +odd\\(depth - 1\\)`));
  await viewer.click(`${heading} a`);
  assert.equal(await current(), ranked[0]);
});

test("two builds at two paths are one library", async (t) => {
  const viewer = await Viewer.of(t, "calls.out", "moved.out");
  const { objects } = await viewer.ask("about");
  assert.deepEqual(objects, [resolve("moved")]);
  assert.equal((await viewer.ask("summary")).objects.length, 1);
});

test("there is an event for all data misses", async (t) => {
  const viewer = await Viewer.of(t, "moved.out");
  const expected = report("--event=D1m", "moved.out");
  assert.equal(expected.totals.D1m, expected.totals.D1mr + expected.totals.D1mw);
  await viewer.choose("Event", "D1m");
  await viewer.checkTable(expected, "D1m");
});

test("the heap is drawn by its owners, and its table leads with them", async (t) => {
  const viewer = await Viewer.of(t, "heap.out");
  const expected = report("--event=PeakBytes", "heap.out");
  const rows = await viewer.rows("section:has(.heap) table");
  assert.equal(number(starting(rows, "swell")["At the peak"]), 64 * 16384);
  assert.equal(sum(rows.map((row) => number(row["At the peak"]))), expected.totals.PeakBytes);
  assert.match(await viewer.text("section:has(.heap) .axis"), /^Peak: 1.00 MiB/);
  await viewer.choose("Event", "LeakBytes");
  await viewer.tab("Functions");
  const [first] = await viewer.rows();
  assert.deepEqual([first.name, number(first.Self)], ["name", 10]);
});

test("the pane splits a function's cycles", async (t) => {
  const events = "Cycles Executing Waiting Mispredicting";
  writeFileSync("cycles.out", `events: ${events}\nfn=chase\n1 300 30 250 20\n`);
  const viewer = await Viewer.of(t, "cycles.out");
  await viewer.select("chase");
  const rows = await viewer.rows("#details section:has(h2:text('cycles')) table");
  assert.deepEqual(
    rows.map((row) => number(row.Cycles)),
    [30, 250, 20],
  );
});

test("the SVG flame graph zooms and searches, and names stay text", async (t) => {
  const odd = "</script><img src=x onerror=alert(1)>]]>";
  const long =
    "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >::swap";
  writeFileSync("stacks", `main;read;parse;parse 30\nmain;read;${long} 10\nmain;${odd};parse 60\n`);
  everycall("export", "-o", "flame.svg", "stacks");
  const { page } = await Viewer.at(t, pathToFileURL(resolve("flame.svg")).href);
  const frames = () =>
    page
      .locator("g:visible")
      .evaluateAll((all) =>
        all.map((g) => [g.querySelector("text").textContent, Math.round(g.getBBox().width)]),
      );
  const outcome = async (text) => {
    await page.locator("input").fill(text);
    return page.locator("output").textContent();
  };
  assert.deepEqual((await frames())[1], [odd, 708]);
  assert.equal(await outcome("PARSE"), "3 matching frames hold 90.0%.");
  await page.locator("g:has(title:text-matches('^read'))").click();
  const zoomed = [
    ["main", 1180],
    ["read", 1180],
    ["parse", 885],
    ["parse", 885],
    ["std::string::swap", 295],
  ];
  assert.deepEqual(await frames(), zoomed);
  assert.equal(await outcome("std::string::sw"), "1 matching frame holds 25.0%.");
  assert.equal(await outcome("img"), "No frame here matches.");
  await outcome("");
  await page.keyboard.press("Escape");
  assert.equal((await frames()).length, 7);
});
