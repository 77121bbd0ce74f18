import type { OutlineToken, SourceFile } from "../citations/outlines.ts";
import { WikiError } from "../core/mod.ts";
import type { ChangedFile, RepositoryReader } from "./repository_reader.ts";

/** The tracked code, a symbol, a line range or a file, as it is in one commit. */
export interface CodeVersion {
  readonly file: SourceFile;
  /** The qualified name of a symbol. */
  readonly symbol?: string;
  /** Identifies the code within its file. */
  readonly key: string;
  listTokens(): Promise<OutlineToken[]>;
  /** Whether `previous` has the same code, apart from layout and comments. */
  hasSameCode(previous: CodeVersion): Promise<boolean>;
  /** Finds the code in `previousFile`, the earlier version of its file, if it has the same name there. */
  findInFile(previousFile: SourceFile): Promise<CodeVersion | undefined>;
  /** Finds the code under another name or in another file. Undefined if the change introduced it. */
  findOrigin(change: TreeChange, previousFile: SourceFile | undefined): Promise<CodeVersion | undefined>;
}

/** The difference between a commit, or the working tree, and one parent. Each query runs on first use. */
export class TreeChange {
  #changedFiles?: Promise<ChangedFile[]>;

  /** @param child A commit id, or a function that reads a file of the working tree. */
  constructor(
    private readonly reader: RepositoryReader,
    readonly parent: string,
    private readonly child: string | ((path: string) => Promise<SourceFile | undefined>),
  ) {}

  listChangedFiles(): Promise<ChangedFile[]> {
    return this.#changedFiles ??= this.reader.listChangedFiles(this.parent, this.#getChildCommit());
  }

  /** Returns undefined only if the parent has no such file, and throws if a partial clone lacks its content. */
  async readPreviousFile(path: string): Promise<SourceFile | undefined> {
    const file = await this.reader.readFile(this.parent, path);
    const changedFile = file ? undefined : (await this.listChangedFiles()).find((changed) => changed.path === path);
    return changedFile ? this.reader.readBlob(changedFile.oldBlobId, path) : file;
  }

  /** Reads the earlier version of the file that was renamed to `path`, if there is one. */
  async readRenameSource(path: string): Promise<SourceFile | undefined> {
    const oldPath = await this.reader.findRenameSource(this.parent, this.#getChildCommit(), path);
    return oldPath ? this.readPreviousFile(oldPath) : undefined;
  }

  readVersions({ path, oldBlobId, newBlobId }: ChangedFile): Promise<[before: SourceFile, after?: SourceFile]> {
    return Promise.all([
      this.reader.readBlob(oldBlobId, path),
      !newBlobId
        ? undefined
        : typeof this.child === "string"
        ? this.reader.readBlob(newBlobId, path)
        : this.child(path),
    ]);
  }

  #getChildCommit(): string | undefined {
    return typeof this.child === "string" ? this.child : undefined;
  }
}

export function areTokensEqual(a: readonly OutlineToken[], b: readonly OutlineToken[]): boolean {
  return a.length === b.length && a.every(({ text }, index) => text === b[index].text);
}

/** A rejection handler that skips a file that exceeds a size or parse limit. */
export function ignoreOversizedFile(error: unknown): undefined {
  if (!(error instanceof WikiError) || error.code !== "too_large") throw error;
}
