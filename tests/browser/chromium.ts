import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** In order of preference. The headless shell has no browser UI to draw, and needs about half the CPU time. */
const EXECUTABLE_NAMES = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];
const executablePath = Deno.env.get("CHROMIUM") ?? findExecutable(EXECUTABLE_NAMES);
const IS_FIREFOX = Deno.env.get("TEST_BROWSER") === "firefox";
const MISSING_CHROMIUM_MESSAGE = "there is no Chromium on PATH or in CHROMIUM";

/** Chromium reads only the last `--disable-features`, so this list replaces Playwright's. */
const DISABLED_FEATURES = [
  // These start a renderer or a frame host for each window or navigation, which doubles the CPU time.
  "WebUIOmniboxPopup",
  "WebUIOmniboxAimPopup",
  "RenderDocument",
  "SpareRendererForSitePerProcess",
  "ProactivelySwapBrowsingInstance",
  // Playwright disables these, which interfere with automation or send requests of their own.
  "AimEnabled",
  "AvoidUnnecessaryBeforeUnloadCheckSync",
  "DestroyProfileOnBrowserClose",
  "HttpsFirstBalancedModeAutoEnable",
  "HttpsUpgrades",
  "LensOverlay",
  "MediaRouter",
  "NetworkTimeServiceQuerying",
  "OptimizationHints",
  "PaintHolding",
  "PreconnectToSearch",
];
const CHROMIUM_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-site-isolation-trials",
  "--kiosk",
  `--disable-features=${DISABLED_FEATURES}`,
];

/** Returns the path of the first of `names` that is on PATH. */
export function findExecutable(names) {
  return names.flatMap((name) => Deno.env.get("PATH").split(delimiter).map((directory) => join(directory, name)))
    .find(existsSync);
}

export async function launchChromium() {
  assert.ok(executablePath, MISSING_CHROMIUM_MESSAGE);
  const { chromium } = await import("playwright-core");
  return await chromium.launch({ executablePath, args: CHROMIUM_FLAGS });
}

/** Launches the system's Firefox, which Playwright drives by WebDriver BiDi. */
async function launchFirefox() {
  const firefoxPath = Deno.env.get("FIREFOX") ?? findExecutable(["firefox-esr", "firefox"]);
  assert.ok(firefoxPath, "there is no Firefox on PATH or in FIREFOX");
  // Playwright 1.65 and later need the command `emulation.setMediaFeaturesOverride`, which Firefox ESR 153 lacks.
  const { firefox } = await import("playwright-core-firefox-esr");
  return await firefox.launch({ channel: "moz-firefox", executablePath: firefoxPath });
}

/**
 * Defines a test that runs in Chromium, or in Firefox if `TEST_BROWSER` is `firefox`. `body` receives
 * `runStep(name, callback, options)`, which calls `callback` with a page whose browser context has `options`, and fails on
 * any console error. Steps with equal options share one page, because creating a context is slow. Without Chromium the
 * test is skipped, or fails if `CI` is set.
 *
 * The second argument of `callback` has `openTab()`, which opens another monitored page until the step ends, and
 * `expectErrors(pattern)`, which permits the console errors that match.
 */
export function defineBrowserTest(name, body) {
  const ignore = !IS_FIREFOX && !executablePath && !Deno.env.get("CI");
  Deno.test({
    name: ignore ? `${name} (skipped: ${MISSING_CHROMIUM_MESSAGE})` : name,
    ignore,
    async fn(t) {
      await using browser = await (IS_FIREFOX ? launchFirefox() : launchChromium());
      const pageByOptions = new Map();
      const errors = [];
      await body((name, callback, options = {}) =>
        t.step(name, async () => {
          const key = JSON.stringify(options);
          const page = pageByOptions.get(key) ?? await openMonitoredPage(await createContext(browser, options), errors);
          // `resetPage` needs Chromium's DevTools protocol, so in Firefox each step has its own context.
          if (!IS_FIREFOX) pageByOptions.set(key, page);
          const expectedErrors = [];
          errors.length = 0;
          await using cleanup = new AsyncDisposableStack();
          cleanup.defer(() => IS_FIREFOX ? page.context().close() : resetPage(page));
          await callback(page, {
            openTab: async () => cleanup.use(await openMonitoredPage(page.context(), errors)),
            expectErrors: (pattern) => expectedErrors.push(pattern),
          });
          assert.deepEqual(errors.filter((error) => !expectedErrors.some((pattern) => pattern.test(error))), []);
        })
      );
    },
  });
}

async function createContext(browser, options) {
  const browserContext = await browser.newContext(options);
  browserContext.setDefaultTimeout(20_000);
  return browserContext;
}

/** Opens a page in `browserContext`. Its uncaught exceptions and console errors are appended to `errors`. */
async function openMonitoredPage(browserContext, errors) {
  const page = await browserContext.newPage();
  const navigationUrls = new Set();
  page.on("request", (request) => request.isNavigationRequest() && navigationUrls.add(request.url()));
  page.on("pageerror", ({ message }) => errors.push(message));
  page.on("console", (message) => {
    // Chromium logs the 4xx status of a navigation, such as 409 for a conflict, as a console error.
    const isNavigationStatus = /status of 4\d\d/.test(message.text()) && navigationUrls.has(message.location().url);
    if (message.type() === "error" && !isNavigationStatus) errors.push(message.text());
  });
  return page;
}

/** Unloads the document, then removes the routes, the cookies and the local storage of its origin. */
async function resetPage(page) {
  const { origin } = new URL(page.url());
  await page.goto("about:blank");
  await page.unrouteAll();
  await page.context().clearCookies();
  const session = await page.context().newCDPSession(page);
  await session.send("Storage.clearDataForOrigin", { origin, storageTypes: "local_storage" });
  await session.detach();
}

/** Asserts that axe reports no serious or critical violation, and that `page` is no wider than the viewport. */
export async function assertAccessible(page) {
  await page.evaluate(Deno.readTextFileSync(new URL(import.meta.resolve("axe-core/axe.min.js"))));
  const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'], preload: false })");
  const seriousViolations = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  assert.deepEqual(
    seriousViolations.map(({ id, nodes }) => `${page.url()}: ${id}: ${nodes[0].html}: ${nodes[0].failureSummary}`),
    [],
  );
  assert.ok(await page.evaluate("document.documentElement.scrollWidth <= innerWidth"), `${page.url()} overflows`);
}

export function clickButton(page, name) {
  return page.getByRole("button", { name, exact: true }).first().click();
}

export function clickLink(page, name) {
  return page.getByRole("main").getByRole("link", { name, exact: true }).first().click();
}

export function waitForText(page, text) {
  return page.getByRole("main").getByText(text).filter({ visible: true }).first().waitFor();
}
