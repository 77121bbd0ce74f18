import assert from "node:assert/strict";
import { join } from "node:path";
import { Checkout } from "../../src/citations/checkout.ts";
import { parseCitation } from "../../src/citations/mod.ts";
import { findGitRoot, findMainRepositoryPath } from "../../src/git/mod.ts";
import { createCodeRepository } from "./repository.ts";

const POOL_CODE = `// The pool.
export class Pool {
  acquire() {
    return this.free.pop();
  }
  close() {}
}
class Queue {
  close() {}
}
`;
const EDITED_CODE = POOL_CODE.replace("pop", "shift");

Deno.test("a pin has the symbol's qualified name", async () => {
  using repo = createCodeRepository({ "src/pool.ts": POOL_CODE });
  assert.match(await repo.pin("src/pool.ts#acquire"), /^src\/pool.ts#Pool.acquire @/);
});

Deno.test("an absolute anchor is pinned relative to the checkout", async () => {
  using repo = createCodeRepository({ "src/pool.ts": POOL_CODE });
  assert.equal(await repo.pin(join(repo.root, "src/pool.ts#acquire")), await repo.pin("src/pool.ts#acquire"));
});

Deno.test("a directory or glob gets no pin", async () => {
  using repo = createCodeRepository({ "src/pool.ts": POOL_CODE });
  assert.deepEqual([await repo.pin("src"), await repo.pin("**/*.ts")], ["src/", "./**/*.ts"]);
});

Deno.test("an anchor that cannot be pinned is rejected with candidates", async () => {
  using repo = createCodeRepository({ "src/pool.ts": POOL_CODE });
  for (
    const [anchor, code, candidates] of [
      ["src/pool.ts#close", "ambiguous", ["src/pool.ts#Pool.close", "src/pool.ts#Queue.close"]],
      ["src/pool.ts#Pool.aquire", "not_found", ["src/pool.ts#Pool.acquire"]],
      ["pool.ts#Pool", "not_found", ["src/pool.ts#Pool"]],
      ["src/pool.ts:10-11", "not_found", []],
      ["src/*.go", "not_found", []],
    ]
  ) await assert.rejects(repo.pin(anchor), { code, details: { candidates } });
});

Deno.test("a diff contains only the cited code at its file's line numbers", async () => {
  using repo = createCodeRepository({ "pool.ts": POOL_CODE });
  for (const anchor of ["pool.ts#Pool.acquire", "pool.ts#L3-L5"]) {
    repo.write({ "pool.ts": POOL_CODE });
    const entry = await repo.pin(anchor);
    repo.write({ "pool.ts": "\n\n" + EDITED_CODE.replace("Queue", "Line") });
    const { diff } = await repo.check(entry, { withDiff: true });
    const hunk =
      "@@ -3,3 +5,3 @@\n   acquire() {\n-    return this.free.pop();\n+    return this.free.shift();\n   }\n";
    assert.equal(diff.slice(diff.indexOf("@@")), hunk);
    const shifted = anchor.endsWith("L5") && { movedTo: "pool.ts#L5-L7" };
    assert.deepEqual(await repo.check(entry), { anchor, state: "changed", ...shifted });
  }
});

Deno.test("code pinned in an uncommitted version has a diff once a version with that code is committed", async () => {
  using repo = createCodeRepository({ "readme": "x" });
  repo.write({ "pool.ts": POOL_CODE + "draft();" });
  const entry = await repo.pin("pool.ts#acquire");
  repo.write({ "pool.ts": EDITED_CODE + "\n" });
  assert.deepEqual(await repo.check(entry, { withDiff: true }), { anchor: "pool.ts#Pool.acquire", state: "changed" });
  repo.commit({ "pool.ts": POOL_CODE });
  repo.commit({ "pool.ts": EDITED_CODE });
  assert.match((await repo.check(entry, { withDiff: true })).diff, /^-.*pop/m);
});

Deno.test("a duplicate of the cited code does not hide its change or removal", async () => {
  using repo = createCodeRepository({ "pool.ts": POOL_CODE, "copy.ts": POOL_CODE });
  const [method, line, wholeFile] = await Promise.all(["pool.ts#Pool.close", "pool.ts:6", "pool.ts"].map(repo.pin));
  repo.write({ "pool.ts": POOL_CODE.replace("close() {}", "close() { stop(); }") });
  assert.equal((await repo.check(line)).state, "changed");
  repo.write({ "pool.ts": POOL_CODE.replace("  close() {}\n", "") });
  assert.deepEqual([(await repo.check(method)).state, (await repo.check(line)).state], ["missing", "missing"]);
  repo.write({ "pool.ts": null });
  assert.equal((await repo.check(wholeFile)).state, "missing");
});

Deno.test("cited lines that become part of a longer line have changed", async () => {
  using repo = createCodeRepository({ "a.js": "ready()\n" });
  const entry = await repo.pin("a.js:1");
  repo.write({ "a.js": "!ready()\n" });
  assert.equal((await repo.check(entry)).state, "changed");
});

Deno.test("lines that contain only a comment are compared as text", async () => {
  using repo = createCodeRepository({ "pool.ts": POOL_CODE });
  const entry = await repo.pin("pool.ts:1");
  repo.write({ "pool.ts": "\n" + EDITED_CODE });
  assert.equal((await repo.check(entry)).movedTo, "pool.ts#L2");
  repo.write({ "pool.ts": POOL_CODE.replace("The", "A") });
  assert.equal((await repo.check(entry)).state, "changed");
});

Deno.test("a method is tracked when its class is renamed", async () => {
  using repo = createCodeRepository({ "pool.ts": POOL_CODE });
  const method = await repo.pin("pool.ts#acquire");
  repo.write({ "pool.ts": POOL_CODE.replace("class Pool", "class Lake") });
  assert.equal((await repo.check(method)).movedTo, "pool.ts#Lake.acquire");
});

Deno.test("a file is tracked when it is renamed and edited", async () => {
  using repo = createCodeRepository({ "pool.ts": POOL_CODE });
  const wholeFile = await repo.pin("pool.ts");
  repo.commit({ "pool.ts": null, "lake.ts": EDITED_CODE });
  const { state, movedTo, diff } = await repo.check(wholeFile, { withDiff: true });
  assert.deepEqual([state, movedTo], ["changed", "lake.ts"]);
  assert.match(diff, /^\+.*shift/m);
});

Deno.test("an unpinned or manually edited entry is never wrongly fresh", async () => {
  using repo = createCodeRepository({ "src/pool.ts": POOL_CODE });
  const editedEntry = (await repo.pin("src/pool.ts#acquire")).replace("acquire", "close");
  const expectedStates = {
    [editedEntry]: "changed",
    "src/pool.ts#acquire": "unchecked",
    "src/pool.ts @damaged": "unchecked",
    "src/pool.ts#gone": "missing",
    "src/pool.ts:99": "missing",
    "src": "applies",
    "src/**": "applies",
    "lib/*.ts": "missing",
  };
  for (const [entry, state] of Object.entries(expectedStates)) {
    assert.equal((await repo.check(entry)).state, state, entry);
  }
});

Deno.test("an edit that preserves the size and the modification time is detected", async () => {
  using repo = createCodeRepository({ "a.txt": "one" });
  const file = join(repo.root, "a.txt");
  Deno.utimeSync(file, 1000, 1000);
  const entry = await repo.pin("a.txt");
  repo.write({ "a.txt": "two" });
  Deno.utimeSync(file, 1000, 1000);
  assert.equal((await repo.check(entry)).state, "changed");
});

Deno.test("a change to bytes that are not UTF-8 is detected", async () => {
  using repo = createCodeRepository({ "a.bin": new Uint8Array([0xe9]) });
  const entry = await repo.pin("a.bin");
  repo.write({ "a.bin": new Uint8Array([0xe8]) });
  assert.equal((await repo.check(entry)).state, "changed");
});

Deno.test("a file too large to parse can be cited by lines but not by symbol", async () => {
  using repo = createCodeRepository({ "pool.ts": POOL_CODE });
  const entry = await repo.pin("pool.ts#acquire");
  repo.write({ "pool.ts": POOL_CODE + " ".repeat(2 ** 20) });
  assert.equal((await repo.check(entry)).state, "unchecked");
  await assert.rejects(repo.pin("pool.ts#acquire"), { code: "too_large" });
  assert.match(await repo.pin("pool.ts:3-5"), / @/);
});

for (const git of [true, false]) {
  const directoryKind = git ? "a repository" : "a plain directory";
  Deno.test(`in ${directoryKind}, no ignored file or file outside the checkout is read`, async () => {
    using repo = createCodeRepository(
      { ".gitignore": "*.env\nbuild/\n", "a.ts": POOL_CODE, "lib/a.txt": "x" },
      { git },
    );
    repo.write({ "../outer.ts": POOL_CODE, "key.env": "KEY=1", "build/a.ts": POOL_CODE, "draft.ts": "let draft;" });
    const links = { "out.ts": "../outer.ts", "up": "..", "key.txt": "key.env", "meta": ".git/HEAD", "in.ts": "a.ts" };
    for (const [link, target] of Object.entries(links)) Deno.symlinkSync(target, join(repo.root, link));
    const [entry, draft] = await Promise.all(["in.ts#Pool", "draft.ts"].map(repo.pin));
    for (const path of ["out.ts", "up/outer.ts", "key.txt", "meta", "key.env", "build/a.ts", "build/"]) {
      await assert.rejects(repo.pin(path), { code: "not_found" }, path);
    }
    for (const path of ["out.ts", "up/outer.ts", "build/a.ts"]) {
      assert.notEqual((await repo.check(entry.replace("in.ts", path))).state, "fresh", path);
    }
    repo.write({ "a.ts": null, ".gitignore": "*.env\nbuild/\ndraft.ts\n" });
    assert.deepEqual([(await repo.check(entry)).state, (await repo.check(draft)).state], ["missing", "missing"]);
  });

  Deno.test(`in ${directoryKind}, a path is never an option or a pattern`, async () => {
    const paths = ["--help.ts", ":(top)a.ts", "app/[id]/page.ts", "é a.ts"];
    using repo = createCodeRepository({ "readme": "x" }, { git });
    for (const path of paths) {
      repo.write({ [path]: POOL_CODE });
      const entry = await repo.pin(`${path}#acquire`);
      repo.write({ [path]: null, [`${path}.ts`]: POOL_CODE });
      assert.equal((await repo.check(entry)).movedTo, `${path}.ts#Pool.acquire`);
      repo.write({ [`${path}.ts`]: null });
    }
  });

  Deno.test(`in ${directoryKind}, a nested repository's ignore rules apply`, async () => {
    using repo = createCodeRepository({ ".gitignore": "hidden/\n" }, { git });
    for (const name of ["inner", "hidden"]) {
      repo.git("init", "-q", name);
      repo.write({ [`${name}/a.ts`]: POOL_CODE, [`${name}/key`]: "1", [`${name}/.git/info/exclude`]: "key" });
    }
    assert.match(await repo.pin("inner/a.ts"), / @/);
    for (const path of ["inner/key", "hidden/a.ts"]) await assert.rejects(repo.pin(path), { code: "not_found" }, path);
  });
}

Deno.test("a linked worktree is checked as part of its main repository", async () => {
  using repo = createCodeRepository({ "src/pool.ts": POOL_CODE });
  const entry = parseCitation(await repo.pin("src/pool.ts#acquire"));
  const worktree = join(repo.outside, "branch");
  repo.git("worktree", "add", "-q", worktree);
  assert.deepEqual([findGitRoot(join(worktree, "src")), findMainRepositoryPath(worktree)], [worktree, repo.root]);
  assert.equal(findMainRepositoryPath(join(repo.root, "src")), repo.root);
  assert.equal((await new Checkout(worktree).checkCitations([entry]))[0].state, "fresh");
});

Deno.test("a subdirectory of a repository with a version 4 index can be the checkout root", async () => {
  using repo = createCodeRepository({ "src/pool.ts": POOL_CODE });
  const entry = parseCitation(await repo.pin("src/pool.ts#acquire"));
  repo.git("update-index", "--index-version", "4");
  repo.write({ "src/pool.ts": EDITED_CODE });
  const subdirectoryCheckout = new Checkout(join(repo.root, "src"));
  assert.match(
    (await subdirectoryCheckout.checkCitations([{ ...entry, path: "pool.ts" }], { withDiff: true }))[0].diff,
    /pop/,
  );
  assert.deepEqual(
    [
      subdirectoryCheckout.toRelativePath(join(repo.root, "src/new/a.ts")),
      subdirectoryCheckout.toRelativePath("../a.ts"),
    ],
    ["new/a.ts", undefined],
  );
});

Deno.test("parentheses around a Python annotation are not a change", async () => {
  using repo = createCodeRepository({});
  for (const type of ["List[Tuple[int, a.B]]", "A[int] | B | None", "t.Dict[str, A[int] | None]"]) {
    repo.write({ "a.py": `def f() -> ${type}: pass\n` });
    const entry = await repo.pin("a.py#f");
    repo.write({ "a.py": `def f() -> (\n  ${type}\n): pass\n` });
    assert.equal((await repo.check(entry)).state, "fresh", type);
  }
});
