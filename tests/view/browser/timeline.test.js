// The timeline's search, keys, snapshots, ranges and strips.
import assert from "node:assert/strict";
import { test } from "node:test";
import { LAPTOP } from "./driver.js";
import { HEADER, ROW, RULER, Viewer, everycall, number, report, starting } from "./page.js";

const TEXTURE = "game::load_texture";

async function selectedCall(viewer) {
  const [track, depth, start, end] = await viewer.numbers("call");
  return { track, depth, start, end };
}

async function assertInSight(viewer) {
  const [{ start, end }, [from, to]] = [await selectedCall(viewer), await viewer.numbers("shown")];
  assert.ok(start <= to && end >= from, `${start}..${end} is not in ${from}..${to}`);
}

/** The columns of one line of the canvas that have a colour of the theme. */
function columnsOf(viewer, name, y) {
  return viewer.page.locator("canvas").evaluate(
    (canvas, [property, line]) => {
      const color = getComputedStyle(canvas).getPropertyValue(property);
      const wanted = [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
      const copy = new OffscreenCanvas(canvas.width, 1).getContext("2d");
      copy.drawImage(canvas, 0, -line);
      const { data } = copy.getImageData(0, 0, canvas.width, 1);
      return [...Array(canvas.width).keys()].filter((x) =>
        wanted.every((part, i) => Math.abs(data[4 * x + i] - part) < 8),
      );
    },
    [`--${name}`, y],
  );
}

/** Where the whole run has a time. */
const xOf = (trace, time) => (LAPTOP.width * (time - trace.start)) / (trace.end - trace.start);

async function checkSearch(viewer, trace) {
  const name = "game::Cache<*>::find";
  const { slowest } = report(`--slowest=${name}`, "--top=1000", "game.trace");
  const calls = slowest.sort((a, b) => a.end - b.end);
  await viewer.tab("Timeline");
  await viewer.search("cache<std::string*find");
  assert.equal(await viewer.text(".matches [role=status]"), "100 matching calls");
  const marked = await columnsOf(viewer, "match", RULER + 1);
  const isNear = (x, call) => x > xOf(trace, call.start) - 9 && x < xOf(trace, call.end) + 9;
  assert.ok(calls.every((call) => marked.some((x) => isNear(x, call))));
  assert.ok(marked.every((x) => calls.some((call) => isNear(x, call))));

  await viewer.press("Enter", "Enter");
  for (const [key, index] of [
    ["n", 1],
    ["p", 0],
    ["p", 99],
    ["n", 0],
  ]) {
    await viewer.press(key);
    assert.equal((await selectedCall(viewer)).start, calls[index].start);
    await assertInSight(viewer);
  }
  await viewer.click("[aria-label^='Next match']");
  assert.equal((await selectedCall(viewer)).start, calls[1].start);
  await viewer.search("no such thing");
  assert.equal(await viewer.text(".matches"), "No call matches");
}

test("a search counts its calls, marks each, and steps through them, also in an export", async (t) => {
  const viewer = await Viewer.of(t, "game.trace");
  const { trace } = await viewer.ask("about");
  await checkSearch(viewer, trace);
  everycall("export", "-o", "searched.html", "game.trace");
  await checkSearch(await Viewer.ofFile(t, "searched.html"), trace);
});

test("arrows lead past the screen's edge and to other threads", async (t) => {
  const { slowest } = report("--slowest=game::draw_frame", "--top=1000", "game.trace");
  const starts = slowest.map(({ start }) => start).sort((a, b) => a - b);
  const viewer = await Viewer.of(t, `--slowest=${TEXTURE}`, "game.trace");
  await viewer.press("ArrowUp");
  const at = starts.indexOf((await selectedCall(viewer)).start);
  await viewer.press(...Array(14).fill("w"), "ArrowRight");
  assert.equal((await selectedCall(viewer)).start, starts[at + 1]);
  await assertInSight(viewer);
  await viewer.press("ArrowLeft", "ArrowLeft");
  assert.equal((await selectedCall(viewer)).start, starts[at - 1]);
  await assertInSight(viewer);

  for (const [keys, track] of [
    [["Shift+ArrowDown"], 1],
    [["ArrowUp"], 0],
  ]) {
    await viewer.press(...keys);
    assert.equal((await selectedCall(viewer)).track, track);
    await assertInSight(viewer);
  }
});

test("the zoom outlasts the selection, and keys work after any click", async (t) => {
  const viewer = await Viewer.of(t, `--slowest=${TEXTURE}`, "game.trace");
  const shown = await viewer.state("shown");
  await viewer.click("#details section:has(h2:text('Callers')) a");
  assert.equal(await viewer.state("shown"), shown);
  await viewer.press("Escape");
  assert.deepEqual([await viewer.state("fn"), await viewer.state("shown")], [null, shown]);

  for (const selector of ["#theme", "#brand", "button:text('+')", "#tabs >> text=Timeline"]) {
    await viewer.click(selector);
    const before = await viewer.state("shown");
    await viewer.press("w");
    assert.notEqual(await viewer.state("shown"), before, selector);
  }
});

test("a call shows its arguments", async (t) => {
  const viewer = await Viewer.of(t, `--slowest=${TEXTURE}`, "game.trace");
  await viewer.page.waitForSelector(".arguments:text-is('frame=40')");
  const [slowest] = await viewer.rows("#details table:has(th:text('Arguments'))");
  assert.equal(slowest.Arguments, "frame=40");

  const split = await Viewer.of(t, `--separate-par=${TEXTURE}:frame`, "game.trace");
  await split.select("load_texture*frame=40");
  const rows = () => split.rows("#details section:has(h2:text('By argument')) table");
  assert.equal((await rows()).length, 12);
  await split.click("text=Show all 100");
  assert.deepEqual(
    (await rows()).map((row) => row.Argument),
    Array.from({ length: 100 }, (_, frame) => `frame=${frame}`),
  );
});

test("blocked and preempted are events, and have colours of their own", async (t) => {
  const viewer = await Viewer.of(t, "game.trace");
  const { trace } = await viewer.ask("about");
  if (!trace.hasSwitches) return t.skip("needs perf_event_open");
  await viewer.choose("Event", "blocked");
  await viewer.checkTable(report("-e", "blocked", "game.trace"), "blocked");
  assert.match(await viewer.text("#view tbody .value"), /^[\d.]+ ms$/);

  // A test cannot count on being preempted, so the pauses are made up.
  const third = (trace.end - trace.start) / 3;
  const pauses = ["blocked", "preempted"].map((kind, i) => {
    const start = trace.start + 2 * i * third;
    return { kind, spans: [[start, start + third, 1, third, start, start + third, third, -1, 0]] };
  });
  await viewer.page.route("**/outline?*", (route) =>
    route.fulfill({ json: { calls: [], pauses, marks: [] } }),
  );
  await viewer.tab("Timeline");
  for (const [i, { kind }] of pauses.entries()) {
    const columns = await columnsOf(viewer, kind, RULER + HEADER - 3);
    assert.ok(Math.abs(columns.length - LAPTOP.width / 3) < 3);
    assert.ok(Math.abs(columns[0] - (2 * i * LAPTOP.width) / 3) < 2);
  }
});

test("a flight recording has the run's length, and marks what was not saved", async (t) => {
  const viewer = await Viewer.of(t, "late.trace");
  const { trace } = await viewer.ask("about");
  const length = parseFloat(await viewer.text(".figure:has-text('Length of the run') strong"));
  assert.ok(Math.abs((length * 1e6) / trace.snapshots[0].time - 1) < 0.01);
  const { pauses } = await viewer.ask(`outline?start=0&end=${trace.end}&columns=99`);
  const [[, firstSaved]] = pauses.find(({ kind }) => kind === "not saved").spans;
  if (xOf(trace, firstSaved) < 40) return t.skip("the second thread started late");
  await viewer.tab("Timeline");
  assert.match(await viewer.hover(20, RULER + HEADER - 3), /^not saved/);
  await viewer.act((page) => page.locator("canvas").hover({ position: { x: 0, y: 200 } }));
  await viewer.press(...Array(9).fill("w"));
  assert.match(await viewer.hover(20, RULER + HEADER - 3), /^not saved/);
  assert.match(await viewer.hover(20, RULER + HEADER + ROW / 2), /^main/);
});

test("snapshots have flags with tooltips, and a next and a previous", async (t) => {
  const viewer = await Viewer.of(t, "flight.trace");
  const { trace } = await viewer.ask("about");
  const [first, last] = [trace.snapshots[0], trace.snapshots.at(-1)];
  await viewer.tab("Timeline");
  assert.ok((await columnsOf(viewer, "worse", 10)).includes(LAPTOP.width - 4));
  assert.match(await viewer.hover(LAPTOP.width - 2, 10), /^Snapshot: exit/);
  assert.match(await viewer.hover(xOf(trace, first.time), 10), /^Snapshot: game::load_texture/);

  await viewer.press("]");
  assert.equal((await selectedCall(viewer)).start, first.call.start);
  await viewer.press(...Array(trace.snapshots.length).fill("]"));
  assert.deepEqual(
    [await viewer.state("call"), (await viewer.numbers("shown"))[1]],
    [null, last.time],
  );
  await viewer.click("[aria-label^='Previous snapshot']");
  assert.equal((await selectedCall(viewer)).start, trace.snapshots.at(-2).call.start);
});

test("a link to a snapshot lifts the filters that would hide its call", async (t) => {
  const viewer = await Viewer.of(t, "flight.trace");
  const { trace, objects } = await viewer.ask("about");
  const thread = trace.tracks.find(({ label }) => label.startsWith("audio")).thread;
  const filters = `thread=${thread}&hide=${objects.findIndex((path) => path.endsWith("/game"))}`;
  await viewer.act((page) =>
    page.evaluate((hash) => (location.hash = hash), `${filters}&from=0&to=1`),
  );
  await viewer.click("section:has(h2:text('Snapshots')) a");
  for (const key of ["thread", "hide", "from"]) assert.equal(await viewer.state(key), null);
  assert.ok((await viewer.hover(450, RULER + HEADER + 2.5 * ROW)).startsWith(TEXTURE));
});

test("an export lists the snapshots that it holds, and greys bars that lead nowhere", async (t) => {
  const [{ end }] = report(`--slowest=${TEXTURE}`, "flight.trace").slowest;
  everycall("export", `--window=..${end}ns`, "-o", "early.html", "flight.trace");
  const viewer = await Viewer.ofFile(t, "early.html");
  const reasons = await viewer.rows("section:has(h2:text('Snapshots')) table");
  assert.ok(reasons.length && reasons.every(({ Reason }) => Reason.startsWith(TEXTURE)));

  await viewer.select("load_texture");
  const [first, last] = await viewer.page
    .locator(".histogram button")
    .evaluateAll((bars) =>
      [bars[0], bars.at(-1)].map((bar) => getComputedStyle(bar).backgroundImage),
    );
  assert.notEqual(first, last);
  await viewer.tab("Timeline");
  await viewer.search("load_texture");
  const { calls } = starting(report(`--window=..${end}ns`, "flight.trace").functions, TEXTURE);
  assert.equal(number(await viewer.text(".matches")), calls);
});

test("a range shows its exact bounds and can be typed, and a slip makes none", async (t) => {
  const viewer = await Viewer.of(t, "game.trace");
  await viewer.tab("Timeline");
  await viewer.drag({ x: 300, y: 10 }, { x: 301, y: 28 });
  assert.equal(await viewer.state("from"), null);

  const type = async (from, to) => {
    await viewer.page.fill("label:text('From') input", from);
    await viewer.page.fill("label:text('To') input", to);
    await viewer.press("Enter");
  };
  await viewer.click("text=Range: whole run");
  await type("1.5", "3ms");
  assert.match(await viewer.text(".range .error"), /with a unit/);
  await type("3ms", "3000 us");
  assert.match(await viewer.text(".range .error"), /must end after/);
  await type("1234567ns", "20.5 s");
  assert.equal(await viewer.text(".range summary"), "Range: 1.234567 ms to 20.5 s (20.5 s)");
  await viewer.checkTable(report("--window=1234567ns..20.5s", "game.trace"), "ns");
});
