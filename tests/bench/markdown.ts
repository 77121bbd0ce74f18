// Compares the CPU time of page analysis in two checkouts, in interleaved rounds.
// Usage: deno run -A tests/bench/markdown.ts DIRECTORY OTHER_CHECKOUT
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { cpuUsage } from "node:process";
import { pathToFileURL } from "node:url";

const ROUND_COUNT = 5;
const [directory, otherCheckout] = Deno.args;
const pages = readdirSync(directory, { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith(".md"))
  .map((path) => ({ path, title: path, text: readFileSync(join(directory, path), "utf8") }));

const checkouts = await Promise.all([resolve(otherCheckout), join(import.meta.dirname!, "../..")].map(async (root) => {
  const importSource = (path: string) => import(pathToFileURL(join(root, "src", path)).href);
  const { parsePage } = await importSource("markdown/mod.ts");
  const { createSearchEntry } = await importSource("search/analysis/mod.ts");
  return { root, parsePage, createSearchEntry, parseMs: [] as number[], searchEntryMs: [] as number[] };
}));

function measureCpuMs(action: () => void): number {
  const before = cpuUsage();
  action();
  const { user, system } = cpuUsage(before);
  return Math.round((user + system) / 1000);
}

for (let round = 0; round < ROUND_COUNT; round++) {
  for (const { parsePage, createSearchEntry, parseMs, searchEntryMs } of checkouts) {
    let parses: unknown[];
    parseMs.push(measureCpuMs(() => parses = pages.map(({ text }) => parsePage(text))));
    searchEntryMs.push(
      measureCpuMs(() => pages.forEach((page, index) => createSearchEntry({ ...page, parsed: parses[index] }, []))),
    );
  }
}
console.log(`${pages.length} pages, CPU ms in each round`);
for (const { root, parseMs, searchEntryMs } of checkouts) {
  console.log(`${root}\n  parse: ${parseMs}\n  search entry: ${searchEntryMs}`);
}
