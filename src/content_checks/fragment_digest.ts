import type { Buffer } from "node:buffer";
import { computeSha256 } from "../core/mod.ts";

/** Identifies a byte string without storing its content. */
export interface FragmentDigest {
  byte_length: number;
  checksum: number;
  salt: Uint8Array;
  hash: Uint8Array;
}

/** One hash takes about 3 ms. The 16-bit checksum has one false positive per 64 KiB, so a scan takes 50 ms per MiB. */
const SCRYPT_OPTIONS = { N: 1024, r: 8, p: 1 };
const CHECKSUM_SHIFT = 16;

/** Computes the length, a short checksum and a salted hash of `bytes`. */
export function createFragmentDigest(bytes: Uint8Array): FragmentDigest {
  const salt = crypto.getRandomValues(new Uint8Array(16));
  const multiplier = getMultiplier(salt);
  const checksum = bytes.reduce((sum, byte) => Math.imul(sum + byte, multiplier), 0) >>> CHECKSUM_SHIFT;
  const hash = new Uint8Array(computeScryptHash(bytes, salt));
  return { byte_length: bytes.length, checksum, salt, hash };
}

/** Whether `bytes` contains the fragment that the digest identifies. Uses a Rabin-Karp scan modulo 2^32. */
export function containsFragment(
  bytes: Uint8Array,
  { byte_length: length, checksum, salt, hash }: FragmentDigest,
): boolean {
  const multiplier = getMultiplier(salt);
  let outgoingWeight = 1;
  for (let count = 0; count < length; count++) outgoingWeight = Math.imul(outgoingWeight, multiplier);
  // Caches checksum false positives, so that a window repeated in `bytes` is hashed with scrypt only once.
  const rejectedWindows = new Set<string>();
  for (let index = 0, sum = 0; index < bytes.length; index++) {
    if (index >= length) sum -= Math.imul(bytes[index - length], outgoingWeight);
    sum = Math.imul(sum + bytes[index], multiplier);
    if (sum >>> CHECKSUM_SHIFT !== checksum || index < length - 1) continue;
    const window = bytes.subarray(index - length + 1, index + 1);
    const windowKey = computeSha256(window);
    if (rejectedWindows.has(windowKey)) continue;
    if (computeScryptHash(window, salt).equals(hash)) return true;
    rejectedWindows.add(windowKey);
  }
  return false;
}

function computeScryptHash(bytes: Uint8Array, salt: Uint8Array): Buffer {
  // Loaded lazily to reduce startup time.
  return globalThis.process.getBuiltinModule("node:crypto").scryptSync(bytes, salt, 32, SCRYPT_OPTIONS);
}

/** Derives an odd 32-bit multiplier from `salt`. */
function getMultiplier(salt: Uint8Array): number {
  return new DataView(salt.buffer, salt.byteOffset).getInt32(0) | 1;
}
