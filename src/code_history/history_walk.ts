import { basename } from "node:path";
import { formatAnchor } from "../citations/mod.ts";
import { getUnqualifiedName, type OutlineToken } from "../citations/outlines.ts";
import { areTokensEqual, type CodeVersion, TreeChange } from "./code_version.ts";
import type { Commit, FileLog, RepositoryReader } from "./repository_reader.ts";

export type CodeChange = "introduced" | "modified" | "renamed" | "moved";

/** A commit that changed the tracked code. */
export interface HistoryCommit extends Pick<Commit, "sha" | "at" | "author" | "subject" | "body"> {
  change: CodeChange;
  /** The code's anchor before the commit, relative to the top-level directory, if its name or file changed. */
  from?: string;
}

/** The newest part of a history. */
export interface WalkResult {
  commits: HistoryCommit[];
  /** Whether the walk stopped at its limit, so that older commits may exist. */
  isTruncated: boolean;
  /** A commit at which a shallow clone ends, and in which the code already existed. */
  shallowCommit?: string;
}

/** The code in a commit that changed its file. */
interface Cursor {
  key: string;
  commit: Commit;
  code: CodeVersion;
  log: FileLog;
  /** The cursors in the commit's ancestors that this one led to. */
  previous: Cursor[];
  result?: HistoryCommit;
}

/** Follows code from one commit back through the commit graph, newest commit first. */
export class HistoryWalk implements AsyncDisposable {
  /** Identifies the start: the code in the newest commit that changed its file. Later commits do not affect the walk. */
  startKey?: string;
  readonly #cursors = new Map<string, Cursor>();
  readonly #queue: Cursor[] = [];
  readonly #openLogs = new Set<FileLog>();
  #shallowCommit?: string;

  /** @param findCachedResult Returns the result of an earlier walk whose `startKey` was `key`. */
  constructor(
    private readonly reader: RepositoryReader,
    private readonly shallowCommits: ReadonlySet<string>,
    private readonly findCachedResult: (key: string) => WalkResult | undefined,
  ) {}

  /** Starts git on the history of `path`, so that it runs while the caller parses the file. */
  async preloadFileLog(start: string, path: string): Promise<void> {
    this.#openLogs.add(await this.reader.openFileLog(start, path));
  }

  /** Finds at least the newest `limit` commits that changed `code`, which is a version in the commit `start`. */
  async run(start: string, code: CodeVersion, limit: number): Promise<WalkResult> {
    this.startKey = (await this.#enqueue(start, code))?.key;
    let foundCount = 0, oldestTime = Infinity;
    while (this.#queue.length) {
      const cursor = this.#queue[0];
      // A commit on another branch with the same time may have to be listed before one that is already found.
      const mayPrecedeResult = cursor.commit.commitTime >= oldestTime;
      if (foundCount >= limit && !mayPrecedeResult) return { ...this.getPartialResult(), isTruncated: true };
      const cached = this.#queue.length === 1 ? this.findCachedResult(cursor.key) : undefined;
      if (cached && (!cached.isTruncated || foundCount + cached.commits.length >= limit)) {
        const { commits, shallowCommit = cached.shallowCommit } = this.getPartialResult();
        return { ...cached, commits: removeDuplicates([...commits, ...cached.commits]), shallowCommit };
      }
      this.#queue.shift();
      await this.#visitCommit(cursor);
      if (cursor.result) [foundCount, oldestTime] = [foundCount + 1, cursor.commit.commitTime];
      await this.#closeLogs((log) => !this.#queue.some((queued) => queued.log === log));
    }
    return this.getPartialResult();
  }

  /** Returns the commits found so far, by commit time, except that none precedes one of its descendants. */
  getPartialResult(): WalkResult {
    const childCounts = new Map<Cursor, number>();
    for (const cursor of [...this.#cursors.values()].flatMap(({ previous }) => previous)) {
      childCounts.set(cursor, (childCounts.get(cursor) ?? 0) + 1);
    }
    const ready = [...this.#cursors.values()].slice(0, 1);
    const commits: HistoryCommit[] = [];
    for (let cursor; (cursor = ready.shift());) {
      if (cursor.result) commits.push(cursor.result);
      for (const previous of cursor.previous) {
        childCounts.set(previous, childCounts.get(previous)! - 1);
        if (!childCounts.get(previous)) insertByTime(ready, previous);
      }
    }
    return { commits: removeDuplicates(commits), isTruncated: false, shallowCommit: this.#shallowCommit };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#closeLogs(() => true);
  }

  async #visitCommit(cursor: Cursor): Promise<void> {
    const { commit: { sha, at, author, subject, body, parents }, code, log } = cursor;
    if (parents.length && this.shallowCommits.has(sha)) return void (this.#shallowCommit ??= sha);
    const previousCommits = await log.listPreviousCommits(sha);
    // Git omits the parents that lack the file, and then the positions in the two lists do not correspond.
    const getListedCommit = (index: number) =>
      previousCommits.length === parents.length ? previousCommits[index] : undefined;
    const follow = async (index: number, previousCode: CodeVersion) => {
      const listedCommit = previousCode.file.path === log.path ? getListedCommit(index) : undefined;
      const previous = await this.#enqueue(
        listedCommit ?? parents[index],
        previousCode,
        listedCommit ? log : undefined,
      );
      if (previous) cursor.previous.push(previous);
    };

    const steps = await Array.fromAsync(parents, async (parent, index) => {
      const change = new TreeChange(this.reader, parent, sha);
      const file = await this.reader.readFile(getListedCommit(index) ?? parent, log.path) ??
        await change.readPreviousFile(log.path);
      const previousCode = file && await code.findInFile(file);
      const isSame = !!previousCode && previousCode.symbol === code.symbol && await code.hasSameCode(previousCode);
      return { change, file, previousCode, isSame };
    });
    if (steps.some(({ isSame }) => isSame)) {
      // A merge that took the code from one parent discarded what the others did to it.
      for (const [index, { previousCode, isSame }] of steps.entries()) if (isSame) await follow(index, previousCode!);
      return;
    }
    const versions: CodeVersion[] = [];
    for (const [index, { change, file, previousCode }] of steps.entries()) {
      const version = previousCode ?? await code.findOrigin(change, file);
      if (!version) continue;
      versions.push(version);
      await follow(index, version);
    }
    const isMerged = versions.length > 1 && !await isChangedByMerge(code, versions);
    const description = isMerged ? undefined : await describeChange(code, versions[0]);
    cursor.result = description && { sha, at, author, subject, body, ...description };
  }

  /** Queues the newest commit at or before `start` that changed the file, which is `start` itself if `log` lists it. */
  async #enqueue(start: string, code: CodeVersion, log?: FileLog): Promise<Cursor | undefined> {
    let sha: string | undefined = start;
    if (!log) {
      log = this.#openLogs.values().find((open) => open.start === start && open.path === code.file.path) ??
        await this.reader.openFileLog(start, code.file.path);
      this.#openLogs.add(log);
      sha = await log.findNewestCommit();
    }
    if (!sha) return undefined;
    const key = `${sha} ${code.file.path} ${code.key}`;
    if (!this.#cursors.has(key)) {
      const cursor = { key, commit: await this.reader.readCommit(sha), code, log, previous: [] };
      this.#cursors.set(key, cursor);
      insertByTime(this.#queue, cursor);
    }
    return this.#cursors.get(key);
  }

  async #closeLogs(isUnused: (log: FileLog) => boolean): Promise<void> {
    for (const log of [...this.#openLogs].filter(isUnused)) {
      this.#openLogs.delete(log);
      await log[Symbol.asyncDispose]();
    }
  }
}

function insertByTime(cursors: Cursor[], cursor: Cursor): void {
  cursors.splice(cursors.findLastIndex(({ commit }) => commit.commitTime >= cursor.commit.commitTime) + 1, 0, cursor);
}

/** Keeps the last occurrence of each commit, which follows all of its descendants. */
function removeDuplicates(commits: HistoryCommit[]): HistoryCommit[] {
  return [...new Map(commits.toReversed().map((commit) => [commit.sha, commit])).values()].reverse();
}

/** Describes how `code` differs from `previous`, its version in the only parent. Undefined if it does not. */
export async function describeChange(
  code: CodeVersion,
  previous: CodeVersion | undefined,
): Promise<Pick<HistoryCommit, "change" | "from"> | undefined> {
  if (!previous) return { change: "introduced" };
  const isSame = await code.hasSameCode(previous);
  if (previous.file.path === code.file.path && previous.symbol === code.symbol) {
    return isSame ? undefined : { change: "modified" };
  }
  const getName = ({ symbol, key, file }: CodeVersion) =>
    symbol ? getUnqualifiedName(symbol) : !key && basename(file.path);
  const from = formatAnchor({ path: previous.file.path, symbol: previous.symbol });
  return { change: getName(code) !== getName(previous) ? "renamed" : isSame ? "moved" : "modified", from };
}

/** Whether a merge has a line that no parent has, or lacks one that all have. Layout is ignored. */
async function isChangedByMerge(code: CodeVersion, parentVersions: CodeVersion[]): Promise<boolean> {
  const merged = await code.listTokens();
  const parents = await Array.fromAsync(parentVersions, (version) => version.listTokens());
  if (parents.some((tokens) => areTokensEqual(tokens, merged))) return false;
  if (parents.every((tokens) => areTokensEqual(tokens, parents[0]))) return true;
  const [mergedText, ...parentTexts] = [merged, ...parents].map(joinTokens);
  return listLineTexts(merged).some((line) => !parentTexts.some((text) => text.includes(line))) ||
    listLineTexts(parents[0]).some((line) =>
      !mergedText.includes(line) && parentTexts.every((text) => text.includes(line))
    );
}

function joinTokens(tokens: OutlineToken[]): string {
  return `\0${tokens.filter(({ firstLine }) => firstLine).map(({ text }) => text).join("\0")}\0`;
}

function listLineTexts(tokens: OutlineToken[]): string[] {
  const lines = Map.groupBy(tokens.filter(({ firstLine }) => firstLine), ({ firstLine }) => firstLine);
  return Array.from(lines.values(), joinTokens);
}
