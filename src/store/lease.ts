import { WikiError } from "../core/mod.ts";
import type { Database } from "./database.ts";
import { readMetadataValue, writeMetadataValue } from "./meta.ts";
import { openLockFile } from "./writer_queue_lock.ts";

const LEASE_DURATION_MS = 20_000;

/** The lease as stored in `meta`. `until` is its expiry time in milliseconds since the epoch. */
interface LeaseHolder {
  token: string;
  until: number;
}

export interface Lease extends AsyncDisposable {
  /** Returns false if another process has acquired the lease. The result cannot change within a write transaction. */
  isHeld(): boolean;
  assertHeld(): void;
}

/**
 * Acquires the cross-process lease for `job` and renews it until disposal. Returns undefined if another process holds
 * it.
 */
export async function tryAcquireLease(db: Database, job: "embedding" | `sync ${number}`): Promise<Lease | undefined> {
  const name = `lease of ${job}`;
  const token = crypto.randomUUID();
  const readHolder = () => readMetadataValue<LeaseHolder>(db, name);
  const isHeld = () => readHolder()?.token === token;
  const renewLease = () => writeMetadataValue(db, name, { token, until: Date.now() + LEASE_DURATION_MS });
  using pendingResources = new DisposableStack();
  const livenessLockFile = pendingResources.use(openLockFile(db.file, job.replace(" ", "-")));
  // Check without the write lock first, since waiting processes poll frequently.
  if (isHolderAlive(readHolder(), livenessLockFile)) return undefined;
  await db.runTransaction(() => {
    if (isHolderAlive(readHolder(), livenessLockFile)) return;
    renewLease();
    livenessLockFile.lockSync(false);
  });
  if (!isHeld()) return undefined;
  const leaseResources = pendingResources.move();
  // If renewals fail, the lease expires, and `isHeld` detects a takeover by another process.
  const renewalTimer = setInterval(
    () => db.runTransaction(() => isHeld() && renewLease()).catch(() => {}),
    LEASE_DURATION_MS / 4,
  );
  return {
    isHeld,
    assertHeld() {
      if (!isHeld()) throw new WikiError("busy", `another process has acquired the ${job} lease`);
    },
    async [Symbol.asyncDispose]() {
      using _ = leaseResources;
      clearInterval(renewalTimer);
      await db.runTransaction(() => isHeld() && writeMetadataValue(db, name, undefined));
    },
  };
}

/**
 * Returns whether the lease is unexpired and its holder is running. The holder has a shared lock on `livenessLockFile`,
 * which the OS releases on exit. The lease of a suspended holder expires.
 */
function isHolderAlive(holder: LeaseHolder | undefined, livenessLockFile: Deno.FsFile): boolean {
  if (!holder || holder.until < Date.now()) return false;
  if (!livenessLockFile.tryLockSync(true)) return true;
  livenessLockFile.unlockSync();
  return false;
}
