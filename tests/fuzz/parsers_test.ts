import assert from "node:assert/strict";
import * as fc from "fast-check";
import { coversFile, formatCitation, getLiteralPrefix, parseCitation } from "../../src/citations/citation.ts";
import { decodePath, encodePath, getPathKey, parsePath } from "../../src/core/mod.ts";
import { parseRemote } from "../../src/sync/git/remote.ts";
import {
  applyEdit,
  buildPageOutline,
  findHeadingSection,
  parsePage,
  sanitizeMarkdown,
} from "../../src/markdown/mod.ts";
import { getMirrorFilePath, splitLog } from "../../src/store/mod.ts";
import { FEATURE_REGISTRY } from "../../src/operations/registry.ts";
import { analyzePage } from "../../src/store/page_analysis.ts";
import { assertFuzzProperty, createFragmentArbitrary, suppressWikiError } from "./fuzz_property.ts";

const markdown = createFragmentArbitrary(
  "\n",
  "\n\n",
  "# ",
  "\n## ",
  "a",
  "b",
  "\n===\n",
  "\n```\n",
  "> ",
  "- ",
  "[2]",
  " > ",
  "[[a]]",
);
const frontMatter = createFragmentArbitrary(
  ...["title", "tags", "aliases", "code", "sources", "kind", "superseded_by", "pinned"].map((key) => `\n${key}: `),
  ...[
    "\n  - ",
    "path: ",
    "\n    etag: ",
    "[",
    "]",
    "{",
    "}",
    ", ",
    "a",
    "src/a.ts",
    "&x ",
    "*x",
    "!!int ",
    "|\n  ",
    "~",
  ],
).map((yaml) => `---\nfirst: ${yaml}\n---\n`);

const citationEntry = createFragmentArbitrary(
  "src",
  "/",
  "/",
  "a.ts",
  "..",
  ".git",
  "#",
  "#L",
  ":",
  "7",
  "-",
  " @",
  "0a",
  "**",
  "{a,b}",
  "()",
);

Deno.test("citations: an accepted entry is a path within the checkout", () =>
  assertFuzzProperty(3000, citationEntry, (text) => {
    const citation = suppressWikiError(() => parseCitation(text));
    if (citation) assert.doesNotMatch(citation.path, /^\/|(^|\/)\.(\.|git)(\/|$)/i);
  }));

Deno.test("citations: an accepted entry round-trips through formatting", () =>
  assertFuzzProperty(3000, citationEntry, (text) => {
    const citation = suppressWikiError(() => parseCitation(text));
    if (citation) assert.deepEqual(parseCitation(formatCitation(citation)), citation);
  }));

Deno.test("citations: every covered file starts with the literal prefix", () =>
  assertFuzzProperty(3000, citationEntry, citationEntry, (text, file) => {
    const citation = suppressWikiError(() => parseCitation(text));
    if (citation && coversFile(citation, file)) assert.ok(file.normalize().startsWith(getLiteralPrefix(citation)));
  }));

Deno.test("citations: an entry whose stored form would have another meaning is rejected", () => {
  for (const entry of ["a:1/.", "#/.#src"]) assert.throws(() => parseCitation(entry), { code: "bad_request" });
});

Deno.test("front matter: any text yields a cloneable analysis with a single-line title", () =>
  assertFuzzProperty(2000, frontMatter, (text) => {
    const analysis = analyzePage(FEATURE_REGISTRY.indexers, { path: "p", text }, []);
    assert.match(analysis.title, /^[^\p{Cc}\p{Cs}]+$/u);
    assert.deepEqual(structuredClone(analysis), analysis);
  }));

Deno.test("front matter: a successful set edit changes only its key", () =>
  assertFuzzProperty(2000, frontMatter, markdown, (head, body) => {
    const edited = suppressWikiError(() => applyEdit(head + body, { op: "set", key: "kind", content: "note" }));
    if (edited === undefined) return;
    assert.deepEqual(parsePage(edited).frontMatter, { ...parsePage(head + body).frontMatter, kind: "note" });
    assert.ok(edited.endsWith(body));
  }));

Deno.test("sections: each outline selector edits only its own section", () =>
  assertFuzzProperty(2000, markdown, fc.constantFrom("append", "replace_section"), (text, op) => {
    for (const { selector, offset, length } of buildPageOutline(text)) {
      assert.equal(findHeadingSection(text, selector).start, offset);
      let edited;
      try {
        edited = applyEdit(text, { op, section: selector, content: "NEW" });
      } catch (error) {
        assert.match(error.message, /^the edit would /);
        continue;
      }
      const [before, after] = edited.split("NEW");
      assert.ok(before.startsWith(text.slice(0, offset)) && after.endsWith(text.slice(offset + length)));
    }
  }));

Deno.test("sanitizing is idempotent", () => {
  const html = createFragmentArbitrary(
    "<",
    ">",
    "<!--",
    "-->",
    "<b>",
    "</b>",
    "<script>",
    "</script>",
    "`",
    "\n",
    "\u200b",
    "a b c",
    "```",
  );
  return assertFuzzProperty(2000, html, (text) => {
    const clean = suppressWikiError(() => sanitizeMarkdown(text).text);
    if (clean !== undefined) assert.equal(sanitizeMarkdown(clean).text, clean);
  });
});

const pathInput = createFragmentArbitrary(
  "a",
  "A",
  "/",
  ".md",
  "..",
  "con",
  "NUL.",
  "r0001.md",
  "%2E",
  "%",
  "<",
  "|",
  " ",
);
const acceptedPaths = fc.tuple(pathInput, pathInput)
  .map((texts) => texts.map((text) => suppressWikiError(() => parsePath(text))).filter(Boolean));

Deno.test("paths: an accepted path round-trips through URL encoding", () =>
  assertFuzzProperty(3000, acceptedPaths, (paths) => {
    for (const path of paths) assert.equal(parsePath(decodePath(encodePath(path))), path);
  }));

Deno.test("paths: an accepted path has a unique, portable mirror file name", () =>
  assertFuzzProperty(3000, acceptedPaths, (paths) => {
    const files = paths.map((path) => getMirrorFilePath({ path, rev: 1 }));
    for (const file of files) assert.doesNotMatch(file, /^\/|[<>:"|?*\\\p{Cc}]|[. ]\/|(^|\/)(con|nul)[./]/iu);
    assert.equal(new Set(files.map(getPathKey)).size, new Set(paths.map(getPathKey)).size);
  }));

Deno.test("logs: the preamble and entries concatenate to the original text", () =>
  assertFuzzProperty(1000, createFragmentArbitrary("## [", "\n## [", "2027-01-02] ", "\n"), (text) => {
    const [preamble, ...entries] = splitLog(text);
    assert.equal(preamble + entries.join(""), text);
    assert.ok(entries.every((entry) => /^ {0,3}#{1,6}[ \t]/.test(entry)));
  }));

Deno.test("git remotes: a parsed remote contains no option, remote helper or password", () => {
  const rest = createFragmentArbitrary("-", "--upload-pack=", "ext::", "host", "/", "@", ":", "#", "main", "%40");
  return assertFuzzProperty(
    2000,
    fc.constantFrom("", "https://", "ssh://", "https://u:sesame@"),
    rest,
    (start, rest) => {
      const remote = suppressWikiError(() => parseRemote(start + rest));
      if (!remote) return;
      assert.doesNotMatch(remote.url, /^-|^[\w+.-]+::|sesame|\p{Cc}/u);
      assert.doesNotMatch(remote.branch ?? "", /^-|\s/);
    },
  );
});
