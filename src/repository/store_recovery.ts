import { join } from "node:path";
import { computeSha256, tryStat } from "../core/mod.ts";
import {
  AccessScope,
  CHECKOUT_VIA,
  type Database,
  findFile,
  findRevision,
  parseLogPath,
  readLogText,
  type ScopedDatabase,
  sql,
  type Wiki,
  type WriterContext,
} from "../store/mod.ts";
import { copyHistory } from "../sync/mod.ts";
import { CHECKOUT_PATH_FILE } from "./checkout_mount.ts";
import { listUncommittedContent } from "./commit_state.ts";
import { TEMPLATES_DIRECTORY } from "./location.ts";
import { type OrphanedStore, RETENTION_MS, saveRecoveryState } from "./orphaned_stores.ts";

/** A page, attachment or log whose last content is in no commit and in no file of the current checkout. */
export interface RecoverableItem {
  path: string;
  sha256: string;
  /** The root of the checkout that had it. */
  checkout: string;
  /** These are set for a page. */
  title?: string;
  rev?: number;
  author?: string;
  updated_at?: string;
}

/** Opens the store in `directory`, without its checkout, until the result is disposed. */
export type StoreOpener = (directory: string) => Promise<{ wiki: Wiki } & AsyncDisposable>;

/** Finds and restores what the checkouts of a repository lost before it was committed, and deletes redundant stores. */
export class StoreRecovery {
  /** @param wiki The refreshed store of the checkout at `checkoutRoot`. */
  constructor(
    private readonly wiki: Wiki,
    private readonly checkoutRoot: string,
    private readonly openStore: StoreOpener,
    private readonly now = Date.now(),
  ) {}

  /** Lists the pages of this checkout whose files were removed before they were committed, as by `git clean`. */
  async listRemovedPages(): Promise<RecoverableItem[]> {
    const { db } = this.wiki;
    const { pages } = await listUncommittedContent(db, this.checkoutRoot);
    return pages.filter(({ path, isCurrent }) => !isCurrent && wasFileRemoved(db, path))
      .map(({ path, rev }) => toPageItem(db, path, rev, this.checkoutRoot));
  }

  /** Lists what can be recovered from `store`. Deletes it if it holds nothing unique and no process has it open. */
  async checkStore(store: OrphanedStore): Promise<RecoverableItem[]> {
    const { items, isRedundant } = await this.#inspectStore(store);
    if (isRedundant) {
      // The WAL index exists while a process has the store open. With no state saved, the next command checks again.
      if (tryStat(join(store.directory, "wiki.db-shm"))) return items;
      deleteStore(store);
      store.state = undefined;
    } else {
      const resolvedHashes = store.state?.resolvedHashes ?? [];
      saveRecoveryState(store, { checkedAt: this.now, recoverableCount: items.length, resolvedHashes });
    }
    return items;
  }

  /** Copies `items` with their history. Returns the paths of the copies for which this checkout has another version. */
  async restoreItems(store: OrphanedStore, items: RecoverableItem[], writer: WriterContext): Promise<string[]> {
    await using source = await this.openStore(store.directory);
    const paths = new Set(items.map(({ path }) => path));
    const options = { isIncluded: (path: string) => paths.has(path), restoresDeletedPages: true };
    const { conflicts } = await copyHistory(source.wiki, this.wiki, writer, options);
    this.dismissItems(store, items);
    return conflicts;
  }

  /** Stops listing `items`, in every checkout. `store` must have been checked. */
  dismissItems(store: OrphanedStore, items: RecoverableItem[]): void {
    const state = store.state!;
    const resolvedHashes = [...state.resolvedHashes, ...items.map(({ sha256 }) => sha256)];
    saveRecoveryState(store, { ...state, recoverableCount: state.recoverableCount - items.length, resolvedHashes });
  }

  async #inspectStore(store: OrphanedStore): Promise<{ items: RecoverableItem[]; isRedundant: boolean }> {
    if (!tryStat(join(store.directory, "wiki.db"))) return { items: [], isRedundant: true };
    await using source = await this.openStore(store.directory);
    const { db } = source.wiki;
    // A change that git brought has the date of its commit, so the store's age is that of its checkout file too.
    const lastChangeAt = db.getValue<string>(sql`SELECT max(at) FROM changes`) ?? 0;
    const lastUsedAt = Math.max(
      Number(new Date(lastChangeAt)),
      Number(tryStat(join(store.directory, CHECKOUT_PATH_FILE))?.mtime),
    );
    const isExpired = this.now - lastUsedAt > RETENTION_MS;
    if (!store.isOwn) {
      return { items: [], isRedundant: isExpired && !db.get(sql`SELECT 1 FROM changes WHERE via <> ${CHECKOUT_VIA}`) };
    }
    const { pages, files, revisionCount } = await listUncommittedContent(db, this.checkoutRoot);
    const items = [
      ...pages.filter(({ path, isCurrent }) => isCurrent || wasFileRemoved(db, path))
        .map(({ path, rev }) => toPageItem(db, path, rev, store.checkoutRoot)),
      ...files.map((path) => ({ path, sha256: findFileHash(db, path)!, checkout: store.checkoutRoot })),
    ].filter((item) => !store.state?.resolvedHashes.includes(item.sha256) && !this.#hasContent(item));
    return { items, isRedundant: !items.length && (isExpired || !revisionCount && !files.length) };
  }

  /** Whether this checkout's store has the item, as it does after the checkout was moved. */
  #hasContent({ path, sha256, rev }: RecoverableItem): boolean {
    const { db } = this.wiki;
    if (rev === undefined) return findFileHash(db, path) === sha256;
    return db.get(sql`SELECT 1 FROM revisions WHERE key = fold(${path}) AND sha256 = ${sha256}`) !== undefined;
  }
}

/** Deletes `store`, and its repository's templates if no other checkout has a store. */
function deleteStore({ directory }: OrphanedStore): void {
  Deno.removeSync(directory, { recursive: true });
  const templatesDirectory = join(directory, "..", "..", TEMPLATES_DIRECTORY);
  const isLast = [...Deno.readDirSync(join(directory, ".."))].length === 0;
  if (isLast && tryStat(templatesDirectory)) Deno.removeSync(templatesDirectory, { recursive: true });
}

/** Whether the last change at `path` is a deletion that came from the files, and not from a request to the wiki. */
function wasFileRemoved(db: Database, path: string): boolean {
  const change = db.get<{ op: string; via: string }>(sql`
    SELECT op, via FROM changes WHERE key = fold(${path}) AND page_id IS NOT NULL ORDER BY seq DESC LIMIT 1`);
  return change?.op === "delete" && [CHECKOUT_VIA, "sync"].includes(change.via);
}

function toPageItem(db: Database, path: string, rev: number, checkout: string): RecoverableItem {
  const { title, author, sha256, created_at } = findRevision(toView(db), path, rev)!.revision;
  return { path, title, rev, sha256, author, updated_at: created_at, checkout };
}

/** Returns the hash of the attachment or log at `path`, if there is one. */
function findFileHash(db: Database, path: string): string | undefined {
  const wiki = parseLogPath(path);
  const logText = wiki === undefined ? undefined : readLogText(toView(db), wiki);
  return logText === undefined ? findFile(toView(db), path)?.sha256 : computeSha256(logText);
}

function toView(db: Database): ScopedDatabase {
  return { db, scope: AccessScope.ALL };
}
