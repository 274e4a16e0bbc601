// All that the page shows is named in the URL's fragment, so links, reloading and Back work.

/** @typedef {Record<string, string | number | undefined>} Changes An empty value removes a key. */

/** The keys that choose which costs every view shows. */
export const FILTERS = ["event", "part", "thread", "hide", "from", "to"];

let values = new URLSearchParams(location.hash.slice(1));
let listener = () => {};
let pendingWrite = 0;

/** @param {string} key */
export function get(key) {
  return values.get(key) ?? "";
}

/** @param {string} key */
export function numbers(key) {
  return get(key)
    .split(".")
    .filter((word) => /^\d+$/.test(word))
    .map(Number);
}

/** @returns {number | undefined} */
export function selectedFunction() {
  return numbers("fn")[0];
}

/** @param {Changes} changes */
function changed(changes) {
  const next = new URLSearchParams(values);
  for (const [key, value] of Object.entries(changes)) {
    if (value === undefined || value === "") next.delete(key);
    else next.set(key, String(value));
  }
  return next;
}

/** @param {Changes} changes */
export function link(changes) {
  return `#${changed(changes)}`;
}

function writeUrl() {
  if (!pendingWrite) return;
  clearTimeout(pendingWrite);
  pendingWrite = 0;
  history.replaceState(null, "", `#${values}`);
}

/**
 * Makes a step that Back undoes.
 * @param {Changes} changes
 */
export function go(changes) {
  const next = changed(changes);
  if (String(next) === String(values)) return;
  writeUrl();
  values = next;
  history.pushState(null, "", `#${values}`);
  listener();
}

/**
 * Changes the present step, as typing and panning do. Browsers limit how often the URL may change.
 * @param {Changes} changes
 */
export function adjust(changes) {
  values = changed(changes);
  pendingWrite ||= setTimeout(writeUrl, 200);
  listener();
}

/** @param {() => void} follow */
export function onChange(follow) {
  listener = follow;
  addEventListener("popstate", () => {
    clearTimeout(pendingWrite);
    pendingWrite = 0;
    values = new URLSearchParams(location.hash.slice(1));
    follow();
  });
}

/**
 * A test for names, or undefined if nothing is sought. The server searches in the same way.
 * @param {string} search
 * @returns {((name: string) => boolean) | undefined}
 */
export function searchTest(search = get("search")) {
  if (!search) return undefined;
  const pieces = search
    .split("*")
    .map(
      (piece) => new RegExp(piece.replace(/[\\^$.+()[\]{}|]/g, "\\$&").replaceAll("?", "."), "i"),
    );
  return (name) =>
    pieces.every((piece) => {
      const found = piece.exec(name);
      if (found) name = name.slice(found.index + found[0].length);
      return found;
    });
}
