import { cpSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isPersonalPath, PERSONAL_SECTION, WikiError } from "../core/mod.ts";
import { createBackup } from "../store/maintenance.ts";
import {
  AccessScope,
  countPages,
  createDataDirectory,
  queryChanges,
  type Wiki,
  type WriterContext,
} from "../store/mod.ts";
import { copyHistory } from "../sync/mod.ts";
import { BACKUP_PREFIX, hasDatabase } from "./location.ts";

export interface MigrationOptions {
  /** `.git/whywiki`. */
  legacyDirectory: string;
  destinationDirectory: string;
  /** The directory in which the backup of `legacyDirectory` is created. */
  backupParentDirectory: string;
  writer: WriterContext;
  /** Opens the store in `directory` until the result is disposed. */
  openSource(directory: string): Promise<{ wiki: Wiki } & AsyncDisposable>;
  openDestination(): Promise<Wiki>;
  openPersonalWiki(): Promise<Wiki>;
}

export interface MigrationReport {
  /** The number of pages that the old store had, including `personalPageCount`. */
  pageCount: number;
  personalPageCount: number;
  /** The copies that were made of paths at which the destination has other content. */
  conflicts: string[];
  backupDirectory: string;
}

/** Whether `legacyDirectory` has a store, or had one whose migration was interrupted. */
export function hasLegacyStore(legacyDirectory: string): boolean {
  return hasDatabase(legacyDirectory) || hasDatabase(getRetiredDirectory(legacyDirectory));
}

/**
 * Moves the store in a git directory to the destination, and its `personal/` section to the personal store. The old
 * store stays in use until the destination has all of it, and a call after an interruption completes the migration.
 */
export async function migrateLegacyStore(options: MigrationOptions): Promise<MigrationReport> {
  const { legacyDirectory, backupParentDirectory } = options;
  const retiredDirectory = getRetiredDirectory(legacyDirectory);
  const report: MigrationReport = { pageCount: 0, personalPageCount: 0, conflicts: [], backupDirectory: "" };
  const finishMigration = async () => {
    await copyStore(retiredDirectory, options, report);
    report.backupDirectory = mkdtempSync(join(backupParentDirectory, BACKUP_PREFIX));
    cpSync(retiredDirectory, report.backupDirectory, { recursive: true });
    // The rename is atomic, so an interrupted removal cannot leave a partial store that would be migrated again.
    const discardedDirectory = `${legacyDirectory}.discarded`;
    rmSync(discardedDirectory, { recursive: true, force: true });
    renameSync(retiredDirectory, discardedDirectory);
    rmSync(discardedDirectory, { recursive: true });
  };
  if (hasDatabase(retiredDirectory)) await finishMigration();
  if (!hasDatabase(legacyDirectory)) return report;
  await copyStore(legacyDirectory, options, report);
  // A process that has the store open detects the rename and acknowledges no later write. `finishMigration` copies the
  // writes that it acknowledged during the first copy.
  renameSync(legacyDirectory, retiredDirectory);
  await finishMigration();
  return report;
}

async function copyStore(directory: string, options: MigrationOptions, report: MigrationReport): Promise<void> {
  const { destinationDirectory, writer } = options;
  await using source = await options.openSource(directory);
  const { wiki, wiki: { db } } = source;
  report.pageCount = countPages({ db, scope: AccessScope.ALL });
  report.personalPageCount = countPages({ db, scope: new AccessScope([PERSONAL_SECTION]) });
  if (queryChanges({ db, scope: AccessScope.ALL }, { prefix: PERSONAL_SECTION }, 1).length) {
    const { conflicts } = await copyHistory(wiki, await options.openPersonalWiki(), writer, {
      isIncluded: isPersonalPath,
    });
    report.conflicts.push(...conflicts);
  } else if (!hasDatabase(destinationDirectory)) await copyDataDirectory(wiki, destinationDirectory);
  const { conflicts } = await copyHistory(
    wiki,
    await options.openDestination(),
    writer,
    { isIncluded: (path) => !isPersonalPath(path) },
  );
  report.conflicts.push(...conflicts);
}

/** Copies the whole database, which also has the change feed, redirects and settings, and the tokens and models. */
async function copyDataDirectory(wiki: Wiki, destinationDirectory: string): Promise<void> {
  const sourceDirectory = dirname(wiki.db.file);
  createDataDirectory(destinationDirectory);
  cpSync(sourceDirectory, destinationDirectory, {
    recursive: true,
    force: false,
    // The mirror is written again from the database.
    filter: (path) => dirname(path) !== sourceDirectory || !/^(wiki\.db.*|revisions)$/.test(basename(path)),
  });
  const { file, problems } = await createBackup(wiki, join(destinationDirectory, "wiki.db"));
  if (!problems.total) return;
  rmSync(file);
  throw new WikiError(
    "storage",
    `the wiki in ${sourceDirectory} is damaged; run wiki verify -repair, then setup again`,
  );
}

function getRetiredDirectory(legacyDirectory: string): string {
  return `${legacyDirectory}.migrating`;
}
