import * as fs from "node:fs";
import { dirname, isAbsolute, join, resolve, sep } from "node:path";
import { decodeText, encodeText, resolveRealPath, WikiError, writeFileAtomically } from "../core/mod.ts";

interface FileChange {
  /** The original text. `before` or `after` is undefined if the file does not exist in that state. */
  before?: string;
  after?: string;
}

/**
 * File edits that are staged in memory until `apply`, so that a failed edit changes no file. Paths are relative to
 * `root`, or absolute. A relative path may not leave `root` through a symbolic link, which a commit could have added.
 */
export class StagedFileChanges {
  /** The directories that `apply` does not remove when they become empty. */
  readonly preservedDirectories = new Set<string>();
  readonly #files = new Map<string, FileChange>();

  constructor(readonly root: string) {}

  /**
   * Stages the result of `transform` as the text of `file`, preserving a BOM. An undefined argument or result means
   * that the file does not exist.
   */
  editFile(file: string, transform: (text: string | undefined) => string | undefined): void {
    try {
      const entry = this.#files.get(file) ?? this.#readFile(file);
      const bom = entry.before?.startsWith("\uFEFF") ? "\uFEFF" : "";
      const after = transform(entry.after?.slice(bom.length));
      this.#files.set(file, { ...entry, after: after === undefined ? after : bom + after });
    } catch (error) {
      throw createEditError(file, error);
    }
  }

  /** Returns the staged text of `file` without a BOM, or undefined if it does not exist. */
  readText(file: string): string | undefined {
    let stagedText: string | undefined;
    this.editFile(file, (text) => stagedText = text);
    return stagedText;
  }

  /** Whether `file` is inside `root` after symbolic links are resolved. */
  isInsideRoot(file: string): boolean {
    const realRoot = resolveRealPath(this.root);
    const realPath = resolveRealPath(resolve(this.root, file));
    // Git executes its configuration and hooks.
    return realPath.startsWith(realRoot + sep) && !/[\\/]\.git([\\/]|$)/i.test(realPath.slice(realRoot.length));
  }

  get changes(): (FileChange & { file: string })[] {
    return [...this.#files].map(([file, change]) => ({ file, ...change })).filter(({ before, after }) =>
      before !== after
    );
  }

  /** The existing empty directories in which a staged file will be created. */
  get emptyDirectories(): string[] {
    return this.changes.flatMap(({ file }) => isAbsolute(file) ? [] : listAncestorDirectories(file))
      .filter((directory) => fs.existsSync(resolve(this.root, directory)) && this.#isEmptyDirectory(directory));
  }

  /**
   * Writes all staged changes, and rolls them back if one fails. Removes each directory that becomes empty, unless it
   * is in `preservedDirectories`.
   */
  apply(): void {
    const { changes } = this;
    for (const [index, { file, after }] of changes.entries()) {
      try {
        this.#writeFile(file, after);
      } catch (error) {
        for (const applied of changes.slice(0, index)) this.#writeFile(applied.file, applied.before);
        throw createEditError(file, error);
      }
    }
  }

  #readFile(file: string): FileChange {
    if (!isAbsolute(file) && !this.isInsideRoot(file)) throw new Error("a symbolic link leads out of the working tree");
    const path = resolve(this.root, file);
    const text = fs.lstatSync(path, { throwIfNoEntry: false }) && decodeText(fs.readFileSync(path), "it");
    return { before: text, after: text };
  }

  #writeFile(file: string, text: string | undefined): void {
    const path = resolve(this.root, file);
    if (text !== undefined) return replaceFile(path, text);
    fs.rmSync(path);
    if (isAbsolute(file)) return;
    for (const directory of listAncestorDirectories(file)) {
      if (!this.preservedDirectories.has(directory) && this.#isEmptyDirectory(directory)) {
        fs.rmdirSync(join(this.root, directory));
      }
    }
  }

  #isEmptyDirectory(directory: string): boolean {
    const path = resolve(this.root, directory);
    return fs.lstatSync(path).isDirectory() && !fs.readdirSync(path).length;
  }
}

/** Lists the ancestors of `file`, innermost first, excluding the root. */
function listAncestorDirectories(file: string): string[] {
  const directory = dirname(file);
  return directory === dirname(directory) ? [] : [directory, ...listAncestorDirectories(directory)];
}

/** Replaces the target of `path` if it is a symbolic link. Throws if the existing file is read-only. */
function replaceFile(path: string, text: string): void {
  const exists = fs.existsSync(path);
  if (exists) fs.accessSync(path, fs.constants.W_OK);
  else fs.mkdirSync(dirname(path), { recursive: true });
  writeFileAtomically(exists ? fs.realpathSync(path) : path, encodeText(text));
}

function createEditError(file: string, error: unknown): WikiError {
  return new WikiError("bad_request", `cannot edit ${file}: ${(error as Error).message}. No file was changed.`);
}
