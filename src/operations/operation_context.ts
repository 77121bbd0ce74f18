import type { Checkout } from "../citations/mod.ts";
import { quoteValue, WikiError } from "../core/mod.ts";
import type { UserDirectories } from "../git/mod.ts";
import type { AccessScope, IdempotencyRecord, ScopedDatabase, Wiki, WriteOrigin } from "../store/mod.ts";
import type { SessionReadTracker } from "./session_read_tracker.ts";

export type CallerRole = "read" | "write";

/** The identity and permissions of a request. */
export interface Caller {
  /** The authenticated name, which overrides the `author` input field. */
  name?: string;
  /** The author of a write that has neither an authenticated `name` nor an `author` field. */
  defaultAuthor?: string;
  role: CallerRole;
  scope: AccessScope;
  via: "rest" | "mcp" | "web" | "cli";
  run: string;
  /** The checkout that a write is made in. `performOperation` sets it, or a `-remote` client sends it. */
  origin?: WriteOrigin;
  /** The revisions that this session has read. Only MCP sessions track reads. */
  readTracker?: SessionReadTracker;
  idempotencyRecord?: IdempotencyRecord;
  /** Whether the caller is the CLI with direct access to the data directory, which may change sources and purge. */
  isOperator?: boolean;
}

/** The process's settings for operations, which are the same for every caller. */
export interface OperationPolicy {
  requireBaseRev?: boolean;
  sanitize?: boolean;
  readOnlySections?: readonly string[];
  /** Whether long-running operations are dispatched to the database worker, so that they do not block other clients. */
  hasManyClients?: boolean;
  /** How long context reads the history before it reports `commits_incomplete`. Default: 3,000. */
  contextHistoryTimeoutMs?: number;
  /** Which MCP tools are served. */
  tools?: "all" | "core" | "llm-wiki";
  git?: GitReplicas;
  /** Set by the HTTP server: the flags that select its wiki from any directory, and whether a repository owns it. */
  wikiSelection?: { flags: string[]; isRepositoryWiki: boolean };
  userDirectories?: UserDirectories;
  /** Where the agent clients keep their logs. Undefined if the caller may not read this OS user's transcripts. */
  agentDirectories?: { claude: string; codex: string };
  /** Opens, on the first call, the checkout that citations refer to. Resolves to undefined if there is none. */
  openCheckout?(): Promise<Checkout | undefined>;
  /** Set if `personal/` is a store of its own. Runs an `Operation`'s store step on the stores that `input` concerns. */
  routeOperation?(
    operation: { name: string },
    context: OperationContext,
    input: object,
    runOnProject: (input: object) => Promise<unknown>,
  ): Promise<unknown>;
  /**
   * Opens the store of `personal/`. Resolves to undefined if it does not exist and `create` is false. Absent if the
   * caller is not its owner.
   */
  openPersonalWiki?(options: { create: boolean }): Promise<Wiki | undefined>;
}

/** The sections that are bound to git repositories. */
export interface GitReplicas {
  sections: readonly string[];
  /** Pulls, unless the last pull is recent enough. */
  pullIfStale(section: string): Promise<void>;
  commitNow(section: string): Promise<{ committed: boolean; commit_sha: string | null; pushed: boolean }>;
}

interface BaseContext {
  readonly policy: OperationPolicy;
  readonly caller: Caller;
  /** Aborts when the client cancels the request. */
  signal?: AbortSignal;
  /** Throws if the request may no longer proceed, as when its token has been revoked. */
  assertActive?(): void;
}

/**
 * The context of an operation's `run`, in the process that has the store. It also serves as the caller's
 * `ScopedDatabase`.
 */
export interface StoreContext extends BaseContext, ScopedDatabase {
  readonly wiki: Wiki;
}

/** The context of a `-remote` client, which has no store. */
export interface RemoteContext extends BaseContext {
  /** Calls the operation's `run` on the server that has the store. */
  runRemotely(context: RemoteContext, operation: string, input: object): Promise<unknown>;
}

/** The context of adapters and of `runLocally` steps, which access the store only through `performOperation`. */
export type OperationContext = StoreContext | RemoteContext;

export function createStoreContext(wiki: Wiki, policy: OperationPolicy, caller: Caller): StoreContext {
  return { wiki, policy, caller, db: wiki.db, scope: caller.scope };
}

/** Whether `caller` may read commits, and code that no page cites. They belong to no section, and may describe any. */
export function mayReadRepository({ scope }: Caller): boolean {
  return !scope.sections;
}

/** Opens the checkout for an operation that returns its commits or its code, if `mayReadRepository` allows that. */
export async function openReadableCheckout({ caller, policy }: OperationContext): Promise<Checkout | undefined> {
  return mayReadRepository(caller) ? await policy.openCheckout?.() : undefined;
}

/** Throws if the request has been cancelled, or its token revoked. */
export function assertRequestActive({ signal, assertActive }: OperationContext): void {
  if (signal?.aborted) throw new WikiError("bad_request", "the request was cancelled");
  assertActive?.();
}

/** Returns a random id that groups the changes of one session, command or request. */
export function createRunId(): string {
  return crypto.randomUUID().slice(-12);
}

/**
 * Validates a client's `runId`, or creates one if it is empty.
 * @param source The header, flag or field that supplied `runId`, for the error message.
 * @throws `bad_request` unless `runId` is at most 100 printable ASCII characters.
 */
export function parseRunId(runId: string | null | undefined, source: string): string {
  if (!runId) return createRunId();
  if (/^[ -~]{1,100}$/.test(runId)) return runId;
  throw new WikiError(
    "bad_request",
    `${source} must be at most 100 printable ASCII characters, got ${quoteValue(runId)}`,
  );
}
