// Opens ./page.html in Chromium and uses it as a reader would: check.js CHROMIUM reading|kinds|crowded

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { faintParts } from "./contrast.js";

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

/** @param {Page} page @param {...string} keys */
async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/**
 * The text of each of these elements of which a part cannot be seen without scrolling sideways.
 * @param {Page} page @param {string} selector
 */
const cutOff = (page, selector) =>
  page.locator(selector).evaluateAll((all) => {
    if (all.length === 0) return ["there are none"];
    const isCut = (/** @type {Element} */ element) => {
      const text = new Range();
      text.selectNodeContents(element);
      const { right } = text.getBoundingClientRect();
      for (let /** @type {Element | null} */ box = element; box; box = box.parentElement) {
        const clips = getComputedStyle(box).overflowX !== "visible" || box.matches("html, th");
        if (clips && right > box.getBoundingClientRect().right + 1) return true;
      }
      return false;
    };
    return all.filter(isCut).map((element) => element.textContent);
  });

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
async function steps(page) {
  const rows = await page.locator(".timeline tbody tr").allInnerTexts();
  return rows.map((row) => row.trim().replace(/\s+/g, " "));
}

/** @param {Page} page */
async function firstScreen(page) {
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
  const families = await page.locator("#coverage tbody tr").evaluateAll((rows) => {
    return rows.map((row) =>
      [...row.children]
        .map((cell) => cell.textContent)
        .join(" ")
        .trim(),
    );
  });
  assert.deepEqual(families, [
    "signals  7/9 2 to fix",
    "locale  7/9",
    "company  7/9",
    "leaks  7/9",
    "reruns  7/9",
    "timing  7/9 1 to fix",
  ]);
  const timing = page.locator("#coverage tr", { hasText: "timing" }).getByRole("img");
  const shares = "1 failed, 6 passed, 1 cannot be tried, 1 not reached";
  assert.equal(await timing.getAttribute("aria-label"), shares);
  const save = page.getByRole("button", { name: "Save the report" });
  for (const part of [page.locator("#coverage"), page.locator(".cause > summary").first(), save]) {
    const box = await part.boundingBox();
    assert.ok(box && box.y + box.height < 720, `${part} is not on the first screen`);
  }
  // A letter for each of six kinds of run and four conditions: failed, noted, passed, untried.
  const rows = ["wrong", "reaps_a", "job.pid", "noted", "unfinished", "it steady"];
  assert.deepEqual(await Promise.all(rows.map((name) => states(page, name))), [
    "fuuuuuuuuu",
    "ppppppfppu",
    "ppppfppppu",
    "pppppppnuu",
    "puuuuuuuuu",
    "pppppppppu",
  ]);
}

/** @param {Page} page */
async function byKeyboard(page) {
  await tabTo(page, "Save the report");
  const [saved] = await Promise.all([page.waitForEvent("download"), press(page, "Enter")]);
  const savedText = readFileSync(await saved.path(), "utf8");
  assert.deepEqual(JSON.parse(savedText), JSON.parse(stored));
  assert.match(savedText, /"seed":18446744073709551615/);

  await tabTo(page, "SIGCHLD is ignored");
  await press(page, "Enter", "Tab", "ArrowDown");
  assert.match(await page.locator(".cause mark").innerText(), /7\s+assert!\(child/);
  await tabTo(page, "Copy the replay command");
  assert.equal(await copied(page), storedFinding("03")?.replay);
  await tabTo(page, "Output of a failing run");
  await page.keyboard.press("Enter");
  assert.equal(await page.locator(".output").textContent(), "thread panicked");

  // A test with no finding opens too, and Escape leads back to where one was.
  await page.keyboard.type("/unfinished\n");
  const dialog = page.getByRole("dialog");
  assert.match(await dialog.innerText(), /^it unfinished.*the hunt ended first\s+company, leaks/s);
  await press(page, "Escape");
  assert.equal(await focused(page), "Find a test");
  await press(page, "Control+A");
  await page.keyboard.type("reaps\n");
  await press(page, "ArrowDown", "Enter");
  assert.match(await dialog.locator("h2").innerText(), /reaps_b$/);
  await tabTo(page, "Copy the replay command");
  assert.equal(await copied(page), storedFinding("03")?.replay);

  await page.keyboard.type("/JOB it");
  await press(page, "ArrowDown", "End", "Home", ...Array(5).fill("ArrowRight"));
  assert.match(await page.locator(".readout").innerText(), /pauses at system calls: failed/);
  await page.keyboard.press("Enter");
  assert.match((await focused(page)) ?? "", /^timingwrites job.pid/);
  assert.deepEqual(await steps(page), [
    "−0.2 writes job.pid",
    "0.0 paused",
    "9.0 reads nothing went wrong",
    "61.0 goes on",
  ]);
  assert.equal(await page.locator(".timeline tr:has(.wrong) .held").count(), 1);
  await page.getByRole("searchbox").fill("");
}

/** @param {Page} page */
async function openAll(page) {
  for (const card of await page.locator(".cause").all()) {
    if ((await card.getAttribute("open")) === null) await card.locator("> summary").press("Enter");
  }
}

/** @param {Page} page */
async function inLightAndDark(page) {
  await page.evaluate(axe.source);
  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    await page.emulateMedia({ colorScheme });
    assert.equal(await isDark(page), colorScheme === "dark");
    const { measured, faint } = await page.evaluate(faintParts);
    assert.deepEqual(faint, [], colorScheme);
    assert.ok(measured > 100, `only ${measured} parts were measured`);
  }
  const barriers = "axe.run().then((it) => it.violations.map((v) => [v.id, v.nodes[0].html]))";
  assert.deepEqual(await page.evaluate(barriers), []);
  await page.getByRole("button", { name: "Light / dark" }).press("Enter");
  assert.equal(await isDark(page), false);
}

/** @param {Page} page */
async function atEveryWidth(page) {
  for (const width of [1280, 360]) {
    await page.setViewportSize({ width, height: 720 });
    assert.equal(await spillsOver(page), false);
    assert.deepEqual(await cutOff(page, ".test, .timeline td div, .source mark"), [], `${width}`);
  }
}

/** @param {Page} page */
async function reading(page) {
  await firstScreen(page);
  await byKeyboard(page);
  await openAll(page);
  assert.equal(await page.locator(".cause.unconfirmed .message").textContent(), "wrong once");
  await inLightAndDark(page);
  await atEveryWidth(page);
  // With no room for a column each, a step says whose it is.
  assert.equal((await steps(page))[2], "9.0 reader reads nothing went wrong");
}

/** @param {Page} page */
async function kinds(page) {
  await openAll(page);
  assert.equal(await page.locator("h1").textContent(), "Causes for 1 of the log's 2 failures");
  const [missed, matched] = await page.locator("main > .notice").allInnerTexts();
  assert.match(missed ?? "", /^Nothing matches: reaps: as in CI.*Tried in 40 runs/s);
  assert.equal(matched, "Matched: reads: as in CI");
  assert.deepEqual(await page.locator("h3 .badge").allTextContents(), [
    "matches the log",
    "a different failure from the one in the log",
  ]);
  /** @param {string} trigger */
  const sources = async (trigger) => {
    const all = await page
      .locator(".cause", { hasText: trigger })
      .locator(".source")
      .allInnerTexts();
    return all.map((text) => text.replace(/\s+/g, " "));
  };
  assert.deepEqual(await sources("a read returns"), [
    "it.rs:2 1 pipe.read(&mut buffer)?; the read is here 2 check(&buffer); the test calls it here",
    "/registry/helper.rs:9: it fails here",
  ]);
  assert.equal((await sources("seed 7"))[1], "it.rs:5 5 let it = outside(); it is drawn here");
  assert.match(await page.locator(".rate").innerText(), /in 4.0% of runs.*1.0% to 10.0%/);
  assert.match((await sources("before midnight"))[1] ?? "", /the clock is read here$/);
  assert.match((await sources("AtomicU32::store"))[0] ?? "", /paused here$/);
  const failing = await page.locator("#coverage tr:has(a) th").allTextContents();
  assert.deepEqual(failing, ["signals", "io", "random", "clock", "memory"]);
  const cells = await page
    .locator(".grid td.failed")
    .evaluateAll((all) => all.map((it) => it.ariaLabel?.split(":")[0]));
  assert.deepEqual(cells.sort(), [
    "other dates and times",
    "other random values",
    "pauses at atomics, locks and channels",
    "short reads",
    "with sigchld-ignored",
  ]);
  await inLightAndDark(page);
  await atEveryWidth(page);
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
  await page.getByRole("searchbox").fill("t9698");
  assert.deepEqual(await page.locator(".grid .test").allTextContents(), ["it module::t9698"]);
  await page.getByRole("button", { name: "Show more of the other 251" }).press("Enter");
  assert.match((await focused(page)) ?? "", /z049/);

  await page.goto(`${address}#05`);
  const card = page.locator(".cause", { has: page.locator(".timeline") });
  for (const fold of await card.locator(".more > summary").all()) await fold.press("Enter");
  await page.getByRole("searchbox").fill("<img");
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
  const check = [reading, kinds, crowded].find((it) => it.name === name);
  assert.ok(check, `there is no check "${name}"`);
  await check(page);
  assert.deepEqual(trouble, []);
} finally {
  await browser.close();
}
