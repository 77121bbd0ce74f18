// Compares 10,000 pages with 100,000: deno run -A tests/bench/scale.ts DIRECTORY OUTPUT_DIRECTORY
// Each page is the start of one in DIRECTORY. The wikis stay in OUTPUT_DIRECTORY, and a later run reuses them.
// Set WIKI_COMMAND to measure another build. Times are medians of interleaved calls, in milliseconds.

import { existsSync, rmSync } from "node:fs";
import { createSampleProject } from "../citations/repository.ts";
import { connectStdio, startServer } from "../support/processes.ts";
import { importCorpusPages, readCorpus } from "./corpus.ts";
import { fetchText, getMedian } from "./measure.ts";

const [directory, outputDirectory] = Deno.args;
if (!outputDirectory) throw new Error("usage: deno run -A tests/bench/scale.ts DIRECTORY OUTPUT_DIRECTORY");
const PAGE_COUNTS = [10_000, 100_000];
const PAGE_CHARS = 500;
const corpus = readCorpus(directory);

const createIdentifier = (index) => `loadUser${(Math.imul(index + 1, 0x9e3779b1) >>> 0).toString(36)}Settings`;
const getPagePath = (index) => `copy${Math.floor(index / corpus.length)}/${corpus[index % corpus.length].name}`;
const createText = (text, index) =>
  `${text.replace(/^---[^]*?\n---/, "").slice(0, PAGE_CHARS).toWellFormed()}\n\nSee \`${createIdentifier(index)}\`.\n`;

using repo = createSampleProject();
await using stack = new AsyncDisposableStack();
const wikis = [];
for (const pageCount of PAGE_COUNTS) {
  const path = `${outputDirectory}/${pageCount}`;
  if (!existsSync(`${path}/data`)) {
    await importCorpusPages(path, corpus, pageCount, createText);
    rmSync(`${path}/pages`, { recursive: true });
  }
  const flags = ["-data", `${path}/data`, "-repo", repo.path];
  const { url } = stack.use(await startServer(flags));
  const sendRequest = (path, method, body) => fetchText(`${url}/api/v1${path}`, method, body);
  // Each run has its own repository, and a page cites only one.
  const citingPage = { content: "# Pool\n", code: ["src/net/pool.ts#Pool.acquire"] };
  await sendRequest(`/pages/cited-${crypto.randomUUID()}`, "PUT", citingPage);
  wikis.push({ flags, sendRequest });
}

const searchExact = (wiki, query) => wiki.sendRequest(`/search?exact=true&limit=10&q=${encodeURIComponent(query)}`);
const scenarios = {
  async start({ flags }) {
    await using agent = await connectStdio(flags);
    await agent.client.listTools();
  },
  "read": (wiki, index) => wiki.sendRequest(`/pages/${encodeURI(getPagePath(index))}`),
  "write": (wiki, index) =>
    wiki.sendRequest(`/pages/new/${crypto.randomUUID()}`, "PUT", { content: createText(corpus[index].text, -index) }),
  "tree level": (wiki) => wiki.sendRequest("/tree?path=copy0&limit=100"),
  "feed": (wiki, index) => wiki.sendRequest(`/changes?since=${index}&limit=50`),
  "context": (wiki) => wiki.sendRequest("/context?file=src/net/pool.ts"),
  "authors": (wiki) => wiki.sendRequest("/authors"),
  "search, a word": (wiki, index) =>
    wiki.sendRequest(
      `/search?limit=10&q=${encodeURIComponent(/\p{L}{5,}/u.exec(corpus[index].name.split("/").at(-1)) ?? "example")}`,
    ),
  "exact, an identifier of one page": (wiki, index) => searchExact(wiki, createIdentifier(index)),
  "exact, its middle": (wiki, index) => searchExact(wiki, createIdentifier(index + 100).slice(5, -5)),
  "exact, an absent identifier": (wiki, index) => searchExact(wiki, `parse_header_${index}`),
  "exact, an identifier of the corpus": (wiki, index) =>
    searchExact(wiki, /\b[A-Za-z]+[a-z](?:[A-Z]|_)\w{3,}/.exec(createText(corpus[index].text, index))[0]),
};

const rows = {};
for (const [name, runScenario] of Object.entries(scenarios)) {
  const durations = wikis.map(() => []);
  for (let index = 0; index < (name === "start" ? 5 : 60); index++) {
    for (const [wikiIndex, wiki] of wikis.entries()) {
      const start = performance.now();
      await runScenario(wiki, index);
      durations[wikiIndex].push(performance.now() - start);
    }
  }
  const [small, large] = durations.map(getMedian);
  rows[name] = { "10,000": small, "100,000": large, ratio: Number((large / small).toFixed(1)) };
}
console.table(rows);
