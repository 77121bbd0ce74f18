import assert from "node:assert/strict";
import * as fc from "fast-check";
import { mergeTexts } from "../../src/diff/mod.ts";
import { applyEdit, parsePage, readFrontMatter, setFrontMatterKey } from "../../src/markdown/mod.ts";

const wrapInvalidLines = (lines) => `---\ntags: [a]\n${lines}\ncode:\n  - src/a.ts\n---\nbody`;
const TOML_PAGE = '+++\ntitle = "Cold starts" # short\n# draft note\n\n[extra]\nversion = 1.10\n+++\nbody\n';

for (
  const [description, lines, expectedMessage] of [
    ["an unquoted colon", "title: Cache: why", /line 3.*"title" is ignored; write title: "Cache: why"$/],
    ["a repeated key", "tags: [b]", /line 3: the repeated key "tags" is ignored; merge it into line 2$/],
    ["an unclosed quote", 'title: "Cache', /line 3.*"title" is ignored; close the " quote$/],
    ["an unclosed list", "aliases: [a, b", /line 3.*"aliases" is ignored; close the \[$/],
    ["a reserved character", "owner: @ann", /line 3.*write owner: "@ann"$/],
    ["a missing space", "kind:decision", /line 3: the line has no key.*write kind: "decision"$/],
    [
      "a list that wraps without indentation",
      'aliases: ["a",\n"b"]',
      /line 4.*"aliases" is ignored; indent this line$/,
    ],
    ["a tab", "aliases:\n\t- a", /line 4.*indent with spaces/],
    ["an unknown alias", "files: *.ts", /line 3.*write files: "\*.ts"$/],
    ["a row of wikilinks", "up: [[a]], [[b]]", /line 3.*write up: \["\[\[a\]\]","\[\[b\]\]"\]$/],
    ["a recursive alias", "loop: &x [*x]", /line 3.*"loop" is ignored/],
  ]
) {
  Deno.test(`front matter with ${description} keeps its other keys and names the fix`, () => {
    for (const lineEnding of ["\n", "\r\n", "\r"]) {
      const { data, problems } = readFrontMatter(wrapInvalidLines(lines).replaceAll("\n", lineEnding));
      assert.deepEqual([data, problems.length], [{ tags: ["a"], code: ["src/a.ts"] }, 1]);
      assert.match(problems[0].message, expectedMessage);
    }
  });
}

Deno.test("an invalid first line does not turn front matter into body text", () => {
  assert.deepEqual(parsePage("---\ntitle:Cache\ntags: [a]\n---\n").tags, ["a"]);
});

Deno.test("recovery stops after twenty errors", () => {
  const { data, problems } = readFrontMatter(`---\nkind: a\n${"x: y: z\n".repeat(5000)}---\n`);
  assert.deepEqual([data, problems.length], [{ kind: "a" }, 21]);
  assert.match(problems[20].message, /ignored from line 23/);
});

Deno.test("YAML aliases and merge keys are resolved", () => {
  const { data } = readFrontMatter("---\ntags: &t [a]\nalso: *t\nbase: &b {x: 1}\nmore: {<<: *b, y: 2}\n---\n");
  assert.deepEqual([data.also, data.more], [["a"], { x: "1", y: "2" }]);
});

Deno.test("aliases that expand past the size limit are ignored", () => {
  const levels = Array.from({ length: 9 }, (_, level) => `k${level + 1}: &k${level + 1} [${`*k${level},`.repeat(10)}]`);
  const { data, problems } = readFrontMatter(`---\nk0: &k0 x\n${levels.join("\n")}\ntitle: T\n---\n`);
  assert.equal(data.title, "T");
  assert.ok(JSON.stringify(data).length < 2_000_000);
  assert.match(problems[0].message, /aliases expand to over/);
});

Deno.test("TOML front matter is read with its scalars as written", () => {
  const page = parsePage(TOML_PAGE);
  assert.deepEqual([page.frontMatter, page.headings], [{ title: "Cold starts", extra: { version: "1.10" } }, []]);
});

Deno.test("an invalid TOML line costs one key", () => {
  const { data, problems } = readFrontMatter('+++\ntitle = Cold starts\ntags = [\n  "a",\n]\n+++\n');
  assert.deepEqual(data, { tags: ["a"] });
  assert.match(problems[0].message, /TOML at line 2.*write title = "Cold starts"$/);
});

Deno.test("a TOML key named __proto__ is an ordinary key", () => {
  assert.deepEqual(Object.keys(readFrontMatter("+++\n[__proto__]\npolluted = 1\n+++\n").data), ["__proto__"]);
  assert.equal({}.polluted, undefined);
});

Deno.test("a new TOML key is written before the first table", () => {
  assert.equal(
    setFrontMatterKey(TOML_PAGE, "code", ["src/a.ts#f"]),
    TOML_PAGE.replace("# draft", 'code = ["src/a.ts#f"]\n# draft'),
  );
});

Deno.test("setting a TOML key keeps its comment", () => {
  assert.equal(
    applyEdit(TOML_PAGE, { op: "set", key: "title", content: "Warm" }),
    TOML_PAGE.replace("Cold starts", "Warm"),
  );
});

Deno.test("a key can be set beside an invalid one", () => {
  assert.equal(setFrontMatterKey("---\ntitle: Fix: x\n---\n", "a", "b"), "---\ntitle: Fix: x\na: b\n---\n");
});

Deno.test("a set edit repairs an invalid key", () => {
  const text = applyEdit("---\ntitle: Fix: x\n---\n", { op: "set", key: "title", content: "Fix: x" });
  assert.equal(parsePage(text).title, "Fix: x");
});

Deno.test("a computed value never replaces an invalid entry", () => {
  assert.throws(() => setFrontMatterKey("---\ncode: [a.ts, b.ts\n---\n", "code", ["c.ts"]), /close the \[/);
});

Deno.test("TOML front matter merges by key", () => {
  const formatPage = (lines) => `+++\n${lines}\n+++\nbody\n`;
  const versions = ['tags = ["a"]', 'tags = ["a", "b"]\n[extra]\nx = 1', 'tags = ["c", "a"]\nkind = "note"'];
  assert.deepEqual(mergeTexts(...versions.map(formatPage)), {
    text: formatPage('tags = ["c", "a", "b"]\nkind = "note"\n[extra]\nx = 1'),
  });
});

Deno.test("two values for one TOML key conflict", () => {
  assert.ok(mergeTexts(...["1", "2", "3"].map((value) => `+++\nweight = ${value}\n+++\n`)).conflicts);
});

Deno.test("any invalid entry leaves the keys before it intact", () => {
  const value = fc.string({ unit: fc.constantFrom(..."a :=#'\"[]{}&*!|>@,\t\\".split("")), maxLength: 12 });
  fc.assert(
    fc.property(value, fc.constantFrom(["---", ": "], ["+++", " = "]), (value, [delimiter, separator]) => {
      const text =
        `${delimiter}\nfirst${separator}"1"\nmiddle${separator}${value}\nlast${separator}"2"\n${delimiter}\n`;
      assert.equal(readFrontMatter(text).data.first, "1");
    }),
    { seed: 1, numRuns: 1000 },
  );
});
