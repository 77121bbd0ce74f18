import { findPartitionPoint } from "../../core/mod.ts";
import { findLowerBound, findTermOffset } from "./posting.ts";

/** The lists that are packed into `SearchEntry.positions`. A term's id is its offset in the page's postings. */
const LIST_NAMES = [
  // The start positions of the path, of the text and of the body (the text after the front matter). The title is at 0.
  "regions",
  // The term id at each position. 0 is a separator that no phrase matches across.
  "words",
  // Terms that share the position of a word. See `SubtokenSpan`.
  "stackedTokens",
  "stackedPositions",
  "stackedLengths",
  "headingStarts",
  "headingEnds",
  "headingLines",
  // A checkpoint maps a position to a byte offset and a line, so that a snippet needs only a short range of the text.
  "checkpoints",
  "checkpointBytes",
  "checkpointLines",
] as const;

type ListName = typeof LIST_NAMES[number];
export type PositionLists = Record<ListName, IntList>;
type PackedArray = Uint16Array | Int32Array;

const LIST_INDEX = Object.fromEntries(LIST_NAMES.map((name, index) => [name, index])) as Record<ListName, number>;

/** A growable list of 32-bit integers. Setting `length` to 0 retains the buffer, so reuse allocates nothing. */
export class IntList {
  length = 0;
  #values = new Int32Array(1024);

  /** A view that is valid until the list is modified. */
  get values(): Int32Array {
    return this.#values.subarray(0, this.length);
  }

  push(value: number): void {
    if (this.length === this.#values.length) this.#growBuffer(1);
    this.#values[this.length++] = value;
  }

  /** Appends the items of `source` from `start` to `end`, each increased by `shift`. */
  pushRange(source: IntList, start: number, end: number, shift = 0): void {
    if (this.length + end - start > this.#values.length) this.#growBuffer(end - start);
    const values = this.#values, sourceValues = source.#values;
    let { length } = this;
    for (let index = start; index < end; index++) values[length++] = sourceValues[index] + shift;
    this.length = length;
  }

  #growBuffer(extraLength: number): void {
    const values = new Int32Array(2 * (this.length + extraLength));
    values.set(this.#values);
    this.#values = values;
  }
}

export function createPositionLists(): PositionLists {
  return Object.fromEntries(LIST_NAMES.map((name) => [name, new IntList()])) as PositionLists;
}

/** Serializes `lists` as one integer array: the element size in bytes, the end offset of each list, then the lists. */
export function packPositionLists(lists: PositionLists, postings: string): Uint8Array {
  const length = LIST_NAMES.reduce((sum, name) => sum + lists[name].length, 1 + LIST_NAMES.length);
  const maxValue = Math.max(length, postings.length, lists.checkpointBytes.values.at(-1)! + 1);
  const packed = maxValue > 0xffff ? new Int32Array(length) : new Uint16Array(length);
  packed[0] = packed.BYTES_PER_ELEMENT;
  let end = 1 + LIST_NAMES.length;
  LIST_NAMES.forEach((name, index) => {
    packed.set(lists[name].values, end);
    packed[1 + index] = end += lists[name].length;
  });
  return new Uint8Array(packed.buffer);
}

/** The byte range of a page's text between two checkpoints. */
export interface CheckpointRange {
  fromByte: number;
  toByte: number;
  line: number;
  /** Whether the range begins at the start of the text, of the body or of a heading. */
  startsAtBoundary: boolean;
}

/** Reads the term positions of a page from the output of `packPositionLists`. */
export class PageTerms {
  readonly pathStart: number;
  readonly textStart: number;
  readonly bodyStart: number;
  readonly words: PackedArray;
  readonly stackedTokens: PackedArray;
  readonly stackedPositions: PackedArray;
  readonly #packed: PackedArray;

  constructor(private readonly postings: string, { buffer, byteOffset, length, 0: elementSize }: Uint8Array) {
    const ArrayType = elementSize === 2 ? Uint16Array : Int32Array;
    this.#packed = new ArrayType(buffer as ArrayBuffer, byteOffset, length / elementSize);
    this.pathStart = this.#getItem(LIST_INDEX.regions, 0);
    this.textStart = this.#getItem(LIST_INDEX.regions, 1);
    this.bodyStart = this.#getItem(LIST_INDEX.regions, 2);
    this.words = this.#getList(LIST_INDEX.words);
    this.stackedTokens = this.#getList(LIST_INDEX.stackedTokens);
    this.stackedPositions = this.#getList(LIST_INDEX.stackedPositions);
  }

  /** The number of words in the text, excluding the title, aliases, path and tags. */
  get wordCount(): number {
    return this.words.length - this.textStart;
  }

  /** An exclusive upper bound on the term ids. */
  get termIdBound(): number {
    return this.postings.length;
  }

  /** Returns 0 if the page does not contain `term`. */
  findTermId(term: string): number {
    return findTermOffset(this.postings, `${term}!`);
  }

  findTermIdsByPrefix(prefix: string): number[] {
    const ids: number[] = [];
    for (let id = 0; (id = findTermOffset(this.postings, prefix, id));) ids.push(id);
    return ids;
  }

  /** Maps each start position of `term` to its exclusive end. A whole identifier spans the positions of its words. */
  findTermSpans(term: string): Map<number, number> {
    const id = this.findTermId(term);
    const spans = new Map(findAllIndexes(this.words, id).map((position) => [position, position + 1]));
    for (const index of findAllIndexes(this.stackedTokens, id)) {
      const position = this.stackedPositions[index];
      spans.set(position, position + this.#getItem(LIST_INDEX.stackedLengths, index));
    }
    return spans;
  }

  /** Returns the index of the last heading that starts on or before `line`, or -1. */
  findHeadingIndex(line: number): number {
    return this.#findFloorIndex(LIST_INDEX.headingLines, line);
  }

  /** Returns how many of the ascending `positions` are inside a heading. */
  countInHeadings(positions: readonly number[]): number {
    const headingCount = this.#getListLength(LIST_INDEX.headingStarts);
    let count = 0;
    for (let index = 0, heading = 0; index < positions.length && heading < headingCount;) {
      if (positions[index] >= this.#getItem(LIST_INDEX.headingEnds, heading)) heading++;
      else if (positions[index++] >= this.#getItem(LIST_INDEX.headingStarts, heading)) count++;
    }
    return count;
  }

  /** Returns the shortest range that contains the words from `firstPosition` to `lastPosition`. */
  findCheckpointRange(firstPosition: number, lastPosition: number): CheckpointRange {
    const { checkpoints, checkpointBytes, checkpointLines, headingStarts } = LIST_INDEX;
    const from = Math.max(0, this.#findFloorIndex(checkpoints, firstPosition));
    const to = Math.min(this.#findFloorIndex(checkpoints, lastPosition) + 1, this.#getListLength(checkpoints) - 1);
    const start = this.#getItem(checkpoints, from);
    const heading = this.#findFloorIndex(headingStarts, start);
    return {
      fromByte: this.#getItem(checkpointBytes, from),
      toByte: this.#getItem(checkpointBytes, to),
      line: this.#getItem(checkpointLines, from),
      startsAtBoundary: start === this.textStart || start === this.bodyStart ||
        heading >= 0 && this.#getItem(headingStarts, heading) === start,
    };
  }

  /**
   * Returns the byte offset of the last heading that starts at or before `byte`, or else of the body. The result is
   * greater than `byte` if that is in the front matter.
   */
  findSectionStartByte(byte: number): number {
    const { checkpoints, checkpointBytes, headingStarts } = LIST_INDEX;
    const getByte = (position: number) =>
      this.#getItem(checkpointBytes, Math.max(0, this.#findFloorIndex(checkpoints, position)));
    const starts = this.#getList(headingStarts);
    const headingCount = findPartitionPoint(starts.length, (index) => getByte(starts[index]) <= byte);
    if (headingCount) return getByte(starts[headingCount - 1]);
    return this.bodyStart === this.textStart ? 0 : getByte(this.bodyStart);
  }

  #getListStart(listIndex: number): number {
    return listIndex ? this.#packed[listIndex] : 1 + LIST_NAMES.length;
  }

  #getListLength(listIndex: number): number {
    return this.#getListStart(listIndex + 1) - this.#getListStart(listIndex);
  }

  #getItem(listIndex: number, itemIndex: number): number {
    return this.#packed[this.#getListStart(listIndex) + itemIndex];
  }

  #getList(listIndex: number): PackedArray {
    return this.#packed.subarray(this.#getListStart(listIndex), this.#getListStart(listIndex + 1));
  }

  /** Returns the index of the last item that is less than or equal to `value`, or -1. */
  #findFloorIndex(listIndex: number, value: number): number {
    return findLowerBound(this.#getList(listIndex), Math.floor(value) + 1) - 1;
  }
}

function findAllIndexes(ids: PackedArray, id: number): number[] {
  const indexes: number[] = [];
  for (let index = -1; id && (index = ids.indexOf(id, index + 1)) >= 0;) indexes.push(index);
  return indexes;
}
