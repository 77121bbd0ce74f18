import assert from "node:assert/strict";
import { readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Checkout } from "../../src/citations/checkout.ts";
import { parseCitation } from "../../src/citations/mod.ts";
import { createCodeRepository } from "./repository.ts";

const POOL_CODE = "export function acquire(pool) {\n  return pool.free.pop();\n}\n";
const EDITED_CODE = POOL_CODE.replace("pop", "shift");
const EXPECTED_DIFF = /^-.*pop.*\n\+.*shift/m;

/** Commits more versions of `path` than the search by fingerprint reads, so that only a blob id finds the old text. */
function commitManyVersions(repo, path, text) {
  for (let index = 0; index < 11; index++) {
    repo.write({ [path]: `${text}// ${index}` });
    repo.git("commit", "-qam", "edit");
  }
}

function cloneRepository(repo, ...cloneArgs) {
  const root = join(repo.outside, "clone");
  repo.git("config", "uploadpack.allowFilter", "true");
  repo.git("clone", "-q", ...cloneArgs, pathToFileURL(repo.root).href, root);
  const checkout = new Checkout(root);
  return {
    root,
    checkout,
    git: (...args) => repo.git("-C", root, ...args),
    check: async (entry) => (await checkout.checkCitations([parseCitation(entry)], { withDiff: true }))[0],
    listPacks: () => readdirSync(join(root, ".git/objects/pack")),
  };
}

Deno.test("the user's diff, log, grep and color settings change no result", async () => {
  using repo = createCodeRepository({
    "src/é.ts": POOL_CODE,
    "src/old.ts": `${POOL_CODE}${"let filler;\n".repeat(20)}`,
  });
  const [symbol, file] = [await repo.pin("src/é.ts#acquire"), await repo.pin("src/old.ts")];
  const base = repo.git("rev-parse", "HEAD");
  commitManyVersions(repo, "src/é.ts", EDITED_CODE);
  repo.commit({ "src/old.ts": null, "src/new.ts": `${EDITED_CODE}${"let filler;\n".repeat(20)}` });
  repo.write({
    ".git/info/attributes": "*.ts diff=failing\n",
    ".git/config": `[core]\nquotePath = true\nabbrev = 4\n[color]\nui = always\n[i18n]\nlogOutputEncoding = UTF-16
      [diff]\nexternal = false\nrenames = false\nrenameLimit = 1\nnoprefix = true\nrelative = true\norderFile = absent
      [diff "failing"]\ntextconv = false\nbinary = true
      [log]\nfollow = true\nshowSignature = true\nshowRoot = false\ndiffMerges = combined\ndecorate = full
      [grep]\npatternType = perl\nfullName = true\nlineNumber = true\ncolumn = true\n[submodule]\nrecurse = true\n`,
  });
  assert.match((await repo.check(symbol, { withDiff: true })).diff, EXPECTED_DIFF);
  assert.partialDeepStrictEqual(await repo.check(file), { state: "changed", movedTo: "src/new.ts" });
  assert.deepEqual(await (await repo.checkout.diffSince(base)).listFiles(), ["src/new.ts", "src/old.ts", "src/é.ts"]);
  repo.write({ "src/é.ts": null, "src/ü.ts": POOL_CODE });
  assert.partialDeepStrictEqual(await repo.check(symbol), { state: "moved", movedTo: "src/ü.ts#acquire" });
});

Deno.test("a SHA-256 repository has diffs", async () => {
  using repo = createCodeRepository({ "pool.ts": POOL_CODE }, { initArgs: ["--object-format=sha256"] });
  const entry = await repo.pin("pool.ts#acquire");
  assert.equal((await repo.check(entry)).state, "fresh");
  commitManyVersions(repo, "pool.ts", EDITED_CODE);
  assert.match((await repo.check(entry, { withDiff: true })).diff, EXPECTED_DIFF);
});

for (
  const [setting, files] of Object.entries({
    "core.autocrlf": { ".git/config": "[core]\nautocrlf = true\n" },
    "an eol attribute": { ".gitattributes": "*.ts text eol=crlf\n" },
    "no conversion": { ".gitattributes": "*.ts -text\n" },
  })
) {
  Deno.test(`a file with a BOM and CRLF has diffs under ${setting}`, async () => {
    const toWindowsText = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
    using repo = createCodeRepository({ ...files, "pool.ts": toWindowsText(POOL_CODE) });
    const entry = await repo.pin("pool.ts#acquire");
    commitManyVersions(repo, "pool.ts", toWindowsText(EDITED_CODE));
    assert.match((await repo.check(entry, { withDiff: true })).diff, EXPECTED_DIFF);
  });
}

for (const indexOption of ["--no-sparse-index", "--sparse-index"]) {
  Deno.test(`only citations outside the sparse cone are unchecked, with ${indexOption}`, async () => {
    using repo = createCodeRepository({ "app/a.ts": "let a;", "app/b.ts": "let b;", "lib/net/pool.ts": POOL_CODE });
    const anchors = ["app/a.ts", "app/b.ts", "lib/net/pool.ts#acquire", "lib/net/", "lib/**/*.ts"];
    const entries = [...await Array.fromAsync(anchors, repo.pin), "lib/net/pool.ts", "lib/gone.ts", "lib/gone/"];
    repo.commit({ "app/b.ts": null });
    repo.git("sparse-checkout", "set", "--cone", indexOption, "app");
    const results = await repo.checkout.checkCitations(entries.map(parseCitation));
    assert.deepEqual(
      results.map(({ state }) => state),
      ["fresh", "missing", "unchecked", "unchecked", "unchecked", "unchecked", "missing", "missing"],
    );
    assert.match(results[2].reason, /outside the sparse checkout/);
  });
}

Deno.test("code that moved out of the sparse cone is unchecked", async () => {
  using repo = createCodeRepository({ "app/pool.ts": POOL_CODE });
  const entry = await repo.pin("app/pool.ts#acquire");
  repo.commit({ "app/pool.ts": null, "lib/pool.ts": POOL_CODE });
  repo.git("sparse-checkout", "set", "--cone", "--sparse-index", "app");
  assert.equal((await repo.check(entry)).state, "unchecked");
});

Deno.test("a file of a submodule is unchecked until the submodule is checked out", async () => {
  using library = createCodeRepository({ "src/pool.ts": POOL_CODE });
  using repo = createCodeRepository({});
  repo.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library.root, "vendor/library");
  repo.commit();
  const entry = await repo.pin("vendor/library/src/pool.ts#acquire");
  assert.equal((await repo.check(entry)).state, "fresh");
  const { state, reason } = await cloneRepository(repo).check(entry);
  assert.deepEqual([state, /submodule/.test(reason)], ["unchecked", true]);
});

for (const filter of ["blob:none", "tree:0"]) {
  Deno.test(`a check in a ${filter} clone fetches nothing`, async () => {
    using repo = createCodeRepository({ "pool.ts": POOL_CODE, "gone.ts": "let gone;\n" });
    const entries = await Array.fromAsync(["pool.ts#acquire", "pool.ts#L2", "gone.ts#gone"], repo.pin);
    repo.commit({ "pool.ts": EDITED_CODE, "gone.ts": null });
    const clone = cloneRepository(repo, `--filter=${filter}`);
    const packs = clone.listPacks();
    const results = await Array.fromAsync(entries, clone.check);
    assert.deepEqual(results.map(({ state }) => state), ["changed", "changed", "missing"]);
    assert.deepEqual(clone.listPacks(), packs);
  });

  Deno.test(`an uncommitted change in a ${filter} clone has a diff`, async () => {
    using repo = createCodeRepository({ "pool.ts": "" });
    repo.commit({ "pool.ts": POOL_CODE });
    const entry = await repo.pin("pool.ts#acquire");
    const clone = cloneRepository(repo, `--filter=${filter}`);
    repo.write({ "../clone/pool.ts": EDITED_CODE });
    assert.match((await clone.check(entry)).diff, EXPECTED_DIFF);
  });
}

Deno.test("a blobless clone lists the files that a branch changed", async () => {
  using repo = createCodeRepository({ "pool.ts": POOL_CODE, "other.ts": "" });
  repo.commit({ "pool.ts": EDITED_CODE });
  const clone = cloneRepository(repo, "--filter=blob:none");
  repo.write({ "../clone/new.ts": "", "../clone/other.ts": null });
  assert.deepEqual((await (await clone.checkout.diffSince("HEAD~")).listFiles()).sort(), [
    "new.ts",
    "other.ts",
    "pool.ts",
  ]);
});

Deno.test("a repository with no commit has diffs against the index", async () => {
  using repo = createCodeRepository({ "pool.ts": POOL_CODE }, { git: false });
  repo.git("init", "-q");
  repo.git("add", "-A");
  const entry = await repo.pin("pool.ts#acquire");
  repo.write({ "pool.ts": EDITED_CODE });
  assert.match((await repo.check(entry, { withDiff: true })).diff, EXPECTED_DIFF);
});

Deno.test("a Git LFS pointer is neither compared nor pinned", async () => {
  using repo = createCodeRepository({ "data.csv": "a,b\n" });
  const entry = await repo.pin("data.csv");
  repo.write({ "data.csv": `version https://git-lfs.github.com/spec/v1\noid sha256:${"a".repeat(64)}\nsize 4\n` });
  assert.equal((await repo.check(entry)).state, "unchecked");
  await assert.rejects(repo.pin("data.csv"), /git lfs pull/);
});

Deno.test("a linked worktree is checked against its own index and history", async () => {
  using repo = createCodeRepository({ "lib/pool.ts": POOL_CODE, "app/a.ts": "" });
  const citation = parseCitation(await repo.pin("lib/pool.ts#acquire"));
  const worktree = join(repo.outside, "worktree");
  repo.git("worktree", "add", "-q", worktree);
  repo.git("sparse-checkout", "set", "app");
  repo.write({ "../worktree/lib/pool.ts": EDITED_CODE });
  assert.match((await new Checkout(worktree).checkCitations([citation], { withDiff: true }))[0].diff, EXPECTED_DIFF);
});

Deno.test("a missing citation is moved as soon as its code appears in another file", async () => {
  using repo = createCodeRepository({ "pool.ts": POOL_CODE });
  const entry = await repo.pin("pool.ts#acquire");
  renameSync(join(repo.root, "pool.ts"), join(repo.outside, "pool.ts"));
  assert.equal((await repo.check(entry)).state, "missing");
  renameSync(join(repo.outside, "pool.ts"), join(repo.root, "other.ts"));
  assert.equal((await repo.check(entry)).movedTo, "other.ts#acquire");
});

Deno.test("an ignore rule outside the checkout applies to the next check", async () => {
  using repo = createCodeRepository({ "../ignore": "" });
  repo.git("config", "core.excludesFile", join(repo.outside, "ignore"));
  repo.write({ "draft.ts": POOL_CODE });
  const entry = await repo.pin("draft.ts");
  repo.write({ "../ignore": "draft.ts\n" });
  assert.equal((await repo.check(entry)).state, "missing");
});

Deno.test("moved code is found among more than 50 files that mention its name", async () => {
  using repo = createCodeRepository({ "pool.ts": POOL_CODE });
  const entry = await repo.pin("pool.ts#acquire");
  repo.write({ "pool.ts": null, "other.ts": POOL_CODE });
  for (let index = 0; index < 60; index++) repo.write({ [`caller${index}.ts`]: "acquire();\n" });
  assert.equal((await repo.check(entry)).movedTo, "other.ts#acquire");
});

Deno.test("citations after the time budget are unchecked", async () => {
  using repo = createCodeRepository({ "pool.ts": POOL_CODE });
  const results = await repo.checkout.checkCitations([parseCitation(await repo.pin("pool.ts"))], { budgetMs: -1 });
  assert.deepEqual(results, [{ anchor: "pool.ts", state: "unchecked", reason: "the check timed out" }]);
});
