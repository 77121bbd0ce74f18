// Scores search over MCP on retrieval sets in the BEIR layout: corpus.jsonl, queries.jsonl and qrels.tsv.
// Usage: deno task bench:retrieval [--languages german] [--model NAME [--url URL]] [--keep DIR] DIRECTORY...
// With --model, each set is scored in both modes. --keep saves the embedded wikis, for reuse by a later run.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { connectStdio, runWiki } from "../support/processes.ts";

const options = Object.fromEntries(["languages", "model", "url", "keep"].map((name) => [name, { type: "string" }]));
const { values, positionals } = parseArgs({ options, allowPositionals: true });
if (!positionals.length) {
  console.error("usage: retrieval.ts [--languages NAMES] [--model NAME [--url URL]] [--keep DIR] DIRECTORY...");
  Deno.exit(2);
}
for (const directory of positionals) {
  const set = basename(directory);
  const dataDirectory = values.keep ? join(values.keep, set) : Deno.makeTempDirSync();
  const readLines = (name) => Deno.readTextFileSync(join(directory, name)).split(/\r?\n/).filter((line) => line.trim());
  try {
    const idsByPath = await prepareWiki(dataDirectory, readLines("corpus.jsonl").map((line) => JSON.parse(line)));
    await using wiki = await connectStdio(["-data", dataDirectory]);
    for (const mode of values.model ? ["keyword", "hybrid"] : ["keyword"]) {
      console.log(JSON.stringify({ set, mode, ...await scoreQueries(wiki, mode, idsByPath, readLines) }));
    }
  } finally {
    if (!values.keep) Deno.removeSync(dataDirectory, { recursive: true });
  }
}

/** Creates the wiki, unless an earlier run saved it, and returns the documents' ids by path. */
async function prepareWiki(dataDirectory, documents) {
  const idsFile = join(dataDirectory, "ids.json");
  if (!existsSync(idsFile)) {
    await using wiki = await connectStdio([
      "-data",
      dataDirectory,
      ...values.languages ? ["-languages", values.languages] : [],
    ]);
    Deno.writeTextFileSync(idsFile, JSON.stringify([...await saveDocuments(wiki, documents)]));
  }
  if (values.model) {
    const { pending } = await runJsonCommand(
      dataDirectory,
      "model",
      values.url ? "use" : "pull",
      values.model,
      ...values.url ? ["-url", values.url] : [],
    );
    if (pending) await runJsonCommand(dataDirectory, "reindex");
  }
  return new Map(JSON.parse(Deno.readTextFileSync(idsFile)));
}

async function runJsonCommand(dataDirectory, ...args) {
  const { code, stderr, json } = await runWiki([...args, "-json", "-data", dataDirectory]);
  if (code) throw new Error(stderr);
  return json();
}

async function scoreQueries(wiki, mode, idsByPath, readLines) {
  const labels = Map.groupBy(readLines("qrels.tsv").slice(1).map((line) => line.split("\t")), ([query]) => query);
  const results = [];
  for (const { _id, text } of readLines("queries.jsonl").map((line) => JSON.parse(line))) {
    const gains = new Map(
      labels.get(String(_id))?.map(([, id, gain]) => [id, Number(gain)]).filter(([, gain]) => gain > 0),
    );
    if (!gains.size) continue;
    const { hits, notice } = await wiki.call("wiki_search", { query: text, mode });
    if (notice) throw new Error(notice);
    const hitGains = hits.map(({ path }) => gains.get(idsByPath.get(path)) ?? 0);
    results.push({
      ndcg: computeDcg(hitGains) / computeDcg([...gains.values()].sort((a, b) => b - a)),
      recall: hitGains.slice(0, 5).filter(Boolean).length / gains.size,
      empty: Number(!hits.length),
    });
  }
  const computeMean = (name) =>
    Number((results.reduce((sum, result) => sum + result[name], 0) / results.length).toFixed(3));
  return {
    pages: idsByPath.size,
    queries: results.length,
    "nDCG@10": computeMean("ndcg"),
    "recall@5": computeMean("recall"),
    empty: computeMean("empty"),
  };
}

/** Saves each document at a path derived from its id, and returns the ids by path. */
async function saveDocuments(wiki, documents) {
  const idsByPath = new Map();
  for (const [index, { _id, title, text }] of documents.entries()) {
    // `index` separates ids that map to the same name. The prefix "n" prevents it from matching a number in a query.
    const name = String(_id).replace(/\.md$/, "").replace(/[^\p{L}\p{N}_-]+/gu, " ").slice(0, 60).toWellFormed();
    const { path } = await wiki.call("wiki_update_page", {
      path: `n${index}/${name.trim() || "page"}`,
      title: title?.replace(/[\s\p{Cc}]+/gu, " ").slice(0, 500).toWellFormed(),
      content: text,
      allow_secret: true,
    });
    idsByPath.set(path, String(_id));
  }
  return idsByPath;
}

function computeDcg(gains) {
  return gains.slice(0, 10).reduce((sum, gain, rank) => sum + gain / Math.log2(rank + 2), 0);
}
