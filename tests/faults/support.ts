import assert from "node:assert/strict";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { openWiki } from "../../src/operations/open_wiki.ts";
import { AccessScope, readRevisionText, refreshIndexes, requireRevision } from "../../src/store/mod.ts";
import { sql } from "../../src/store/sql.ts";
import { verifyWiki } from "../../src/store/verify/mod.ts";
import { createTempDirectory, runWiki } from "../support/processes.ts";

/** A deterministic generator of random choices and texts. */
export class SeededRandom {
  constructor(private state) {}

  /** Returns an integer in [0, `limit`). */
  nextInteger(limit) {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor(this.state / 2 ** 32 * limit);
  }

  pickItem(items) {
    return items[this.nextInteger(items.length)];
  }

  nextWord() {
    return `w${this.nextInteger(1 + this.nextInteger(5000)).toString(36)}`;
  }

  nextText(averageWordCount = 300) {
    const createLine = () => Array.from({ length: 10 }, () => this.nextWord()).join(" ");
    return `# ${this.nextWord()}\n\n${
      Array.from({ length: 1 + this.nextInteger(averageWordCount / 5) }, createLine).join("\n")
    }\n`;
  }
}

export const getWikiFiles = (dataDirectory) => ({
  database: join(dataDirectory, "wiki.db"),
  revisions: join(dataDirectory, "revisions"),
});

/** Writes `<path>.md` under `directory` for each `[path, text]` pair in `texts`. */
export function writeMarkdownFiles(directory, texts) {
  for (const [path, text] of texts) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, `${path}.md`), text);
  }
}

/** Returns the current text of every page, by path. */
export function readPageTexts({ db }) {
  const pages = db.all(sql`SELECT path, revision_id FROM pages`);
  return Object.fromEntries(pages.map(({ path, revision_id }) => [path, readRevisionText(db, revision_id)]));
}

export async function assertWikiVerifies(wiki) {
  const { problems, hasCheckedIndexes } = await verifyWiki(wiki);
  assert.deepEqual([problems.listed, hasCheckedIndexes], [[], true]);
}

/**
 * Opens and verifies a copy of `dataDirectory`, asserts the text at each of `addresses`, and passes the page texts to
 * `assertTexts`. The original is not opened, so the next process still has to recover it.
 */
export async function verifyDataDirectory(dataDirectory, addresses, assertTexts) {
  using copy = createTempDirectory();
  cpSync(dataDirectory, copy.path, { recursive: true });
  const wiki = await openWiki(getWikiFiles(copy.path));
  try {
    await refreshIndexes(wiki);
    await assertWikiVerifies(wiki);
    for (const { path, rev, text } of addresses) {
      const { revision } = requireRevision({ db: wiki.db, scope: AccessScope.ALL }, path, rev);
      assert.equal(readRevisionText(wiki.db, revision.id), text, `${path}@${rev}`);
    }
    assertTexts(readPageTexts(wiki));
  } finally {
    await wiki.close();
  }
}

/** Like `runWiki`, but asserts exit code 0. */
export async function runWikiSuccessfully(args, options) {
  const result = await runWiki(args, options);
  assert.equal(result.code, 0, `wiki ${args.join(" ")}\n${result.stdout}${result.stderr}`);
  return result;
}

/** Creates a client for the REST API at `url`. An error response is thrown with its fields and its status. */
export function createRestClient({ url }) {
  return async (signature, body) => {
    const [method, path] = signature.split(" ");
    const response = await fetch(`${url}/api/v1${path}`, { method, body: body && JSON.stringify(body) });
    const json = await response.json();
    if (response.ok) return json;
    throw Object.assign(new Error(), json.error, { status: response.status });
  };
}

export function computePercentile(values, quantile) {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * quantile)];
}
