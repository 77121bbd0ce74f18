import { dirname } from "node:path";
import { tryStat, WikiError } from "../core/mod.ts";
import type { UserDirectories } from "../git/mod.ts";
import { createDataDirectory, Database, retryWhileBusy, sql } from "../store/mod.ts";
import { type DocumentSet, TERM_INDEX_SCHEMA } from "./term_index.ts";

// What the commit index and the transcript store have in common.

/** Identifies the checkout whose commits and transcripts are read. */
export interface RecallScope {
  /** The root of a git working tree. */
  root: string;
  userDirectories: UserDirectories;
  /** The wiki's additional stemmers. Omit it in a process that has no store. */
  languages?: readonly string[];
}

export interface CommitRecord {
  corpus: "commits";
  sha: string;
  /** The author date. */
  at: string;
  author: string;
  subject: string;
  /** The whole message. */
  text: string;
}

export interface TranscriptRecord {
  corpus: "transcripts";
  /** The id of the turn: a prompt and the replies to it. */
  id: string;
  client: string;
  /** The client's session id. A subagent has that of its parent. */
  conversation: string;
  /** Whether another agent wrote the prompt, instead of the user. */
  subagent?: true;
  at: string;
  /** The files that the turn read or edited, relative to the checkout. */
  files: string[];
  /** One passage of the turn, or all of it if it was read by id. */
  text: string;
}

export type RecallRecord = CommitRecord | TranscriptRecord;

export interface RecordFilter {
  author?: string;
  /** Inclusive, in ISO 8601. */
  after?: string;
  /** Exclusive, in ISO 8601. */
  before?: string;
  /** A case-sensitive substring of the text. */
  literal?: string;
}

/** A snapshot of the commits or transcripts that one checkout may see. */
export interface Corpus extends DocumentSet {
  /** Lists the documents that match `filter`. It may include ids outside `lengths`. */
  listDocuments(filter: RecordFilter): { id: number; at: string }[];
  readDocument(id: number): RecallRecord;
}

const SCHEMA_VERSION = 1;

/**
 * Opens the database `file`, or creates it with mode 0600, `schema` and a term index.
 * @throws {WikiError} `storage` if it cannot be opened, or if a newer version created it.
 */
export async function openCorpusDatabase(file: string, schema: string): Promise<Database> {
  createPrivateFile(file);
  const db = new Database(file);
  try {
    await db.configureConnection();
    const readVersion = () => db.getValue<number>(sql`PRAGMA user_version`)!;
    const version = await retryWhileBusy(readVersion);
    if (version > SCHEMA_VERSION) throw new WikiError("storage", `${file} was created by a newer version of whywiki`);
    if (!version) {
      await db.runTransaction(() => {
        if (!readVersion()) db.exec(`${schema}${TERM_INDEX_SCHEMA}PRAGMA user_version = ${SCHEMA_VERSION}`);
      });
    }
    return db;
  } catch (error) {
    db.close();
    throw error instanceof WikiError
      ? error
      : new WikiError("storage", `cannot open ${file}: ${(error as Error).message}`);
  }
}

/** An existing `file` is not opened, since closing any descriptor of it would release this process's SQLite locks. */
function createPrivateFile(file: string): void {
  if (tryStat(file)) return;
  try {
    createDataDirectory(dirname(file));
    Deno.openSync(file, { createNew: true, write: true, mode: 0o600 }).close();
  } catch (error) {
    if (!tryStat(file)) throw new WikiError("storage", `cannot create ${file}: ${(error as Error).message}`);
  }
}

/** The generated message of a merge on GitHub or GitLab, whose only prose is the title of the request. */
const GENERATED_MERGE_MESSAGE =
  /^Merge (?:pull request #\d+ from \S+|branch '.+' into '.+')\n\n(.+)(?:\n\nSee merge request \S+)?$/;

/** Returns the nearest candidate in time whose subject is all that `record` states, if `record` is a generated merge. */
export function findMergedCommit<Candidate extends RecallRecord>(
  record: RecallRecord,
  listCandidates: () => Candidate[],
): Candidate | undefined {
  const title = record.corpus === "commits" && GENERATED_MERGE_MESSAGE.exec(record.text)?.[1];
  if (!title) return undefined;
  const getDistance = ({ at }: RecallRecord) => Math.abs(Date.parse(record.at) - Date.parse(at));
  return listCandidates().filter((candidate: RecallRecord) =>
    candidate.corpus === "commits" && candidate.subject === title
  )
    .sort((a, b) => getDistance(a) - getDistance(b))[0];
}
