import assert from "node:assert/strict";
import { z } from "zod";
import { REST_ROUTES } from "../../src/http/rest/routes.ts";
import { LLM_WIKI_TOOL_SET } from "../../src/mcp/llm_wiki/tools.ts";
import { FULL_TOOL_SET } from "../../src/mcp/tools.ts";
import { listOperations } from "../../src/operations/list_operations.ts";
import { createStoreContext, performOperation, putFile } from "../../src/operations/mod.ts";
import { AccessScope } from "../../src/store/mod.ts";
import { openTestWiki } from "../support/wiki.ts";

const PAGE_PATH = "team/wiki/queue";
const LINK_TARGETS = ["other", "absent", "duplicate", "team/raw/notes.bin"];

/** Inputs by operation name. tests/support/wiki.ts covers the operations whose output REST sends unchanged. */
const INPUTS = {
  addPageLink: [{ path: "team/wiki/a/duplicate", to: PAGE_PATH }],
  authorNames: [{}],
  fileCitations: [{ files: ["src/queue.ts"] }],
  citationsAt: [{ paths: ["src/queue.ts"] }],
  citedPaths: [{}],
  codeLines: [{ anchor: "src/queue.ts" }],
  completePath: [{ text: "que" }],
  correctLink: [{ path: PAGE_PATH, target: "absent", replacement: "team/wiki/other" }],
  findMovedPath: [{ path: PAGE_PATH }, { path: "absent" }],
  findingActions: [{ path: PAGE_PATH, front_matter_value: "absent.bin", needs_link: true }],
  foldedDiff: [{ path: PAGE_PATH }, { path: PAGE_PATH, to: 1, max_rows: 1 }],
  getFile: [{ path: "team/raw/notes.bin" }],
  getPageCommitState: [{ path: PAGE_PATH }],
  getRun: [{ run: "test" }],
  headingId: [{ path: PAGE_PATH, line: 7 }],
  healthReport: [{}],
  linksOrGraph: [{ path: PAGE_PATH }, {}],
  lintStore: [{ limit: 10, with_locations: true }],
  listRuns: [{ limit: 1 }],
  listSections: [{}],
  listStalePages: [{}],
  listUnreadablePages: [{}],
  locatePage: [{ path: PAGE_PATH, rev: 1 }, { path: "absent" }],
  mentionedNames: [{}],
  metrics: [{}],
  movePageIfUnchanged: [{ from: "team/wiki/b/duplicate", to: "team/wiki/c/duplicate", base_rev: 1 }],
  navigationLevel: [{ path: "team/wiki" }],
  navigationNodes: [{}],
  pageBodies: [{ paths: [PAGE_PATH] }],
  pageRelations: [{ path: PAGE_PATH }],
  placeInTree: [{ path: PAGE_PATH }],
  purge: [{ containing: "first draft", dry_run: true }],
  readLogFile: [{ wiki: "team" }, {}],
  requireSection: [{ prefix: "team" }],
  resolveLinks: [{
    path: PAGE_PATH,
    links: [...LINK_TARGETS.map((target) => ({ kind: "wiki", target })), {
      kind: "url",
      target: "https://example.com",
    }],
  }],
  search: [{ query: "queue" }],
  searchCorpus: [{ query: "queue", corpus: "all" }],
  selectStoredPages: [{ skip: [] }],
  storedBriefing: [{}],
};

const LLM_WIKI_INPUTS = {
  graph: [{ wiki: "team" }],
  lint: [{ wiki: "team" }],
  list: [{ wiki: "team" }],
  logAppend: [{ wiki: "team", entry: "Ingested notes" }],
  read: [{ wiki: "team", page: "queue.md" }, { wiki: "team", page: "log.md" }],
  readRaw: [{ wiki: "team", path: "notes.bin" }],
  save: [{ wiki: "team", page: "new.md", content: "New" }],
  search: [{ wiki: "team", query: "Queue" }],
};

function createOperatorContext({ wiki }) {
  const caller = { name: "tester", role: "write", scope: AccessScope.ALL, via: "cli", run: "test", isOperator: true };
  return createStoreContext(wiki, {}, caller);
}

async function openSeededWiki() {
  const wiki = await openTestWiki();
  const frontMatter = "---\ntags: [a]\ncode: [src/queue.ts]\nsources: [{path: notes.bin}, {path: absent.bin}]\n---\n";
  const text = `${frontMatter}# Queue\n\n[[other]] [[absent]]\n\n`;
  await wiki.put(PAGE_PATH, `${text}The first draft\n`, { comment: "first draft" });
  await wiki.put(PAGE_PATH, `${text}The second draft\n`);
  await wiki.put("team/wiki/other", "[[queue]]");
  for (const path of ["team/wiki/a/duplicate", "team/wiki/b/duplicate"]) await wiki.put(path, "Duplicate");
  const bytes = new TextEncoder().encode("\0first draft");
  await performOperation(putFile, createOperatorContext(wiki), { path: "team/raw/notes.bin", bytes });
  await wiki.rest("POST /log", { wiki: "team", entry: "Started" });
  return wiki;
}

async function assertOutputsMatchSchemas(operations, inputsByName) {
  assert.deepEqual(operations.map(({ name }) => name).sort(), Object.keys(inputsByName).sort());
  await using wiki = await openSeededWiki();
  const context = createOperatorContext(wiki);
  for (const operation of operations) {
    for (const input of inputsByName[operation.name]) {
      const { error } = operation.createOutputSchema().safeParse(await performOperation(operation, context, input));
      assert.equal(error && z.prettifyError(error), undefined, `${operation.name}: ${error?.message}`);
    }
  }
}

Deno.test("each output that REST does not send unchanged matches its operation's schema", async () => {
  const operations = new Set([...listOperations(), ...FULL_TOOL_SET.tools.map(({ op }) => op)]);
  for (const { op, response } of REST_ROUTES) if (response?.schema === undefined) operations.delete(op);
  await assertOutputsMatchSchemas([...operations], INPUTS);
});

Deno.test("the output of each mcp-llm-wiki tool matches its operation's schema", async () => {
  await assertOutputsMatchSchemas(LLM_WIKI_TOOL_SET.tools.map(({ op }) => op), LLM_WIKI_INPUTS);
});
