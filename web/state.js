// All that the page shows is named in the URL's fragment, so links, reloading and Back work.

/** @typedef {Record<string, string | number | undefined>} Changes An empty value removes a key. */

/** The keys that choose which costs every view shows. */
export const FILTERS = ["event", "part", "thread", "hide", "inlined", "from", "to"];

let values = new URLSearchParams(location.hash.slice(1));
let listener = () => {};
let pendingSave = 0;

/**
 * How the user left a content, which the history keeps beside the URL.
 * @typedef {{ key: string, selection: string, top: number, left: number, layout: unknown }} Place
 */

/** @type {Record<string, Place>} */
let places = history.state ?? {};
/** @type {() => Record<string, Place>} */
let findPlaces = () => ({});

/** Whether the change that is being followed comes from Back or Forward. */
export let isReturning = false;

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

function save() {
  clearTimeout(pendingSave);
  pendingSave = 0;
  places = { ...places, ...findPlaces() };
  history.replaceState(places, "", `#${values}`);
}

/** Browsers limit how often the history may change. */
export function saveSoon() {
  pendingSave ||= setTimeout(save, 200);
}

/**
 * Makes a step that Back undoes.
 * @param {Changes} changes
 */
export function go(changes) {
  const next = changed(changes);
  if (String(next) === String(values)) return;
  save();
  values = next;
  history.pushState(places, "", `#${values}`);
  listener();
}

/**
 * Changes the present step, as typing and panning do.
 * @param {Changes} changes
 */
export function adjust(changes) {
  values = changed(changes);
  saveSoon();
  listener();
}

/** @type {(name: string, key: string) => Place | undefined} */
export const placeOf = (name, key) => (places[name]?.key === key ? places[name] : undefined);

/**
 * @param {() => void} follow
 * @param {() => Record<string, Place>} present Where the user is in what is on the page.
 */
export function onChange(follow, present) {
  [listener, findPlaces] = [follow, present];
  addEventListener("pagehide", save);
  addEventListener("popstate", () => {
    clearTimeout(pendingSave);
    pendingSave = 0;
    values = new URLSearchParams(location.hash.slice(1));
    places = history.state ?? {};
    isReturning = true;
    follow();
    isReturning = false;
  });
}

/**
 * A test for a name, whole or as it is shown; or undefined if nothing is sought.
 * @param {string} search
 * @returns {((named: { name: string, label: string }) => boolean) | undefined}
 */
export function searchTest(search = get("search")) {
  if (!search) return undefined;
  const pieces = search
    .split("*")
    .map(
      (piece) => new RegExp(piece.replace(/[\\^$.+()[\]{}|]/g, "\\$&").replaceAll("?", "."), "i"),
    );
  /** @param {string} name */
  const isIn = (name) =>
    pieces.every((piece) => {
      const found = piece.exec(name);
      if (found) name = name.slice(found.index + found[0].length);
      return found;
    });
  return ({ name, label }) => isIn(name) || isIn(label);
}
