import assert from "node:assert/strict";
import * as fc from "fast-check";
import { mergeIndexPage } from "../../src/sync/merge_index.ts";
import { mergeLog } from "../../src/sync/merge_log.ts";

const formatEntry = (second) => `## [2027-01-02T12:00:${String(second).padStart(2, "0")}Z abc123] entry ${second}\n`;
const formatLog = (...seconds) => `# Log\n${seconds.map(formatEntry).join("")}`;

Deno.test("log entries merge in time order", () => {
  assert.equal(mergeLog(formatLog(9, 1), formatLog(9, 1, 2), formatLog(9, 1, 3)), formatLog(9, 1, 2, 3));
  assert.equal(mergeLog("", formatLog(2), formatLog(1)), formatLog(1, 2));
});

Deno.test("a log entry that one side deleted stays deleted", () => {
  assert.equal(mergeLog(formatLog(1, 2), formatLog(2, 3, 6), formatLog(1, 2, 4, 5, 7)), formatLog(2, 3, 4, 5, 6, 7));
  assert.equal(mergeLog(formatLog(1, 2), formatLog(1, 2, 3), "# Log\n"), formatLog(3));
});

Deno.test("log entries are matched regardless of their line endings", () => {
  assert.equal(mergeLog(formatLog(1).trimEnd(), formatLog(1, 3), formatLog(1, 2).trimEnd()), formatLog(1, 2, 3));
  const toCrlf = (text) => text.replaceAll("\n", "\r\n");
  assert.equal(mergeLog(formatLog(1), formatLog(1, 3), toCrlf(formatLog(1, 2))), toCrlf(formatLog(1, 2, 3)));
});

Deno.test("a log in another format retains both sides' additions", () => {
  const [base, a, b] = ["# Log\n", "\n## May 1\n\n**Source**: x\n", "\n## May 2\n\n**Source**: x\n"];
  assert.equal(mergeLog(base, base + b, base + a), base + a + b);
});

Deno.test("an index gets each heading once, with both sides' entries under it", () => {
  const cases = [
    ["\n## A\n\n- [[o]]\n", "\n## A\n\n- [[t]]\n", "\n## A\n\n- [[t]]\n- [[o]]\n"],
    ["\n## B\n\n- [[o]]\n", "\n## A\n\n- [[t]]\n", "\n## A\n\n- [[t]]\n\n## B\n\n- [[o]]\n"],
    ["\n## B\n- [[o]]\n", "\n## B\n- [[t]]\n\n## C\n- [[u]]\n", "\n## B\n- [[t]]\n- [[o]]\n\n## C\n- [[u]]\n"],
    ["- [[same]]\n- [[o]]\n", "- [[same]]\n", "- [[same]]\n- [[o]]\n"],
    ["\n- [[o]]\n", "\n- [[t]]\n", "\n- [[t]]\n- [[o]]\n"],
  ];
  for (const [ours, theirs, merged] of cases) {
    assert.equal(mergeIndexPage("# Index\n", `# Index\n${ours}`, `# Index\n${theirs}`), `# Index\n${merged}`);
  }
});

Deno.test("an index keeps valid front matter, its BOM and its line endings", () => {
  const formatIndex = (day, ...names) =>
    `\uFEFF---\r\nupdated: ${day}\r\n---\r\n${names.map((name) => `- [[${name}]]\r\n`).join("")}`;
  assert.equal(
    mergeIndexPage(formatIndex(1, "a"), formatIndex(2, "a", "o"), formatIndex(3, "t", "a")),
    formatIndex(3, "t", "a", "o"),
  );
});

Deno.test("both merges keep exactly what neither side deleted and what either added", async () => {
  const arbitraryItems = fc.shuffledSubarray([1, 2, 3, 4, 5, 6, 7, 8]);
  const formatIndex = (...items) => `# Index\n${items.map((item) => `- [[entry ${item}]]\n`).join("")}`;
  await fc.assert(
    fc.property(arbitraryItems, arbitraryItems, arbitraryItems, (base, ours, theirs) => {
      const expected = [...new Set([...ours, ...theirs])]
        .filter((item) => !base.includes(item) || (ours.includes(item) && theirs.includes(item))).sort();
      for (const [merge, text] of [[mergeLog, formatLog], [mergeIndexPage, formatIndex]]) {
        const merged = merge(text(...base), text(...ours), text(...theirs));
        assert.deepEqual([...merged.matchAll(/entry (\d)/g)].map(([, item]) => Number(item)).sort(), expected);
      }
    }),
    { seed: 7, numRuns: 500 },
  );
});

Deno.test("an index entry stays above a section that the other side appended", () => {
  const base = "## A\n- [[a]]\n";
  assert.equal(
    mergeIndexPage(base, `${base}- [[o]]\n`, `${base}\n## B\n- [[t]]\n`),
    `${base}- [[o]]\n\n## B\n- [[t]]\n`,
  );
});

Deno.test("an index entry added to a section that the other side removed keeps its heading", () => {
  const [retained, removed] = ["## A\n- [[a]]\n", "\n## B\n- [[b]]\n"];
  assert.equal(
    mergeIndexPage(retained + removed, `${retained}${removed}- [[o]]\n`, retained),
    `${retained}\n## B\n- [[o]]\n`,
  );
  assert.equal(
    mergeIndexPage(retained + removed, retained, `${retained}${removed}- [[t]]\n`),
    `${retained}\n## B\n- [[t]]\n`,
  );
});

Deno.test("an index entry follows its renamed heading", () => {
  assert.equal(
    mergeIndexPage("## A\n- [[a]]\n", "## A\n- [[a]]\n- [[o]]\n", "## A list\n- [[a]]\n"),
    "## A list\n- [[a]]\n- [[o]]\n",
  );
});

Deno.test("an index entry keeps a heading that the other side replaced", () => {
  assert.equal(
    mergeIndexPage("## A\n- [[a]]\n", "## A\n- [[a]]\n- [[o]]\n", "## Z\n- [[a]]\n"),
    "## A\n- [[o]]\n## Z\n- [[a]]\n",
  );
});

Deno.test("an index entry follows its moved section", () => {
  const [a, b] = ["## A\n- [[a]]\n", "## B\n- [[b]]\n- [[c]]\n"];
  assert.equal(mergeIndexPage(a + b, `${a}- [[o]]\n${b}`, b + a), `${b}${a}- [[o]]\n`);
});

Deno.test("lines that both sides added to one log entry stay under its heading", () => {
  const base = `${formatLog(1)}first\n`;
  assert.equal(
    mergeLog(base, `${base}ours\n`, `${base}theirs\n${formatEntry(2)}`),
    `${base}theirs\nours\n${formatEntry(2)}`,
  );
});

Deno.test("a line added to a log in another format stays under a heading that the other side removed", () => {
  const [retained, removed] = ["## May 1\n- a\n", "## May 2\n- b\n"];
  assert.equal(mergeLog(retained + removed, `${retained}${removed}- c\n`, retained), `${retained}## May 2\n- c\n`);
});

Deno.test("each new index entry is under the heading that its side put it under", async () => {
  const sections = fc.shuffledSubarray(["A", "B", "C", "D"]);
  const arbitrarySide = sections.chain((names) => fc.tuple(fc.constant(names), fc.subarray(names)));
  const formatIndex = (names, extended = [], author = "") =>
    names.map((name) =>
      `## ${name}\n\n- [[${name} base]]\n${extended.includes(name) ? `- [[${name} ${author}]]\n` : ""}`
    ).join("\n");
  await fc.assert(
    fc.property(sections, arbitrarySide, arbitrarySide, (base, ours, theirs) => {
      const merged = mergeIndexPage(formatIndex(base), formatIndex(...ours, "ours"), formatIndex(...theirs, "theirs"));
      const actual = merged.split(/^## /m).flatMap((section) =>
        section.match(/\w (?:ours|theirs)/g)?.map((name) => `${section[0]}: ${name}`) ?? []
      );
      const expected = [
        ...ours[1].map((name) => `${name}: ${name} ours`),
        ...theirs[1].map((name) => `${name}: ${name} theirs`),
      ];
      assert.deepEqual(actual.sort(), expected.sort(), merged);
    }),
    { seed: 7, numRuns: 500 },
  );
});
