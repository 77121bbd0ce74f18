import assert from "node:assert/strict";
import { createHistoryRepository, createRetryFunction, formatChanges } from "./history_repository.ts";

const OTHER_FUNCTION = "export function parsePort(text) {\n  return Number(text);\n}\n";

/** By file name, source text with the placeholders NAME, LIMIT, OTHER and COMMENT. */
const TEMPLATES = {
  "pool.ts":
    "class Pool {\n  // COMMENT\n  NAME(count: number) {\n    return this.take(count, LIMIT);\n  }\n\n  size() {\n    return OTHER;\n  }\n}\n",
  "pool.jsx":
    "const Pool = {\n  // COMMENT\n  NAME(count) {\n    return <Take count={count} limit={LIMIT} />;\n  },\n  size() {\n    return OTHER;\n  },\n};\n",
  "pool.py":
    'class Pool:\n    def NAME(self, count):\n        """COMMENT"""\n        return self.take(count, LIMIT)\n\n    def size(self):\n        return OTHER\n',
  "pool.go":
    "package pool\n\n// COMMENT\nfunc (p *Pool) NAME(count int) int {\n\treturn p.take(count, LIMIT)\n}\n\nfunc size() int {\n\treturn OTHER\n}\n",
  "pool.rs":
    "impl Pool {\n    /// COMMENT\n    fn NAME(&self, count: u32) -> u32 {\n        self.take(count, LIMIT)\n    }\n\n    fn size() -> u32 {\n        OTHER\n    }\n}\n",
  "Pool.java":
    "class Pool {\n  /** COMMENT */\n  int NAME(int count) {\n    return take(count, LIMIT);\n  }\n\n  int size() {\n    return OTHER;\n  }\n}\n",
  "Pool.cs":
    "class Pool\n{\n    // COMMENT\n    int NAME(int count)\n    {\n        return Take(count, LIMIT);\n    }\n\n    int Size() => OTHER;\n}\n",
  "pool.cpp":
    "// COMMENT\nint\nPool::NAME(int count)\n{\n  return take(count, LIMIT);\n}\n\nint size() {\n  return OTHER;\n}\n",
  "pool.rb":
    "class Pool\n  # COMMENT\n  def NAME(count)\n    take(count, LIMIT)\n  end\n\n  def size\n    OTHER\n  end\nend\n",
  "pool.php":
    "<?php\nclass Pool {\n  // COMMENT\n  function NAME($count) {\n    return take($count, LIMIT);\n  }\n\n  function size() {\n    return OTHER;\n  }\n}\n",
};

Deno.test("a symbol's history has only its own changes, in each language", async (context) => {
  const renderFiles = (values, directory = "", transform = (text) => text) =>
    Object.fromEntries(
      Object.entries(TEMPLATES).map(([name, template]) => [
        directory + name,
        transform(template.replace(/NAME|LIMIT|OTHER|COMMENT/g, (placeholder) => values[placeholder])),
      ]),
    );
  const values = { NAME: "get", LIMIT: 1, OTHER: 1, COMMENT: "Old." };
  const reformat = (text) => text.replace(/^[ \t]+/gm, "$&$&").replace(", ", " ,  ");
  using repository = createHistoryRepository({
    add: renderFiles(values),
    limit: renderFiles(Object.assign(values, { LIMIT: 2 })),
    neighbour: renderFiles(Object.assign(values, { OTHER: 2 })),
    comment: renderFiles(Object.assign(values, { COMMENT: "New." })),
    rename: renderFiles(Object.assign(values, { NAME: "acquire" })),
    format: renderFiles(values, "", reformat),
    move: { ...renderFiles(values, "", () => null), ...renderFiles(values, "net/", reformat) },
  });
  for (const name of Object.keys(TEMPLATES)) {
    await context.step(name, async () => {
      assert.deepEqual(await repository.listChanges(`net/${name}#acquire`), [
        "move: moved",
        "rename: renamed",
        "limit: modified",
        "add: introduced",
      ]);
    });
  }
});

Deno.test("private and generator methods have only their own changes", async (context) => {
  const formatClass = (limit, step) =>
    `class Pool {\n  #size = 0\n  #take() {\n    return ${limit};\n  }\n\n  *list() {\n    yield ${step};\n  }\n}\n`;
  using repository = createHistoryRepository({
    add: { "a.ts": formatClass(1, 1) },
    limit: { "a.ts": formatClass(2, 1) },
    step: { "a.ts": formatClass(2, 2) },
  });
  for (const [line, subject] of [[4, "limit"], [8, "step"]]) {
    await context.step(`at line ${line}`, async () => {
      assert.deepEqual(await repository.listChanges(`a.ts:${line}`), [`${subject}: modified`, "add: introduced"]);
    });
  }
});

Deno.test("a function is followed into an existing file, although the commit also edits it", async () => {
  using repository = createHistoryRepository({
    add: { "a.ts": createRetryFunction() + "export const a = 1;\n", "b.ts": OTHER_FUNCTION },
    move: { "a.ts": "export const a = 1;\n", "b.ts": OTHER_FUNCTION + createRetryFunction({ attempts: 5 }) },
  });
  const history = await repository.getHistory("b.ts#retry");
  assert.deepEqual(formatChanges(history), ["move: modified", "add: introduced"]);
  assert.equal(history.commits[0].from, "a.ts#retry");
});

Deno.test("a function is followed through a commit that also edits 500 files with more similar names", async () => {
  const createNeighbors = (value) =>
    Object.fromEntries(Array.from({ length: 500 }, (_, index) => [`b${index}.ts`, `export const b = ${value};\n`]));
  using repository = createHistoryRepository({
    add: { ...createNeighbors(1), "unrelated_name.ts": createRetryFunction() + OTHER_FUNCTION },
    move: { ...createNeighbors(2), "unrelated_name.ts": OTHER_FUNCTION, "b.ts": createRetryFunction() },
  });
  assert.deepEqual(formatChanges(await repository.getHistory("b.ts#retry")), ["move: moved", "add: introduced"]);
});

Deno.test("a function is followed through a new name and signature in one commit", async () => {
  using repository = createHistoryRepository({
    add: { "a.ts": createRetryFunction() },
    rename: { "a.ts": createRetryFunction({ name: "repeat", parameters: "task, signal" }) },
  });
  assert.deepEqual(await repository.listChanges("a.ts#repeat"), ["rename: renamed", "add: introduced"]);
});

Deno.test("a method is followed through the rename of its class", async () => {
  const createClass = (name) => ({ "a.py": `class ${name}:\n    def size(self):\n        return 1\n` });
  using repository = createHistoryRepository({ add: createClass("Pool"), rename: createClass("Queue") });
  assert.deepEqual(await repository.listChanges("a.py#Queue.size"), ["rename: moved", "add: introduced"]);
});

Deno.test("a copy of code that still exists is new", async () => {
  using repository = createHistoryRepository({
    add: { "a.ts": createRetryFunction() },
    copy: { "a.ts": createRetryFunction({ delay: 5 }), "b.ts": createRetryFunction() },
  });
  assert.deepEqual(await repository.listChanges("b.ts#retry"), ["copy: introduced"]);
});

Deno.test("a function that takes the place of an unrelated one is new", async () => {
  using repository = createHistoryRepository({
    add: { "a.ts": OTHER_FUNCTION },
    replace: { "a.ts": createRetryFunction() },
  });
  assert.deepEqual(await repository.listChanges("a.ts#retry"), ["replace: introduced"]);
});

Deno.test("a function that takes over another's name keeps its own history", async () => {
  const stub = "export function retry(task) {\n  throw new TypeError();\n}\n";
  using repository = createHistoryRepository({
    stub: { "a.ts": stub },
    add: { "a.ts": stub + createRetryFunction({ name: "retryDraft" }) },
    rename: { "a.ts": createRetryFunction() },
  });
  assert.deepEqual(await repository.listChanges("a.ts#retry"), ["rename: renamed", "add: introduced"]);
});

Deno.test("a change to a decorator is a change to the function", async () => {
  const body = "def load():\n    return 1\n";
  using repository = createHistoryRepository({
    add: { "a.py": `@cache(\n    size=1,\n)\n# Note.\n${body}` },
    size: { "a.py": `@cache(\n    size=2,\n)\n# Note.\n${body}` },
    remove: { "a.py": body },
  });
  assert.deepEqual(await repository.listChanges("a.py#load"), [
    "remove: modified",
    "size: modified",
    "add: introduced",
  ]);
});

Deno.test("identical methods of two classes have separate histories", async () => {
  const createClass = (name, value) => `class ${name}:\n    def size(self):\n        return ${value}\n`;
  using repository = createHistoryRepository({
    add: { "a.py": createClass("A", 1) + createClass("B", 2) },
    edit: { "a.py": createClass("A", 1) + createClass("B", 1) },
  });
  assert.deepEqual(await repository.listChanges("a.py#A.size"), ["add: introduced"]);
  assert.deepEqual(await repository.listChanges("a.py#B.size"), ["edit: modified", "add: introduced"]);
});

Deno.test("a version with a syntax error does not end the history", async () => {
  const broken = `const text = call(\`\n${createRetryFunction({ attempts: 4 })}`;
  using repository = createHistoryRepository({
    add: { "a.ts": createRetryFunction() },
    break: { "a.ts": broken.replace("  throw", "<<<<<<< ours\n  throw") },
    fix: { "a.ts": createRetryFunction({ attempts: 5 }) },
  });
  assert.deepEqual(await repository.listChanges("a.ts#retry"), ["fix: modified", "break: modified", "add: introduced"]);
});

Deno.test("overloads", async (context) => {
  const createClass = (...methods) => ({
    "A.java": `class A {\n${
      methods.map(([type, value]) => `  int get(${type} key) {\n    return ${value};\n  }\n`).join("")
    }}\n`,
  });
  using repository = createHistoryRepository({
    first: createClass(["int", 1]),
    second: createClass(["String", 1], ["int", 1]),
    "edit second": createClass(["String", 2], ["int", 1]),
    "widen first": createClass(["String", 2], ["long", 1]),
  });

  await context.step("a line selects one", async () => {
    assert.deepEqual(await repository.listChanges("A.java:3"), ["edit second: modified", "second: introduced"]);
    assert.deepEqual(await repository.listChanges("A.java:6"), ["widen first: modified", "first: introduced"]);
  });

  await context.step("the name selects all", async () => {
    const history = await repository.getHistory("A.java#get");
    assert.deepEqual(history.lines, [[2, 4], [5, 7]]);
    assert.deepEqual(history.commits.map(({ change }) => change), ["modified", "modified", "modified", "introduced"]);
  });
});

Deno.test("merges", async (context) => {
  /** Merges a branch that changes `delay` into one that changes `attempts`, with `mergedText` as the result. */
  function createMerge(mergedText, branchChanges = { side: { "a.ts": createRetryFunction({ delay: 200 }) } }) {
    const repository = createHistoryRepository({ add: { "a.ts": createRetryFunction() } });
    repository.git("switch", "-qc", "side");
    repository.commitAll(branchChanges);
    repository.git("switch", "-q", "main");
    repository.commitAll({ main: { "a.ts": createRetryFunction({ attempts: 5 }) } });
    repository.git("merge", "-q", "--no-commit", "side");
    repository.commitAll({ merge: mergedText ? { "a.ts": mergedText } : {} });
    return repository;
  }

  await context.step("a merged change is credited to its own commit", async () => {
    using repository = createMerge(undefined);
    const changes = await repository.listChanges("a.ts#retry");
    assert.deepEqual(
      [changes.slice(0, 2).sort(), changes.slice(2)],
      [["main: modified", "side: modified"], ["add: introduced"]],
    );
  });

  await context.step("a change made in the merge is credited to the merge", async () => {
    using repository = createMerge(createRetryFunction({ attempts: 5, delay: 200, parameters: "task, signal" }));
    const changes = await repository.listChanges("a.ts#retry");
    assert.deepEqual([changes[0], changes.length], ["merge: modified", 4]);
  });

  await context.step("a change that the merge discarded is left out", async () => {
    using repository = createMerge(createRetryFunction({ attempts: 5 }) + OTHER_FUNCTION);
    assert.deepEqual(await repository.listChanges("a.ts#retry"), ["main: modified", "add: introduced"]);
  });

  await context.step("a change is found on the branch that still had the old file name", async () => {
    using repository = createMerge(undefined, { move: { "a.ts": null, "b.ts": createRetryFunction() } });
    const changes = await repository.listChanges("b.ts#retry");
    assert.deepEqual(changes.sort(), ["add: introduced", "main: modified", "move: moved"]);
  });
});
