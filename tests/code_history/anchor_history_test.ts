import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Checkout } from "../../src/citations/checkout.ts";
import { getCodeHistory } from "../../src/code_history/mod.ts";
import { createHistoryRepository, createRetryFunction, formatChanges } from "./history_repository.ts";

const HEADER = 'import { sleep } from "./sleep.ts";\n\n// Retries a task.\n';

function createRetryHistory(options?) {
  return createHistoryRepository({
    add: { "src/a.ts": HEADER + createRetryFunction() },
    attempts: { "src/a.ts": HEADER + createRetryFunction({ attempts: 5 }) },
    comment: { "src/a.ts": `${HEADER}${createRetryFunction({ attempts: 5 })}// The end.\n` },
    delay: { "src/a.ts": `${HEADER}${createRetryFunction({ attempts: 5, delay: 7 })}// The end.\n` },
  }, options);
}

const RETRY_CHANGES = ["delay: modified", "attempts: modified", "add: introduced"];

function cloneRepository(repository, ...options) {
  const root = join(repository.outside, "clone");
  repository.git("config", "uploadpack.allowFilter", "true");
  repository.git("clone", "-q", ...options, pathToFileURL(repository.root).href, root);
  return root;
}

Deno.test("anchors", async (context) => {
  using repository = createRetryHistory();

  await context.step("a line selects the innermost symbol", async () => {
    const history = await repository.getHistory("src/a.ts:6:12");
    assert.deepEqual(
      [history.anchor, history.lines, formatChanges(history)],
      ["src/a.ts#retry", [[4, 11]], RETRY_CHANGES],
    );
  });

  await context.step("a line of a leading comment selects the symbol below it", async () => {
    assert.equal((await repository.getHistory("src/a.ts:3")).anchor, "src/a.ts#retry");
  });

  await context.step("a line outside every symbol is a range", async () => {
    const history = await repository.getHistory("src/a.ts:1");
    assert.deepEqual([history.anchor, formatChanges(history)], ["src/a.ts#L1", ["add: introduced"]]);
  });

  await context.step("a range has only the changes to its lines", async () => {
    assert.deepEqual(await repository.listChanges("src/a.ts#L5-L6"), ["attempts: modified", "add: introduced"]);
  });

  await context.step("a file has the changes to its code", async () => {
    assert.deepEqual(await repository.listChanges(join(repository.root, "src/a.ts")), RETRY_CHANGES);
  });

  await context.step("the checkout root may be below the repository's", async () => {
    const history = await getCodeHistory(new Checkout(join(repository.root, "src")), "a.ts#retry");
    assert.deepEqual(formatChanges(history), RETRY_CHANGES);
  });

  await context.step("a limit returns the newest commits", async () => {
    const history = await repository.getHistory("src/a.ts:4", { limit: 1 });
    assert.deepEqual([formatChanges(history), history.hasMore], [["delay: modified"], true]);
  });

  await context.step("an unknown symbol is rejected with candidates", async () => {
    await assert.rejects(repository.getHistory("src/a.ts#retyr"), {
      code: "not_found",
      message: /^cannot explain/,
      details: { candidates: ["src/a.ts#retry"] },
    });
  });

  await context.step("an anchor that names no single piece of code is rejected", async () => {
    const codes = {
      "src": "bad_request",
      "src/*.ts": "bad_request",
      "../a.ts": "bad_request",
      "src/a.ts:99": "not_found",
    };
    for (const [anchor, code] of Object.entries(codes)) await assert.rejects(repository.getHistory(anchor), { code });
  });

  await context.step("an aborted request says that its result is incomplete", async () => {
    const { incompleteReason } = await repository.getHistory("src/a.ts:7", { signal: AbortSignal.abort() });
    assert.match(incompleteReason, /timed out/);
  });
});

Deno.test("a file and a range are followed through a rename of the file", async () => {
  using repository = createRetryHistory();
  repository.git("mv", "src/a.ts", "src/b c.ts");
  repository.commitAll({ rename: {} });
  assert.deepEqual(await repository.listChanges("src/b c.ts"), ["rename: renamed", ...RETRY_CHANGES]);
  assert.deepEqual(await repository.listChanges("src/b c.ts:7-8"), [
    "rename: moved",
    "delay: modified",
    "add: introduced",
  ]);
});

Deno.test("a line refers to the edited text of the working tree", async () => {
  using repository = createRetryHistory();
  repository.write({ "src/a.ts": `${"\n".repeat(30)}${createRetryFunction({ name: "repeat", attempts: 5 })}` });
  const history = await repository.getHistory("src/a.ts:33");
  assert.deepEqual(
    [history.anchor, history.uncommitted, formatChanges(history)],
    ["src/a.ts#repeat", "renamed", RETRY_CHANGES],
  );
});

Deno.test("code that was never committed has no commits", async () => {
  using repository = createRetryHistory();
  repository.write({ "new.py": "def create():\n    return 1\n" });
  const { commits, uncommitted, incompleteReason } = await repository.getHistory("new.py#create");
  assert.deepEqual([commits, uncommitted, incompleteReason], [[], "introduced", undefined]);
});

Deno.test("a file that git ignores is not read", async () => {
  using repository = createHistoryRepository({ add: { ".gitignore": ".env\n", ".env": "KEY=1\n" } });
  await assert.rejects(repository.getHistory(".env#KEY"), { code: "not_found" });
});

Deno.test("a change of line endings or to a Latin-1 neighbour is not a change", async () => {
  const encodeSource = (text) => Uint8Array.from(text, (character) => character.charCodeAt(0));
  const source = 'def greet():\n    return "caf\xe9"\n';
  using repository = createHistoryRepository({
    add: { "a.py": encodeSource(source) },
    crlf: { "a.py": encodeSource(source.replaceAll("\n", "\r\n")) },
    neighbour: { "a.py": encodeSource(`${source}NAME = "\xfc"\n`) },
  });
  assert.deepEqual(await repository.listChanges("a.py#greet"), ["add: introduced"]);
});

Deno.test("a commit has its full id, author, subject and body", async () => {
  using repository = createHistoryRepository({}, { initArgs: ["--object-format=sha256"] });
  repository.write({ "a.ts": createRetryFunction() });
  repository.git("add", "-A");
  repository.git(
    "commit",
    "-qm",
    "Add\nretry\n\nBecause.\n\nReally.",
    "--author=Zoë <z@example.com>",
    "--date=2020-01-02T03:04:05+01:00",
  );
  assert.deepEqual((await repository.getHistory("a.ts#retry")).commits, [{
    sha: repository.git("rev-parse", "HEAD"),
    at: "2020-01-02T02:04:05.000Z",
    author: "Zoë",
    subject: "Add retry",
    body: "Because.\n\nReally.",
    change: "introduced",
  }]);
});

Deno.test("a shallow clone says that the history ends early, until it is deepened", async () => {
  using repository = createRetryHistory();
  const checkout = new Checkout(cloneRepository(repository, "--depth=2"));
  const shallow = await getCodeHistory(checkout, "src/a.ts#retry");
  assert.deepEqual(formatChanges(shallow), ["delay: modified"]);
  assert.match(shallow.incompleteReason, /shallow clone/);
  repository.git("-C", checkout.root, "fetch", "-q", "--unshallow");
  const complete = await getCodeHistory(checkout, "src/a.ts#retry");
  assert.deepEqual([formatChanges(complete), complete.incompleteReason], [RETRY_CHANGES, undefined]);
});

for (const filter of ["blob:none", "tree:0"]) {
  Deno.test(`a ${filter} clone says that the history ends early, and fetches nothing`, async () => {
    using repository = createHistoryRepository({
      add: { "a.ts": createRetryFunction({ name: filter.slice(0, 4) }) },
      edit: { "a.ts": createRetryFunction({ name: filter.slice(0, 4), delay: 1 }) },
    });
    const root = cloneRepository(repository, `--filter=${filter}`);
    const countObjects = () => repository.git("-C", root, "count-objects", "-v");
    const before = countObjects();
    const { commits, incompleteReason } = await getCodeHistory(new Checkout(root), "a.ts:1");
    assert.deepEqual([commits, countObjects()], [[], before]);
    assert.match(incompleteReason, /partial clone/);
  });
}

Deno.test("a new commit extends a cached history", async () => {
  using repository = createRetryHistory();
  await repository.getHistory("src/a.ts#retry");
  const text = createRetryFunction({ attempts: 9 });
  repository.write({ "src/a.ts": text });
  await repository.getHistory("src/a.ts#retry");
  repository.commitAll({ newest: {} });
  assert.deepEqual(await repository.listChanges("src/a.ts#retry"), ["newest: modified", ...RETRY_CHANGES]);
});

Deno.test("a cache directory that cannot be created is ignored", async () => {
  using repository = createHistoryRepository({ add: { "a.ts": createRetryFunction({ name: "uncached" }) } });
  const cacheDirectory = join(repository.root, "a.ts", "cache");
  assert.deepEqual(await repository.listChanges("a.ts#uncached", { cacheDirectory }), ["add: introduced"]);
});
