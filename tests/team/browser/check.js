// Opens ./page.html in Chromium and uses it as a reader would: check.js CHROMIUM reading|crowded

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import axe from "axe-core";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const address = pathToFileURL("page.html").href;
const stored = readFileSync("merged.json", "utf8");

/** @param {string} id */
function storedFinding(id) {
  /** @type {{ findings: { id: string, replay: string }[] }[]} */
  const tests = JSON.parse(stored).tests;
  return tests.flatMap((test) => test.findings).find((finding) => finding.id === id);
}

/** @param {Page} page */
const focused = (page) =>
  page.evaluate(() => document.activeElement?.ariaLabel ?? document.activeElement?.textContent);

/** @param {Page} page @param {string} label */
async function tabTo(page, label) {
  for (let presses = 0; presses < 60; presses++) {
    await page.keyboard.press("Tab");
    if ((await focused(page))?.includes(label)) return;
  }
  assert.fail(`the Tab key never reaches "${label}"`);
}

/** @param {Page} page */
async function copied(page) {
  await page.keyboard.press("Enter");
  await page.locator("button:focus", { hasText: "Copied" }).waitFor();
  return page.evaluate(() => navigator.clipboard.readText());
}

/** @param {Page} page */
const isDark = (page) =>
  page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128);

/** @param {Page} page */
const spillsOver = (page) => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);

/** @param {Page} page @param {string} name */
function states(page, name) {
  const cells = page.locator(".grid tr", { hasText: name }).locator("td");
  return cells.evaluateAll((all) => all.map((cell) => cell.className[0]).join(""));
}

/** @param {Page} page */
async function reading(page) {
  assert.equal(await page.locator("h1").textContent(), "4 tests to fix, from 3 causes");
  assert.deepEqual(await page.locator(".badge").allTextContents(), [
    "broken",
    "timing",
    "environment",
    "unconfirmed",
    "environment · accepted",
    "environment · note",
  ]);
  assert.match(await page.locator("main > .notice").innerText(), /^8 of 9 tests went through/);
  assert.match(await page.locator("#tried").innerText(), /passed alone, under 3 conditions/);
  // A letter for each of six kinds of run and four conditions: failed, noted, passed, untried.
  const rows = ["wrong", "reaps_a", "job.pid", "noted", "unfinished", "it steady"];
  assert.deepEqual(await Promise.all(rows.map((name) => states(page, name))), [
    "fuuuuuuuuu",
    "ppppppfppu",
    "ppfppppppu",
    "pppppppnuu",
    "puuuuuuuuu",
    "pppppppppu",
  ]);

  await tabTo(page, "SIGCHLD is ignored");
  for (const key of ["Enter", "Tab", "ArrowDown"]) await page.keyboard.press(key);
  assert.match(await page.locator(".cause mark").innerText(), /7\s+assert!\(child/);
  await tabTo(page, "Copy the replay command");
  assert.equal(await copied(page), storedFinding("03")?.replay);
  await tabTo(page, "Output of a failing run");
  await page.keyboard.press("Enter");
  assert.equal(await page.locator(".output").textContent(), "thread panicked");
  await tabTo(page, "Replay it on another machine");
  for (const key of ["Enter", "Tab"]) await page.keyboard.press(key);
  const [saved] = await Promise.all([page.waitForEvent("download"), page.keyboard.press("Enter")]);
  const savedText = readFileSync(await saved.path(), "utf8");
  assert.deepEqual(JSON.parse(savedText), JSON.parse(stored));
  assert.match(savedText, /"seed":18446744073709551615/);

  await page.keyboard.type("/JOB it");
  await tabTo(page, "alone, as things are: passed");
  for (const key of ["End", "Home", "ArrowRight", "ArrowRight"]) await page.keyboard.press(key);
  assert.match(await page.locator(".readout").innerText(), /pauses at system calls: failed/);
  await page.keyboard.press("Enter");
  assert.match((await focused(page)) ?? "", /^timingwrites job.pid/);
  const steps = await page.locator(".timeline tbody tr").allTextContents();
  assert.deepEqual(steps, [
    "−0.2writes job.pid",
    "0.0paused",
    "9.0reads nothingwent wrong",
    "61.0goes on",
  ]);
  assert.equal(await page.locator(".timeline tr:has(.wrong) .held").count(), 1);

  await page.locator("input").fill("");
  await page.locator(".cause.unconfirmed > summary").press("Enter");
  assert.equal(await page.locator(".cause.unconfirmed .message").textContent(), "wrong once");
  await page.evaluate(axe.source);
  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    await page.emulateMedia({ colorScheme });
    assert.equal(await isDark(page), colorScheme === "dark");
    const barriers = "axe.run().then((it) => it.violations.map((v) => [v.id, v.nodes[0].html]))";
    assert.deepEqual(await page.evaluate(barriers), []);
  }
  await page.getByRole("button", { name: "Light / dark" }).press("Enter");
  assert.equal(await isDark(page), false);
  await page.setViewportSize({ width: 380, height: 700 });
  assert.equal(await spillsOver(page), false);
}

/** @param {Page} page */
async function crowded(page) {
  assert.ok((await page.locator("*").count()) < 3000, "the page draws every test at once");
  const position = page.getByRole("status");
  await page.getByRole("button", { name: "Next" }).press("Enter");
  assert.equal(await position.textContent(), "41–80 of 10,000");
  await page.getByLabel("Verdict").selectOption("flaky");
  assert.equal(await position.textContent(), "1–40 of 301");
  await page.getByLabel("Verdict").selectOption("any verdict");
  await page.locator("input").fill("t9698");
  assert.deepEqual(await page.locator(".grid .test").allTextContents(), ["it module::t9698"]);
  await page.getByRole("button", { name: "Show more of the other 251" }).press("Enter");
  assert.match((await focused(page)) ?? "", /z049/);

  await page.goto(`${address}#05`);
  const card = page.locator(".cause", { has: page.locator(".timeline") });
  for (const fold of await card.locator(".more > summary").all()) await fold.press("Enter");
  await page.locator("input").fill("<img");
  for (const part of ["h3", ".subject", ".message", ".output", ".timeline", ".sources", ".facts"]) {
    assert.match(await card.locator(part).innerText(), /<\/script><img src=x.*\ufffdend/s, part);
  }
  assert.match(await page.locator(".grid tbody").innerText(), /<img src=x/);
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.evaluate("typeof pwned"), "undefined");
  assert.equal(await spillsOver(page), false);
  await card.getByLabel("Copy the replay command").focus();
  assert.equal(await copied(page), storedFinding("05")?.replay);
}

const [executablePath, name] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath, timeout: 0 });
try {
  const permissions = ["clipboard-read", "clipboard-write"];
  const page = await browser.newPage({ offline: true, permissions });
  // The test that runs this script has the deadline.
  page.setDefaultTimeout(0);
  /** @type {string[]} */
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("console", (message) => trouble.push(message.text()));
  page.on("request", (request) => request.url() === address || trouble.push(request.url()));
  await page.goto(address);
  assert.deepEqual(trouble, []);
  await (name === "reading" ? reading : crowded)(page);
  assert.deepEqual(trouble, []);
} finally {
  await browser.close();
}
