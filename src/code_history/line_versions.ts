import { diffArrays } from "diff";
import type { CitedLineRange } from "../citations/mod.ts";
import { getCitedTokens, getCodeOutline, type OutlineToken, type SourceFile } from "../citations/outlines.ts";
import { WikiError } from "../core/mod.ts";
import { areTokensEqual, type CodeVersion, ignoreOversizedFile, type TreeChange } from "./code_version.ts";

const MAX_DIFF_EDITS = 4000;
const MAX_SEARCHED_FILES = 100;
/** Shorter text, such as a closing brace, is too common to identify lines that moved. */
const MIN_MOVED_CHARS = 40;
const WORD_CHARACTER = /[\p{L}\p{N}]/u;

/** All the code of a file. */
export class FileVersion implements CodeVersion {
  readonly key = "";

  constructor(readonly file: SourceFile) {}

  async listTokens(): Promise<OutlineToken[]> {
    return (await getCodeOutline(this.file)).tokens;
  }

  async hasSameCode(previous: CodeVersion): Promise<boolean> {
    return previous.file.text === this.file.text ||
      areTokensEqual(await this.listTokens(), await previous.listTokens());
  }

  findInFile(previousFile: SourceFile): Promise<CodeVersion> {
    return Promise.resolve(new FileVersion(previousFile));
  }

  async findOrigin(change: TreeChange): Promise<CodeVersion | undefined> {
    const source = await change.readRenameSource(this.file.path);
    return source && new FileVersion(source);
  }
}

/** A range of lines, which a line diff maps to each earlier version. */
export class RangeVersion implements CodeVersion {
  readonly key: string;

  /** @param asText Whether the lines had only comments at the start, in which case comments are compared too. */
  private constructor(
    readonly file: SourceFile,
    private readonly lines: CitedLineRange,
    private readonly asText: boolean,
  ) {
    this.key = `${lines} ${asText}`;
  }

  static async create(file: SourceFile, lines: CitedLineRange): Promise<RangeVersion> {
    return new RangeVersion(file, lines, !getCitedTokens(await getCodeOutline(file), { path: file.path, lines }));
  }

  async listTokens(): Promise<OutlineToken[]> {
    const { file, lines, asText } = this;
    return getCitedTokens(await getCodeOutline(file, asText), { path: file.path, lines }) ?? [];
  }

  async hasSameCode(previous: RangeVersion): Promise<boolean> {
    return previous.#getText() === this.#getText() ||
      areTokensEqual(await this.listTokens(), await previous.listTokens());
  }

  findInFile(previousFile: SourceFile): Promise<CodeVersion | undefined> {
    const lines = mapLineRange(this.file, previousFile, this.lines);
    const previous = lines && new RangeVersion(previousFile, lines, this.asText);
    // A diff also aligns unrelated blank lines and brackets.
    const isCoincidence = previous && WORD_CHARACTER.test(this.#getText()) && !WORD_CHARACTER.test(previous.#getText());
    return Promise.resolve(isCoincidence ? undefined : previous);
  }

  async findOrigin(change: TreeChange, previousFile: SourceFile | undefined): Promise<CodeVersion | undefined> {
    const renameSource = previousFile ? undefined : await change.readRenameSource(this.file.path);
    if (renameSource) return this.findInFile(renameSource);
    const target = splitTrimmedLines(this.#getText()).join("\n");
    if (target.length < MIN_MOVED_CHARS) return undefined;
    const splitAtTarget = (file?: SourceFile) =>
      `\n${splitTrimmedLines(file?.text ?? "").join("\n")}\n`.split(`\n${target}\n`);
    for (const changedFile of (await change.listChangedFiles()).slice(0, MAX_SEARCHED_FILES)) {
      const versions = await change.readVersions(changedFile).catch(ignoreOversizedFile);
      const [before, after] = [splitAtTarget(versions?.[0]), splitAtTarget(versions?.[1])];
      // In another file, the lines are the origin only if the change removed them.
      if (before.length <= after.length - Number(changedFile.path === this.file.path) || before.length < 2) continue;
      const firstLine = before[0].split("\n").length;
      return new RangeVersion(versions![0], [firstLine, firstLine + this.lines[1] - this.lines[0]], this.asText);
    }
  }

  #getText(): string {
    return this.file.text.split("\n").slice(this.lines[0] - 1, this.lines[1]).join("\n");
  }
}

function splitTrimmedLines(text: string): string[] {
  return text.split("\n").map((line) => line.trim());
}

/**
 * Returns the lines of `previous` that became `first` to `last` of `current`: those that are unchanged, and those that
 * a hunk within the range replaced. Undefined if the whole range was inserted.
 */
function mapLineRange(
  current: SourceFile,
  previous: SourceFile,
  [first, last]: CitedLineRange,
): CitedLineRange | undefined {
  const parts = diffArrays(splitTrimmedLines(previous.text), splitTrimmedLines(current.text), {
    maxEditLength: MAX_DIFF_EDITS,
  });
  if (!parts) throw new WikiError("too_large", `a commit changed more than ${MAX_DIFF_EDITS} lines of the file`);
  const mappedLines: number[] = [];
  let oldLine = 1, newLine = 1;
  parts.forEach(({ added, removed, count }, index) => {
    if (removed) return void (oldLine += count);
    const [start, end] = [Math.max(first, newLine), Math.min(last, newLine + count - 1)];
    const replacedCount = added && parts[index - 1]?.removed ? parts[index - 1].count : 0;
    if (start <= end && (!added || replacedCount === count)) {
      const offset = oldLine - replacedCount - newLine;
      mappedLines.push(start + offset, end + offset);
    } else if (start <= end && replacedCount) mappedLines.push(oldLine - replacedCount, oldLine - 1);
    newLine += count;
    if (!added) oldLine += count;
  });
  return mappedLines.length ? [mappedLines[0], mappedLines.at(-1)!] : undefined;
}
