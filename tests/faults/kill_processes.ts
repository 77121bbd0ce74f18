import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, watch } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { verifyDatabase } from "../../src/store/verify/mod.ts";
import { createTempDirectory, spawnWiki, startServer } from "../support/processes.ts";
import {
  createRestClient,
  runWikiSuccessfully,
  SeededRandom,
  verifyDataDirectory,
  writeMarkdownFiles,
} from "./support.ts";

const MAX_SERVER_LIFETIME_MS = 400;

/**
 * Sends writes to a server until it is killed. Returns an assertion on the stored texts: every acknowledged write is
 * present, and the in-flight write is atomic. `model` has each page's expected text and every issued address.
 */
async function killServer({ dataDirectory, random, model }) {
  await using server = await startServer(["-data", dataDirectory]);
  const sendRequest = createRestClient(server);
  let [timer, pendingTexts] = [];
  try {
    while (true) {
      const [signature, body, texts] = chooseWrite(random, model.texts);
      pendingTexts = texts;
      const response = await sendRequest(signature, body);
      for (const { path, rev } of (response.results ?? [response]).filter(({ sha256 }) => sha256)) {
        model.addresses.push({ path, rev, text: texts[path] });
      }
      model.texts = texts;
      model.acknowledgedCount++;
      timer ??= setTimeout(() => server.child.kill("SIGKILL"), random.nextInteger(MAX_SERVER_LIFETIME_MS));
    }
  } catch (error) {
    clearTimeout(timer);
    // `fetch` throws a TypeError for a lost connection.
    if (!(error instanceof TypeError)) throw error;
  }
  assert.equal((await server.child.status).signal, "SIGKILL", server.log());
  return (texts) => {
    if (isDeepStrictEqual(texts, pendingTexts)) model.texts = pendingTexts;
    assert.deepEqual(texts, model.texts);
  };
}

/**
 * Returns a random request, its body and the expected texts after it. `home` pages are link targets and are never
 * deleted.
 */
function chooseWrite(random, texts) {
  const paths = Object.keys(texts);
  const sections = paths.filter((path) => path.endsWith("/home")).map((path) => path.split("/")[0]);
  const newSection = `s${random.nextInteger(2 ** 30)}`;
  if (sections.length < 3) {
    return [
      `PUT /pages/${newSection}/home`,
      { content: "Home\n" },
      { ...texts, [`${newSection}/home`]: "Home\n" },
    ];
  }
  const createPageInput = (path = `${random.pickItem(sections)}/p${random.nextInteger(6)}`) => ({
    path,
    content: `${random.nextText(60)}\n[home](/w/${random.pickItem(sections)}/home)\n`,
  });
  const createPut = () => {
    const { path, content } = createPageInput();
    return [`PUT /pages/${path}`, { content }, { ...texts, [path]: content }];
  };
  const createAppend = () => {
    const [path, content] = [random.pickItem(paths), `${random.nextWord()}\n`];
    return [`PATCH /pages/${path}`, { op: "append", content }, { ...texts, [path]: texts[path] + content }];
  };
  const createBatch = () => {
    const writes = sections.map((section) => createPageInput(`${section}/p${random.nextInteger(6)}`));
    return [
      "POST /batch",
      { writes },
      { ...texts, ...Object.fromEntries(writes.map(({ path, content }) => [path, content])) },
    ];
  };
  const createMove = () => {
    const from = random.pickItem(sections);
    const moved = Object.entries(texts).map((page) =>
      page.map((part) => part.replaceAll(`${from}/`, `${newSection}/`))
    );
    return [`POST /move?path=${from}`, { to: newSection }, Object.fromEntries(moved)];
  };
  const createDelete = () => {
    const path = random.pickItem(paths);
    const { [path]: _, ...others } = texts;
    return path.endsWith("/home") ? createPut() : [`DELETE /pages/${path}`, undefined, others];
  };
  return random.pickItem([
    createPut,
    createPut,
    createPut,
    createAppend,
    createAppend,
    createBatch,
    createBatch,
    createMove,
    createDelete,
  ])();
}

// Each of the following functions kills one command. It returns an assertion on the stored texts, or false if the
// command exited first.

async function killImport({ root, dataDirectory, random, model }) {
  const incoming = Array.from({ length: 40 }, (_, index) => [`p${index}`, random.nextText(60)]);
  writeMarkdownFiles(`${root}/import`, incoming);
  const args = ["import", `${root}/import`, "-prefix", "imported", "-data", dataDirectory];
  return await killTransfer(
    args,
    { dataDirectory, random, model },
    incoming.map(([name, text]) => [`imported/${name}`, text]),
  );
}

/** Both sides have changes: new files in the directory, and the earlier servers' writes in the wiki. */
async function killSync({ root, dataDirectory, random, model }) {
  const directory = `${root}/synced`;
  const incoming = Array.from(
    { length: 20 },
    (_, index) => [`local/${random.nextInteger(2 ** 30)}-${index}`, random.nextText(60)],
  );
  writeMarkdownFiles(directory, incoming);
  const assertTexts = await killTransfer(
    ["sync", directory, "-data", dataDirectory],
    { dataDirectory, random, model },
    incoming,
  );
  const names = readdirSync(directory, { recursive: true }).filter((name) => /\.md$/.test(name));
  const files = names.map((name) => [name.slice(0, -3), readFileSync(`${directory}/${name}`, "utf8")]);
  assert.deepEqual(Object.fromEntries(files), model.texts);
  return assertTexts;
}

/**
 * Kills an import or a sync, asserts that each page has its old or its new text, and reruns the command to completion.
 */
async function killTransfer(args, { dataDirectory, random, model }, incoming) {
  const expected = { ...model.texts, ...Object.fromEntries(incoming) };
  const wasKilled = await killAfterFirstWrite(args, dataDirectory, random.nextInteger(150));
  await verifyDataDirectory(dataDirectory, model.addresses, (texts) => {
    for (const path of Object.keys({ ...expected, ...texts })) {
      assert.ok(
        [model.texts[path], expected[path]].includes(texts[path]),
        `${path} has neither its old nor its new text`,
      );
    }
  });
  await runWikiSuccessfully(args);
  model.texts = expected;
  return wasKilled && createTextsAssertion(model);
}

/** Changing the languages rebuilds the indexes, as a new analyzer version does. */
async function killReindex({ dataDirectory, random, model }) {
  const args = ["reindex", "-languages", random.pickItem(["german", "french", "spanish"]), "-data", dataDirectory];
  return await killAfterFirstWrite(args, dataDirectory, random.nextInteger(150)) && createTextsAssertion(model);
}

/** The first startup runs every migration. */
async function killMigration({ root, random, model }) {
  const dataDirectory = `${root}/new`;
  rmSync(dataDirectory, { recursive: true, force: true });
  const wasKilled = await killAfterFirstWrite(
    ["-stdio", "-data", dataDirectory],
    dataDirectory,
    random.nextInteger(30),
  );
  await verifyDataDirectory(dataDirectory, [], (texts) => assert.deepEqual(texts, {}));
  return wasKilled && createTextsAssertion(model);
}

async function killBackup({ root, dataDirectory, random, model }) {
  const file = `${root}/backups/copy.db`;
  const wasKilled = await killAfterFirstWrite(
    ["backup", file, "-overwrite", "-data", dataDirectory],
    `${root}/backups`,
    random.nextInteger(60),
  );
  if (existsSync(file)) assert.deepEqual((await verifyDatabase(file)).problems.listed, []);
  return wasKilled && createTextsAssertion(model);
}

const createTextsAssertion = (model) => (texts) => assert.deepEqual(texts, model.texts);

/**
 * Kills the command `delayMs` after its first write in `directory`, so that the kill does not occur during startup.
 * Returns whether the signal terminated it.
 */
async function killAfterFirstWrite(args, directory, delayMs) {
  mkdirSync(directory, { recursive: true });
  const { promise: started, resolve } = Promise.withResolvers();
  const watcher = watch(directory, resolve);
  const child = spawnWiki(args, { stdout: "null" });
  const exited = child.output();
  const isRunning = await Promise.race([started.then(() => sleep(delayMs, true)), exited.then(() => false)]);
  watcher.close();
  try {
    if (isRunning) child.kill("SIGKILL");
  } catch (error) {
    // The process may have exited while its output was still being read.
    assert.match(error.message, /already terminated/);
  }
  const { signal, code, stderr } = await exited;
  await child.stdin.close();
  assert.ok(signal === "SIGKILL" || code === 0, new TextDecoder().decode(stderr));
  return signal === "SIGKILL";
}

const COMMAND_KILLERS = [killImport, killSync, killMigration, killReindex, killBackup];
/** Each kill is followed by a full verification, so this bounds the size of the wiki. */
const KILLS_PER_WIKI = 20;

/** Kills `killCount` processes, one command after every `serversPerCommand` servers. No repair runs between kills. */
export async function runKillTest(killCount, seed, serversPerCommand = 3) {
  const random = new SeededRandom(seed);
  const schedule = COMMAND_KILLERS.flatMap((command) => [...Array(serversPerCommand).fill(killServer), command]);
  const statistics = { killCount: 0, acknowledgedCount: 0, killsByTarget: {} };
  while (statistics.killCount < killCount) {
    using tempDirectory = createTempDirectory();
    const model = { texts: {}, addresses: [], acknowledgedCount: 0 };
    const round = { root: tempDirectory.path, dataDirectory: `${tempDirectory.path}/data`, random, model };
    const killLimit = Math.min(killCount, statistics.killCount + KILLS_PER_WIKI);
    while (statistics.killCount < killLimit) {
      const kill = schedule[statistics.killCount % schedule.length];
      const assertTexts = await kill(round);
      if (!assertTexts) continue;
      await verifyDataDirectory(round.dataDirectory, model.addresses, assertTexts);
      statistics.killCount++;
      statistics.killsByTarget[kill.name] = (statistics.killsByTarget[kill.name] ?? 0) + 1;
    }
    statistics.acknowledgedCount += model.acknowledgedCount;
  }
  return statistics;
}
