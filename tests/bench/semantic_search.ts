// Measures the embedding rate, the memory and the latency of semantic search, over HTTP.
// Usage: deno run -A tests/bench/semantic_search.ts [--model NAME] [--keep DATA] QUERIES.jsonl DIRECTORY
// The Markdown in DIRECTORY is imported and gets random vectors, since embedding all of it would take many minutes.
// --keep saves that wiki for later runs. Set WIKI_COMMAND to measure another version, and use `taskset` for one core.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { cpSync, existsSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { packSignBits } from "../../src/embeddings/vector.ts";
import { createTempDirectory, runWiki, startServer } from "../support/processes.ts";

/** Each new page is one passage in every version, and a server commits 32 of them at a time. */
const NEW_PAGE_COUNT = 96;
const NEW_PAGE_CHARS = 800;

const options = { model: { type: "string" }, keep: { type: "string" } };
const { values, positionals: [queryFile, directory] } = parseArgs({ options, allowPositionals: true });
if (!directory) {
  console.error("usage: semantic_search.ts [--model NAME] [--keep DATA] QUERIES.jsonl DIRECTORY");
  Deno.exit(2);
}
const queries = Deno.readTextFileSync(queryFile).trim().split("\n").map((line) => JSON.parse(line).text);
using scratch = createTempDirectory();
const templateDirectory = values.keep ?? `${scratch.path}/template`;
if (!existsSync(templateDirectory)) await createWiki(templateDirectory);
cpSync(templateDirectory, `${scratch.path}/data`, { recursive: true });
await using server = await startServer(["-data", `${scratch.path}/data`]);
using db = new DatabaseSync(`${scratch.path}/data/wiki.db`, { readOnly: true, timeout: 10_000 });
const countPassages = () => db.prepare("SELECT count(*) AS count FROM passages").get().count;
console.log(JSON.stringify({ pages: (await fetchJson("/healthz")).pages, passages: countPassages() }));

await timeRequests("keyword search, new process", queries, (query) => search(query, "keyword"));
await timeRequests("first hybrid search", ["a first question"], (query) =>
  // On a busy machine, loading the model can exceed the timeout of a search. The server retries it after 10 s.
  search(query).catch(() => sleep(11_000).then(() => search(query))));
// Query vectors are cached, so each round adds different whitespace to its queries.
await timeRequests("hybrid search, new process", queries, search);
await timeRequests("hybrid search", queries, (query) => search(` ${query}`));
await timeRequests("hybrid search, repeated", queries, (query) => search(` ${query}`));
await timeRequests("hybrid search, three words", queries, (query) => search(query.split(" ").slice(-3).join(" ")));
await timeRequests("keyword search", queries, (query) => search(query, "keyword"));
const { pages } = await fetchJson("/pages?limit=20");
await timeRequests("related pages", pages, ({ path }) => fetchJson(`/related?${new URLSearchParams({ path })}`));

// The first commit includes the model's load time, so the rate is measured from there.
const finalPassageCount = countPassages() + NEW_PAGE_COUNT;
await writeNewPages("first", NEW_PAGE_COUNT);
while (countPassages() === finalPassageCount - NEW_PAGE_COUNT) await sleep(20);
const [firstPassageCount, start, startCpuSeconds] = [countPassages(), performance.now(), readServerCpuSeconds()];
while (countPassages() < finalPassageCount) await sleep(50);
const formatRate = (seconds) => Number(((finalPassageCount - firstPassageCount) / seconds).toFixed(1));
console.log(JSON.stringify({
  "passages/s": formatRate((performance.now() - start) / 1000),
  "passages/CPU s": formatRate(readServerCpuSeconds() - startCpuSeconds),
  MB: readServerMegabytes(),
}));

await writeNewPages("second", NEW_PAGE_COUNT);
await sleep(1500);
await timeRequests("hybrid search while embedding", queries.slice(0, 10), (query) => search(`  ${query}`), 300);

async function createWiki(dataDirectory) {
  for (const args of [["import", directory], ["model", "pull", ...values.model ? [values.model] : []]]) {
    const { code, stderr } = await runWiki([...args, "-data", dataDirectory]);
    if (code) throw new Error(stderr);
  }
  using db = new DatabaseSync(`${dataDirectory}/wiki.db`);
  const { dimensions } = JSON.parse(db.prepare("SELECT value FROM meta WHERE name = 'model'").get().value);
  const insertPage = db.prepare("INSERT INTO embedded_pages (page_id, revision_id, signs) VALUES (?, ?, ?)");
  const insertPassage = db.prepare("INSERT INTO passages VALUES (?, ?, ?, 0, 1)");
  const insertVector = db.prepare("INSERT INTO vectors VALUES (?, ?)");
  db.exec("BEGIN; DELETE FROM embedding_queue");
  for (const { id, revision_id, size } of db.prepare("SELECT id, revision_id, size FROM pages").all()) {
    const vectors = Array.from({ length: Math.min(Math.ceil(size / 1000), 100) || 1 }, () => randomBytes(dimensions));
    insertPage.run(id, revision_id, packSignBits(vectors.map((vector) => new Int8Array(vector))));
    vectors.forEach((vector, ordinal) => {
      const hash = vector.toString("hex", 0, 16);
      insertVector.run(hash, vector);
      insertPassage.run(id, ordinal, hash);
    });
  }
  db.exec("COMMIT");
}

/** Writes `count` pages of text made from the queries. Each has a unique title, and therefore a new vector. */
async function writeNewPages(section, count) {
  const writes = Array.from({ length: count }, (_, index) => ({
    path: `${section}/${section} ${index}`,
    content: [...queries.slice(index % queries.length), ...queries].join(" ").slice(0, NEW_PAGE_CHARS),
  }));
  await fetchJson("/batch", { method: "POST", body: JSON.stringify({ writes }) });
}

async function timeRequests(label, inputs, sendRequest, pauseMs = 0) {
  const durations = [];
  const startCpuSeconds = readServerCpuSeconds();
  for (const input of inputs) {
    const start = performance.now();
    await sendRequest(input);
    durations.push(performance.now() - start);
    if (pauseMs) await sleep(pauseMs);
  }
  durations.sort((a, b) => a - b);
  const [median, p95] = [0.5, 0.95].map((fraction) =>
    Number(durations[Math.floor(durations.length * fraction)].toFixed(1))
  );
  const cpuMs = Number(((readServerCpuSeconds() - startCpuSeconds) * 1000 / durations.length).toFixed(1));
  console.log(JSON.stringify({ label, count: durations.length, median, p95, cpuMs, MB: readServerMegabytes() }));
}

function readServerMegabytes() {
  return Math.round(execFileSync("ps", ["-o", "rss=", "-p", String(server.child.pid)]) / 1024);
}

/** Returns the sum of `utime` and `stime`, which Linux reports in ticks of 10 ms. */
function readServerCpuSeconds() {
  const fields = Deno.readTextFileSync(`/proc/${server.child.pid}/stat`).split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

async function search(query, mode = "hybrid") {
  const { notice } = await fetchJson(`/search?${new URLSearchParams({ q: query, mode, limit: 10 })}`);
  if (notice) throw new Error(notice);
}

async function fetchJson(path, init) {
  const response = await fetch(new URL(`/api/v1${path}`, server.url), init);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
