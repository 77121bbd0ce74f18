import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join, posix, sep } from "node:path";

const SOURCE_DIRECTORY = join(import.meta.dirname, "../src");

/** A directory may import only the directories in later rows. */
const LAYERS = [
  ["build"],
  ["cli"],
  ["agents"],
  ["http"],
  ["mcp", "web"],
  ["operations"],
  ["importers", "repository", "recall"],
  ["sync", "search", "code_history"],
  ["embeddings", "links", "citations"],
  ["store"],
  ["workers"],
  ["diff", "content_checks"],
  ["markdown", "git"],
  ["core"],
];

/**
 * The entry points besides each directory's `mod.ts`. Importing a file loads all that it exports, so these separate
 * what start-up and hooks need from what loads on first use.
 */
const SECONDARY_ENTRY_POINTS = {
  agents: ["setup"],
  citations: ["checkout", "indexer", "languages/registry", "outlines", "origin_indexer", "unreadable_citations"],
  code_history: ["explaining_commits"],
  content_checks: ["fragment_digest"],
  core: ["fetch_with_retry", "file_response"],
  embeddings: ["index/mod", "indexer", "models"],
  git: ["git_process"],
  importers: ["clip/mod"],
  links: ["indexer", "link_edits", "lint_checks"],
  markdown: ["plain_text", "render/mod", "source_text"],
  mcp: ["http_endpoint", "stdio"],
  operations: [
    "affected_pages",
    "cited_code",
    "dispatch",
    "get_context",
    "list_operations",
    "open_wiki",
    "operation_context",
    "personal/route_operation",
    "recall_sources",
  ],
  recall: ["transcripts/import_transcripts"],
  repository: ["store_recovery", "commit_state", "migrate_store", "orphaned_stores", "store_copy", "unpurged_copies"],
  search: ["analysis/common_words", "analysis/mod", "indexer", "query/mod", "query/relevant_pages"],
  store: ["maintenance", "page_analysis"],
  sync: ["find_conflicts", "git/git_replica", "git/remote", "mount/mod", "state/mod"],
  web: ["cookie"],
};

const IMPORT_SPECIFIER = /(?:from |import\(?\s*)"(\.[^"]+\.ts)"/g;

const sources = readdirSync(SOURCE_DIRECTORY, { recursive: true }).filter((name) => name.endsWith(".ts")).map(
  (name) => {
    const file = name.replaceAll(sep, "/");
    const text = readFileSync(join(SOURCE_DIRECTORY, name), "utf8");
    const imports = Array.from(text.matchAll(IMPORT_SPECIFIER), ([, specifier]) => posix.join(file, "..", specifier));
    return { file, text, imports };
  },
);

const getDirectory = (file) => file.split("/")[0];
const getLayerIndex = (file) => LAYERS.findIndex((row) => row.includes(getDirectory(file)));
const listFilesMatching = (pattern) => sources.filter(({ text }) => pattern.test(text)).map(({ file }) => file).sort();
const listDirectoriesMatching = (pattern) => [...new Set(listFilesMatching(pattern).map(getDirectory))];

const crossDirectoryImports = sources.flatMap(({ file, imports }) =>
  imports.filter((target) => getDirectory(target) !== getDirectory(file)).map((target) => ({ file, target }))
);
const formatImport = ({ file, target }) => `${file} imports ${target}`;

/** Returns one cycle for each back edge of a depth-first search. Type-only and dynamic imports count. */
function findImportCycles() {
  const importsByFile = new Map(sources.map(({ file, imports }) => [file, imports]));
  const finished = new Set();
  const cycles = [];
  const visitFile = (file, stack) => {
    if (stack.includes(file)) return void cycles.push([...stack.slice(stack.indexOf(file)), file].join(" -> "));
    if (finished.has(file)) return;
    for (const target of new Set(importsByFile.get(file))) visitFile(target, [...stack, file]);
    finished.add(file);
  };
  for (const { file } of sources) visitFile(file, []);
  return cycles;
}

Deno.test("the layers list exactly the source directories", () => {
  assert.deepEqual(listDirectoriesMatching(/^/), LAYERS.flat().sort());
});

Deno.test("imports point down the layers", () => {
  const upward = crossDirectoryImports.filter(({ file, target }) => getLayerIndex(target) <= getLayerIndex(file));
  assert.deepEqual(upward.map(formatImport), []);
});

Deno.test("other directories import only a directory's entry points", () => {
  const isEntryPoint = (file) => {
    const directory = getDirectory(file);
    return ["mod", ...SECONDARY_ENTRY_POINTS[directory] ?? []].some((name) => file === `${directory}/${name}.ts`);
  };
  assert.deepEqual(crossDirectoryImports.filter(({ target }) => !isEntryPoint(target)).map(formatImport), []);
});

Deno.test("no files import each other in a cycle", () => {
  assert.deepEqual(findImportCycles(), []);
});

Deno.test("one file imports the SQLite driver", () => {
  assert.deepEqual(listFilesMatching(/"node:sqlite"/), ["store/database.ts"]);
});

Deno.test("only the store and the features contain SQL", () => {
  const allowed = ["store", "search", "embeddings", "links", "citations", "sync", "importers", "repository", "recall"];
  assert.deepEqual(listDirectoriesMatching(/\bsql`/).filter((directory) => !allowed.includes(directory)), []);
});

Deno.test("only the MCP adapter imports the MCP SDK", () => {
  assert.deepEqual(listDirectoriesMatching(/"@modelcontextprotocol/), ["mcp"]);
});

Deno.test("only the command and the git runner read the environment or exit", () => {
  const others = listFilesMatching(/\b(Deno|process)\.(env|exit)\b/).filter((file) => !/^(build|cli)\//.test(file));
  // A child process can inherit all of the environment or none, so the runner copies it without git's variables.
  // The ONNX runtime disables its telemetry only through a variable.
  assert.deepEqual(others, ["embeddings/onnx_runtime.ts", "git/environment.ts"]);
});

Deno.test("only the composition root constructs a wiki, so no write can omit an indexer", () => {
  assert.deepEqual(listFilesMatching(/\bWiki\.(open|join)\(/), ["operations/open_wiki.ts"]);
});
