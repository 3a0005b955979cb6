// Uses the system's Chromium and ffmpeg, so that Playwright has nothing to download.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";

/**
 * The first of these programs that is on PATH.
 * @param {...string} names
 * @returns {string}
 */
export function onPath(...names) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = names.flatMap((name) => folders.map((dir) => resolve(dir, name))).find(existsSync);
  if (!found) throw new Error(`${names.join(" or ")} is not on PATH; install it`);
  return found;
}

/**
 * Playwright looks for ffmpeg only in its own folder, whose place it reads as it is imported.
 * @returns {Promise<typeof import("playwright-core")>}
 */
export async function playwrightWithSystemFfmpeg() {
  const list = new URL("browsers.json", import.meta.resolve("playwright-core"));
  /** @type {{ browsers: { name: string, revision: string }[] }} */
  const { browsers } = JSON.parse(readFileSync(list, "utf8"));
  const revision = browsers.find(({ name }) => name === "ffmpeg")?.revision;

  const folder = mkdtempSync(join(tmpdir(), "playwright-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, `ffmpeg-${revision}`));
  symlinkSync(onPath("ffmpeg"), join(folder, `ffmpeg-${revision}`, "ffmpeg-linux"));
  process.env.PLAYWRIGHT_BROWSERS_PATH = folder;
  return import("playwright-core");
}
