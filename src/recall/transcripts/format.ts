// The interface between the importer and each client's log format. Neither format is documented as stable, so readers
// check the type of each value that they use and ignore the records that they do not know.

export type JsonObject = Record<string, unknown>;

/** Where a session started, and what identifies it. */
export interface SessionHeader {
  conversation: string;
  cwd: string;
  repositoryUrl?: string;
  isSubagent: boolean;
}

export interface TranscriptMessage {
  role: "user" | "assistant";
  /** Equal for the copies of a message that a fork or a resumed session writes. */
  key: string;
  at: string;
  text: string;
}

/** A format's state between records. It is stored with the file's offset, so it must be JSON and contain no prose. */
export interface ReaderState {
  header?: SessionHeader;
  /** The session's current directory. */
  cwd?: string;
  /** Set for a session that the client runs for its own purposes. */
  isInternal?: boolean;
}

export interface RecordContent {
  message?: TranscriptMessage;
  /** The files that the record reads or edits: absolute, or relative to `ReaderState.cwd`. */
  files?: string[];
}

export interface TranscriptFormat<State extends ReaderState = ReaderState> {
  client: "claude" | "codex";
  /** The subdirectories of the client's directory that contain logs, at any depth. */
  directories: string[];
  fileNamePattern: RegExp;
  /** Returns what `record` adds to the conversation, and updates `state`. */
  parseRecord(record: JsonObject, state: State): RecordContent;
}

export function asObject(value: unknown): JsonObject {
  return typeof value === "object" && value !== null ? value as JsonObject : {};
}

export function asString(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function asObjects(value: unknown): JsonObject[] {
  return Array.isArray(value) ? value.map(asObject) : [];
}

/** Returns `value` in UTC, or "" if it is not a time. */
export function parseTimestamp(value: unknown): string {
  return new Date(asString(value)).toJSON() ?? "";
}
