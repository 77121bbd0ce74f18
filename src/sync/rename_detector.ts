import { getBaseName } from "../core/mod.ts";
import { isConflictCopy } from "./state/stored_entries.ts";

/** A version of a file: either its merge base or its current state. */
export interface FileVersion {
  /** Equal for two versions that map to the same wiki path. */
  key: string;
  sha256: string;
  /** Identifies the inode across renames. Absent if the file system cannot provide that. */
  fileId?: string | null;
  /** Returns undefined for an attachment or an unreadable file. */
  readText(): string | undefined;
}

export interface DetectedRename<Old> {
  source: Old;
  /** Whether the file has the inode of `source`. Otherwise the rename is inferred from content. */
  isProven: boolean;
}

/** Comparing texts is quadratic, so beyond this many pairs only identical files are matched. */
const MAX_COMPARED_PAIRS = 2500;
/** The minimum fraction of lines that a renamed file retains. */
const MIN_SIMILARITY = 0.6;
/**
 * With at most this many changed files, texts are compared even if the wiki has no edit, since one may occur mid-pass.
 */
const MAX_EAGER_COMPARISONS = 20;
/** The number of files on each side of a file, in key order, that are read to identify template lines. */
const NEIGHBOR_COUNT = 50;

const TITLE_LINE = /^(?:# |title:).*/;

/** The distinct words of `text`, in lower case. */
export function listDistinctWords(text: string): Set<string> {
  return new Set(text.toLowerCase().match(/[\p{L}\p{N}]+/gu));
}

/** Compares the files of the previous pass with the current ones to detect renames and replacements. */
export class RenameDetector<Old extends FileVersion, New extends FileVersion> {
  readonly #sortedOldFiles: Old[];
  readonly #sortedIndexes: Map<Old, number>;
  readonly #oldByKey: Map<string, Old>;
  readonly #oldByFileId: Map<Old["fileId"], Old[]>;
  readonly #newByFileId: Map<New["fileId"], New[]>;
  /** Current files that are new or modified. */
  readonly #changedFiles: New[];
  /** Old files that were deleted or modified, keyed by hash. */
  readonly #supersededByHash: Map<string, Old[]>;
  readonly #supersededFiles: Old[];
  readonly #changedHashes: Set<string>;
  readonly #missingFiles: Old[];
  readonly #lineSets = new Map<FileVersion, Set<string>>();
  readonly #lineIndexes = new Map<FileVersion[], Map<string, FileVersion[]>>();

  constructor(oldFiles: Old[], newFiles: New[]) {
    const newByKey = new Map(newFiles.map((file) => [file.key, file]));
    this.#sortedOldFiles = oldFiles.filter(({ key }) => !isConflictCopy(key)).sort((a, b) => a.key < b.key ? -1 : 1);
    this.#sortedIndexes = new Map(this.#sortedOldFiles.map((file, index) => [file, index]));
    this.#oldByKey = new Map(oldFiles.map((file) => [file.key, file]));
    this.#oldByFileId = Map.groupBy(oldFiles.filter(({ fileId }) => fileId), ({ fileId }) => fileId);
    this.#newByFileId = Map.groupBy(newFiles.filter(({ fileId }) => fileId), ({ fileId }) => fileId);
    this.#changedFiles = newFiles.filter(({ key, sha256 }) => this.#oldByKey.get(key)?.sha256 !== sha256);
    this.#changedHashes = new Set(this.#changedFiles.map(({ sha256 }) => sha256));
    this.#missingFiles = oldFiles.filter(({ key }) => !newByKey.has(key));
    this.#supersededFiles = oldFiles.filter(({ key, sha256 }) => newByKey.get(key)?.sha256 !== sha256);
    this.#supersededByHash = Map.groupBy(this.#supersededFiles, ({ sha256 }) => sha256);
  }

  /** Finds the source of each file at a new name: by inode, then by identical content, then by similar content. */
  findRenames(): Map<New, DetectedRename<Old>> {
    const renames = new Map<New, DetectedRename<Old>>();
    const sources = new Set(this.#missingFiles);
    const targets = new Set(this.#changedFiles.filter(({ key }) => !this.#oldByKey.has(key)));
    const addRename = (target: New, source: Old, isProven: boolean) => {
      renames.set(target, { source, isProven });
      sources.delete(source);
      targets.delete(target);
    };

    for (const target of targets) {
      const source = this.#findInodeSource(target);
      const isRelated = source && (source.sha256 === target.sha256 || this.#isSimilar(source, target));
      if (isRelated) addRename(target, source, true);
    }
    const sourcesByHash = Map.groupBy(sources, ({ sha256 }) => sha256);
    for (const [hash, identicalTargets] of Map.groupBy(targets, ({ sha256 }) => sha256)) {
      const identicalSources = sourcesByHash.get(hash) ?? [];
      identicalTargets.slice(0, identicalSources.length)
        .forEach((target, index) => addRename(target, identicalSources[index], false));
    }
    if (sources.size * targets.size > MAX_COMPARED_PAIRS) return renames;
    const pairs = [...sources]
      .flatMap((source) =>
        [...targets].map((target) => ({ source, target, score: this.#getSimilarity(source, target) }))
      )
      .filter(({ score }) => score >= MIN_SIMILARITY).sort((a, b) => b.score - a.score);
    for (const { source, target } of pairs) {
      if (sources.has(source) && targets.has(target)) addRename(target, source, false);
    }
    return renames;
  }

  /**
   * Whether `file` may be a different document from the previous file with its name, as after a swap or a rotation.
   * True if it was renamed from another name, its predecessor moved to another name, it shares only template lines with
   * its predecessor, or it is a new inode with a different subject.
   */
  isReplacement(file: New, isEditedInWiki: boolean): boolean {
    const predecessor = this.#oldByKey.get(file.key);
    if (!predecessor) return false;
    const inodeSource = this.#findInodeSource(file);
    if (inodeSource && inodeSource !== predecessor) return true;
    if (inodeSource !== predecessor && this.#newByFileId.get(predecessor.fileId)?.length === 1) return true;
    if (file.sha256 === predecessor.sha256) return false;
    if (this.#supersededByHash.has(file.sha256)) return true;
    const wasCopied = this.#changedHashes.has(predecessor.sha256);
    if (!isEditedInWiki && this.#changedFiles.length > MAX_EAGER_COMPARISONS) return wasCopied;
    const commonLineCount = this.#countCommonLines(predecessor, file);
    if (this.#hasCloserMatch(file, this.#supersededFiles, commonLineCount)) return true;
    const [oldWords, newWords] = [predecessor, file].map((version) =>
      listDistinctWords([...this.#getLineSet(version)].join())
    );
    if (oldWords.size && oldWords.isSubsetOf(newWords)) return false;

    const isSameInode = inodeSource === predecessor;
    const nameWords = listDistinctWords(getBaseName(file.key).replace(/\.[^.]*$/, ""));
    const [oldTitle, newTitle] = [predecessor, file]
      .map((version) => this.#getLineSet(version).values().find((line) => TITLE_LINE.test(line)));
    const hasOtherSubject =
      (oldTitle !== undefined && !listDistinctWords(oldTitle).isSubsetOf(listDistinctWords(newTitle ?? ""))) ||
      (nameWords.isSubsetOf(oldWords) && !nameWords.isSubsetOf(newWords));
    return wasCopied || (!isSameInode && hasOtherSubject) ||
      this.#hasOnlyTemplateLinesInCommon(predecessor, file, isSameInode ? 2 : 1) ||
      this.#hasCloserMatch(predecessor, this.#changedFiles, commonLineCount);
  }

  /**
   * Whether `file` and `predecessor` share only template lines. A line's frequency is the number of neighboring files
   * that contain it. The minimum frequency of the shared lines must be at least `minNeighborCount` and must exceed the
   * minimum frequency of the removed lines.
   */
  #hasOnlyTemplateLinesInCommon(predecessor: Old, file: New, minNeighborCount: number): boolean {
    const [oldLines, newLines] = [this.#getLineSet(predecessor), this.#getLineSet(file)];
    const index = this.#sortedIndexes.get(predecessor) ?? 0;
    const neighbors = this.#sortedOldFiles.slice(Math.max(0, index - NEIGHBOR_COUNT), index + NEIGHBOR_COUNT + 1)
      .filter((neighbor) => neighbor !== predecessor).map((neighbor) => this.#getLineSet(neighbor));
    const getMinFrequency = (lines: Set<string>) =>
      lines.values().reduce((min, line) => Math.min(min, neighbors.filter((set) => set.has(line)).length), Infinity);
    const retainedFrequency = getMinFrequency(oldLines.intersection(newLines));
    return retainedFrequency >= minNeighborCount && getMinFrequency(oldLines.difference(newLines)) < retainedFrequency;
  }

  /** Whether any of `candidates`, excluding conflict copies, shares more than `lineCount` lines with `file`. */
  #hasCloserMatch(file: FileVersion, candidates: FileVersion[], lineCount: number): boolean {
    const filesByLine = this.#lineIndexes.getOrInsertComputed(candidates, () => {
      const lineIndex = new Map<string, FileVersion[]>();
      for (const candidate of candidates.filter(({ key }) => !isConflictCopy(key))) {
        for (const line of this.#getLineSet(candidate)) lineIndex.getOrInsert(line, []).push(candidate);
      }
      return lineIndex;
    });
    // Skips the `lineCount` most frequent lines, since a closer match must also share at least one other line.
    return [...this.#getLineSet(file)].map((line) => filesByLine.get(line) ?? [])
      .sort((a, b) => b.length - a.length).slice(lineCount)
      .some((matches) => matches.some((match) => this.#countCommonLines(file, match) > lineCount));
  }

  /** Finds the old file with the same inode. Ignores inodes with several hard links, which are ambiguous. */
  #findInodeSource({ fileId }: New): Old | undefined {
    const sources = this.#oldByFileId.get(fileId);
    return sources?.length === 1 && this.#newByFileId.get(fileId)?.length === 1 ? sources[0] : undefined;
  }

  #isSimilar(source: Old, target: New): boolean {
    return this.#getSimilarity(source, target) >= MIN_SIMILARITY;
  }

  #getSimilarity(source: Old, target: New): number {
    const lineCount = Math.max(this.#getLineSet(source).size, this.#getLineSet(target).size, 1);
    return this.#countCommonLines(source, target) / lineCount;
  }

  #countCommonLines(source: FileVersion, target: FileVersion): number {
    return this.#getLineSet(source).intersection(this.#getLineSet(target)).size;
  }

  #getLineSet(file: FileVersion): Set<string> {
    return this.#lineSets.getOrInsertComputed(
      file,
      () => new Set(file.readText()?.split("\n").map((line) => line.trim()).filter(Boolean)),
    );
  }
}
