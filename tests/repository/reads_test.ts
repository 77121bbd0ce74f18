import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import {
  existsSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { computeSha256, LIMITS } from "../../src/core/mod.ts";
import { createStoreContext, getPage, performOperation } from "../../src/operations/mod.ts";
import { openWiki } from "../../src/operations/open_wiki.ts";
import { ChangeWatcher } from "../../src/repository/change_watcher.ts";
import { getFileStamp } from "../../src/repository/directory_snapshot.ts";
import { openStoreCopy } from "../../src/repository/store_copy.ts";
import { AccessScope, writePage } from "../../src/store/mod.ts";
import { createTempDirectory } from "../support/processes.ts";
import { openTestWiki } from "../support/wiki.ts";
import { readTree, writeTree } from "../sync/directory_fixtures.ts";
import { openCheckout } from "./checkout_fixtures.ts";

Deno.test("a read in repository mode", async (test) => {
  await using checkout = await openCheckout({ "a.md": "# A\n", "docs/b.md": "# B\n", "README.txt": "About\n" });
  const { wiki, git, directory } = checkout;

  await test.step("serves the files without a sync command", async () => {
    assert.deepEqual(await wiki.listPaths(), ["a", "docs/b"]);
  });
  await test.step("creates no file in the working tree", () => {
    assert.equal(git("status", "--porcelain", "--ignored"), "");
  });
  await test.step("reflects each save at once, although its size and modification time are unchanged", async () => {
    const { atime, mtime } = statSync(`${directory}/docs/b.md`);
    for (let version = 0; version < 10; version++) {
      writeFileSync(`${directory}/docs/b.md`, `# ${version}\n`);
      utimesSync(`${directory}/docs/b.md`, atime, mtime);
      assert.equal(await wiki.text("docs/b"), `# ${version}\n`);
    }
  });
  await test.step("reflects saves in a new directory", async () => {
    for (const text of ["one\n", "two\n"]) {
      checkout.writeFiles({ "x/y/z.md": text });
      assert.equal(await wiki.text("x/y/z"), text);
    }
  });
  await test.step("reflects a stash and its pop", async () => {
    git("stash", "--include-untracked");
    assert.deepEqual([await wiki.listPaths(), await wiki.text("docs/b")], [["a", "docs/b"], "# B\n"]);
    git("stash", "pop");
    assert.equal(await wiki.text("x/y/z"), "two\n");
    checkout.commit({});
  });
  await test.step("has no pages on a commit without the directory", async () => {
    git("checkout", "--detach", "HEAD~2");
    assert.deepEqual([await wiki.listPaths(), existsSync(directory)], [[], false]);
    git("checkout", "-");
    assert.deepEqual(await wiki.listPaths(), ["a", "docs/b", "x/y/z"]);
  });
  await test.step("moves a renamed page with its history, and derives its title from the new name", async () => {
    renameSync(`${directory}/x/y/z.md`, `${directory}/renamed.md`);
    const { title, rev } = await wiki.rest("GET /pages/renamed");
    assert.deepEqual([title, rev > 1], ["renamed", true]);
    checkout.commit({});
  });
  await test.step("serves the conflict markers of a merge in progress, which lint reports", async () => {
    git("switch", "-c", "other");
    checkout.commit({ ".wiki/a.md": "# Theirs\n" });
    git("switch", "-");
    checkout.commit({ ".wiki/a.md": "# Ours\n" });
    assert.throws(() => git("merge", "other"));
    assert.match(await wiki.text("a"), /^<{7} HEAD\n# Ours\n/);
    assert.equal((await wiki.rest("GET /lint")).counts.sync_conflict, 1);
    git("merge", "--abort");
    assert.equal(await wiki.text("a"), "# Ours\n");
  });
  await test.step("reverts a write that bypassed the files", async () => {
    const { source } = wiki.wiki;
    wiki.wiki.source = undefined;
    await wiki.put("a", "changed");
    await wiki.put("unsent", "new");
    wiki.wiki.source = source;
    assert.deepEqual([await wiki.text("a"), await wiki.listPaths()], ["# Ours\n", ["a", "docs/b", "renamed"]]);
  });
  await test.step("fails once the checkout is removed", async () => {
    renameSync(checkout.clone, `${checkout.clone}-moved`);
    await assert.rejects(wiki.text("a"), /the checkout .* was removed/);
  });
});

Deno.test("a hostile directory", async (test) => {
  await using checkout = await openCheckout({ "good.md": "# Good\n", "replaced.md": "# Replaced\n" });
  const { wiki, directory, path: outside } = checkout;
  writeTree(`${outside}/private`, { "secret.md": "secret\n" });
  await wiki.listPaths();

  await test.step("does not stop its valid pages from being served", async () => {
    symlinkSync(`${outside}/private`, `${directory}/linked`);
    symlinkSync(`${outside}/private`, `${directory}/log-entries`);
    rmSync(`${directory}/replaced.md`);
    symlinkSync(`${outside}/private/secret.md`, `${directory}/replaced.md`);
    execFileSync("mkfifo", [`${directory}/fifo.md`, `${directory}/log.md`, `${directory}/.gitignore`]);
    checkout.writeFiles({ "huge.md": "", "line\nbreak.md": "x", "Personal/mine.md": "x", "good.MD.md": "x" });
    truncateSync(`${directory}/huge.md`, LIMITS.fileBytes * 100);
    writeFileSync(`${directory}/binary.md`, new Uint8Array([0xff, 0xfe]));
    assert.deepEqual(await wiki.listPaths(), ["good"]);
  });
  await test.step("has its unserved files reported by lint", async () => {
    const { issues } = await wiki.rest("GET /lint?kind=sync_conflict");
    for (const name of ["linked", "replaced.md", "fifo.md", "huge.md", "binary.md"]) {
      assert.ok(issues.some(({ path }) => path === name), name);
    }
  });
  await test.step("refuses a write through a symbolic link", async () => {
    for (
      const write of [() => wiki.put("linked/new", "x"), () => wiki.put("replaced", "x"), () => wiki.appendLog("x")]
    ) {
      await assert.rejects(write, /symbolic link/);
    }
    assert.deepEqual(readTree(`${outside}/private`), { "secret.md": "secret\n" });
  });
  await test.step("stops serving a page whose file is no longer text", async () => {
    writeFileSync(`${directory}/good.md`, new Uint8Array([0xff]));
    await assert.rejects(wiki.text("good"), { code: "not_found" });
  });
  await test.step("is neither read nor written if it is itself a symbolic link", async () => {
    rmSync(directory, { recursive: true });
    symlinkSync(`${outside}/private`, directory);
    assert.deepEqual(await wiki.listPaths(), []);
    await assert.rejects(wiki.put("new", "x"), /symbolic link/);
    assert.deepEqual(readdirSync(`${outside}/private`), ["secret.md"]);
  });
});

Deno.test("a committed journal is not replayed", async () => {
  const entry = `.whywiki/1-${crypto.randomUUID()}`;
  const record = { name: "a.md", sha256: "", size: 0, replacement: { name: "planted.md", sha256: computeSha256("x") } };
  await using checkout = await openCheckout({
    "a.md": "# A\n",
    [`${entry}.json`]: JSON.stringify(record),
    [`${entry}.old`]: "old",
    [`${entry}.new`]: "x",
  });
  assert.deepEqual(await checkout.wiki.listPaths(), ["a"]);
  assert.equal(checkout.git("status", "--porcelain"), "");
  await checkout.wiki.put("a", "# Edited\n");
  assert.equal(checkout.git("status", "--porcelain"), "M .wiki/a.md");
});

Deno.test("a file has no stamp until its timestamp can no longer repeat", () => {
  const getStamp = (changedAt, now) =>
    getFileStamp({ size: 1, ino: 1, mtime: new Date(0), ctime: new Date(changedAt) }, now);
  assert.deepEqual([getStamp(5001, 5050), getStamp(5000, 6500)], [null, null]);
  assert.deepEqual([getStamp(5001, 5500), getStamp(5000, 7500)], ["1,1,0,5001", "1,1,0,5000"]);
});

Deno.test("the watcher reports each change without a delay", { ignore: Deno.build.os !== "linux" }, () => {
  using directory = createTempDirectory();
  using cleanup = new DisposableStack();
  const watcher = cleanup.adopt(new ChangeWatcher(directory.path), (watcher) => watcher.close());
  const changes = [
    () => writeTree(directory.path, { "a/b/c.md": "1" }),
    () => writeTree(directory.path, { "a/b/c.md": "2" }),
    () => renameSync(`${directory.path}/a`, `${directory.path}/d`),
    () => writeTree(directory.path, { "d/b/c.md": "3" }),
    () => rmSync(`${directory.path}/d`, { recursive: true }),
  ];
  for (const applyChange of [...changes, ...changes]) {
    watcher.takeSnapshot();
    assert.equal(watcher.isUnchanged(), true);
    applyChange();
    assert.equal(watcher.isUnchanged(), false);
  }
});

Deno.test("the watcher dismisses only the expected changes", { ignore: Deno.build.os !== "linux" }, () => {
  using directory = createTempDirectory();
  using cleanup = new DisposableStack();
  const watcher = cleanup.adopt(new ChangeWatcher(directory.path), (watcher) => watcher.close());
  writeTree(directory.path, { "a/é.md": "1", "b/é.md": "1" });
  watcher.takeSnapshot();
  const isExpected = (name) => name === "a/é.md";
  writeTree(directory.path, { "a/é.md": "2" });
  assert.deepEqual([watcher.isUnchanged(isExpected), watcher.isUnchanged()], [true, true]);
  writeTree(directory.path, { "a/é.md": "3", "b/é.md": "3" });
  assert.equal(watcher.isUnchanged(isExpected), false);
});

Deno.test("a read sees a save that occurs while a write completes", async (test) => {
  await using checkout = await openCheckout({ "written.md": "1", "other.md": "1" });
  const { wiki } = checkout;
  await wiki.put("written", "2");
  for (const path of ["written", "other"]) {
    await test.step(`of the ${path} file`, async () => {
      await wiki.text(path);
      const writer = { author: "agent", via: "cli", run: "run", scope: AccessScope.ALL };
      const commitAndSave = async (body) => {
        const result = await wiki.wiki.write({ ...writer, isFromSource: true }, body);
        checkout.writeFiles({ [`${path}.md`]: "saved" });
        return result;
      };
      await wiki.wiki.source.runWrite(commitAndSave, (tx) => writePage(tx, { path: "written", text: path }));
      assert.equal(await wiki.text(path), "saved");
    });
  }
});

Deno.test("a copy of a read-only store follows the original", async () => {
  await using original = await openTestWiki();
  await original.put("a", "First");
  await using cleanup = new AsyncDisposableStack();
  const copy = cleanup.adopt(await openStoreCopy(original.files.database, { openWiki }), (copy) => copy.close());
  const context = createStoreContext(copy, {}, { role: "read", scope: AccessScope.ALL, via: "mcp", run: "" });
  for (const content of ["Second", "Third"]) {
    await original.put("a", content);
    assert.equal((await performOperation(getPage, context, { path: "a" })).content, content);
  }
});
