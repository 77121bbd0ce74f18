import { join } from "node:path";
import { computeSha256, encodeText, tryStat } from "../../core/mod.ts";
import { containsFragment, createFragmentDigest, type FragmentDigest } from "../../content_checks/fragment_digest.ts";
import { findRepositoryDirectory } from "../../git/mod.ts";
import { ANALYZER_VERSION } from "../../search/analysis/mod.ts";
import {
  combineConditions,
  type Database,
  eraseDeletedRows,
  readLanguages,
  readMetadataValue,
  type Sql,
  sql,
  writeMetadataValue,
} from "../../store/mod.ts";
import { type Corpus, openCorpusDatabase, type RecallScope, type TranscriptRecord } from "../corpus.ts";
import { addDocuments, type IndexedDocument, removeDocuments } from "../term_index.ts";
import type { SessionHeader, TranscriptMessage } from "./format.ts";
import { formatPassage, splitIntoPassages } from "./passages.ts";

/** `messages` has the key of every message ever read. A purge leaves it, so no copy of a message is imported again. */
const SCHEMA = `
  CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE log_files (path_hash TEXT PRIMARY KEY, cursor TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE messages (key TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE turns (
    sequence INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, client TEXT NOT NULL, conversation TEXT NOT NULL,
    is_subagent INTEGER NOT NULL, at TEXT NOT NULL, prompt_length INTEGER NOT NULL, files TEXT NOT NULL,
    text TEXT NOT NULL
  );
  CREATE INDEX turns_by_conversation ON turns (conversation);
  CREATE TABLE passages (
    id INTEGER PRIMARY KEY, turn_id TEXT NOT NULL, start INTEGER NOT NULL, end INTEGER NOT NULL, length INTEGER
  );
  CREATE INDEX passages_by_turn ON passages (turn_id);
  CREATE TABLE purged_conversations (conversation TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE purged_fragments (byte_length INTEGER, checksum INTEGER, salt BLOB, hash BLOB);`;

const MAX_FILES_PER_TURN = 50;
const KEY_CHARS = 16;

interface TurnRow {
  sequence: number;
  id: string;
  client: string;
  conversation: string;
  is_subagent: number;
  at: string;
  prompt_length: number;
  /** A JSON array. */
  files: string;
  text: string;
}

interface PassageRow {
  id: number;
  start: number;
  end: number;
}

/** What a log adds to one turn. The messages are redacted, and the first may be the prompt. */
export interface TurnUpdate {
  id: string;
  messages: TranscriptMessage[];
  files: string[];
}

export type TranscriptPurgeTarget = { all: true } | { conversation: string } | { containing: string };

export interface TranscriptCounts {
  conversations: number;
  turns: number;
}

/** Returns the id of the turn that starts with the message that has `key`. It cannot be mistaken for a commit id. */
export function createTurnId(key: string): string {
  return `turn-${hashKey(key)}`;
}

function hashKey(key: string): string {
  return computeSha256(key).slice(0, KEY_CHARS);
}

/** One user's conversations about one repository. The database is separate from every wiki store. */
export class TranscriptStore implements Disposable {
  private constructor(readonly db: Database) {}

  static getDatabaseFile({ root, userDirectories }: RecallScope): string {
    return join(findRepositoryDirectory(userDirectories.data, root), "transcripts", "transcripts.db");
  }

  /** Whether the user has ever imported transcripts for this repository. */
  static exists(scope: RecallScope): boolean {
    return tryStat(this.getDatabaseFile(scope)) !== undefined;
  }

  /** Opens or creates the store. Rebuilds its index if the analyzer or `scope.languages` have changed. */
  static async open(scope: RecallScope): Promise<TranscriptStore> {
    using stack = new DisposableStack();
    const store = stack.use(new TranscriptStore(await openCorpusDatabase(this.getDatabaseFile(scope), SCHEMA)));
    const languages = scope.languages?.toSorted() ?? store.languages;
    const isCurrent = () =>
      readMetadataValue(store.db, "analyzer") === ANALYZER_VERSION && store.languages.join() === languages.join();
    if (!isCurrent()) await store.db.runTransaction(() => isCurrent() || store.#rebuildIndex(languages));
    stack.move();
    return store;
  }

  /** Resolves to undefined if the user has never imported transcripts for this repository. */
  static async openExisting(scope: RecallScope): Promise<TranscriptStore | undefined> {
    return this.exists(scope) ? await this.open(scope) : undefined;
  }

  get languages(): string[] {
    return readLanguages(this.db);
  }

  readCursor<Cursor>(path: string): Cursor | undefined {
    const json = this.db.getValue<string>(sql`SELECT cursor FROM log_files WHERE path_hash = ${hashKey(path)}`);
    return json && JSON.parse(json);
  }

  writeCursor(path: string, cursor: object): void {
    this.db.run(sql`INSERT OR REPLACE INTO log_files VALUES (${hashKey(path)}, ${JSON.stringify(cursor)})`);
  }

  /** Adds the messages of `update` that are neither known nor purged, in the current transaction. Returns their count. */
  updateTurn(client: string, header: SessionHeader, update: TurnUpdate): number {
    const { db } = this;
    const unseenMessages = update.messages.filter(({ key }) =>
      db.runAndDetectChange(sql`INSERT OR IGNORE INTO messages VALUES (${hashKey(key)})`)
    );
    if (db.get(sql`SELECT 1 FROM purged_conversations WHERE conversation = ${header.conversation}`)) return 0;
    const digests = db.all<FragmentDigest>(sql`SELECT * FROM purged_fragments`);
    const isAllowed = (text: string) => !digests.some((digest) => containsFragment(encodeText(text), digest));
    const messages = unseenMessages.filter(({ text }) => isAllowed(text));
    const previous = db.get<TurnRow>(sql`SELECT * FROM turns WHERE id = ${update.id}`);
    const allFiles = new Set<string>([...JSON.parse(previous?.files ?? "[]"), ...update.files.filter(isAllowed)]);
    const files = JSON.stringify([...allFiles].slice(0, MAX_FILES_PER_TURN));
    if (!messages.length && (!previous || previous.files === files)) return 0;

    const promptLabel = header.isSubagent ? "Parent agent" : "User";
    const paragraphs = messages.map(({ role, text }) => `${role === "user" ? promptLabel : "Assistant"}: ${text}`);
    const text = [...previous ? [previous.text] : [], ...paragraphs].join("\n\n");
    if (previous) this.#unindexTurn(previous);
    db.run(sql`
      INSERT INTO turns (id, client, conversation, is_subagent, at, prompt_length, files, text)
      VALUES (
        ${update.id}, ${client}, ${header.conversation}, ${Number(header.isSubagent)}, ${
          previous?.at ?? messages[0].at
        },
        ${messages[0]?.role === "user" ? paragraphs[0].length : 0}, ${files}, ${text}
      )
      ON CONFLICT DO UPDATE SET files = excluded.files, text = excluded.text`);
    this.#indexTurn(db.get<TurnRow>(sql`SELECT * FROM turns WHERE id = ${update.id}`)!);
    return messages.length;
  }

  countTurns(condition: Sql = sql`1`): TranscriptCounts {
    return this.db.get(
      sql`SELECT count(DISTINCT conversation) AS conversations, count(*) AS turns FROM turns WHERE ${condition}`,
    )!;
  }

  /** Deletes the turns of `target` from the database and its files, and keeps later imports from adding them again. */
  async purge(target: TranscriptPurgeTarget, isDryRun = false): Promise<TranscriptCounts> {
    const { db } = this;
    const condition = "containing" in target
      ? sql`instr(text, ${target.containing}) OR instr(files, ${JSON.stringify(target.containing).slice(1, -1)})`
      : "conversation" in target
      ? sql`conversation = ${target.conversation}`
      : sql`1`;
    if (isDryRun) return this.countTurns(condition);
    const counts = await db.runTransaction(() => {
      const counts = this.countTurns(condition);
      if ("containing" in target) {
        const { byte_length, checksum, salt, hash } = createFragmentDigest(encodeText(target.containing));
        db.run(sql`INSERT INTO purged_fragments VALUES (${byte_length}, ${checksum}, ${salt}, ${hash})`);
      } else db.run(sql`INSERT OR IGNORE INTO purged_conversations SELECT conversation FROM turns WHERE ${condition}`);
      if ("all" in target) db.exec("DELETE FROM postings; DELETE FROM passages");
      else for (const turn of db.all<TurnRow>(sql`SELECT * FROM turns WHERE ${condition}`)) this.#unindexTurn(turn);
      db.run(sql`DELETE FROM turns WHERE ${condition}`);
      return counts;
    });
    await eraseDeletedRows(db);
    return counts;
  }

  /** Returns the whole turn, with the ids of the turns before and after it in its conversation. */
  readTurn(id: string): TranscriptRecord & { previous?: string; next?: string } | undefined {
    const turn = this.db.get<TurnRow>(sql`SELECT * FROM turns WHERE id = ${id}`);
    if (!turn) return undefined;
    const ids = this.listTurnIds(turn.conversation);
    return { ...toRecord(turn, turn.text), previous: ids[ids.indexOf(id) - 1], next: ids[ids.indexOf(id) + 1] };
  }

  /** Returns the ids of the turns of `conversation`, oldest first. */
  listTurnIds(conversation: string, { includeSubagents = true } = {}): string[] {
    return this.db.all<{ id: string }>(sql`
      SELECT id FROM turns WHERE conversation = ${conversation} AND is_subagent <= ${Number(includeSubagents)}
      ORDER BY at, sequence`).map(({ id }) => id);
  }

  /** Returns the passages as documents. Use the result only within the snapshot in which this is called. */
  getCorpus(excludedConversation = ""): Corpus {
    const { db } = this;
    const lengths = new Uint16Array(db.getValue<number>(sql`SELECT max(id) + 1 FROM passages`) ?? 0);
    const pairs: [number, number][] = JSON.parse(
      db.getValue<string>(sql`
      SELECT json_group_array(json_array(id, length)) FROM passages
      WHERE turn_id NOT IN (SELECT id FROM turns WHERE conversation = ${excludedConversation})`)!,
    );
    for (const [id, length] of pairs) lengths[id] = length;
    return {
      db,
      lengths,
      listDocuments: ({ author, after, before, literal }) => {
        const condition = combineConditions(
          author && sql`client = ${author}`,
          after && sql`at >= ${after}`,
          before && sql`at < ${before}`,
          literal && sql`instr(text, ${literal})`,
        );
        const turnIds = db.all<{ id: string }>(sql`SELECT id FROM turns WHERE ${condition}`);
        return turnIds.flatMap(({ id }) => {
          const turn = db.get<TurnRow>(
            sql`SELECT id, at, ${literal ? sql`text` : sql`''`} AS text FROM turns WHERE id = ${id}`,
          )!;
          const matchOffset = literal ? turn.text.indexOf(literal) : -1;
          return this.#listPassages(id).filter(({ start, end }) =>
            !literal || start <= matchOffset && matchOffset < end
          )
            .map((passage) => ({ id: passage.id, at: turn.at }));
        });
      },
      readDocument(id) {
        const row = db.get<TurnRow & Omit<PassageRow, "id">>(
          sql`SELECT turns.*, start, end FROM passages JOIN turns ON turns.id = turn_id WHERE passages.id = ${id}`,
        )!;
        return toRecord(row, formatPassage(row.text, row.prompt_length, row.start, row.end));
      },
    };
  }

  [Symbol.dispose](): void {
    this.db.close();
  }

  #rebuildIndex(languages: string[]): void {
    const { db } = this;
    writeMetadataValue(db, "analyzer", ANALYZER_VERSION);
    writeMetadataValue(db, "languages", languages);
    db.exec("DELETE FROM postings; DELETE FROM passages");
    for (const turn of db.iterate<TurnRow>(sql`SELECT * FROM turns`)) this.#indexTurn(turn);
  }

  #indexTurn(turn: TurnRow): void {
    const { db } = this;
    const documents = splitIntoPassages(turn.text).map(([start, end]) => {
      const id = db.run(sql`INSERT INTO passages (turn_id, start, end) VALUES (${turn.id}, ${start}, ${end})`);
      return toDocument(turn, { id, start, end });
    });
    addDocuments(db, documents, this.languages).forEach((length, index) =>
      db.run(sql`UPDATE passages SET length = ${length} WHERE id = ${documents[index].id}`)
    );
  }

  #unindexTurn(turn: TurnRow): void {
    removeDocuments(this.db, this.#listPassages(turn.id).map((passage) => toDocument(turn, passage)), this.languages);
    this.db.run(sql`DELETE FROM passages WHERE turn_id = ${turn.id}`);
  }

  #listPassages(turnId: string): PassageRow[] {
    return this.db.all(sql`SELECT id, start, end FROM passages WHERE turn_id = ${turnId}`);
  }
}

/** The paths of a turn's files are searchable as part of its first passage. */
function toDocument({ text, prompt_length, files }: TurnRow, { id, start, end }: PassageRow): IndexedDocument {
  return { id, text: `${formatPassage(text, prompt_length, start, end)}\n${start ? "" : files}` };
}

function toRecord({ id, client, conversation, is_subagent, at, files }: TurnRow, text: string): TranscriptRecord {
  const subagent = is_subagent ? true : undefined;
  return { corpus: "transcripts", id, client, conversation, subagent, at, files: JSON.parse(files), text };
}
