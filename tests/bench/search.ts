// Times searches over MCP stdio on a directory of English Markdown, for each type of query.
// Usage: deno task bench:search [--copies 10] [--data DIR] DIRECTORY
// With --data, the import stays in DIR for the next run.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { connectStdio, runWiki } from "../support/processes.ts";

const QUERY_COUNT = 50;
const QUERY_TYPES = {
  "word": (words) => ({ query: words.toSorted((a, b) => b.length - a.length)[0] }),
  "three words": (words) => ({ query: words.join(" ") }),
  "question": (words) => ({ query: `How does ${words.join(" ")} work and when should I use it?` }),
  "in a section": (words) => ({ query: words.join(" "), prefix: "copy0" }),
  "every word": (words) => ({ query: words.join(" "), match: "all" }),
  "phrase": ([first, second]) => ({ query: `"${first} ${second}"` }),
  "misspelled": ([word]) => ({ query: `${word.slice(0, 3)}q${word.slice(3)}` }),
  "third page": (words) => ({ query: words.join(" "), offset: 20 }),
  "exact": ([first, second]) => ({ query: `${first} ${second}`, exact: true }),
};

const options = { copies: { type: "string", default: "1" }, data: { type: "string" } };
const { values, positionals: [directory] } = parseArgs({ options, allowPositionals: true });
if (!directory) {
  console.error("usage: search.ts [--copies N] [--data DIR] DIRECTORY");
  Deno.exit(2);
}
const dataDirectory = values.data ?? Deno.makeTempDirSync();
try {
  if (!existsSync(join(dataDirectory, "wiki.db"))) {
    for (let copy = 0; copy < Number(values.copies); copy++) {
      const { code, stderr } = await runWiki(["import", directory, "-prefix", `copy${copy}`, "-data", dataDirectory]);
      if (code) throw new Error(stderr);
    }
  }
  await measureQueries(sampleHeadingWords());
} finally {
  if (!values.data) Deno.removeSync(dataDirectory, { recursive: true });
}

/** Returns the first three heading words of pages sampled evenly from `directory`. */
function sampleHeadingWords() {
  const files = readdirSync(directory, { recursive: true }).filter((name) => name.endsWith(".md")).sort();
  const headings = files.map((name) => /^# (.+)$/m.exec(Deno.readTextFileSync(join(directory, name)))?.[1] ?? "")
    .map((heading) => heading.toLowerCase().match(/\b[a-z]{4,}\b/g)?.slice(0, 3))
    .filter((words) => words?.length === 3);
  const distinct = [...new Map(headings.map((words) => [QUERY_TYPES.word(words).query, words])).values()];
  const step = Math.max(1, Math.floor(distinct.length / QUERY_COUNT));
  return distinct.filter((_, index) => index % step === 0).slice(0, QUERY_COUNT);
}

async function measureQueries(samples) {
  await using wiki = await connectStdio(["-data", dataDirectory]);
  const computeQuantile = (numbers, fraction) =>
    +numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length * fraction)].toFixed(2);
  const table = {};
  for (const [queryType, createInput] of Object.entries(QUERY_TYPES)) {
    const durations = [];
    const sizes = [];
    for (const words of samples) {
      const start = performance.now();
      const response = await wiki.call("wiki_search", createInput(words));
      durations.push(performance.now() - start);
      sizes.push(new TextEncoder().encode(JSON.stringify(response)).length);
    }
    table[queryType] = {
      "median ms": computeQuantile(durations, 0.5),
      "p90 ms": computeQuantile(durations, 0.9),
      "median bytes": computeQuantile(sizes, 0.5),
    };
  }
  console.table(table);
}
