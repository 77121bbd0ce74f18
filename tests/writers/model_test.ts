import assert from "node:assert/strict";
import * as fc from "fast-check";
import { createRunRequestInit, openTestWiki } from "../support/wiki.ts";

const PATHS = ["a", "a/b", "a/b/c", "b", "b/b", "c"];
const pathArbitrary = fc.constantFrom(...PATHS);
const stepArbitrary = fc.oneof(
  { weight: 3, arbitrary: fc.record({ op: fc.constant("write"), path: pathArbitrary }) },
  { weight: 2, arbitrary: fc.record({ op: fc.constant("append"), path: pathArbitrary }) },
  { weight: 3, arbitrary: fc.record({ op: fc.constant("move"), path: pathArbitrary, to: pathArbitrary }) },
  fc.record({ op: fc.constant("delete"), path: pathArbitrary }),
  fc.record({ op: fc.constant("restore"), path: pathArbitrary, rev: fc.integer({ min: 1, max: 4 }) }),
);
/** The steps of one run, and whether to undo it afterwards. */
const runArbitrary = fc.record({ steps: fc.array(stepArbitrary, { minLength: 1, maxLength: 4 }), undo: fc.boolean() });

const isWithinPrefix = (path, prefix) => `${path}/`.startsWith(`${prefix}/`);

/** Applies a step to the model's `pages`, and returns the equivalent request with its expected statuses. */
function applyModelStep(pages, addresses, { op, path, to, rev }, line) {
  const exists = pages.has(path);
  if (op === "write") {
    pages.set(path, line);
    return [`PUT /pages/${path}`, { content: line }, [exists ? 200 : 201]];
  }
  if (op === "append") {
    if (exists) pages.set(path, pages.get(path) + line);
    return [`PATCH /pages/${path}`, { op, content: line }, [exists ? 200 : 404]];
  }
  if (op === "delete") return [`DELETE /pages/${path}`, undefined, [pages.delete(path) ? 200 : 404]];
  if (op === "restore") {
    const text = exists ? addresses.get(`${rev}?path=${path}`) : undefined;
    if (text !== undefined) pages.set(path, text);
    return text === undefined ? ["GET /healthz", undefined, [200]] : [`POST /restore?path=${path}`, { rev }, [200]];
  }
  const moves = [...pages].filter(([sourcePath]) => isWithinPrefix(sourcePath, path)).map((
    [sourcePath, text],
  ) => [sourcePath, to + sourcePath.slice(path.length), text]);
  const isBlocked = pages.has(to) || moves.some(([, target]) => pages.has(target) && !isWithinPrefix(target, path));
  const errorStatuses = [isWithinPrefix(to, path) && 400, !moves.length && 404, isBlocked && 409].filter(Boolean);
  if (!errorStatuses.length) {
    for (const [sourcePath] of moves) pages.delete(sourcePath);
    for (const [, target, text] of moves) pages.set(target, text);
  }
  return [`POST /move?path=${path}`, { to }, errorStatuses.length ? errorStatuses : [200]];
}

async function assertMatchesModel(wiki, pages, addresses) {
  const listed = (await wiki.rest("GET /pages")).pages;
  assert.deepEqual(listed.map(({ path }) => path).sort(), [...pages.keys()].sort());
  for (const { path, rev } of listed) {
    const address = `${rev}?path=${path}`;
    assert.equal(addresses.get(address) ?? pages.get(path), pages.get(path), `${address} was issued twice`);
    addresses.set(address, pages.get(path));
    assert.equal(await wiki.text(path), pages.get(path));
    const node = await wiki.rest(`GET /tree?path=${path}`);
    assert.deepEqual(
      [node.node.pages, node.node.children],
      [[...pages.keys()].filter((sourcePath) => isWithinPrefix(sourcePath, path)).length, node.count],
    );
  }
}

Deno.test("random writes, edits, moves, deletes, restores and undos match a model of pages and revision addresses", async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(runArbitrary, { minLength: 4, maxLength: 12 }), async (runs) => {
      await using wiki = await openTestWiki();
      let pages = new Map();
      const addresses = new Map();
      let lineCount = 0;
      for (const [runIndex, { steps, undo }] of runs.entries()) {
        const before = new Map(pages);
        for (const step of steps) {
          const [signature, body, statuses] = applyModelStep(pages, addresses, step, `line ${lineCount++}\n`);
          const { status, text } = await wiki.send(signature, body, createRunRequestInit(`run-${runIndex}`));
          assert.ok(statuses.includes(status), `${signature}: ${text}`);
          await assertMatchesModel(wiki, pages, addresses);
        }
        if (!undo) continue;
        assert.deepEqual((await wiki.send("POST /undo", { run: `run-${runIndex}` })).json.reasons ?? [], []);
        await assertMatchesModel(wiki, pages = before, addresses);
      }
      for (const [address, text] of addresses) {
        const { content, file } = await wiki.rest(`GET /revisions/${address}`);
        assert.equal(content, text, address);
        if (file) assert.equal(Deno.readTextFileSync(`${wiki.files.revisions}/${file}`), text);
      }
    }),
    { seed: 5, numRuns: Number(Deno.env.get("MODEL_RUNS") ?? 60) },
  );
});
