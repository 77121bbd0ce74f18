import { containsFragment, createFragmentDigest, type FragmentDigest } from "../content_checks/fragment_digest.ts";
import { computeSha256, encodeText } from "../core/mod.ts";
import { runTask } from "../workers/mod.ts";
import type { Database } from "./database.ts";
import { sql } from "./sql.ts";

const CARRIAGE_RETURN = 0x0d;
const WHITESPACE = new Set([0x09, 0x0a, CARRIAGE_RETURN, 0x20]);
const MAX_CACHED_SCANS = 50_000;

/** Caches `containsFragment` results by `getScanKey`, in insertion order. */
const scanResults = new Map<string, boolean>();

/**
 * Like `isPurgedContent`, but scans large content on a worker. Await it before a transaction that calls
 * `isPurgedContent`, which then scans only for fragments that were purged after this call.
 */
export async function scanForPurgedContent(db: Database, bytes: Uint8Array): Promise<boolean> {
  const fragments = db.all<FragmentDigest>(sql`SELECT * FROM purged_fragments`);
  const hash = fragments.length ? computeSha256(bytes) : "";
  for (const fragment of fragments) {
    const key = getScanKey(hash, fragment);
    if (scanResults.has(key)) continue;
    cacheScanResult(key, await runTask("containsFragment", removeCarriageReturns(bytes), fragment));
  }
  return isPurgedContent(db, bytes);
}

/**
 * Returns whether `bytes` are a purged text or file, or contain a fragment purged with `-containing`, with either line
 * ending. Content that the wiki still stores, such as a stub that another page shares, does not count as purged.
 */
export function isPurgedContent(db: Database, bytes: Uint8Array): boolean {
  const fragments = db.all<FragmentDigest>(sql`SELECT * FROM purged_fragments`);
  if (!fragments.length && !db.get(sql`SELECT 1 FROM purged_hashes`)) return false;
  const normalized = removeCarriageReturns(bytes);
  const hash = computeSha256(bytes);
  const normalizedHash = normalized === bytes ? hash : computeSha256(normalized);
  const isMatch = db.get(sql`SELECT 1 FROM purged_hashes WHERE sha256 IN (${hash}, ${normalizedHash})`) ||
    fragments.some((fragment) => {
      const key = getScanKey(hash, fragment);
      return scanResults.get(key) ?? cacheScanResult(key, containsFragment(normalized, fragment));
    });
  return !!isMatch && !db.get(sql`
    SELECT 1 FROM blobs WHERE sha256 = ${hash} UNION ALL
    SELECT 1 FROM revisions r WHERE sha256 = ${hash} AND EXISTS (SELECT 1 FROM bodies WHERE revision_id = r.id)`);
}

/** Records the hash of the purged `bytes`. Whitespace-only content is skipped, since it may match any new file. */
export function recordPurgedBytes(db: Database, bytes: Uint8Array): void {
  if (bytes.every((byte) => WHITESPACE.has(byte))) return;
  const normalizedHash = computeSha256(removeCarriageReturns(bytes));
  db.run(sql`INSERT OR IGNORE INTO purged_hashes VALUES (${computeSha256(bytes)}), (${normalizedHash})`);
}

/** Records the length, a short checksum and a salted hash of `fragment`, unless it is already recorded. */
export function recordPurgedFragment(db: Database, fragment: string): void {
  const bytes = removeCarriageReturns(encodeText(fragment));
  const recorded = db.all<FragmentDigest>(sql`SELECT * FROM purged_fragments WHERE byte_length <= ${bytes.length}`);
  if (!bytes.length || recorded.some((digest) => containsFragment(bytes, digest))) return;
  const { checksum, salt, hash } = createFragmentDigest(bytes);
  db.run(sql`INSERT INTO purged_fragments VALUES (${bytes.length}, ${checksum}, ${salt}, ${hash})`);
}

function getScanKey(contentHash: string, { salt }: FragmentDigest): string {
  return contentHash + salt.toHex();
}

function cacheScanResult(key: string, isMatch: boolean): boolean {
  scanResults.set(key, isMatch);
  if (scanResults.size > MAX_CACHED_SCANS) scanResults.delete(scanResults.keys().next().value!);
  return isMatch;
}

function removeCarriageReturns(bytes: Uint8Array): Uint8Array {
  if (!bytes.includes(CARRIAGE_RETURN)) return bytes;
  // A loop is faster than `filter`, which would call a function for each byte of a large file.
  const result = new Uint8Array(bytes.length);
  let length = 0;
  for (let index = 0; index < bytes.length; index++) {
    if (bytes[index] !== CARRIAGE_RETURN) result[length++] = bytes[index];
  }
  return result.subarray(0, length);
}
