import { Buffer } from "node:buffer";
import { LIMITS } from "../../core/mod.ts";
import type { JsonObject } from "./format.ts";

const LINE_FEED = 10;
const CARRIAGE_RETURN = 13;
const CHUNK_BYTES = 256 * 1024;

const decoder = new TextDecoder();

export interface JsonLine {
  /** Undefined if the line is not a JSON object, or exceeds `LIMITS.transcriptLineBytes`. */
  record?: JsonObject;
  /** The offset after the line, in the decompressed content. */
  endOffset: number;
}

export function isCompressed(path: string): boolean {
  return path.endsWith(".zst");
}

/**
 * Yields the lines of `path` from the byte `startOffset`, with one line in memory at a time. It omits a last line that
 * is not yet complete. `startOffset` must be 0 for a compressed file.
 */
export async function* readJsonLines(path: string, startOffset: number): AsyncGenerator<JsonLine> {
  let parts: Uint8Array[] = [];
  let lineStart = startOffset;
  let offset = startOffset;
  const appendPart = (part: Uint8Array) => {
    offset += part.length;
    if (offset - lineStart <= LIMITS.transcriptLineBytes) parts.push(part);
    else parts = [];
  };
  for await (const chunk of await openByteStream(path, startOffset)) {
    let start = 0;
    for (const end of listLineEnds(chunk)) {
      appendPart(chunk.subarray(start, end));
      yield { record: parseLine(parts), endOffset: lineStart = offset };
      parts = [];
      start = end;
    }
    appendPart(chunk.subarray(start));
  }
  const record = offset > lineStart && parseLine(parts);
  if (record) yield { record, endOffset: offset };
}

/** Lists the offset after each LF and each CR, in order. JSON escapes both in strings. CRLF yields a blank line. */
function listLineEnds(chunk: Uint8Array): number[] {
  const ends: number[] = [];
  for (const terminator of [LINE_FEED, CARRIAGE_RETURN]) {
    for (let end = 0; (end = chunk.indexOf(terminator, end) + 1);) ends.push(end);
  }
  return ends.sort((a, b) => a - b);
}

async function openByteStream(path: string, start: number): Promise<AsyncIterable<Buffer>> {
  const { createReadStream } = await import("node:fs");
  if (!isCompressed(path)) return createReadStream(path, { start, highWaterMark: CHUNK_BYTES });
  const [{ createZstdDecompress }, { pipeline }] = await Promise.all([import("node:zlib"), import("node:stream")]);
  // `pipeline` destroys the last stream with any error, which the iteration then throws.
  return pipeline(createReadStream(path), createZstdDecompress(), () => {});
}

/** A blank line is an empty record. */
function parseLine(parts: Uint8Array[]): JsonObject | undefined {
  if (!parts.length) return undefined;
  try {
    const value = JSON.parse(decoder.decode(Buffer.concat(parts)).trim() || "{}");
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}
