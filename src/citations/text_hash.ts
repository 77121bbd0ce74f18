/**
 * Returns a non-cryptographic 52-bit hash of `text`. Pins are built from it and stored in pages, so a change to this
 * function would make every citation `changed`.
 */
export function computeTextHash(text: string): number {
  let high = 0x811c9dc5, low = 0x2545f491;
  for (let index = 0; index < text.length; index++) {
    high = Math.imul(high ^ text.charCodeAt(index), 0x85ebca6b);
    high ^= high >>> 15;
    low = Math.imul(low ^ text.charCodeAt(index), 0xc2b2ae35);
    low ^= low >>> 13;
  }
  return (high >>> 12) * 2 ** 32 + (low >>> 0);
}
