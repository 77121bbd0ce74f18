import { dirname, join } from "node:path";
import { quoteValue, resolveRealPath, tryStat, WikiError } from "../core/mod.ts";
import { getModelsDirectory } from "../embeddings/mod.ts";
import {
  createDataDirectory,
  Database,
  getWalPath,
  refreshIndexes,
  retryWhileBusy,
  type Wiki,
  type WikiStoragePaths,
} from "../store/mod.ts";
import { getFileStamp } from "./directory_snapshot.ts";

export interface StoreCopyOptions {
  openWiki(files: WikiStoragePaths): Promise<Wiki>;
  /** Attaches a source to the copy. Without one, the copy follows the original. */
  mountSource?(wiki: Wiki): void;
  /** Copies the original only once, for a process that performs one command. */
  isOneShot?: boolean;
}

/** Whether this process can create and write `databaseFile` and its WAL. No connection to it may be open. */
export function isStoreWritable(databaseFile: string): boolean {
  try {
    const directory = dirname(resolveRealPath(databaseFile));
    createDataDirectory(directory);
    Deno.removeSync(Deno.makeTempFileSync({ dir: directory }));
    if (tryStat(databaseFile)) Deno.openSync(databaseFile, { write: true }).close();
    return true;
  } catch {
    return false;
  }
}

/**
 * Opens a temporary copy of the store at `databaseFile`, or an empty store if there is none. A read may need to write,
 * to migrate, reindex or pull, and SQLite cannot open a database in WAL mode if it cannot create the WAL. The copy
 * refuses writes, and is deleted when it is closed.
 */
export async function openStoreCopy(databaseFile: string, options: StoreCopyOptions): Promise<Wiki> {
  const { openWiki, mountSource, isOneShot } = options;
  let stamp = readStoreStamp(databaseFile);
  const { wiki, directory } = await copyStore(databaseFile, openWiki);
  mountSource?.(wiki);
  const { source } = wiki;
  // The ids of search segments must remain those of the original, since segments are cached by id.
  if (!source) await wiki.backgroundTask.close();
  let lastRefresh = Promise.resolve();

  async function followOriginal(): Promise<void> {
    const currentStamp = readStoreStamp(databaseFile);
    if (isOneShot || currentStamp && currentStamp === stamp) return;
    const update = await copyStore(databaseFile, openWiki);
    using _directory = update.directory;
    await update.wiki.db.copyInto(wiki.db).finally(() => update.wiki.close());
    stamp = currentStamp;
  }

  const advice = source ? "; edit the page's file instead" : "";
  wiki.source = {
    directory: source?.directory,
    isReadOnly: true,
    refresh: () => source?.refresh() ?? (lastRefresh = lastRefresh.then(followOriginal, followOriginal)),
    runWrite: () =>
      Promise.reject(
        new WikiError(
          "storage",
          `cannot write: ${quoteValue(dirname(databaseFile))} is read-only for this user${advice}`,
        ),
      ),
    close() {
      using _directory = directory;
      source?.close();
    },
  };
  return wiki;
}

async function copyStore(
  databaseFile: string,
  openWiki: StoreCopyOptions["openWiki"],
): Promise<{ wiki: Wiki; directory: Disposable }> {
  using cleanup = new DisposableStack();
  const path = cleanup.adopt(
    Deno.makeTempDirSync({ prefix: "whywiki-" }),
    (path) => Deno.removeSync(path, { recursive: true }),
  );
  const files = { database: join(path, "wiki.db"), revisions: join(path, "revisions") };
  // The store would write every old revision into a missing directory.
  Deno.mkdirSync(files.revisions);
  if (tryStat(databaseFile)) await copyDatabase(resolveRealPath(databaseFile), files.database);
  const wiki = await openWiki(files);
  await refreshIndexes(wiki);
  const modelsDirectory = getModelsDirectory({ file: databaseFile });
  if (tryStat(modelsDirectory)) {
    Deno.symlinkSync(resolveRealPath(modelsDirectory), getModelsDirectory(wiki.db), { type: "junction" });
  }
  return { wiki, directory: cleanup.move() };
}

async function copyDatabase(original: string, copy: string): Promise<void> {
  const readVersion = () => String([original, getWalPath(original)].map((file) => Number(tryStat(file)?.mtime)));
  // The WAL index exists while any process has the database open. Without it, SQLite would have to create one.
  const isOpen = () => !!tryStat(`${original}-shm`);
  await retryWhileBusy(() => {
    if (isOpen()) {
      const db = new Database(original, { readOnly: true });
      return db.copyTo(copy).finally(() => db.close());
    }
    const version = readVersion();
    const copiedFiles = [[original, copy], [getWalPath(original), getWalPath(copy)]].filter(([file]) => tryStat(file));
    for (const [file, fileCopy] of copiedFiles) {
      Deno.copyFileSync(file, fileCopy);
      Deno.chmodSync(fileCopy, 0o600);
    }
    if (!isOpen() && readVersion() === version) return;
    for (const [, fileCopy] of copiedFiles) Deno.removeSync(fileCopy);
    throw new WikiError("busy", "another process keeps changing the database");
  });
}

/** Returns a value that changes with every commit, or undefined if the last commit is too recent for that. */
function readStoreStamp(databaseFile: string): string | undefined {
  const stamps = [databaseFile, getWalPath(databaseFile)].map(tryStat).map((stat) =>
    stat && getFileStamp(stat, Date.now())
  );
  return stamps.includes(null) ? undefined : stamps.join();
}
