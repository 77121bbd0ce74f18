import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { copyOnnxRuntime } from "../../src/build/onnx_runtime.ts";
import { VERSION } from "../../src/core/mod.ts";
import { LocalModel } from "../../src/embeddings/models.ts";
import { writeTinyModel } from "../smoke/tiny_model.ts";
import { createTempDirectory, runWiki, UNPRIVILEGED_TEMP_DIRECTORY, WIKI_COMMAND } from "../support/processes.ts";
import { getPaths, openTestWiki } from "../support/wiki.ts";

const SYNONYM_GROUPS = [["invoice", "bill"], ["cat", "kitten"]];

/** Opens the tiny model. `countWords` returns the number of words of each synonym group in each text. */
function openTinyModel(getCacheDirectory = () => undefined) {
  const directory = createTempDirectory();
  writeTinyModel(directory.path, SYNONYM_GROUPS);
  const cacheDirectory = getCacheDirectory(directory.path);
  const model = new LocalModel(directory.path, cacheDirectory);
  return {
    cacheDirectory,
    countWords: async (texts, priority) =>
      (await model.embedTexts(texts, priority)).map((vector) => [vector[1], vector[2]]),
    [Symbol.dispose]() {
      model.close();
      directory[Symbol.dispose]();
    },
  };
}

Deno.test("a local model", async (test) => {
  using model = openTinyModel();
  await test.step("returns each text's vector in input order, without its batch's padding", async () => {
    const counts = Array.from({ length: 40 }, (_, index) => [index % 7, 60 - index]);
    const texts = counts.map(([billCount, catCount]) => "bill ".repeat(billCount) + "cat ".repeat(catCount));
    assert.deepEqual(await model.countWords(texts), counts);
  });
  await test.step("truncates a text to 256 tokens", async () => {
    assert.deepEqual(await model.countWords(["cat ".repeat(300)]), [[0, 256]]);
  });
  await test.step("answers a query while passages are pending", async () => {
    await model.countWords(["cat"], "query");
    const backlog = model.countWords(Array(100_000).fill("bill"), "background").catch(() => {});
    assert.deepEqual(await Promise.race([backlog, model.countWords(["kitten"], "query")]), [[0, 1]]);
  });
});

Deno.test("the native runtime loads from a copy in the cache directory", async () => {
  using model = openTinyModel((directory) => join(directory, "cache"));
  assert.deepEqual(await model.countWords(["invoice"]), [[1, 0]]);
  assert.ok(readdirSync(model.cacheDirectory, { recursive: true }).some((name) => name.endsWith(".node")));
});

Deno.test("a truncated copy of the native runtime is replaced", async () => {
  using model = openTinyModel((directory) => join(directory, "cache"));
  const runtimeDirectory = join(model.cacheDirectory, `onnx-${VERSION}-${Deno.build.target}`);
  mkdirSync(runtimeDirectory, { recursive: true });
  writeFileSync(join(runtimeDirectory, "onnxruntime_binding.node"), "");
  assert.deepEqual(await model.countWords(["invoice"]), [[1, 0]]);
  assert.deepEqual(readdirSync(model.cacheDirectory), [basename(runtimeDirectory)]);
});

Deno.test("a failure to load the native runtime is not attributed to the model", async () => {
  using model = openTinyModel((directory) => join(directory, "model.onnx", "cache"));
  await assert.rejects(model.countWords(["invoice"]), {
    message: "the native ONNX Runtime library failed to load",
    detail: /model\.onnx/,
  });
});

Deno.test("the ONNX runtime", async (test) => {
  await using wiki = await openTestWiki({ parentDirectory: UNPRIVILEGED_TEMP_DIRECTORY });
  await wiki.put("pets", "A cat.");
  await wiki.put("money", "An invoice.");
  writeTinyModel(join(wiki.dir, "tiny"), SYNONYM_GROUPS);
  const home = join(wiki.dir, "home");
  const runCommand = async (args, options) => {
    const result = await runWiki([...args, "-json", "-data", wiki.dir], options);
    assert.equal(result.code, 0, result.stderr);
    return result.json();
  };
  const env = { HOME: home, XDG_CACHE_HOME: home };
  await runCommand(["model", "pull", join(wiki.dir, "tiny")], { env });
  await runCommand(["reindex"], { env });

  await test.step("stores no telemetry", () => assert.ok(!existsSync(join(home, "Microsoft"))));
  await test.step("names the remedy if the process lacks the FFI permission", async () => {
    const program = WIKI_COMMAND.flatMap((argument) =>
      argument === "--allow-all" ? ["-RWNES", "--allow-run"] : argument
    );
    const { hits, notice } = await runCommand(["search", "cat"], { program });
    assert.deepEqual(getPaths(hits), ["pets"]);
    assert.match(notice, /run `wiki setup` again/);
  });
  await test.step("is WebAssembly on a platform without a native build, and computes the same vectors", async () => {
    const dist = join(wiki.dir, "dist");
    cpSync(dirname(WIKI_COMMAND.at(-1)), dist, { recursive: true });
    await copyOnnxRuntime(dist, "x86_64-apple-darwin");
    assert.deepEqual(readdirSync(join(dist, "assets/onnx")), ["runtime.wasm"]);
    const program = WIKI_COMMAND.with(-1, join(dist, "wiki.js"));
    // A search is not used, since compiling the runtime on a loaded machine can exceed a query's timeout.
    await wiki.put("young", "A kitten.");
    await runCommand(["reindex"], { program });
    const { pages } = await wiki.rest("GET /related?path=young");
    assert.partialDeepStrictEqual(pages[0], { path: "pets", similarity: 1 });
  });
});
