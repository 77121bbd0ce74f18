import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { computeSha256, WikiError } from "../../src/core/mod.ts";
import { runPurge } from "../support/wiki.ts";
import { execGit } from "../sync/git_fixtures.ts";
import { openCheckout, openMountedWiki } from "./checkout_fixtures.ts";

Deno.test("a write in repository mode", async (test) => {
  await using checkout = await openCheckout({
    "a.md": "# A\n",
    "b.md": "See [[a]].\n",
    "crlf.md": "# C\r\n\r\nOne\r\n",
  });
  const { wiki, git, directory } = checkout;

  await test.step("is in its file when it is acknowledged", async () => {
    await wiki.put("decisions/queue", "# Queue\n");
    assert.equal(git("status", "--porcelain", "-uall"), "?? .wiki/decisions/queue.md");
    assert.equal(checkout.readFiles()["decisions/queue.md"], "# Queue\n");
  });
  await test.step("is not read back as an external edit", async () => {
    assert.equal((await wiki.rest("GET /pages/decisions/queue")).rev, 1);
  });
  await test.step("moves a file and rewrites the links to it", async () => {
    await wiki.rest("POST /move", { from: "a", to: "moved" });
    const files = checkout.readFiles();
    assert.deepEqual([files["a.md"], files["moved.md"], files["b.md"]], [undefined, "# A\n", "See [[moved]].\n"]);
  });
  await test.step("retains the CRLF line endings of a file", async () => {
    await wiki.put("crlf", `${await wiki.text("crlf")}Two\n`);
    assert.equal(checkout.readFiles()["crlf.md"], "# C\r\n\r\nOne\r\nTwo\r\n");
  });
  await test.step("merges with an editor's save since the agent's read", async () => {
    await using agent = await wiki.mcp();
    await agent.call("wiki_create_page", { path: "shared", content: "One\n\nTwo\n\nThree\n" });
    checkout.writeFiles({ "shared.md": "Editor\n\nTwo\n\nThree\n" });
    await agent.call("wiki_update_page", { path: "shared", content: "One\n\nTwo\n\nAgent\n" });
    assert.equal(checkout.readFiles()["shared.md"], "Editor\n\nTwo\n\nAgent\n");
  });
  await test.step("changes no file and no page if one of its files cannot be written", async () => {
    checkout.writeFiles({ blocked: "a file where a directory is needed" });
    const [files, paths] = [checkout.readFiles(), await wiki.listPaths()];
    const writes = ["b", "new", "blocked/page"].map((path) => ({ path, content: "changed" }));
    await assert.rejects(wiki.rest("POST /batch", { writes }), {
      code: "storage",
      message: /\.wiki\/blocked\/page\.md/,
    });
    assert.deepEqual(checkout.readFiles(), files);
    rmSync(`${directory}/blocked`);
    await wiki.put("b", files["b.md"]);
    assert.deepEqual(await wiki.listPaths(), paths);
  });
  await test.step("is refused for a path that cannot have a file", async () => {
    for (const path of ["node_modules/x", "personal/x"]) {
      await assert.rejects(wiki.put(path, "x"), { code: "bad_path" });
    }
    assert.equal(existsSync(`${directory}/personal`), false);
  });
  await test.step("leaves no copy of a replaced file in the checkout", () => {
    assert.deepEqual(readdirSync(`${directory}/.whywiki`).sort(), [".gitignore", "lock"]);
  });
  await test.step("removes purged text from the files", async () => {
    await wiki.put("b", "The password is swordfish.\n");
    await wiki.put("leak", "swordfish");
    await wiki.appendLog("Tried swordfish");
    const { remaining } = await runPurge(wiki, { containing: "swordfish" });
    assert.deepEqual(remaining, ["the git history of .wiki/b.md (not checked)"]);
    assert.doesNotMatch(JSON.stringify(checkout.readFiles()), /swordfish/);
    assert.deepEqual(
      [await wiki.text("b"), (await wiki.listLogEntries()).length],
      ["See [[moved]].\n", 1],
    );
  });
});

Deno.test("a clone with autocrlf", async (test) => {
  await using checkout = await openCheckout();
  const { wiki } = checkout;
  await wiki.put("explicit", "# Heading\n", { title: "Why: a title" });
  await wiki.put("explicit", "# Heading\n\nEdited without the title.\n");
  await wiki.put("heading", "# From the heading\r\n\r\nText\r\n");
  await wiki.put("no-heading", "Text\n");
  await wiki.rest("POST /move", { from: "no-heading", to: "other-name" });
  await wiki.appendLog("First\n\nwith a body");
  checkout.commit({});
  execGit(checkout.path, "clone", "--config", "core.autocrlf=true", checkout.clone, "windows");
  await using clone = await openMountedWiki(`${checkout.path}/windows`);
  const describePages = (wiki) =>
    Array.fromAsync(["explicit", "heading", "other-name"], async (path) => {
      const { title, sha256 } = await wiki.rest(`GET /pages/${path}`);
      return { title, sha256 };
    });

  await test.step("has the same titles and hashes", async () => {
    assert.match(readFileSync(`${checkout.path}/windows/.wiki/heading.md`, "utf8"), /\r\n/);
    const pages = await describePages(clone);
    assert.deepEqual(pages, await describePages(wiki));
    assert.deepEqual(pages.map(({ title }) => title), ["Why: a title", "From the heading", "other-name"]);
  });
  await test.step("has the same log", async () => {
    assert.deepEqual(await clone.listLogEntries(), ["First\n\nwith a body"]);
  });
  await test.step("credits its files to their commit", async () => {
    const { changes } = await clone.rest("GET /changes");
    assert.deepEqual([...new Set(changes.map(({ author, via }) => `${author} ${via}`))], ["Grace checkout"]);
  });
});

Deno.test("branches that append to a log merge without a conflict", async () => {
  await using checkout = await openCheckout({ "log.md": "# Log\n\n## [2020-01-01] Imported" });
  const { wiki, git } = checkout;
  for (const branch of ["one", "two"]) {
    git("switch", "-c", branch, "trunk");
    await wiki.appendLog(`From ${branch}`);
    await wiki.appendLog(`Section of ${branch}`, { wiki: "team" });
    assert.deepEqual(await wiki.listLogEntries(), [`From ${branch}`, "Imported"]);
    checkout.commit({});
  }
  git("merge", "--no-edit", "one");
  assert.deepEqual(await wiki.listLogEntries(), ["From two", "From one", "Imported"]);
  assert.deepEqual(await wiki.listLogEntries("?wiki=team"), ["Section of two", "Section of one"]);
  assert.deepEqual(await wiki.listPaths(), []);
});

Deno.test("the content of a store that predates the mount is written to the files", async () => {
  await using checkout = await openCheckout(
    { "theirs.md": "# Theirs\n" },
    {
      async beforeMount(wiki) {
        await wiki.put("ours", "Text\n", { title: "Explicit" });
        await wiki.rest("POST /log", { entry: "Earlier" });
      },
    },
  );
  assert.deepEqual(await checkout.wiki.listPaths(), ["ours", "theirs"]);
  assert.equal(checkout.readFiles()["ours.md"], "---\ntitle: Explicit\n---\nText\n");
  assert.deepEqual(await checkout.wiki.listLogEntries(), ["Earlier"]);
});

Deno.test("after a process is killed", async (test) => {
  await using checkout = await openCheckout({ "a.md": "# A\n", "b.md": "# B\n" });
  const { wiki, directory } = checkout;
  await wiki.put("b", "# B\n");

  await test.step("a page whose file was displaced is complete", async () => {
    const entry = `${directory}/.whywiki/1-${crypto.randomUUID()}`;
    const replacement = { name: "a.md", sha256: computeSha256("# New\n") };
    writeFileSync(
      `${entry}.json`,
      JSON.stringify({ name: "a.md", sha256: computeSha256("# A\n"), size: 4, replacement }),
    );
    writeFileSync(`${entry}.new`, "# New\n");
    renameSync(`${directory}/a.md`, `${entry}.old`);
    assert.equal(await wiki.text("a"), "# New\n");
  });
  await test.step("the files of an uncommitted batch are reverted", async () => {
    const files = checkout.readFiles();
    const undoLogPath = `${wiki.files.database}-undo`;
    // Captures the disk at the commit, and restores it after the rollback, which a killed process would not run.
    let captured;
    const { source } = wiki.wiki;
    const runWrite = source.runWrite.bind(source);
    source.runWrite = (commit, body) =>
      runWrite((transactionBody) =>
        commit((tx) => {
          transactionBody(tx);
          captured = { undoLog: readFileSync(undoLogPath), files: checkout.readFiles() };
          throw new WikiError("storage", "killed");
        }), body);
    await assert.rejects(wiki.rest("POST /batch", { writes: ["b", "c"].map((path) => ({ path, content: "batch" })) }));
    assert.equal(captured.files["c.md"], "batch");
    checkout.writeFiles(captured.files);
    writeFileSync(undoLogPath, captured.undoLog);
    assert.deepEqual([await wiki.listPaths(), checkout.readFiles()], [["a", "b"], files]);
  });
});
