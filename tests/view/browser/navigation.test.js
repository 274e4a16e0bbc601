// Keeping the user's place and focus, searching trees, and what the Summary and the pane say.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { LAPTOP } from "./driver.js";
import { RULER, Viewer, everycall, number, report, starting } from "./page.js";

const scroller = (viewer) => viewer.page.locator("#view .scroller");
const scrollTop = (viewer) => scroller(viewer).evaluate((element) => element.scrollTop);
const focused = (viewer, selector) => viewer.page.locator(`${selector}:focus-within`).count();

/** Checks that what `look` gives survives a reload, and a visit to another view. */
async function assertKept(viewer, look) {
  const before = await look();
  await viewer.page.waitForTimeout(250);
  await viewer.act((page) => page.reload());
  assert.deepEqual(await look(), before);
  await viewer.tab("Summary");
  await viewer.act((page) => page.goBack());
  assert.deepEqual(await look(), before);
}

test("Back and reloading restore scrolling, open nodes and folded threads", async (t) => {
  const viewer = await Viewer.of(t, "new.out");
  await viewer.tab("Functions");
  await viewer.allRows();
  assert.ok((await scrollTop(viewer)) > 100 * 25);
  await assertKept(viewer, () => scrollTop(viewer));

  await viewer.tab("Call tree");
  const atFirst = await viewer.rows();
  for (let i = 0; i < 3; i++) await viewer.click("#view tr[aria-expanded=false] .toggle");
  assert.ok((await viewer.rows()).length > atFirst.length);
  await assertKept(viewer, () => viewer.rows());

  const trace = await Viewer.of(t, "game.trace");
  await trace.tab("Timeline");
  const height = () => trace.page.locator(".surface").evaluate((lanes) => lanes.style.height);
  const usualHeight = await height();
  await trace.click("canvas", { position: { x: 20, y: RULER + 8 } });
  assert.notEqual(await height(), usualHeight);
  await assertKept(trace, height);
});

test("a table follows the selection, Enter in the pane keeps the focus, and Esc closes a menu", async (t) => {
  const viewer = await Viewer.of(t, "new.out");
  await viewer.select("game::draw_frame");
  await viewer.allRows();
  await viewer.page.focus("#details section:has(h2:text('Callees')) a");
  await viewer.press("Enter");
  assert.equal(await focused(viewer, "#details"), 1);
  const row = await viewer.page.locator("#view [aria-selected=true]").boundingBox();
  assert.ok(row.y > 0 && row.y < LAPTOP.height);

  const names = (await viewer.rows()).map(({ name }) => name);
  const next = names[names.indexOf(await viewer.selected()) + 1];
  await viewer.press("ArrowDown");
  assert.equal(await viewer.selected(), next);

  await viewer.click("text=Libraries: all");
  await viewer.press("Escape");
  assert.equal(await viewer.page.locator(".menu[open]").count(), 0);
  assert.equal(await viewer.selected(), next);
});

test("a search opens the tree down to a cheap function, by the name that is shown", async (t) => {
  const viewer = await Viewer.of(t, "new.out");
  await viewer.tab("Call tree");
  const atFirst = await viewer.rows();
  await viewer.search("std::string::_M_replace");
  await viewer.press("Enter");
  assert.match(await viewer.selected(), /basic_string<char.*::_M_replace/);
  await viewer.search("game::quit");
  assert.ok(starting(await viewer.rows(), "game::quit"));
  await viewer.search("no such thing");
  assert.deepEqual(await viewer.rows(), atFirst);
});

test("the first level bottom-up has all of a function's calls", async (t) => {
  const { functions } = report("game.trace");
  const viewer = await Viewer.of(t, "game.trace");
  const { trace } = await viewer.ask("about");
  // Few calls are blocked, so most call paths have no cost.
  if (trace.hasSwitches) await viewer.choose("Event", "blocked");
  await viewer.tab("Call tree");
  await viewer.click("text=Bottom-up");
  for (const { name, Calls } of await viewer.rows())
    assert.equal(number(Calls), functions.find((row) => row.name === name).calls, name);

  writeFileSync(
    "paths.out",
    "events: Ir\nfn=a\n1 1\ncfn=leaf\ncalls=2 1\n1 9\nfn=b\n1 1\ncfn=leaf\ncalls=5 1\n1 0\nfn=leaf\n1 9\n",
  );
  const profile = await Viewer.of(t, "paths.out");
  await profile.tab("Call tree");
  await profile.click("text=Bottom-up");
  assert.equal(starting(await profile.rows(), "leaf").Calls, "7");
});

test("a diff shows the two shares of a change, and finds a function that is gone", async (t) => {
  const [change] = JSON.parse(everycall("diff", "--format=json", "old.out", "new.out")).functions;
  const viewer = await Viewer.of(t, "old.out", "new.out");
  await viewer.tab("Functions");
  const [row] = await viewer.rows();
  const shares = [change.from_calls, change.from_cost_per_call];
  assert.deepEqual([row["From calls"], row["From cost/call"]].map(number), shares);
  await viewer.click("#view tbody tr");
  const cells = viewer.page.locator(".facts tr:has-text('from c') td");
  assert.deepEqual(
    (await cells.evaluateAll((all) => all.map(({ title }) => title))).map(number),
    shares,
  );

  writeFileSync("before", "main;kept 10\nmain;removed 1000\nmain;removed;removed too 234\n");
  writeFileSync("after", "main;kept 10\n");
  const gone = await Viewer.of(t, "before", "after");
  await gone.tab("Flame graph");
  await gone.search("removed");
  assert.equal(await gone.text("[role=status]"), "2 matching frames: 1,234 → 0.");
});

test("the pane marks recursion, and says that a function's library is hidden", async (t) => {
  writeFileSync("cycle", "main;even;odd;even;even;leaf 5\n");
  const cycle = await Viewer.of(t, "cycle");
  await cycle.select("even");
  for (const title of ["Callers", "Callees"]) {
    const marked = `#details section:has(h2:text('${title}')) tr:has-text('recursion') .name`;
    assert.deepEqual((await cycle.page.locator(marked).allInnerTexts()).sort(), ["even", "odd"]);
  }

  const viewer = await Viewer.of(t, "new.out");
  await viewer.select("malloc");
  await viewer.click("text=Libraries: all");
  await viewer.click(".menu label:has-text('libc.so')");
  assert.match(await viewer.text("#details .message"), /hidden with libc\.so/);
  await viewer.press("Escape");
  await viewer.click("text=Show the library");
  assert.match(await viewer.text("#details .facts"), /Inclusive/);
});

test("the Summary names libraries, leaves out start-up frames, and fits 700 pixels", async (t) => {
  writeFileSync("stacks", "_start;__libc_start_main;main;work 9\n");
  const small = await Viewer.of(t, "stacks");
  const path = await small.rows("section:has(h2:text('Hot path')) table");
  assert.deepEqual(
    path.map(({ name }) => name),
    ["main", "work"],
  );

  const viewer = await Viewer.of(t, "game.trace");
  assert.ok((await viewer.rows()).every(({ Library }) => Library.includes("/game\n")));
  t.after(() => viewer.page.setViewportSize(LAPTOP));
  await viewer.act((page) => page.setViewportSize({ width: 700, height: 600 }));
  for (const selector of ["#tabs", "body"])
    assert.ok(
      await viewer.page.locator(selector).evaluate((all) => all.scrollWidth <= all.clientWidth),
    );
});
