// The main way through each view, with the numbers that `report` gives.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { LAPTOP } from "./driver.js";
import { HEADER, MARKUP, ROW, RULER, Viewer, problems } from "./page.js";
import { everycall, number, report, starting, sum } from "./page.js";

test("the summary and the table have report's numbers, under each filter", async (t) => {
  const expected = report("new.out");
  const viewer = await Viewer.of(t, "new.out");
  assert.equal(number(await viewer.text(".figure strong")), expected.totals.Ir);
  assert.deepEqual(
    (await viewer.rows()).map(({ name }) => name),
    expected.functions.slice(0, 10).map(({ name }) => name),
  );
  await viewer.checkTable(expected, "Ir");

  await viewer.choose("Event", "Bc");
  await viewer.checkTable(expected, "Bc");
  await viewer.choose("Thread", { index: 2 });
  const thread = /thread (\d+)/.exec(await viewer.text("[aria-label=Thread] :checked"))[1];
  await viewer.checkTable(report(`--thread=${thread}`, "new.out"), "Bc");
  await viewer.choose("Thread", "");
  await viewer.choose("Part", { index: 1 });
  await viewer.checkTable(report("--part=1", "new.out"), "Bc");
  await viewer.choose("Part", "");
  await viewer.choose("Event", "Ir");
  await viewer.click("text=Libraries: all");
  await viewer.click(".menu label:has-text('libc.so')");
  // Hiding takes an estimate, which is finer with the threads apart, as the viewer has them.
  await viewer.checkTable(
    report("--hide-object=libc.so*", "--thread=1", "--thread=2", "new.out"),
    "Ir",
  );
  assert.match(await viewer.page.getAttribute("#notes a", "title"), /estimate/);
});

test("the table sorts and searches, and Back and reloading keep the state", async (t) => {
  const { functions } = report("--sort=calls", "new.out");
  const viewer = await Viewer.of(t, "new.out");
  await viewer.press("2");
  await viewer.click("th >> text=Calls");
  assert.equal(number((await viewer.rows())[0].Calls), functions[0].calls);
  await viewer.press("/");
  await viewer.act((page) => page.keyboard.type("GAME::*t_by"));
  const found = functions.filter(({ name }) => /game::.*t_by/.test(name));
  assert.deepEqual(
    (await viewer.rows()).map(({ name }) => name).sort(),
    found.map(({ name }) => name).sort(),
  );
  await viewer.press("Enter", "ArrowDown");
  const name = await viewer.selected();
  assert.equal(name, (await viewer.rows())[0].name);

  assert.equal(await viewer.state("search"), "GAME::*t_by");
  await viewer.act((page) => page.reload());
  assert.equal(await viewer.selected(), name);
  await viewer.search("no such thing");
  assert.match(await viewer.text("#view"), /No function matches/);
  await viewer.act((page) => page.goBack());
  assert.equal(await viewer.text("th[aria-sort]"), "Self");
  await viewer.act((page) => page.goBack());
  assert.equal(await viewer.text("#tabs [aria-current]"), "Summary");
});

test("callers, callees, buckets, lines and instructions add up", async (t) => {
  const { functions, calls } = report("new.out");
  const viewer = await Viewer.of(t, "new.out");
  await viewer.select("game::draw_frame");
  const name = await viewer.selected();
  for (const [title, own, other] of [
    ["Callers", "callee", "caller"],
    ["Callees", "caller", "callee"],
  ]) {
    if (await viewer.page.locator(".more").count()) await viewer.click(".more");
    const rows = await viewer.rows(`#details section:has(h2:text('${title}')) table`);
    assert.deepEqual(
      rows.map((row) => [row.name, number(row.Cost), number(row.Calls)]).sort(),
      calls
        .filter((call) => call[own] === name)
        .map((call) => [call[other], call.inclusive.Ir, call.count])
        .sort(),
    );
  }

  await viewer.click("#details a:has-text('integrate')");
  const buckets = await viewer.rows("#details section:has(h2:text('By argument')) table");
  assert.deepEqual(
    buckets.map((row) => [row.Argument, number(row.Calls)]),
    [
      ["p2<40", 34],
      ["39<p2<60", 33],
      ["p2>59", 33],
    ],
  );

  await viewer.select(MARKUP);
  await viewer.tab("Source");
  const { self } = starting(functions, MARKUP);
  const total = async () =>
    sum((await viewer.rows()).map((row) => number(row.Self ?? (row.name ? "0" : row.Cost))));
  assert.match(
    await viewer.text("#view"),
    /sink = i; \/\/ <\/script><img src=x onerror=alert\(2\)>/,
  );
  assert.equal(await total(), self.Ir);
  await viewer.click("button >> text=Instructions");
  assert.equal(await total(), self.Ir);
  assert.match(await viewer.text("#view tbody:last-child tr:last-child .code"), /^ret/);

  await viewer.select("std::__introsort_loop");
  await viewer.tab("Source");
  await viewer.click("button >> text=Inlined functions");
  assert.equal(await total(), starting(functions, await viewer.selected()).self.Ir);
  assert.match(await viewer.text("#view"), /partition/);
});

test("the flame graph and the trees have the trace's stacks", async (t) => {
  const { functions } = report("--thread=game", "game.trace");
  const viewer = await Viewer.of(t, "game.trace");
  await viewer.choose("Thread", { index: 1 });
  await viewer.tab("Call tree");
  // It opens by itself, unless a busy machine made main wait long for the other thread.
  const closed = "#view tr[aria-expanded=false]:has-text('draw_frame') .toggle";
  if (await viewer.page.locator(closed).count()) await viewer.click(closed);
  const rows = await viewer.rows();
  for (const [name, level] of [
    ["main", 1],
    ["game::draw_frame", 2],
    [MARKUP, 3],
  ]) {
    const row = starting(rows, name);
    assert.deepEqual(
      [row.level, number(row.Inclusive)],
      [level, starting(functions, name).inclusive.ns],
    );
  }
  await viewer.press("Home", "ArrowLeft");
  assert.ok((await viewer.rows()).every(({ level }) => level === 1));
  await viewer.click("text=Bottom-up");
  await viewer.click("#view tr:has-text('onerror') .toggle");
  const upward = await viewer.rows();
  const at = upward.findIndex(({ name }) => name === MARKUP);
  assert.deepEqual(
    upward.slice(at, at + 3).map((row) => [row.name.split("(")[0], number(row.Cost)]),
    [MARKUP.split("(")[0], "game::draw_frame", "main"].map((name) => [
      name,
      starting(functions, MARKUP).self.ns,
    ]),
  );

  await viewer.click("text=Top-down");
  await viewer.press("Escape", "3");
  assert.match(await viewer.hover(5, 2.5 * ROW), /^game::draw_frame.*100 calls/s);
  await viewer.press("ArrowDown", "ArrowDown", "ArrowDown", "Enter");
  assert.ok(await viewer.state("zoom"));
  const zoomed = await viewer.selected();
  assert.ok((await viewer.hover(880, 3.5 * ROW)).startsWith(zoomed));
  await viewer.act((page) => page.goBack());
  await viewer.search("onerror");
  const share =
    (100 * starting(functions, MARKUP).inclusive.ns) / sum(functions.map(({ self }) => self.ns));
  assert.equal(
    await viewer.text("[role=status]"),
    `1 matching frame: ${share.toFixed(1)}% of this graph.`,
  );
});

test("the timeline leads to the slow call, and a range filters the table", async (t) => {
  const expected = report("game.trace");
  const viewer = await Viewer.of(t, "game.trace");
  await viewer.checkTable(expected, "ns");
  await viewer.select("game::load_texture");
  const { duration } = starting(expected.functions, "game::load_texture");
  const row = starting(await viewer.rows(), "game::load_texture");
  assert.deepEqual([row.Median, row.Max].map(number), [duration.median, duration.max]);
  const bars = await viewer.page
    .locator(".histogram button")
    .evaluateAll((all) => all.map((bar) => bar.title));
  assert.equal(sum(bars.map(number)), 100);

  const call = async () => viewer.numbers("call");
  await viewer.click(".histogram button");
  const [, , quickStart, quickEnd] = await call();
  assert.ok(quickEnd - quickStart < 2 * duration.median);
  await viewer.click(".histogram button:last-of-type");
  const [, depth, start, end] = await call();
  assert.ok(end - start >= duration.max && duration.max >= 30e6);
  assert.match(
    await viewer.hover(450, RULER + HEADER + (depth + 0.5) * ROW),
    /^game::load_texture.*\n[\d.]+ ms/,
  );

  await viewer.press("r");
  await viewer.checkTable(report(`--window=${start}ns..${end}ns`, "game.trace"), "ns");
  await viewer.click("[aria-label='Clear the range']");
  await viewer.tab("Timeline");
  await viewer.press("ArrowUp");
  assert.match(await viewer.selected(), /^game::draw_frame/);
  await viewer.press("Escape", "0");
  const { trace } = await viewer.ask("about");
  const length = trace.end - trace.start;
  const x = (time) => (LAPTOP.width * (time - trace.start)) / length;
  assert.match(
    await viewer.hover(x((start + end) / 2), RULER + HEADER + (depth + 0.5) * ROW),
    /^game::load_texture/,
  );
  assert.match(
    await viewer.hover(LAPTOP.width / 2, RULER + HEADER + ROW / 2),
    /^main\n.*Unfinished/s,
  );
  const { marks } = await viewer.ask(`outline?start=0&end=${trace.end}&columns=99`);
  assert.match(await viewer.hover(x(marks[0].time), RULER + 15), /^level "two"/);

  await viewer.press("w", "w", "d");
  const [from, to] = (await viewer.state("shown")).split(".").map(Number);
  assert.ok(Math.abs((to - from) / length - 4 / 9) < 0.01);
  await viewer.drag({ x: 0, y: 20 }, { x: LAPTOP.width / 2, y: 20 });
  assert.ok(Math.abs((await viewer.state("to")) - (from + to) / 2) < length / 500);
});

test("--slowest opens on that call", async (t) => {
  const viewer = await Viewer.of(t, "--slowest=game::load_texture", "game.trace");
  const [, , start, end] = (await viewer.state("call")).split(".").map(Number);
  assert.ok(end - start >= 30e6);
  assert.match(await viewer.selected(), /^game::load_texture/);
});

test("a flight recording lists its snapshots, which lead to their calls", async (t) => {
  const viewer = await Viewer.of(t, "flight.trace");
  const snapshots = "section:has(h2:text('Snapshots'))";
  assert.equal((await viewer.rows(`${snapshots} table`)).at(-1).Reason, "exit");
  await viewer.click(`${snapshots} a`);
  assert.match(
    await viewer.hover(450, RULER + HEADER + 2.5 * ROW),
    /^game::load_texture.*\n[\d.]+ ms/,
  );
});

test("a call that is slow, but thinner than a pixel, gets a red tick", async (t) => {
  const viewer = await Viewer.of(t, "game.trace");
  const { trace } = await viewer.ask("about");
  // No recording is even enough for this test, so the row of merged calls is made up.
  const [COLUMNS, SLOW] = [400, 100];
  const width = (trace.end - trace.start) / COLUMNS;
  const row = Array.from({ length: COLUMNS }, (_, i) => {
    const [start, longest] = [trace.start + i * width, i === SLOW ? 500 : 20 + (i % 20)];
    return [start, start + width, 1000, width / 2, start, start + longest, longest, 0, 0];
  });
  await viewer.page.route("**/outline?*", (route) =>
    route.fulfill({ json: { calls: [row], pauses: [], marks: [] } }),
  );
  await viewer.tab("Timeline");
  const reds = await viewer.page.locator("canvas").evaluate(
    (canvas, y) => {
      const { data } = canvas.getContext("2d").getImageData(0, y, canvas.width, 1);
      return [...Array(canvas.width).keys()].filter((x) => data[4 * x] > 2 * data[4 * x + 1]);
    },
    RULER + HEADER + 2,
  );
  const x = Math.round((LAPTOP.width * SLOW) / COLUMNS);
  assert.ok(reds.length > 0 && reds.every((red) => Math.abs(red - x) <= 2), String(reds));
});

test("every view of a trace with no calls says so", async (t) => {
  const viewer = await Viewer.of(t, "empty.trace");
  for (const key of "123456") {
    await viewer.press(key);
    assert.match(await viewer.text("#view .message:not(.error)"), /^(Nothing|No call|Select)/);
  }
});

test("two files show the differences that diff finds", async (t) => {
  const { functions, ...totals } = JSON.parse(
    everycall("diff", "--format=json", "old.out", "new.out"),
  );
  const viewer = await Viewer.of(t, "old.out", "new.out");
  assert.equal(number(await viewer.text(".figure strong")), totals.new - totals.old);
  await viewer.tab("Functions");
  const changed = (await viewer.allRows()).map((row) => [
    row.name,
    number(row["Old self"]),
    number(row["New self"]),
  ]);
  assert.equal(changed[0][0], functions[0].name);
  const differing = (rows) => rows.filter(([, before, now]) => before !== now).sort();
  assert.deepEqual(
    differing(changed),
    differing(functions.map((row) => [row.name, row.old, row.new])),
  );
  await viewer.tab("Call tree");
  assert.match((await viewer.rows())[0]["Inclusive change"], /^[\d,]+ → [\d,]+$/);
  await viewer.tab("Flame graph");
  const grouped = (value) => value.toLocaleString("en-US");
  assert.ok(
    (await viewer.hover(50, ROW / 2)).includes(`${grouped(totals.old)} → ${grouped(totals.new)}`),
  );
});

test("an exported file works with no server, and holds source only on request", async (t) => {
  everycall("export", "--format=html", "-o", "plain.html", "game.trace");
  everycall("export", "--format=html", "--with-source", "-o", "source.html", "new.out");
  assert.ok(!readFileSync("plain.html", "utf8").includes("sink = i"));
  const trace = await Viewer.ofFile(t, "plain.html");
  await trace.checkTable(report("game.trace"), "ns");
  await trace.select("load_texture");
  await trace.click(".histogram button:last-of-type");
  assert.match(await trace.hover(450, RULER + HEADER + 2.5 * ROW), /^game::load_texture/);

  const profile = await Viewer.ofFile(t, "source.html");
  await profile.choose("Event", "Bc");
  await profile.checkTable(report("new.out"), "Bc");
  await profile.select(MARKUP);
  for (const title of ["Flame graph", "Call tree", "Source"]) await profile.tab(title);
  assert.match(await profile.text("#view"), /sink = i; \/\/ <\/script>/);
});

test("both themes have readable contrast, and a lost server is reported", async (t) => {
  const viewer = await Viewer.of(t, "game.trace");
  const luminance = (color) =>
    sum(
      [0.2126, 0.7152, 0.0722].map(
        (share, i) =>
          share * ((parseInt(color.slice(1 + 2 * i, 3 + 2 * i), 16) / 255 + 0.055) / 1.055) ** 2.4,
      ),
    );
  const colorOf = (name) =>
    viewer.page
      .evaluate(
        (property) => getComputedStyle(document.body).getPropertyValue(property),
        `--${name}`,
      )
      .then(luminance);
  for (const isDark of [false, true]) {
    assert.equal((await colorOf("background")) < 0.1, isDark);
    for (const ink of ["text", "muted", "accent", "worse", "better"]) {
      for (const paper of ["background", "panel", "bar", "worse-bar", "selected", "found"]) {
        const [dark, light] = [await colorOf(ink), await colorOf(paper)].sort((a, b) => a - b);
        assert.ok((light + 0.05) / (dark + 0.05) >= 4.5, `${ink} on ${paper}`);
      }
    }
    await viewer.press("t");
  }

  await viewer.server.stop();
  await viewer.tab("Functions");
  assert.match(await viewer.text("[role=alert]"), /server does not answer/);
  assert.ok(problems.splice(0).every((text) => text.includes("net::ERR_")));
});
