// The page under test, and the reports that it is compared with. Importing this starts a browser.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { LAPTOP, launchBrowser, settled, startServer } from "./driver.js";

const EVERYCALL = process.env.EVERYCALL;
export const MARKUP = "<img src=x onerror=alert(1)>";
export const RULER = 34,
  HEADER = 24,
  ROW = 20;

const browser = await launchBrowser();
after(() => browser.close());

// The tests share one page, since starting one takes longer than most of them.
const tab = await browser.newPage({ viewport: LAPTOP, reducedMotion: "reduce" });
tab.setDefaultTimeout(30000);
export const problems = [];
tab.on(
  "console",
  (line) => ["error", "warning"].includes(line.type()) && problems.push(line.text()),
);
tab.on("pageerror", (error) => problems.push(error.stack));
tab.on("dialog", (dialog) => problems.push("a dialog opened") && dialog.dismiss());

export const everycall = (...words) =>
  execFileSync(EVERYCALL, words, { encoding: "utf8", stdio: "pipe", maxBuffer: 1e8 });
export const report = (...words) => JSON.parse(everycall("report", "--format=json", ...words));
export const starting = (rows, start) => rows.find(({ name }) => name.startsWith(start));
export const number = (text) => Number(text.replaceAll(",", "").replace("–", "0").split(" ")[0]);
export const sum = (values) => values.reduce((a, b) => a + b, 0);

/** A page in which any error, dialog or image fails the test. */
export class Viewer {
  page = tab;

  static async at(t, url) {
    t.after(async () => {
      const images = await tab.locator("img").count();
      await tab.unrouteAll();
      assert.deepEqual({ images, problems: problems.splice(0) }, { images: 0, problems: [] });
    });
    await tab.goto(url);
    await settled(tab);
    return new Viewer();
  }

  static async of(t, ...words) {
    const server = await startServer(EVERYCALL, ...words);
    t.after(server.stop);
    return Object.assign(await Viewer.at(t, server.url), { server });
  }

  static ofFile = (t, path) => Viewer.at(t, pathToFileURL(resolve(path)).href);

  async act(action) {
    await action(this.page);
    await settled(this.page);
  }

  click = (selector, options) => this.act((page) => page.locator(selector).first().click(options));
  tab = (title) => this.click(`#tabs >> text=${title}`);
  search = (text) => this.act((page) => page.fill("#search", text));
  choose = (label, option) =>
    this.act((page) => page.selectOption(`[aria-label=${label}]`, option));
  text = (selector) => this.page.locator(selector).first().innerText();
  selected = () => this.page.locator("#details h1 .name").getAttribute("title");

  async ask(question) {
    return (await fetch(`${this.server.url}api/${question}`)).json();
  }

  async press(...keys) {
    for (const key of keys) await this.act((page) => page.keyboard.press(key));
  }

  async state(key) {
    await this.page.waitForTimeout(250); // The address follows small steps after a moment.
    return new URLSearchParams(new URL(this.page.url()).hash.slice(1)).get(key);
  }

  numbers = async (key) => (await this.state(key)).split(".").map(Number);

  drag = (sourcePosition, targetPosition) =>
    this.act((page) => page.dragAndDrop("canvas", "canvas", { sourcePosition, targetPosition }));

  async select(name) {
    await this.tab("Functions");
    await this.search(name);
    await this.click("#view tbody tr");
    await this.search("");
  }

  /** Each row's function, and its cells by heading. A cell's title has its exact number. */
  rows(selector = "#view table") {
    return this.page
      .locator(selector)
      .first()
      .evaluate((table) =>
        [...table.querySelectorAll("tbody tr:not(.origin)")].map((row) => ({
          name: row.querySelector(".name")?.title,
          level: Number(row.ariaLevel),
          ...Object.fromEntries(
            [...row.cells].map((cell, i) => [
              table.tHead.rows[0].cells[i]?.textContent,
              cell.title || cell.textContent,
            ]),
          ),
        })),
      );
  }

  async allRows() {
    while ((await this.text("#view .footer")) === "Loading more…")
      await this.act((page) => page.locator("#view .footer").scrollIntoViewIfNeeded());
    return this.rows();
  }

  async hover(x, y) {
    await this.act((page) => page.locator("canvas").hover({ position: { x, y } }));
    return this.text("#tooltip");
  }

  async checkTable(expected, event) {
    await this.tab("Functions");
    const line = (...cells) => cells.join(" | ");
    assert.deepEqual(
      (await this.allRows())
        .map((row) => line(row.name, ...[row.Self, row.Inclusive, row.Calls].map(number)))
        .sort(),
      expected.functions
        .map((row) => line(row.name, row.self[event], row.inclusive[event], row.calls))
        .sort(),
    );
  }
}
