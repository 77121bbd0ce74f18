import { dirname, join } from "node:path";
import {
  computeSha256,
  encodeText,
  getParentPath,
  listAncestorPaths,
  logMessage,
  tryStat,
  WikiError,
  writeFileAtomically,
} from "../core/mod.ts";
import type { Database } from "./database.ts";
import { findRevisionBytes, type Revision } from "./revisions.ts";
import { sql } from "./sql.ts";

/**
 * Matches the characters to escape: those that Windows forbids, "%" itself, and the first character of a Windows device
 * name or of a name that matches the mirror file name pattern.
 */
const UNSAFE_CHARACTERS = /[<>:"|?*%]|[. ]$|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)|r\d+\.md$)./gi;

/** The temporary file name. It cannot collide with a page's directory, since "%" in a page path is always escaped. */
export const MIRROR_TEMP_FILE = "%draft";
const JOBS_PER_COMMIT = 200;

/** Returns the path of a superseded revision's file, relative to the mirror directory. It is the same on every OS. */
export function getMirrorFilePath({ path, rev }: Pick<Revision, "path" | "rev">): string {
  return `${path.split("/").map(toDirectoryName).join("/")}/r${String(rev).padStart(4, "0")}.md`;
}

function toDirectoryName(segment: string): string {
  const name = segment.replace(
    UNSAFE_CHARACTERS,
    (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`,
  );
  // Escaping can make a name exceed the file system's limit of 255 bytes.
  return encodeText(name).length > 255 ? `${name.slice(0, 40).toWellFormed()}%%${computeSha256(segment)}` : name;
}

export function queueMirrorWrite(db: Database, revision: Pick<Revision, "id" | "path" | "rev">): void {
  db.run(sql`INSERT INTO mirror_queue (file, revision_id) VALUES (${getMirrorFilePath(revision)}, ${revision.id})`);
}

export function queueMirrorRemoval(db: Database, revision: Pick<Revision, "path" | "rev">): void {
  db.run(sql`INSERT INTO mirror_queue (file) VALUES (${getMirrorFilePath(revision)})`);
}

/**
 * Stores superseded revisions as plain files. Rows and files cannot be committed atomically, so a transaction queues
 * file jobs in `mirror_queue`. Each process runs the queue after its own commits, and at startup in case another was
 * killed. Jobs run under the write lock, so that a slow process cannot recreate a file that was just moved or purged.
 */
export class RevisionMirror {
  /** The error message of the last update, if it failed. */
  lastErrorMessage?: string;

  constructor(private readonly db: Database, readonly directory: string) {}

  get hasPendingJobs(): boolean {
    return !!this.db.get(sql`SELECT 1 FROM mirror_queue`);
  }

  /** Runs the queued jobs. An error is only logged, since the change is committed. The remaining jobs stay queued. */
  processQueue(): Promise<void> {
    return this.#runAndLogErrors(async () => {
      let hasMore = this.hasPendingJobs && await this.db.runMaintenanceTransaction(() => this.#runJobBatch());
      while (hasMore) hasMore = await this.db.runTransaction(() => this.#runJobBatch());
    });
  }

  /** Queues a write of every superseded revision if the mirror directory is missing, as after a restore. */
  queueAllIfMissing(): Promise<void> {
    const { db } = this;
    return this.#runAndLogErrors(async () => {
      // Revision ids have no gaps, so this detects superseded revisions without a table scan.
      const hasHistory =
        sql`SELECT (SELECT max(id) FROM revisions) > (SELECT total(pages) FROM nodes WHERE parent_key = '')`;
      if (tryStat(this.directory) || !db.getValue(hasHistory)) return;
      await db.runMaintenanceTransaction(() => {
        if (tryStat(this.directory)) return;
        db.run(sql`DELETE FROM mirror_queue`);
        const superseded = sql`SELECT id, path, rev FROM revisions WHERE archived_at IS NOT NULL`;
        for (const revision of db.iterate<Revision>(superseded)) queueMirrorWrite(db, revision);
      });
    });
  }

  async #runAndLogErrors(update: () => Promise<void>): Promise<void> {
    try {
      await update();
      this.lastErrorMessage = undefined;
    } catch (error) {
      // The process that holds the write lock will process the queue.
      if (error instanceof WikiError && error.code === "busy") return;
      const { message } = error as Error;
      if (!this.lastErrorMessage) logMessage("warn", "cannot update the revisions mirror", { cause: message });
      this.lastErrorMessage = message;
    }
  }

  /** Runs up to `JOBS_PER_COMMIT` jobs. Returns whether more may be queued. */
  #runJobBatch(): boolean {
    const jobs = this.db.all<{ id: number; file: string; revision_id: number | null }>(sql`
      SELECT * FROM mirror_queue ORDER BY id LIMIT ${JOBS_PER_COMMIT}`);
    for (const { file, revision_id } of jobs) {
      const bytes = revision_id === null ? undefined : findRevisionBytes(this.db, revision_id);
      if (bytes) this.#writeFile(file, bytes);
      else this.#removeFile(file);
    }
    this.db.run(sql`DELETE FROM mirror_queue WHERE id <= ${jobs.at(-1)?.id}`);
    return jobs.length === JOBS_PER_COMMIT;
  }

  #writeFile(file: string, bytes: Uint8Array): void {
    const target = join(this.directory, file);
    Deno.mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
    writeFileAtomically(target, bytes, {
      temporaryPath: join(this.directory, MIRROR_TEMP_FILE),
      mode: 0o600,
      flush: false,
    });
  }

  #removeFile(file: string): void {
    // The temporary file of a killed process may contain the same text.
    for (const path of [file, MIRROR_TEMP_FILE].map((name) => join(this.directory, name)).filter(tryStat)) {
      Deno.removeSync(path);
    }
    try {
      for (const directory of listAncestorPaths(getParentPath(file)).reverse()) {
        Deno.removeSync(join(this.directory, directory));
      }
    } catch {
      // Stop at the first ancestor directory that is not empty.
    }
  }
}
