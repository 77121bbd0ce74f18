import { join } from "node:path";
import { encodeText, formatDirectoryName, getPathKey, tryStat, writeFileAtomically } from "../core/mod.ts";

const SESSION_TTL_MS = 7 * 24 * 60 * 60 * 1000;
/** The agent id of the subagents that their client does not identify. */
const ANONYMOUS_SUBAGENT_ID = "subagent";

/**
 * A set of records, one file each, so that concurrent hooks need no lock. A file's name is the record's kind and a hash
 * of its key. No method throws: if `path` is undefined or not writable, nothing is recorded.
 */
export class StateDirectory {
  constructor(readonly path: string | undefined) {}

  openSubdirectory(kind: string, key = ""): StateDirectory {
    return new StateDirectory(this.#getFile(kind, key));
  }

  has(kind: string, key = ""): boolean {
    return this.path !== undefined && tryStat(this.#getFile(kind, key)!) !== undefined;
  }

  /** Creates an empty record. Of any number of concurrent calls, at most one returns true. */
  create(kind: string, key = ""): boolean {
    return this.#writeFile(kind, key, (file) => Deno.writeTextFileSync(file, "", { createNew: true }));
  }

  /** Like `create`, but also returns true if the record cannot be written, so that content is repeated and not lost. */
  claim(kind: string, key = ""): boolean {
    return this.create(kind, key) || !this.has(kind, key);
  }

  write(kind: string, key: string, value: unknown): void {
    this.#writeFile(
      kind,
      key,
      (file) => writeFileAtomically(file, encodeText(JSON.stringify(value)), { flush: false }),
    );
  }

  read<Value>(kind: string, key = ""): Value | undefined {
    return this.path === undefined ? undefined : tryReadJson(this.#getFile(kind, key)!);
  }

  /** Returns the values of all records of `kind`. */
  list<Value>(kind: string): Value[] {
    return listEntryNames(this.path).filter((name) => name.startsWith(`${kind}-`) && !name.endsWith(".tmp"))
      .flatMap((name) => tryReadJson<Value>(join(this.path!, name)) ?? []);
  }

  delete(kind: string, key = ""): void {
    this.openSubdirectory(kind, key).clear();
  }

  clear(): void {
    try {
      if (this.path) Deno.removeSync(this.path, { recursive: true });
    } catch {
      // It does not exist, or the cache is read-only.
    }
  }

  #getFile(kind: string, key: string): string | undefined {
    return this.path && join(this.path, formatDirectoryName(`${key}/${kind}`));
  }

  #writeFile(kind: string, key: string, write: (file: string) => void): boolean {
    if (!this.path) return false;
    try {
      Deno.mkdirSync(this.path, { recursive: true, mode: 0o700 });
      write(this.#getFile(kind, key)!);
      return true;
    } catch {
      return false;
    }
  }
}

/** The state that the hook processes of one conversation share. It contains no text or name of a page. */
export class HookSession {
  /** Lasts as long as the conversation. */
  readonly root: StateDirectory;
  /** What the agent and its subagents did since the last prompt. */
  readonly turn: StateDirectory;
  /** What is in one agent's context window. */
  readonly window: StateDirectory;
  /** "" for the main agent. */
  readonly agentId: string;
  readonly #sessionsDirectory: string;

  constructor(cacheDirectory: string, sessionId: string | undefined, agentId: string | undefined) {
    this.#sessionsDirectory = join(cacheDirectory, "sessions");
    this.root = new StateDirectory(sessionId ? this.#sessionsDirectory : undefined)
      .openSubdirectory("session", sessionId);
    this.turn = this.root.openSubdirectory("turn");
    this.agentId = agentId ?? (this.#hasAnonymousSubagent ? ANONYMOUS_SUBAGENT_ID : "");
    this.window = this.root.openSubdirectory("window", this.agentId);
  }

  get #hasAnonymousSubagent(): boolean {
    return this.turn.openSubdirectory("subagents").list("call").length > 0;
  }

  /** Attributes the following events to a subagent. Subagents that run at the same time share one window. */
  enterSubagent(callKey: string): void {
    if (!this.#hasAnonymousSubagent) this.root.delete("window", ANONYMOUS_SUBAGENT_ID);
    this.turn.openSubdirectory("subagents").write("call", callKey, true);
  }

  leaveSubagent(callKey: string): void {
    this.turn.openSubdirectory("subagents").delete("call", callKey);
  }

  /** Deletes the state of every conversation that has been idle for more than `SESSION_TTL_MS`. */
  deleteIdleSessions(): void {
    for (const name of listEntryNames(this.#sessionsDirectory)) {
      const directory = join(this.#sessionsDirectory, name);
      if (Date.now() - Number(tryStat(directory)?.mtime) > SESSION_TTL_MS) new StateDirectory(directory).clear();
    }
  }
}

interface PageRevision {
  path: string;
  rev: number;
}

/** The pages of one wiki that are in one context window. */
export class SentPages {
  readonly #records: StateDirectory;

  constructor(window: StateDirectory, wikiAddress: string) {
    this.#records = window.openSubdirectory("pages", wikiAddress);
  }

  has({ path, rev }: PageRevision): boolean {
    return this.#records.has("fetched", getPathKey(path)) || this.#records.has("revision", `${rev}@${path}`);
  }

  hasAnyRevision(path: string): boolean {
    return this.#records.has("page", getPathKey(path));
  }

  /** Records `page`. Returns false if this revision was already sent. */
  add(page: PageRevision): boolean {
    this.#records.create("page", getPathKey(page.path));
    return !this.has(page) && this.#records.claim("revision", `${page.rev}@${page.path}`);
  }

  /** Records that the agent has read or written the page at `path` itself, so that no revision of it is sent. */
  addFetched(path: string): void {
    for (const kind of ["page", "fetched"]) this.#records.create(kind, getPathKey(path));
  }
}

function listEntryNames(directory: string | undefined): string[] {
  try {
    return directory && tryStat(directory) ? Array.from(Deno.readDirSync(directory), ({ name }) => name) : [];
  } catch {
    // A concurrent hook has deleted the directory.
    return [];
  }
}

function tryReadJson<Value>(file: string): Value | undefined {
  try {
    return JSON.parse(Deno.readTextFileSync(file));
  } catch {
    return undefined;
  }
}
