import assert from "node:assert/strict";
import { LANGUAGE_SAMPLES } from "./language_samples.ts";
import { createCodeRepository } from "./repository.ts";

function applyEdits(text, pairs) {
  for (let index = 0; index < pairs.length; index += 2) {
    assert.ok(text.includes(pairs[index]), `the sample has no ${pairs[index]}`);
    text = text.replaceAll(pairs[index], () => pairs[index + 1]);
  }
  return text;
}

for (const { file, header = "", symbol, comment, otherCode, code, cosmeticEdits, semanticEdits } of LANGUAGE_SAMPLES) {
  Deno.test(`${file}: only a semantic edit changes a citation`, async (test) => {
    const buildFileText = (body) => `${header}${body}\n${otherCode}`;
    const text = buildFileText(code);
    using repo = createCodeRepository({ [file]: text });
    const firstLine = header.split("\n").length;
    const anchors = [`${file}#${symbol}`, `${file}:${firstLine}-${firstLine + code.split("\n").length - 2}`, file];
    const [bySymbol, byLines, byFile] = await Promise.all(anchors.map(repo.pin));
    const runStep = (name, changes, expected) =>
      test.step(name, async () => {
        repo.write(changes);
        for (const [entry, state, movedTo] of expected) {
          const result = await repo.check(entry);
          assert.match(result.state, new RegExp(`^(${state})$`), entry);
          if (movedTo) assert.equal(result.movedTo, movedTo);
        }
      });
    const unchangedStates = [[bySymbol, "fresh"], [byLines, "fresh|moved"], [byFile, "fresh"]];
    const changedStates = [[bySymbol, "changed"], [byLines, "changed"], [byFile, "changed"]];

    for (const [name, pairs] of Object.entries(cosmeticEdits)) {
      await runStep(
        name,
        { [file]: buildFileText(applyEdits(code, pairs)) },
        name === "another member" ? unchangedStates.slice(0, 1) : unchangedStates,
      );
    }
    await runStep("CRLF and a BOM", { [file]: "\uFEFF" + text.replaceAll("\n", "\r\n") }, unchangedStates);
    await runStep("line shift", { [file]: buildFileText(`${comment}\n\n${code}`) }, [
      [bySymbol, "fresh"],
      [byLines, "moved"],
    ]);
    await runStep("change elsewhere", { [file]: header + code + applyEdits(otherCode, ["1", "2"]) }, [
      [bySymbol, "fresh"],
      [byLines, "fresh"],
      [byFile, "changed"],
    ]);

    const commonEdits = { value: ["10", "11"], "space in a string": ["a b", "a  b"], "parse error": ["10", "10 ) ("] };
    for (const [name, pairs] of Object.entries({ ...commonEdits, ...semanticEdits })) {
      await runStep(`semantic edit: ${name}`, { [file]: buildFileText(applyEdits(code, pairs)) }, changedStates);
    }
    await runStep("deleted", { [file]: header + otherCode }, [[bySymbol, "missing"], [byLines, "missing"]]);

    const target = `lib/new_${file}`;
    const movedStates = [
      [bySymbol, "moved", `${target}#${symbol}`],
      [byLines, "moved", byLines.replace(file, target).split(" ")[0]],
    ];
    await runStep("moved to another file", { [file]: `${header}\n${otherCode}`, [target]: header + code }, movedStates);
    await runStep("renamed file", { [file]: null, [target]: text }, [...movedStates, [byFile, "moved", target]]);
    await runStep("moved and changed", { [target]: buildFileText(applyEdits(code, commonEdits.value)) }, [
      [bySymbol, "changed", `${target}#${symbol}`],
      [byLines, "changed|missing"],
      [byFile, "changed|missing"],
    ]);
  });
}

// Pins are stored in users' pages, so a new rule or grammar version must not change a fingerprint.
Deno.test("fingerprints equal those of released versions", async () => {
  using repo = createCodeRepository(
    Object.fromEntries(LANGUAGE_SAMPLES.map(({ file, header = "", code }) => [file, header + code])),
  );
  const pins = await Promise.all(
    LANGUAGE_SAMPLES.map(({ file, symbol }) => repo.checkout.pinAnchor(`${file}#${symbol}`)),
  );
  assert.deepEqual(Object.fromEntries(pins.map(({ path, pin }) => [path, pin.split(".")[0]])), {
    "a.js": "c4cbb6694d50",
    "b.ts": "c4cbb6694d50",
    "a.ts": "81f093c1cfed",
    "a.tsx": "5b1df80be0af",
    "a.py": "05e4475056f8",
    "a.go": "c53561d247a9",
    "a.rs": "d67c845f23bf",
    "A.java": "018fcebbea24",
    "A.cs": "658a5d7abe26",
    "a.c": "c51ac9320c9c",
    "a.cpp": "85fe4dec868a",
    "a.h": "c693e642cc86",
    "a.rb": "4a85cc1c096e",
    "a.php": "48de116f2a6c",
    "a.kt": "63dcc1765baf",
  });
});

Deno.test("an SQL symbol covers its whole statement regardless of indentation", async () => {
  const text = [
    "CREATE TABLE IF NOT EXISTS app.users\n(\nid int,\nname one\n);\nINSERT INTO users VALUES (other);",
    'CREATE OR REPLACE VIEW "adults" AS\nSELECT id\nFROM users -- all of them;\nWHERE two;',
    "CREATE FUNCTION app.touch() RETURNS trigger AS $$\nBEGIN\nPERFORM 1;\nCREATE TEMP TABLE t ();\nRETURN three;\nEND;\n$$;",
    "CREATE TABLE app.last (other int);\n",
  ].join("\n\n");
  using repo = createCodeRepository({ "a.sql": text });
  const pins = await Promise.all(["users", "adults", "touch"].map((name) => repo.pin(`a.sql#${name}`)));
  for (const [changedIndex, word] of ["one", "two", "three", "other"].entries()) {
    repo.write({ "a.sql": text.replaceAll(word, "new") });
    for (const [index, pin] of pins.entries()) {
      assert.equal((await repo.check(pin)).state, index === changedIndex ? "changed" : "fresh", `${pin} after ${word}`);
    }
  }
});

Deno.test("a block in braces includes unindented lines", async () => {
  const text = "deploy() {\n  cat <<EOF\nto ${HOST}\nEOF\n  echo one\n}\n\nother() {\n  echo two\n}\n";
  using repo = createCodeRepository({ "a.sh": text });
  const pin = await repo.pin("a.sh#deploy");
  for (const [word, state] of [["one", "changed"], ["two", "fresh"]]) {
    repo.write({ "a.sh": text.replace(word, "new") });
    assert.equal((await repo.check(pin)).state, state);
  }
});

const GO_CODE = `package list

type List[E any] struct{}

func (l *List[E]) Map[S ~[]T, T any](f func(E) T) S { return nil }

func Size() int { return 1 }
`;

/** Syntax that is newer than the grammars: [anchor, text, edits that change the symbol, edits that do not] */
const NEW_SYNTAX_CASES = [
  [
    "a.go#List.Map",
    GO_CODE,
    [["T any]", "T comparable]"], ["l *List", "l List"], ["nil", "S{}"]],
    [["[S ~[]T, T any]", "[\n\tS ~[]T,\n\tT any,\n]"], ["(l *List[E])", "( l * List[E] )"], ["return 1", "return 2"]],
  ],
  ["a.go#Size", GO_CODE, [["return 1", "return 2"]], [["nil", "S{}"]]],
  [
    "a.cpp#half",
    "int half(int n) pre(n > 1) { return n / 2; }\nint one() { return 1; }\n",
    [["n > 1", "n > 0"], ["n / 2", "n / 3"]],
    [["return 1", "return 2"]],
  ],
  [
    "a.cpp#first",
    "template <class... T> auto first(T... t) pre(sizeof...(T) > 1) { return t...[0]; }\n",
    [["> 1", "> 2"], ["[0]", "[1]"]],
    [],
  ],
  [
    "a.cpp#half",
    "int half(int n)\n  pre(n > 1)\n  post(r: r > 0)\n{\n  return n / 2;\n}\nint one() { return 1; }\n",
    [["r > 0", "r > 1"], ["n / 2", "n / 3"]],
    [["return 1", "return 2"]],
  ],
  ["a.py#flat", "lazy import json\n\ndef flat(xs):\n    return [*x for x in xs]\n", [["[*x", "[x"]], [["lazy ", ""]]],
  ["A.java#A.A", "import module java.base;\nclass A { A(int n) { check(n); this(); } }\n", [["check", "test"]], []],
];

Deno.test("a symbol that uses syntax newer than its grammar is checked correctly", async (test) => {
  using repo = createCodeRepository({});
  for (const [anchor, text, changes, unrelatedEdits] of NEW_SYNTAX_CASES) {
    await test.step(anchor, async () => {
      const [file] = anchor.split("#");
      repo.write({ [file]: text });
      const entry = await repo.pin(anchor);
      for (const [state, edits] of Object.entries({ changed: changes, fresh: unrelatedEdits })) {
        for (const [from, to] of edits) {
          assert.ok(text.includes(from), from);
          repo.write({ [file]: text.replace(from, to) });
          assert.equal((await repo.check(entry)).state, state, `${from} to ${to}`);
        }
      }
    });
  }
});
