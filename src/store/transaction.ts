import {
  findRawDirectorySection,
  getPathKey,
  getTopLevelSection,
  isPersonalPath,
  quoteValue,
  WikiError,
} from "../core/mod.ts";
import type { IndexerRegistry, WriteOrigin } from "./indexer.ts";
import type { PageAnalysis, PageInput } from "./page_analysis.ts";
import type { AccessScope, ScopedDatabase } from "./scope.ts";
import { sql } from "./sql.ts";
import type { TEXT_FUNCTIONS } from "./text_functions.ts";

const IDEMPOTENCY_TTL_MS = 24 * 60 * 60_000;

/** The identity and permissions of the caller that makes a change. */
export interface WriterContext {
  author: string;
  /** The interface that the change was made through, such as "rest", "mcp", "web", "cli" or "import". */
  via: string;
  run: string;
  origin?: WriteOrigin;
  readonly scope: AccessScope;
  /** Allows writes to sources under `raw/`. Set only for the operator's commands and syncs. */
  mayChangeSources?: boolean;
  readOnlySections?: readonly string[];
  /** Whether `personal/` is in another store, so that this one must not get paths under it. */
  excludesPersonalSection?: boolean;
  /** Whether the write copies a change from `Wiki.source`, so that it is not sent back. */
  isFromSource?: boolean;
}

/** An open write transaction. Functions that modify the store accept one, so they compose into one commit. */
export interface Transaction extends ScopedDatabase, WriterContext, IndexerRegistry {
  /** The `seq` of this transaction's first change. */
  readonly id: number;
  readonly text: typeof TEXT_FUNCTIONS;
  /** Analyzes a page with the registered indexers and the stored languages. */
  readonly analyzePage: (input: PageInput) => PageAnalysis;
  /** The ISO 8601 timestamp of every change in this transaction. */
  readonly at: string;
  /** Set while a move is applied. `commentSections` are the section keys that its generated comment names. */
  readonly move?: { id: number; commentSections?: string[] };
}

export interface IdempotencyRecord {
  key: string;
  /** The request hash, which distinguishes a retry from a different request with the same `key`. */
  requestSha256: string;
}

/** Returns the reason that `writer` may not change `path`, or undefined if it may. */
export function getWriteDenialReason(writer: WriterContext, path: string): string | undefined {
  if (!writer.scope.includesPath(path)) return "is outside the sections that this token may use";
  if (writer.readOnlySections?.some((section) => getPathKey(section) === getPathKey(getTopLevelSection(path)))) {
    return "is in a read-only wiki";
  }
  if (writer.excludesPersonalSection && isPersonalPath(path)) {
    return "is in your personal section, which has its own store; give that directory separately, with -prefix personal";
  }
  if (!writer.mayChangeSources && findRawDirectorySection(path) !== undefined) {
    return "is under raw/, where only the wiki command and syncs can write sources";
  }
}

/** @throws `forbidden` if `writer` may not change `path`. */
export function assertWritable(writer: WriterContext, path: string): void {
  const denialReason = getWriteDenialReason(writer, path);
  if (denialReason) throw new WikiError("forbidden", `${quoteValue(path)} ${denialReason}`);
}

/**
 * Runs `write` once per `record.key`. Its result, which must be JSON-serializable, is committed with the write and
 * returned for each retry within `IDEMPOTENCY_TTL_MS`.
 * @throws `bad_request` if the key was used for a different request.
 */
export function runIdempotentWrite<Result>(
  { db, at }: Transaction,
  record: IdempotencyRecord,
  write: () => Result,
): Result {
  db.run(
    sql`DELETE FROM idempotency_records WHERE at < ${new Date(Date.parse(at) - IDEMPOTENCY_TTL_MS).toISOString()}`,
  );
  const stored = db.get<{ request_sha256: string; outcome: string }>(
    sql`SELECT * FROM idempotency_records WHERE key = ${record.key}`,
  );
  if (stored?.request_sha256 === record.requestSha256) return JSON.parse(stored.outcome);
  if (stored) throw new WikiError("bad_request", "this Idempotency-Key was already used for a different request");
  const result = write();
  db.run(sql`
    INSERT INTO idempotency_records VALUES (${record.key}, ${record.requestSha256}, ${JSON.stringify(result)}, ${at})`);
  return result;
}
