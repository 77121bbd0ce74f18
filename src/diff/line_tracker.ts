import { Buffer } from "node:buffer";
import { decodeText, measureCommonEnds } from "../core/mod.ts";

const NEWLINE_BYTE = 10;

/** `traceLines`, or a function that calls it on a worker. */
type LineTraceFunction = (newerText: string, olderText: string) => Int32Array | Promise<Int32Array>;

/**
 * Follows the lines of a UTF-8 text back through its older versions. The result equals that of `traceLines` on each
 * pair of whole versions, but only the range in which two versions differ is decoded and compared.
 */
export class LineTracker {
  #bytes: Uint8Array;
  /** By line of the newest version, the line's byte offset in `#bytes`, or -1 once a version lacks it. */
  readonly #offsets: Int32Array;
  #trackedCount: number;

  constructor(newestBytes: Uint8Array, private readonly traceLines: LineTraceFunction) {
    this.#bytes = newestBytes;
    this.#offsets = Int32Array.from(listLineOffsets(newestBytes, 0, newestBytes.length));
    this.#trackedCount = this.#offsets.length;
  }

  get hasTrackedLines(): boolean {
    return this.#trackedCount > 0;
  }

  /** Moves to the version `older`. Returns the indexes of the newest version's lines that it is the first to lack. */
  async moveToOlderVersion(older: Uint8Array): Promise<number[]> {
    const newer = this.#bytes;
    const { prefixLength, suffixLength } = measureCommonEnds(
      newer.length,
      older.length,
      (newerStart, olderStart, length) =>
        !Buffer.compare(
          newer.subarray(newerStart, newerStart + length),
          older.subarray(olderStart, olderStart + length),
        ),
    );
    const start = prefixLength && newer.lastIndexOf(NEWLINE_BYTE, prefixLength - 1) + 1;
    // The range includes one unchanged line, which shows whether the diff would shift a change further down.
    let end = findLineEnd(newer, findLineEnd(newer, newer.length - suffixLength));
    let olderOffsets = await this.#traceRange(older, start, end);
    const lastLineOffset = newer.lastIndexOf(NEWLINE_BYTE, end - 2) + 1;
    const shift = older.length - newer.length;
    if (end < newer.length && olderOffsets.get(lastLineOffset) !== lastLineOffset + shift) {
      olderOffsets = await this.#traceRange(older, start, end = newer.length);
    }

    const offsets = this.#offsets;
    const missingLines: number[] = [];
    for (let line = 0; line < offsets.length; line++) {
      if (offsets[line] < start) continue;
      offsets[line] = offsets[line] >= end ? offsets[line] + shift : olderOffsets.get(offsets[line]) ?? -1;
      if (offsets[line] < 0) missingLines.push(line);
    }
    this.#bytes = older;
    this.#trackedCount -= missingLines.length;
    return missingLines;
  }

  /** Maps the offset of each line from `start` to `end` that is also in `older` to its offset there. */
  async #traceRange(older: Uint8Array, start: number, end: number): Promise<Map<number, number | undefined>> {
    const newer = this.#bytes;
    const olderEnd = end + older.length - newer.length;
    const origins = await this.traceLines(
      decodeText(newer.subarray(start, end)),
      decodeText(older.subarray(start, olderEnd)),
    );
    const olderOffsets = listLineOffsets(older, start, olderEnd);
    return new Map(listLineOffsets(newer, start, end).map((offset, index) => [offset, olderOffsets[origins[index]]]));
  }
}

function findLineEnd(bytes: Uint8Array, offset: number): number {
  return bytes.indexOf(NEWLINE_BYTE, offset) + 1 || bytes.length;
}

function listLineOffsets(bytes: Uint8Array, start: number, end: number): number[] {
  const offsets: number[] = [];
  for (let offset = start; offset < end; offset = findLineEnd(bytes, offset)) offsets.push(offset);
  return offsets;
}
