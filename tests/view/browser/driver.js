// Starts a browser and `everycall view`, for the browser tests and the viewer's benchmark.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium, firefox } from "playwright-core";

export const LAPTOP = { width: 1366, height: 768 };

/** It is Chromium, unless EVERYCALL_BROWSER names a Firefox. */
export function launchBrowser() {
  const program = process.env.EVERYCALL_BROWSER ?? "chromium";
  const executablePath = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, program))
    .find(existsSync);
  // This channel drives an ordinary Firefox, through WebDriver BiDi.
  if (program.startsWith("firefox"))
    return firefox.launch({ executablePath, channel: "moz-firefox" });
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export async function startServer(everycall, ...words) {
  const child = spawn(everycall, ["view", "-q", "--no-open", ...words], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const ended = once(child, "exit");
  const stop = () => {
    child.kill();
    return ended;
  };
  for await (const url of createInterface(child.stdout)) return { url, pid: child.pid, stop };
  throw new Error("everycall view printed no address");
}

/** Waits until the page has drawn all that it has asked for. */
export function settled(page) {
  return page.evaluate(async () => {
    const frame = () => new Promise(requestAnimationFrame);
    const isBusy = () => document.querySelector("[aria-busy=true]");
    for (let calm = 0; calm < 2; calm = isBusy() ? 0 : calm + 1) await frame();
  });
}
