import { computeTextHash } from "../citations/mod.ts";
import { tryStat } from "../core/mod.ts";
import { getFileStamp } from "../repository/mod.ts";
import { readSourceText } from "./tool_access.ts";

/** The state of the files that a tool call may change, taken before the call. */
export interface FileSnapshot {
  /** The checkout root. */
  root: string;
  /** Maps each path to a value that changes whenever the file does, or to "" if it is absent. */
  stamps: Record<string, string>;
  /** The commit that has the content of each file whose citations were not checked. */
  commit?: string;
}

/** Returns the stamps of `paths`, which are relative to `root`. Omits directories. */
export function readFileStamps(root: string, paths: string[]): FileSnapshot["stamps"] {
  return Object.fromEntries(paths.flatMap((path) => {
    const info = tryStat(`${root}/${path}`);
    // The next change follows the exit of this process, so it has a later timestamp.
    return info?.isDirectory ? [] : [[path, info ? getFileStamp(info, Infinity)! : ""]];
  }));
}

/** Returns the current stamps of the files that have changed since `snapshot`. */
export function readChangedStamps({ root, stamps }: FileSnapshot): FileSnapshot["stamps"] {
  const currentStamps = Object.entries(readFileStamps(root, Object.keys(stamps)));
  return Object.fromEntries(currentStamps.filter(([path, stamp]) => stamp !== stamps[path]));
}

/** The content of a file before an edit, in a form that reveals no text. */
export interface LineSnapshot {
  /** An absolute path. */
  file: string;
  lineHashes: number[];
}

export function takeLineSnapshot(file: string): LineSnapshot {
  const lines = readSourceText(file).split("\n").map((line) => line.trim()).filter(Boolean);
  return { file, lineHashes: [...new Set(lines.map(computeTextHash))] };
}

/** Returns the number of distinct lines that were added or removed since `snapshot`, whichever is larger. */
export function countChangedLines(snapshot: LineSnapshot): number {
  const [oldLines, newLines] = [snapshot, takeLineSnapshot(snapshot.file)].map(({ lineHashes }) => new Set(lineHashes));
  return Math.max(oldLines.difference(newLines).size, newLines.difference(oldLines).size);
}
