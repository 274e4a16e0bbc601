// Asks the server, or in an exported file the answers that it holds.
/** @import { About, Call, CallPlace, Details, FlatNode, Identity, Node } from "./types.js" */
/** @import { Outline, Page, Source, Stretch, Summary } from "./types.js" */
import { isSaved, savedAnswer } from "./saved.js";
import * as state from "./state.js";

/** @typedef {Record<string, string | number>} Query */

/** @type {Map<number, Identity>} */
const identities = new Map([[-1, { name: "All", label: "All", object: "", file: "" }]]);

/**
 * Every answer names the functions that it mentions.
 * @param {number} id
 */
export function identity(id) {
  return identities.get(id) ?? { name: "???", label: "???", object: "", file: "" };
}

/** @returns {((id: number) => boolean) | undefined} A test for what the search finds, if any. */
export function finder() {
  const matches = state.searchTest();
  return matches && ((id) => id >= 0 && matches(identity(id)));
}

/**
 * @param {string} topic
 * @param {URLSearchParams} query
 */
async function serverAnswer(topic, query) {
  const response = await fetch(`api/${topic}?${query}`).catch(() => {
    throw new Error("The server does not answer. Is everycall view still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/**
 * @param {string} topic
 * @param {Query} parameters
 * @returns {Promise<any>}
 */
async function ask(topic, parameters = {}) {
  const query = new URLSearchParams(
    Object.entries(parameters).map(([key, value]) => [key, String(value)]),
  );
  const answer = isSaved ? savedAnswer(topic, query, identity) : await serverAnswer(topic, query);
  for (const [id, named] of Object.entries(answer.names ?? {})) identities.set(Number(id), named);
  return answer;
}

/** @param {Query} parameters */
function filtered(parameters = {}) {
  const filters = state.FILTERS.filter(state.get).map((key) => [key, state.get(key)]);
  return { ...Object.fromEntries(filters), ...parameters };
}

/** @type {About} */
export let about;

export async function connect() {
  about = await ask("about");
}

export const isDiff = () => about.files.length === 2;
export const eventName = () => state.get("event") || about.events[0]?.name || "";

/** @returns {Promise<Summary>} */
export const summary = () => ask("summary", filtered());

/**
 * @param {{ sort: string, reverse?: number, search?: string, first?: number, count: number }} page
 * @returns {Promise<Page>}
 */
export const functions = (page) => ask("functions", filtered(page));

/** @type {(id: number) => Promise<Details>} */
export const details = (id) => ask("function", filtered({ id }));

/** @type {(id: number) => Promise<Source>} */
export const source = (id) => ask("source", filtered({ id }));

/** @type {(id: number, bucket: number) => Promise<{ call?: Call }>} */
export const findCall = (id, bucket) => ask("call", filtered({ id, bucket }));

/** @type {(call: CallPlace) => Promise<{ arguments?: string }>} */
export const argumentsOf = ({ track, depth, start, end }) =>
  ask("arguments", { track, depth, start, end });

/** @type {(track: number, shown: Stretch, columns: number, search: string) => Promise<Outline>} */
export const outline = (track, { start, end }, columns, search) =>
  ask("outline", { track, start, end, columns, search });

/**
 * How many calls on the timeline the search finds, and how many of those an exported file holds.
 * @returns {Promise<{ count: number, held?: number }>}
 */
export const countMatches = () => ask("matches", filtered({ search: state.get("search") }));

/** @type {(from: CallPlace, direction: number) => Promise<{ id?: number, call?: Call }>} */
export function nextMatch({ track, depth, start, end }, direction) {
  const [search, reverse] = [state.get("search"), Number(direction < 0)];
  return ask("next-match", filtered({ track, depth, start, end, search, reverse }));
}

/**
 * The node at the end of a path of functions, or the last one that is there. It comes with its
 * ancestors, and either with its children or with all descendants that are wide enough to draw.
 * @param {string} direction "down" from the roots, or "up" from the functions that do the work.
 * @param {number[]} path
 * @param {"children" | "descendants"} reach
 * @param {string} search The ways to its costliest matches come too.
 * @returns {Promise<Node>}
 */
export async function tree(direction, path, reach, search = "") {
  /** @type {{ nodes: FlatNode[] }} */
  const answer = await ask("tree", filtered({ direction, path: path.join("."), reach, search }));
  /** @type {Node[]} */
  const nodes = [];
  for (const flat of answer.nodes) {
    const node = { ...flat, parent: nodes[flat.parent], children: [] };
    node.parent?.children.push(node);
    nodes.push(node);
  }
  let node = nodes[0];
  for (const id of path) {
    const child = node.children.find((candidate) => candidate.id === id);
    // Another filter may have ended the path early.
    if (!child) return tree(direction, pathOf(node), reach);
    node = child;
  }
  return node;
}

/** @param {Node} node */
export function pathOf(node) {
  const path = [];
  for (let step = node; step.parent; step = step.parent) path.push(step.id);
  return path.reverse();
}
