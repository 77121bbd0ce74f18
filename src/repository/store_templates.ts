import { join } from "node:path";
import { logMessage, tryStat } from "../core/mod.ts";
import { getCommonGitDirectory, resolveGitDirectory, runGit } from "../git/mod.ts";
import { CHECKOUT_VIA, Database, getLastSeq, sql, type Wiki } from "../store/mod.ts";
import { detachMountReplica } from "../sync/state/mod.ts";

/** A store that needs fewer changes is built about as fast as a template is copied and compared. */
const MIN_CHANGE_COUNT = 100;
/** Each template is a whole database. Several allow for branches that are not ancestors of each other. */
const MAX_TEMPLATE_COUNT = 3;
const TEMPLATE_NAME_PATTERN = /^([0-9a-f]{40,64})\.db$/;

/**
 * Saves a new store before anything is written to it, so that later clones and worktrees need not index the same pages
 * again. A template has only committed content, and is used only where its commit is an ancestor of HEAD. The result is
 * the store that the checkout would have if it had been created at that commit. Failures are logged, not thrown.
 */
export class StoreTemplates {
  /** The last sequence number of the template that was loaded. */
  #loadedSeq = 0;

  /** @param head The commit that is checked out in `checkoutRoot`. */
  constructor(
    private readonly wiki: Wiki,
    private readonly directory: string,
    private readonly checkoutRoot: string,
    private readonly head: string,
  ) {}

  /** Replaces the content of the store, which must be empty, with the newest applicable template if there is one. */
  async loadTemplate(): Promise<void> {
    const { db, mirror } = this.wiki;
    for (const { file, commit } of this.#listFiles()) {
      try {
        if (!commit || !await this.#isAncestorOfHead(commit)) continue;
        using cleanup = new DisposableStack();
        const template = cleanup.adopt(new Database(file, { readOnly: true }), (template) => template.close());
        if (readIndexFormat(template) !== readIndexFormat(db)) continue;
        await template.copyInto(db);
        this.#loadedSeq = getLastSeq(db);
        await mirror.queueAllIfMissing();
        return await mirror.processQueue();
      } catch (error) {
        logMessage("debug", `cannot load the template ${file}: ${(error as Error).message}`);
      }
    }
  }

  /** Saves the store after its first pull, if that pull was large and credited every change to a commit. */
  async saveTemplate(): Promise<void> {
    const { db } = this.wiki;
    if (getLastSeq(db) - this.#loadedSeq < MIN_CHANGE_COUNT || this.#isShallow()) return;
    if (db.get(sql`SELECT 1 FROM changes WHERE via <> ${CHECKOUT_VIA} OR run = ${CHECKOUT_VIA}`)) return;
    try {
      Deno.mkdirSync(this.directory, { recursive: true, mode: 0o700 });
      const temporaryFile = Deno.makeTempFileSync({ dir: this.directory, suffix: ".tmp" });
      await db.copyTo(temporaryFile);
      {
        using cleanup = new DisposableStack();
        detachMountReplica(cleanup.adopt(new Database(temporaryFile), (template) => template.close()));
      }
      Deno.renameSync(temporaryFile, join(this.directory, `${this.head}.db`));
      // This also removes the temporary files of failed attempts.
      for (const { file } of this.#listFiles().slice(MAX_TEMPLATE_COUNT)) Deno.removeSync(file);
    } catch (error) {
      logMessage("debug", `cannot save a template in ${this.directory}: ${(error as Error).message}`);
    }
  }

  /** Lists the directory, newest first. `commit` is undefined for a temporary file. */
  #listFiles(): { file: string; commit?: string }[] {
    if (!tryStat(this.directory)?.isDirectory) return [];
    return [...Deno.readDirSync(this.directory)].map(({ name }) => {
      const file = join(this.directory, name);
      return { file, commit: TEMPLATE_NAME_PATTERN.exec(name)?.[1], savedAt: Number(tryStat(file)?.mtime ?? 0) };
    }).sort((a, b) => b.savedAt - a.savedAt);
  }

  async #isAncestorOfHead(commit: string): Promise<boolean> {
    if (commit === this.head) return true;
    // Git exits with 128 if this clone lacks `commit`.
    const options = { cwd: this.checkoutRoot, acceptedExitCodes: [0, 1, 128] };
    return (await runGit(["merge-base", "--is-ancestor", commit, this.head], options)).exitCode === 0;
  }

  /** A shallow clone credits older pages to its oldest commit, which would be wrong in another clone. */
  #isShallow(): boolean {
    const gitDirectory = resolveGitDirectory(this.checkoutRoot);
    return !gitDirectory || !!tryStat(join(getCommonGitDirectory(gitDirectory), "shallow"));
  }
}

/** Returns a value that differs between stores whose schemas, analyzer versions or languages do. */
function readIndexFormat(db: Database): string {
  return JSON.stringify([
    db.all(sql`SELECT sql FROM sqlite_schema ORDER BY name`),
    db.all(sql`SELECT * FROM meta WHERE name IN ('analyser', 'languages') ORDER BY name`),
  ]);
}
