import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { redactSecrets } from "../../content_checks/mod.ts";
import { computeSha256, LIMITS, tryStat, WikiError, yieldToEventLoop } from "../../core/mod.ts";
import { readMetadataValue, writeMetadataValue } from "../../store/mod.ts";
import type { UpdateOptions } from "../commit_index.ts";
import type { RecallScope } from "../corpus.ts";
import { CLAUDE_FORMAT } from "./claude_format.ts";
import { CODEX_FORMAT } from "./codex_format.ts";
import type { ReaderState, RecordContent, TranscriptFormat } from "./format.ts";
import { isCompressed, readJsonLines } from "./json_lines.ts";
import { RepositoryMatcher } from "./repository_matcher.ts";
import { createTurnId, type TranscriptCounts, TranscriptStore, type TurnUpdate } from "./store.ts";

/** Each client's own directory, such as `~/.claude`. */
export type AgentDirectories = Record<TranscriptFormat["client"], string>;

export interface TranscriptImportReport extends TranscriptCounts {
  /** The number of messages that this import added. `conversations` and `turns` are the totals after it. */
  added: number;
  /** The logs that could not be read, wholly or in part. */
  failed: { name: string; reason: string }[];
  /** False if `budgetMs` ended first. */
  complete: boolean;
}

/** How far one log has been read. */
interface LogCursor {
  /** The file's size and modification time when it was last read to its end. */
  version?: string;
  offset: number;
  /** The digest of the bytes before `offset`, which changes if the client rewrites the file. */
  tailDigest?: string;
  state: ReaderState;
  turnId?: string;
  /** Whether the session belongs to another repository, or to the client itself. */
  isExcluded?: boolean;
}

const FORMATS: TranscriptFormat[] = [CLAUDE_FORMAT, CODEX_FORMAT];
/** A transaction is committed after this much prose or this many bytes of the log. */
const BATCH_LIMITS = { textChars: 50_000, logBytes: 8 * 1024 * 1024 };
const TAIL_BYTES = 256;
const AUTO_IMPORT_SETTING = "auto_import";

/** Imports what is new in the clients' logs of the repository in `scope`. It creates the store if there is none. */
export async function importTranscripts(
  scope: RecallScope,
  directories: AgentDirectories,
): Promise<TranscriptImportReport> {
  using store = await TranscriptStore.open(scope);
  return await new TranscriptImporter(store, scope.root, { rechecksExcluded: true }).importLogs(directories);
}

/** Like `importTranscripts`, but does nothing unless `setAutoImport` has enabled it, and may stop early. */
export async function catchUpTranscripts(
  scope: RecallScope,
  directories: AgentDirectories,
  options: UpdateOptions = {},
): Promise<TranscriptImportReport | undefined> {
  using store = await TranscriptStore.openExisting(scope);
  if (!store || !readMetadataValue(store.db, AUTO_IMPORT_SETTING)) return undefined;
  return await new TranscriptImporter(store, scope.root, options).importLogs(directories);
}

/** Sets whether `catchUpTranscripts` imports new conversations. Disabling it creates no store and deletes nothing. */
export async function setAutoImport(scope: RecallScope, isEnabled: boolean): Promise<void> {
  using store = await (isEnabled ? TranscriptStore.open(scope) : TranscriptStore.openExisting(scope));
  await store?.db.runTransaction(() => writeMetadataValue(store.db, AUTO_IMPORT_SETTING, isEnabled));
}

/** One import. Several may run at once, since the store ignores a message that it has already seen. */
class TranscriptImporter {
  readonly #matcher: RepositoryMatcher;
  readonly #deadline: number;
  readonly #report: Omit<TranscriptImportReport, keyof TranscriptCounts> = { added: 0, failed: [], complete: true };

  constructor(
    private readonly store: TranscriptStore,
    root: string,
    private readonly options: UpdateOptions & { rechecksExcluded?: boolean },
  ) {
    this.#matcher = new RepositoryMatcher(root);
    this.#deadline = performance.now() + (options.budgetMs ?? Infinity);
  }

  async importLogs(directories: AgentDirectories): Promise<TranscriptImportReport> {
    const logs = FORMATS.flatMap((format) =>
      format.directories.flatMap((name) => this.#listLogs(join(directories[format.client], name), format))
    );
    // Oldest first, so that a message belongs to its original conversation rather than to a fork.
    for (const { path, format, version } of logs.sort((a, b) => a.createdAt - b.createdAt)) {
      const cursor = this.store.readCursor<LogCursor>(path);
      if (cursor?.isExcluded ? !this.options.rechecksExcluded : cursor?.version === version) continue;
      try {
        const canResume = cursor && !cursor.isExcluded && cursor.tailDigest &&
          cursor.tailDigest === readTailDigest(path, cursor.offset);
        await this.#importLog(path, format, canResume ? cursor : { offset: 0, state: {} }, version);
      } catch (error) {
        if (error instanceof WikiError) throw error;
        this.#report.failed.push({ name: path, reason: (error as Error).message });
      }
      if (!this.#report.complete) break;
      if (this.#shouldStop()) {
        this.#report.complete = path === logs.at(-1)!.path;
        break;
      }
    }
    return { ...this.store.countTurns(), ...this.#report };
  }

  #shouldStop(): boolean {
    return performance.now() >= this.#deadline || Boolean(this.options.signal?.aborted);
  }

  #listLogs(
    directory: string,
    format: TranscriptFormat,
  ): { path: string; format: TranscriptFormat; version: string; createdAt: number }[] {
    try {
      return [...Deno.readDirSync(directory)].flatMap(({ name, isDirectory }) => {
        const path = join(directory, name);
        if (isDirectory) return this.#listLogs(path, format);
        const stat = format.fileNamePattern.test(name) ? tryStat(path) : undefined;
        if (!stat?.isFile) return [];
        const version = `${stat.size} ${stat.mtime?.getTime()}`;
        return { path, format, version, createdAt: Number(stat.birthtime ?? stat.mtime) };
      });
    } catch (error) {
      const { message } = error as Error;
      if (!(error instanceof Deno.errors.NotFound)) this.#report.failed.push({ name: directory, reason: message });
      return [];
    }
  }

  async #importLog(path: string, format: TranscriptFormat, cursor: LogCursor, version: string): Promise<void> {
    const { store } = this;
    const { state } = cursor;
    const updates: TurnUpdate[] = [];
    let [batchOffset, batchChars, invalidLineCount] = [cursor.offset, 0, 0];
    const commitBatch = async (version?: string) => {
      const tailDigest = readTailDigest(path, cursor.offset);
      await store.db.runTransaction(() => {
        for (const update of updates) this.#report.added += store.updateTurn(format.client, state.header!, update);
        store.writeCursor(path, { ...cursor, tailDigest, version });
      });
      [updates.length, batchOffset, batchChars] = [0, cursor.offset, 0];
      await yieldToEventLoop();
    };
    let isHeaderChecked = Boolean(state.header);
    for await (const { record, endOffset } of readJsonLines(path, cursor.offset)) {
      cursor.offset = endOffset;
      if (!record) invalidLineCount++;
      const content = record ? format.parseRecord(record, state) : {};
      if (!state.header) continue;
      if (!isHeaderChecked && (state.isInternal || !this.#matcher.matchesSession(state.header))) {
        const excluded: LogCursor = { offset: 0, state: {}, isExcluded: true };
        return await store.db.runMaintenanceTransaction(() => store.writeCursor(path, excluded));
      }
      isHeaderChecked = true;
      // A remote URL may contain a credential, and the cursor is stored.
      delete state.header.repositoryUrl;
      batchChars += this.#collectContent(content, cursor, updates);
      if (batchChars < BATCH_LIMITS.textChars && endOffset - batchOffset < BATCH_LIMITS.logBytes) continue;
      await commitBatch();
      // A compressed log cannot be resumed, so it is always read to its end.
      if (this.#shouldStop() && !isCompressed(path)) return void (this.#report.complete = false);
    }
    await commitBatch(version);
    if (invalidLineCount) {
      const reason =
        `${invalidLineCount} of its lines are not JSON objects of up to ${LIMITS.transcriptLineBytes} bytes`;
      this.#report.failed.push({ name: path, reason });
    }
  }

  /** Adds `content` to the last of `updates`, or to a new one if it starts a turn. Returns the length of its prose. */
  #collectContent({ message, files = [] }: RecordContent, cursor: LogCursor, updates: TurnUpdate[]): number {
    const { header, cwd = header!.cwd } = cursor.state;
    const hasText = Boolean(message?.text.trim());
    if (!hasText && !files.length) return 0;
    if (message && hasText && (message.role === "user" || !cursor.turnId)) cursor.turnId = createTurnId(message.key);
    if (cwd !== header!.cwd && this.#matcher.isInOtherRepository(cwd)) return 0;
    const id = cursor.turnId ??= createTurnId(`${header!.conversation}\n${cursor.offset}`);
    if (updates.at(-1)?.id !== id) updates.push({ id, messages: [], files: [] });
    const update = updates.at(-1)!;
    for (const file of files.filter((name) => name && !name.includes("\0"))) {
      const path = this.#matcher.toRelativePath(file, cwd, header!);
      if (path) update.files.push(path);
    }
    if (!message || !hasText) return 0;
    const plainText = stripVTControlCharacters(message.text).replaceAll("\0", "");
    const text = redactSecrets(plainText).trim().slice(0, LIMITS.recalledMessageChars);
    update.messages.push({ ...message, text: text.toWellFormed(), at: message.at || new Date().toISOString() });
    return text.length;
  }
}

/** Returns the digest of the last bytes before `offset`, or undefined for a compressed file. */
function readTailDigest(path: string, offset: number): string | undefined {
  if (isCompressed(path)) return undefined;
  using file = Deno.openSync(path);
  const bytes = new Uint8Array(Math.min(offset, TAIL_BYTES));
  file.seekSync(offset - bytes.length, Deno.SeekMode.Start);
  file.readSync(bytes);
  return computeSha256(bytes);
}
