// Times the browser's pages over HTTP on a directory of Markdown, and measures the CSS and JS that Chromium loads.
// Usage, after `deno task build`: deno run -A tests/bench/pages.ts DIRECTORY
import assert from "node:assert/strict";
import { launchChromium } from "../browser/chromium.ts";
import { startWebServer } from "../web/web_server.ts";
import { formatPageUrl } from "../../src/web/urls.ts";

const WARM_UP_PAGE_COUNT = 200;
const TIMED_PAGE_COUNT = 500;
const ASSET_SAMPLE_PAGE_COUNT = 21;

const [directory] = Deno.args;
if (!directory) {
  console.error("usage: pages.ts DIRECTORY");
  Deno.exit(2);
}
await using server = await startWebServer();
await server.runCommand("import", directory);
const paths = [];
for (let offset = 0; offset !== undefined;) {
  const list = await server.rest(`GET /pages?sort=path&limit=1000&offset=${offset}`);
  paths.push(...list.pages.map(({ path }) => path));
  offset = list.next_offset;
}
const sampleEvenly = (list, count) => list.filter((_, index) => index % Math.ceil(list.length / count) === 0);
const computeQuantile = (numbers, fraction) =>
  +numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length * fraction)].toFixed(1);
const timedPaths = sampleEvenly(paths, TIMED_PAGE_COUNT);

/** Measures the milliseconds from each request to the last byte of its gzipped response. */
async function timeRequests(urls) {
  const durations = [];
  for (const url of urls) {
    const start = performance.now();
    const { status } = await server.visit(url);
    durations.push(performance.now() - start);
    assert.equal(status, 200, url);
  }
  return { "median ms": computeQuantile(durations, 0.5), "p90 ms": computeQuantile(durations, 0.9) };
}

const toPageUrls = (paths) => paths.map((path) => formatPageUrl(path));
await timeRequests(
  toPageUrls(sampleEvenly(paths.filter((path) => !timedPaths.includes(path)), WARM_UP_PAGE_COUNT).concat(paths[0])),
);
console.log(`${paths.length} pages, ${timedPaths.length} timed`);
console.table({
  "page, first view": await timeRequests(toPageUrls(timedPaths)),
  "page, again": await timeRequests(toPageUrls(timedPaths)),
  "home": await timeRequests(Array(50).fill("/")),
  "an icon (baseline)": await timeRequests(
    Array(200).fill(/\/assets\/\w+\/icon\.svg/.exec((await server.visit("/")).html)[0]),
  ),
});

await using browser = await launchChromium();

/** Measures the compressed CSS and JS of each URL, with an empty cache and a viewport that fits the whole page. */
async function measureAssetSizes(urls, readySelector = "main") {
  const sizes = [];
  for (const url of urls) {
    await using page = await browser.newPage({ viewport: { width: 1280, height: 8000 } });
    await page.goto(server.url + url);
    await page.locator(readySelector).first().waitFor();
    await page.waitForLoadState("networkidle");
    const resources = await page.evaluate(() =>
      performance.getEntriesByType("resource").map((entry) => entry.toJSON())
    );
    const assets = resources.filter(({ name }) => /\.(css|js)$/.test(name));
    sizes.push(assets.reduce((sum, { encodedBodySize }) => sum + encodedBodySize, 0) / 1000);
  }
  return { "median KB": computeQuantile(sizes, 0.5), "max KB": +Math.max(...sizes).toFixed(1) };
}

await server.put("bench-diagram", "```mermaid\nflowchart LR\n  A --> B\n```\n");
console.table({
  "page": await measureAssetSizes(toPageUrls(sampleEvenly(paths, ASSET_SAMPLE_PAGE_COUNT))),
  "editor": await measureAssetSizes(["/new"], ".cm-content"),
  "page with a flowchart": await measureAssetSizes(["/w/bench-diagram"], ".diagram img"),
});
