// The call tree, top-down or bottom-up. A node's children are fetched when it is opened.
/** @import { Content, Node } from "./types.js" */
import * as api from "./api.js";
import { callsCell, costCell, fullBar, nameLabel } from "./cells.js";
import { failure, make, message, switcher, table } from "./dom.js";
import * as format from "./format.js";
import { currentRow, functionOf, makeNavigable, markSelected, moveTo } from "./rows.js";
import { revealSelected, scrollTo, standsFor } from "./rows.js";
import * as state from "./state.js";

const MOST_OPENED_AT_ONCE = 24;
const MOST_FOUND = 20;
const SHARED_OUT =
  "A function’s own cost is divided among its inlined functions alike in all its stacks. " +
  "The sums of each stack and of each inlined function are exact.";

export const direction = () => (state.get("direction") === "up" ? "up" : "down");

/** @param {boolean} estimated */
export function treeTools(estimated) {
  const explanation =
    "This profile records who calls whom, but no whole stacks. A function with " +
    "several callers is shared among them in proportion, so deeper levels are estimates. " +
    "everycall count --stacks records true ones.";
  return [
    switcher("direction", { down: "Top-down", up: "Bottom-up" }, { zoom: "" }),
    estimated &&
      make("span", { className: "badge", title: explanation }, "Deeper levels are estimates"),
    !estimated &&
      api.about.hasInlined &&
      state.get("inlined") !== "0" &&
      make("span", { className: "badge", title: SHARED_OUT }, "Inlined frames are estimates"),
  ];
}

/** @param {Node} node */
const keyOf = (node) => api.pathOf(node).join(".");

/** @returns {Promise<Set<string>>} The nodes that stand above the search's costliest matches. */
async function waysToMatches() {
  const isFound = api.finder();
  const nodes = [await api.tree("down", [], "descendants", state.get("search"))];
  for (const node of nodes) nodes.push(...node.children);
  const found = nodes.filter(({ id }) => isFound?.(id));
  const ways = new Set();
  for (const node of found.sort((a, b) => format.weight(b) - format.weight(a)).slice(0, MOST_FOUND))
    for (let above = node.parent; above; above = above.parent) ways.add(keyOf(above));
  return ways;
}

class TreeTable {
  search = "";
  /** @type {Element[]} Another search closes these again. */
  openedBySearch = [];
  lastSearch = Promise.resolve();
  /** @type {WeakMap<Element, Node>} */
  nodes = new WeakMap();

  /** @param {Node} root */
  constructor(root) {
    const change = api.isDiff() ? " change" : "";
    const headings =
      direction() === "down" ? [`>Inclusive${change}`, `>Self${change}`] : [`>Cost${change}`];
    this.table = table([...headings, ">Calls", "Function"], []);
    Object.assign(this.table, { className: "rows", role: "treegrid", ariaLabel: "Call tree" });
    this.body = this.table.tBodies[0];
    this.whole = fullBar(root.children, "inclusive", root.inclusive);
    this.body.append(...this.childRows(root, 1));
    makeNavigable(this.table);
    this.table.addEventListener("keydown", (event) => this.onKey(event));
  }

  /** @type {(node: Node, level: number) => HTMLElement} */
  row(node, level) {
    const toggle = make("span", "toggle");
    const name = make(
      "td",
      "wide",
      make(
        "div",
        "indented",
        toggle,
        nameLabel(api.identity(node.id)),
        make("span", "library", format.baseName(api.identity(node.id).object)),
      ),
    );
    const row = make(
      "tr",
      { ariaLevel: String(level), ariaExpanded: node.childCount ? "false" : null },
      costCell(node, "inclusive", this.whole),
      direction() === "down" && costCell(node, "self", this.whole),
      callsCell(node),
      name,
    );
    row.style.setProperty("--level", String(level - 1));
    toggle.onclick = () => this.toggle(row);
    row.ondblclick = (event) => event.target === toggle || this.toggle(row);
    this.nodes.set(row, node);
    return standsFor(row, node.id);
  }

  /** @type {(node: Node, level: number) => HTMLElement[]} */
  childRows(node, level) {
    const rows = node.children.map((child) => this.row(child, level));
    const missing = node.childCount - node.children.length;
    if (missing)
      rows.push(this.remark(`and ${format.counted(missing, "cheaper function")}`, level));
    return rows;
  }

  /** @type {(text: string | HTMLElement, level: number) => HTMLElement} */
  remark(text, level) {
    const row = make(
      "tr",
      { ariaLevel: String(level) },
      make("td", { colSpan: direction() === "down" ? 3 : 2 }),
      make("td", "muted", make("div", "indented", make("span", "toggle"), text)),
    );
    row.style.setProperty("--level", String(level - 1));
    return row;
  }

  /** @param {Element} row */
  toggle(row) {
    return row.ariaExpanded === "true" ? this.close(row) : this.open(row);
  }

  /** @param {Element} row */
  close(row) {
    row.ariaExpanded = "false";
    while (Number(row.nextElementSibling?.ariaLevel) > Number(row.ariaLevel))
      row.nextElementSibling?.remove();
  }

  /**
   * Opens the row, and goes on down for as long as one child holds most of the cost.
   * @param {Element} row
   */
  async open(row, budget = MOST_OPENED_AT_ONCE) {
    const known = this.nodes.get(row);
    if (!known || row.ariaExpanded !== "false" || row.ariaBusy) return;
    const level = Number(row.ariaLevel) + 1;
    row.ariaBusy = "true";
    const rows = await api.tree(direction(), api.pathOf(known), "children").then(
      (node) => this.childRows(node, level),
      (error) => [this.remark(failure(error), level)],
    );
    Object.assign(row, { ariaBusy: null, ariaExpanded: "true" });
    row.after(...rows);
    this.mark();
    state.saveSoon();
    const heaviest = this.nodes.get(rows[0]);
    if (heaviest && budget && format.weight(heaviest) > 0.6 * format.weight(known))
      await this.open(rows[0], budget - 1);
  }

  /** @param {string} isOpen */
  rowsThatAre(isOpen) {
    return [...this.body.children].filter((row) => row.ariaExpanded === isOpen && !row.ariaBusy);
  }

  /** @param {Element} row */
  keyOf(row) {
    return keyOf(/** @type {Node} */ (this.nodes.get(row)));
  }

  /**
   * Returns the rows that were closed.
   * @param {Set<string>} keys
   */
  async openAll(keys) {
    const opened = [];
    for (;;) {
      const rows = this.rowsThatAre("false").filter((row) => keys.has(this.keyOf(row)));
      if (!rows.length) return opened;
      await Promise.all(rows.map((row) => this.open(row, 0)));
      opened.push(...rows);
    }
  }

  /** @param {string} search */
  async showMatches(search) {
    if (search !== this.search) return;
    this.table.ariaBusy = "true";
    try {
      // Bottom-up, every function with a cost of its own is in the first level already.
      const ways = direction() === "down" ? await waysToMatches() : new Set();
      for (const row of this.openedBySearch) this.close(row);
      this.openedBySearch = await this.openAll(ways);
      scrollTo(this.body.querySelector(".found"));
    } finally {
      this.table.ariaBusy = "false";
    }
  }

  /** Selects the next row that the search has found, or after the last the first. */
  async findNext() {
    await this.lastSearch;
    const rows = [...this.body.children];
    const later = rows.slice(rows.indexOf(currentRow(this.body) ?? this.body) + 1);
    moveTo([...later, ...rows].find((row) => row.matches(".found")));
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (event.key === "n" && !event.ctrlKey && !event.metaKey) this.findNext();
    const row = currentRow(this.body);
    if (!row || (event.key !== "ArrowRight" && event.key !== "ArrowLeft") || event.altKey) return;
    event.preventDefault();
    if (row.ariaExpanded === String(event.key === "ArrowLeft")) {
      this.toggle(row);
    } else if (event.key === "ArrowRight") {
      if (row.ariaExpanded) moveTo(row.nextElementSibling);
    } else {
      let parent = row.previousElementSibling;
      while (parent && Number(parent.ariaLevel) >= Number(row.ariaLevel))
        parent = parent.previousElementSibling;
      moveTo(parent);
    }
  }

  update() {
    this.mark();
    const search = state.get("search");
    if (search === this.search) return;
    this.search = search;
    if (!search) this.openedBySearch = [];
    else
      this.lastSearch = this.lastSearch
        .then(() => this.showMatches(search))
        .catch((error) => this.body.prepend(this.remark(failure(error), 1)));
  }

  mark() {
    const isFound = api.finder();
    markSelected(this.body);
    for (const row of this.body.children) {
      const id = functionOf(row);
      row.classList.toggle("found", id !== undefined && (isFound?.(id) ?? false));
    }
  }
}

/** @type {(layout?: { search: string, open: string[] }) => Promise<Content>} */
export async function openTree(layout) {
  const [summary, root] = await Promise.all([api.summary(), api.tree(direction(), [], "children")]);
  if (!root.children.length) return { element: message("Nothing ran within these filters.") };
  const tree = new TreeTable(root);
  if (layout) {
    tree.search = layout.search;
    await tree.openAll(new Set(layout.open));
  } else if (direction() === "down") await tree.open(tree.body.children[0]);
  const hint =
    direction() === "down"
      ? "Each function opens to what it calls."
      : "Each function’s own cost opens to the callers that led to it.";
  return {
    element: make(
      "div",
      "stack",
      make("div", "tools", ...treeTools(summary.estimated), make("span", "hint", hint)),
      make("div", "scroller", tree.table),
    ),
    update: () => tree.update(),
    reveal: () => revealSelected(tree.body),
    findNext: () => tree.findNext(),
    layout: () => ({
      search: tree.search,
      open: tree.rowsThatAre("true").map((row) => tree.keyOf(row)),
    }),
    shown: () => tree.table.focus({ preventScroll: true }),
  };
}
