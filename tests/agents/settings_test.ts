import assert from "node:assert/strict";
import * as fc from "fast-check";
import { JsonSettings, listJsonComments } from "../../src/agents/json_settings.ts";
import { formatShellCommand } from "../../src/agents/settings_entries.ts";
import { TomlSettings } from "../../src/agents/toml_settings.ts";
import { runInShell } from "./agent_project.ts";

const arbitraryTrivia = fc.constantFrom(
  "",
  " ",
  "\n",
  "\n  ",
  "\r\n\t",
  "  \n\n",
  " // a, } note\n",
  "/* ] */",
  "\n/* b */ ",
);
const arbitraryContainer = (item, open, close) =>
  fc.tuple(item, fc.array(arbitraryTrivia, { minLength: 8, maxLength: 8 }), fc.boolean()).map((
    [items, trivia, hasTrailingComma],
  ) =>
    open + items.map((text, index) => trivia[index] + text + trivia[index + 3]).join(",") +
    (hasTrailingComma && items.length ? "," : "") + trivia[7] + close
  );
const arbitraryObject = (members) =>
  arbitraryContainer(
    fc.record(members, { requiredKeys: [] }).map((value) =>
      Object.entries(value).map(([key, text]) => `"${key}": ${text}`)
    ),
    "{",
    "}",
  );
const arbitraryScalar = fc.constantFrom("1.50", '"// no comment"', "null");
const arbitraryArray = arbitraryContainer(fc.array(arbitraryScalar, { maxLength: 3 }), "[", "]");
const arbitraryDocument = arbitraryObject({
  other: arbitraryScalar,
  hooks: arbitraryObject({ Start: arbitraryArray, Stop: arbitraryArray }),
  servers: arbitraryObject({ a: arbitraryScalar }),
});

Deno.test("adding and deleting an entry round-trips JSON of any layout", async () => {
  await fc.assert(
    fc.property(arbitraryDocument, (text) => {
      const settings = new JsonSettings(text, {});
      const before = settings.get([]);
      const index = before.hooks?.Start?.length ?? 0;
      settings.set(["servers", "ours", "args"], ["x"]);
      settings.append(["hooks", "Start"], { command: "y" });
      assert.deepEqual(settings.get([]), {
        ...before,
        servers: { ...before.servers, ours: { args: ["x"] } },
        hooks: { ...before.hooks, Start: [...before.hooks?.Start ?? [], { command: "y" }] },
      });
      assert.deepEqual(listJsonComments(settings.text), listJsonComments(text));
      settings.delete(["servers", "ours"]);
      settings.delete(["hooks", "Start", index]);
      if (Object.keys(before).length) assert.equal(settings.text, text);
      assert.deepEqual(settings.get([]), before);
    }),
    { seed: 1, numRuns: 1500 },
  );
});

Deno.test("deleting a JSON member at any position preserves the rest of the file", async () => {
  await fc.assert(
    fc.property(
      arbitraryObject({ a: arbitraryScalar, b: arbitraryScalar, c: arbitraryScalar }),
      fc.constantFrom("a", "b", "c"),
      (text, key) => {
        const settings = new JsonSettings(text, {});
        const { [key]: value, ...others } = settings.get([]);
        fc.pre(value !== undefined);
        settings.delete([key]);
        assert.deepEqual([settings.get([]), listJsonComments(settings.text)], [others, listJsonComments(text)]);
      },
    ),
    { seed: 2, numRuns: 1500 },
  );
});

Deno.test("a JSON entry is added to the last duplicate key in the file's own formatting", () => {
  const settings = new JsonSettings('{\r\n\t"s": {},\r\n\t"s": {\r\n\t\t"a": 1 // one\r\n\t}\r\n}', {});
  settings.set(["s", "b"], [2]);
  assert.equal(
    settings.text,
    '{\r\n\t"s": {},\r\n\t"s": {\r\n\t\t"a": 1, // one\r\n\t\t"b": [\r\n\t\t\t2\r\n\t\t]\r\n\t}\r\n}',
  );
});

Deno.test("adding and deleting a table with arbitrary strings round-trips TOML", async () => {
  const lines = fc.subarray(["# top", 'a = """\n[s.ours]\n"""', "", "[s.other]  ", "b = [\n  1, # one\n]", "# end"]);
  const file = fc.tuple(lines, fc.constantFrom("\n", "\r\n"), fc.constantFrom("", "\n", "\n\n"))
    .map(([lines, eol, end]) => (lines.join("\n") + end).replaceAll("\n", eol)).filter((text) => text.trim() !== "");
  await fc.assert(
    fc.property(file, fc.array(fc.string({ unit: "binary-ascii" })), (text, args) => {
      const settings = new TomlSettings(text);
      settings.set(["s", "ours", "args"], ["old"]);
      settings.set(["s", "ours", "args"], args);
      assert.deepEqual(settings.get(["s", "ours"]), { args });
      settings.delete(["s", "ours"]);
      assert.equal(settings.text, text);
    }),
    { seed: 3, numRuns: 200 },
  );
});

Deno.test("a POSIX command line leaves nothing for a shell or a client to expand", async () => {
  const argv = ["a b", `it's "x"`, "$HOME", "${HOME}", "`id`", "$(id)", "a\\'b\\", "*", "~", "a\nb", "", "é;&|#!"];
  const commandLine = formatShellCommand(["printf", "%s\\0", ...argv]);
  assert.deepEqual((await runInShell(commandLine)).stdout.split("\0").slice(0, -1), argv);
  assert.doesNotMatch(commandLine, /\$[\w{]/);
});

Deno.test("a PowerShell command line escapes straight and typographic quotes", () => {
  assert.equal(
    formatShellCommand(["C:\\it's $x\\wiki.exe", "hook", "’"], "windows"),
    "& 'C:\\it''s $x\\wiki.exe' hook '’’'; exit 0",
  );
});

Deno.test("a portable command line written on Windows does not fail in sh", async () => {
  const commandLine = formatShellCommand(["wiki", "hook", "codex"], "windows");
  assert.equal((await runInShell(`PATH=; ${commandLine}`)).code, 0);
});

Deno.test("an edit inside a one-line JSON object stays on that line", () => {
  const settings = new JsonSettings('{"servers": {}, "other": {"args": ["a"]}}', {});
  settings.set(["other", "args"], ["b", "c"]);
  settings.set(["servers", "wiki", "args"], ["d"]);
  assert.equal(settings.text, '{"servers": {"wiki": {"args":["d"]}}, "other": {"args": ["b","c"]}}');
});
