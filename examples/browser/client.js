// Adds two items in a real browser, and leaves a video and a screenshot in ARTIFACT_DIR.
import assert from "node:assert/strict";
import { join } from "node:path";
import { onPath, playwrightWithSystemFfmpeg } from "./tools.js";

const { BASE_URL, ARTIFACT_DIR } = process.env;
assert(BASE_URL && ARTIFACT_DIR, "run this through `cargo xtask record`; see README.md");

const { chromium } = await playwrightWithSystemFfmpeg();
const browser = await chromium.launch({
  executablePath: onPath("chromium", "chromium-browser", "google-chrome"),
  // Keeps the browser on loopback.
  args: ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
const size = { width: 640, height: 400 };
const context = await browser.newContext({
  baseURL: BASE_URL,
  viewport: size,
  recordVideo: { dir: ARTIFACT_DIR, size },
});
try {
  const page = await context.newPage();
  await page.goto("/");
  const items = ["Start the app", "Stop the app"];
  for (const item of items) {
    // The delay is for whoever watches the video.
    await page.getByLabel("New item").pressSequentially(item, { delay: 30 });
    await page.getByRole("button", { name: "Add" }).click();
    await page.getByRole("listitem").filter({ hasText: item }).waitFor();
  }
  assert.deepEqual(await page.getByRole("listitem").allTextContents(), items);
  await page.screenshot({ path: join(ARTIFACT_DIR, "done.png") });
} finally {
  // The video is finished as its context closes, after a failure too.
  await context.close();
  await browser.close();
}
