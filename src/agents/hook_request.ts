import { dirname } from "node:path";
import type { Checkout } from "../citations/mod.ts";
import { quoteValue, WikiError } from "../core/mod.ts";
import { findGitRoot, findMainRepositoryPath } from "../git/mod.ts";
import type { OperationContext } from "../operations/dispatch.ts";
import type { AgentClient } from "./clients.ts";
import type { HookEvent } from "./hook_event.ts";
import { HookSession, SentPages } from "./hook_session.ts";

export interface HookWiki {
  /** The server's URL, or the absolute path of the database file. */
  address: string;
  exists: boolean;
  /** Returns a sentence to add to the briefing, or "". */
  getNotice?(): string;
}

export interface HookOptions {
  /** Selects the wiki of `checkoutDirectory`, which `openWiki` then opens. */
  locateWiki(checkoutDirectory: string): HookWiki;
  /** The repository whose worktrees the hook serves. Default: the repository that contains the event's `cwd`. */
  repo?: string;
  /** Whether an edit of cited code may be rejected once. */
  holdsEdits: boolean;
  /** Whether the user's plugin started the hook, and not a project's settings. */
  isPlugin?: boolean;
  /** The user's cache directory, in which `HookSession` keeps its state. */
  cacheDirectory: string;
  readInput(): Promise<ArrayBuffer | Uint8Array>;
  writeOutput(text: string): void;
  /** Receives an error that the output reports as a failure notice. */
  logError(error: Error): void;
  openWiki(): Promise<OperationContext>;
  /** Starts to index the commits that a prompt can recall. It never rejects. */
  startIndexing?(): Promise<void>;
  closeWiki(): Promise<void>;
}

/** The wiki that an event concerns, and the worktree that its citations are checked in. */
export interface SelectedWiki extends HookWiki {
  checkoutDirectory: string;
  sentPages: SentPages;
}

/** One event with what its handler needs. It opens the wiki only on request, since most events do not need it. */
export class HookRequest {
  readonly session: HookSession;
  #wiki?: SelectedWiki;
  #context?: Promise<OperationContext>;

  /** @param signal Aborts citation checks in time for a response. */
  constructor(
    readonly client: AgentClient,
    readonly event: HookEvent,
    readonly options: HookOptions,
    readonly signal: AbortSignal,
  ) {
    this.session = new HookSession(options.cacheDirectory, event.sessionId, event.agentId);
  }

  /** Undefined before `selectWiki`. */
  get selectedWiki(): SelectedWiki | undefined {
    return this.#wiki;
  }

  /**
   * Selects, on the first call, the wiki of the worktree that contains `file`, or else of the event's `cwd`. A handler
   * must call it before it writes any state.
   * @throws `not_found` if there is no wiki.
   */
  selectWiki(file?: string): SelectedWiki {
    if (!this.#wiki) {
      const checkoutDirectory = selectCheckoutDirectory(file, this.event.cwd, this.options.repo);
      const wiki = this.options.locateWiki(checkoutDirectory);
      if (!wiki.exists) throw new WikiError("not_found", `there is no wiki at ${quoteValue(wiki.address)}`);
      this.#wiki = { ...wiki, checkoutDirectory, sentPages: new SentPages(this.session.window, wiki.address) };
    }
    return this.#wiki;
  }

  /** Opens the selected wiki once. */
  openWiki(): Promise<OperationContext> {
    this.selectWiki();
    return this.#context ??= this.options.openWiki().then((context) => {
      const openCheckout = async () => {
        const checkout = await context.policy.openCheckout?.();
        if (checkout) Object.assign(checkout, { signal: this.signal, isOneShot: true });
        return checkout;
      };
      return { ...context, policy: { ...context.policy, openCheckout } };
    });
  }

  async openCheckout(): Promise<Checkout> {
    // `locateWiki` has selected a checkout directory.
    return (await (await this.openWiki()).policy.openCheckout!())!;
  }
}

/** Returns the worktree of `repo` that contains `file` or `cwd`. Returns `repo` if both are in another repository. */
function selectCheckoutDirectory(
  file: string | undefined,
  cwd: string,
  repo = findMainRepositoryPath(cwd) ?? cwd,
): string {
  const mainRepository = Deno.realPathSync(repo);
  const matchingDirectory = [...file ? [dirname(file)] : [], cwd].find((directory) =>
    findMainRepositoryPath(directory) === mainRepository
  );
  return matchingDirectory ? findGitRoot(matchingDirectory)! : repo;
}
