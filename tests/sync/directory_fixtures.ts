import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { AccessScope } from "../../src/store/mod.ts";
import { DirectorySync } from "../../src/sync/directory/directory_sync.ts";
import { exportToDirectory, importDirectory } from "../../src/sync/directory/import_export.ts";
import { SyncDirectory } from "../../src/sync/directory/sync_directory.ts";
import { createTempDirectory } from "../support/processes.ts";
import { openTestWiki } from "../support/wiki.ts";

// Import and sync read git's global ignore file, which must not be the user's.
const ISOLATED_GIT_ENV = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
for (const [name, value] of Object.entries(ISOLATED_GIT_ENV)) Deno.env.set(name, value);

export const PNG_BYTES = Buffer.from([0x89, 0x50, 0x4e, 0x47, 0, 0xff]);

export const createTestWriter = (via) => ({
  author: "operator",
  via,
  run: "run",
  scope: AccessScope.ALL,
  mayChangeSources: true,
});

export function writeTree(root, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
}

/** Maps each regular file outside .git and the sync journal to its text, or to its bytes if it is not UTF-8. */
export function readTree(root) {
  const files = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())
    .map((entry) => relative(root, join(entry.parentPath, entry.name))).filter((name) =>
      !/^\.git\/|(^|\/)\.whywiki\//.test(name)
    );
  return Object.fromEntries(files.map((name) => {
    const bytes = readFileSync(join(root, name));
    return [name, Buffer.from(bytes.toString()).equals(bytes) ? bytes.toString() : bytes];
  }));
}

/** Returns the entries of a sync report's `counts` that are not zero. */
export const getNonZeroCounts = ({ counts }) => Object.fromEntries(Object.entries(counts).filter(([, count]) => count));

/** Opens a wiki, and creates a separate directory `root` that contains `files`. */
export async function openWikiWithDirectory(files = {}, options = {}) {
  const [server, tempDirectory] = [await openTestWiki(options), createTempDirectory()];
  const { wiki } = server;
  const root = join(tempDirectory.path, "directory");
  const view = { db: wiki.db, scope: AccessScope.ALL };
  mkdirSync(root);
  writeTree(root, files);
  return {
    ...server,
    root,
    view,
    tempDirectory: tempDirectory.path,
    writeFiles: (newFiles) => writeTree(root, newFiles),
    import: ({ prefix = "", ...extraOptions } = {}) =>
      importDirectory(wiki, createTestWriter("import"), new SyncDirectory(wiki, root, prefix), extraOptions),
    /** Exports the section `prefix`, and returns the exported files. */
    exportFiles(prefix = "", extraOptions = {}) {
      const target = Deno.makeTempDirSync({ dir: tempDirectory.path });
      exportToDirectory(view, new SyncDirectory(wiki, target, prefix), extraOptions);
      return readTree(target);
    },
    move: (from, to) => server.rest("POST /move", { from, to }),
    listChanges: async (path) => (await server.rest(`GET /changes?prefix=${encodeURIComponent(path)}`)).changes,
    async [Symbol.asyncDispose]() {
      await server[Symbol.asyncDispose]();
      tempDirectory[Symbol.dispose]();
    },
  };
}

export async function waitUntil(condition, timeoutMs = 30_000) {
  for (
    const deadline = Date.now() + timeoutMs;
    !await condition();
    await new Promise((resolve) => setTimeout(resolve, 10))
  ) {
    if (Date.now() > deadline) throw new Error(`timed out after ${timeoutMs} ms waiting for: ${condition}`);
  }
}

/** Opens a wiki whose section "s" is synced with a directory of `files`, or with the existing directory `root`. */
export async function openSyncedWiki(files = {}, { root: sharedRoot, skipsFirstSync = false } = {}) {
  const wiki = await openWikiWithDirectory(files);
  const root = sharedRoot ?? wiki.root;
  const directory = new SyncDirectory(wiki.wiki, root, "s");
  const directorySync = new DirectorySync(wiki.wiki, directory);
  const sync = (options) => directorySync.run(createTestWriter("sync"), options);
  if (!skipsFirstSync) await sync();
  return {
    ...wiki,
    root,
    directory,
    sync,
    /** Syncs with no state in memory, as a new process does. */
    syncWithoutCache: () => new DirectorySync(wiki.wiki, directory).run(createTestWriter("sync")),
    readFile: (name) => readFileSync(join(root, name), "utf8"),
    rename: (from, to) => renameSync(join(root, from), join(root, to)),
    remove: (name) => rmSync(join(root, name), { recursive: true }),
    saveAtomically(name, text) {
      writeFileSync(join(root, ".editor-tmp"), text);
      renameSync(join(root, ".editor-tmp"), join(root, name));
    },
    /** Syncs, and asserts that both sides contain `expected` and that a further pass changes nothing. */
    async assertSynced(expected) {
      await sync();
      assert.deepEqual([readTree(root), wiki.exportFiles("s")], [expected, expected]);
      assert.deepEqual(getNonZeroCounts(await sync()), {});
    },
    /** Syncs in a child process that is killed before file operation `stepIndex`. Returns false if it finished first. */
    async syncUntilKilled(stepIndex, { hasHardLinks = true } = {}) {
      const script = fileURLToPath(new URL("./sync_child.ts", import.meta.url));
      const argument = JSON.stringify({ files: wiki.files, root, stepIndex, hasHardLinks });
      const args = ["run", "-A", "--no-check", script, argument];
      const { success, signal, stderr } = await new Deno.Command(Deno.execPath(), { args }).output();
      assert.ok(success || signal === "SIGKILL", new TextDecoder().decode(stderr));
      return !success;
    },
  };
}
