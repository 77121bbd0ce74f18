import { resolve } from "node:path";
import type { CitedLineRange } from "../citations/mod.ts";
import { tryStat } from "../core/mod.ts";

// Derives the files that a tool call reads or edits from its input. The field names of all clients are accepted.

export interface FileRead {
  /** An absolute path. */
  file: string;
  /** Absent if the whole file is read, or an unknown part. */
  lines?: CitedLineRange;
}

export interface TextReplacement {
  oldText: string;
  newText: string;
  /** For a patch hunk, which replaces the first match after this text and after the previous hunk. */
  precedingText?: string;
}

export interface FileEdit {
  /** An absolute path. */
  file: string;
  /** Absent if the whole file is affected, or an unknown part. */
  replacements?: TextReplacement[];
  /** Whether the file is copied, moved or removed by a program, or receives its output, so that it is not authored. */
  isGenerated?: boolean;
}

export interface ToolAccess {
  reads: FileRead[];
  edits: FileEdit[];
  /** Whether the call may also change files that are not in `edits`. */
  mayEditOtherFiles?: boolean;
  /** Whether the call runs a `wiki` command that writes a page. */
  writesPage?: boolean;
}

type ToolInput = Record<string, unknown>;

const MAX_TEXT_BYTES = 2 * 1024 * 1024;
const PATCH_HEADER = /^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to): (.+)/;

export function listToolReads(input: ToolInput, cwd: string): FileRead[] {
  const first = Math.max(1, Number(input.offset ?? input.start_line ?? input.startLine) || 1);
  const last = Number(input.end_line ?? input.endLine) || first + Number(input.limit) - 1 || Infinity;
  return listFileNames(input).map((name) => ({ file: resolve(cwd, name), lines: toLineRange(first, last) }));
}

/** Returns undefined for a range that is invalid or covers the whole file. `last` may be infinite. */
export function toLineRange(first: number, last: number): CitedLineRange | undefined {
  return first <= last && (first > 1 || last < Infinity) ? [first, Math.min(last, 1e9)] : undefined;
}

export function listToolEdits(input: ToolInput, cwd: string): FileEdit[] {
  const patch = input.command ?? input.input;
  const nestedInputs: ToolInput[] = Array.isArray(input.replacements) ? input.replacements : [];
  return [
    ...listFileNames(input).map((name) => resolve(cwd, name))
      .map((file) => ({ file, replacements: listReplacements(input, file) })),
    ...typeof patch === "string" ? parsePatch(patch, cwd) : [],
    ...nestedInputs.flatMap((nestedInput) => listToolEdits(nestedInput, cwd)),
  ];
}

function listFileNames({ file_path, notebook_path, filePath, path, files }: ToolInput): string[] {
  return [file_path, notebook_path, filePath, path, files].flat()
    .filter((name): name is string => typeof name === "string" && name !== "");
}

function listReplacements(input: ToolInput, file: string): TextReplacement[] | undefined {
  if (typeof input.content === "string") return [{ oldText: readSourceText(file), newText: input.content }];
  const edits: ToolInput[] = Array.isArray(input.edits) ? input.edits : [input];
  const replacements = edits.map((edit) => ({
    oldText: edit.old_string ?? edit.oldString ?? edit.old_str,
    newText: edit.new_string ?? edit.newString ?? edit.new_str,
  }));
  const isValid = replacements.every(({ oldText, newText }) =>
    [oldText, newText].every((text) => typeof text === "string")
  );
  return isValid ? replacements as TextReplacement[] : undefined;
}

/** Parses the format of the `apply_patch` tool. */
export function parsePatch(patch: string, cwd: string): FileEdit[] {
  const edits: FileEdit[] = [];
  let hunks: TextReplacement[] = [];
  for (const line of patch.split(/\r?\n/)) {
    const [, action, name] = PATCH_HEADER.exec(line) ?? [];
    if (action) {
      const file = resolve(cwd, name.trim());
      // A move affects all of the old file.
      if (action === "Move to") delete edits.at(-1)?.replacements;
      hunks = action === "Add File" ? [{ oldText: readSourceText(file), newText: "" }] : [];
      edits.push({ file, ...action !== "Delete File" && action !== "Move to" && { replacements: hunks } });
    } else if (line.startsWith("@@")) hunks.push({ oldText: "", newText: "", precedingText: line.slice(2).trim() });
    else if (line.startsWith("***")) hunks = [];
    else {
      if (!hunks.length) hunks.push({ oldText: "", newText: "", precedingText: "" });
      if (line[0] !== "+") hunks.at(-1)!.oldText += `${line.slice(1)}\n`;
      if (line[0] !== "-") hunks.at(-1)!.newText += `${line.slice(1)}\n`;
    }
  }
  return edits;
}

/** Returns "" if `file` is not a readable regular file of at most `MAX_TEXT_BYTES`. */
export function readSourceText(file: string): string {
  const info = tryStat(file);
  try {
    return info?.isFile && info.size <= MAX_TEXT_BYTES ? Deno.readTextFileSync(file) : "";
  } catch {
    return "";
  }
}
