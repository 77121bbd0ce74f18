import { userInfo } from "node:os";
import { join, resolve } from "node:path";
import type { Checkout } from "../citations/mod.ts";
import { escapeControlCharacters, isPersonalPath, logMessage, quoteValue, tryStat, WikiError } from "../core/mod.ts";
import { embeddingEnvironment } from "../embeddings/mod.ts";
import { findGitRoot } from "../git/mod.ts";
import { openWiki } from "../operations/open_wiki.ts";
import { createRunId } from "../operations/operation_context.ts";
import type { routeOperation } from "../operations/personal/route_operation.ts";
import {
  type Caller,
  createStoreContext,
  type OperationContext,
  type OperationPolicy,
} from "../operations/dispatch.ts";
import {
  assertStoreNotCommitted,
  getPersonalLocation,
  linkRepositoryDirectory,
  mountCheckout,
  PAGES_DIRECTORY,
  resolveWikiLocation,
  type WikiLocation,
} from "../repository/mod.ts";
import { STEMMER_LANGUAGES } from "../search/mod.ts";
import { AccessScope, listDatabaseFiles, refreshIndexes, type Wiki } from "../store/mod.ts";
import { type FlagTable, type FlagValues, ParsedFlags, UsageError } from "./flags.ts";
import { parseGitBindings } from "./git_bindings.ts";
import { createProgressBar, writeStdout } from "./terminal.ts";
import { getAgentDirectories, getUserDirectories } from "./user_directories.ts";

export { UsageError };

/** A subcommand of `wiki`: its help text, its flags and its implementation. */
export interface Command {
  summary: string;
  /**
   * The usage of the positional arguments, such as "PATH [FILE]" or "WORDS...". It also defines the valid argument
   * count.
   */
  args?: string;
  flags?: FlagTable;
  examples: string[];
  run(context: CommandContext): Promise<void> | void;
}

/** The state of one command invocation: its arguments, its flags and the lazily opened wiki. */
export class CommandContext extends ParsedFlags {
  /** A command sets this to 1 to report findings. Failures are thrown as errors. */
  exitCode = 0;
  /** Set by `serve` after it has started the git replicas. */
  git?: OperationPolicy["git"];
  /** Set by `serve`. Any other command reads the source of its wiki once. */
  isLongRunning = false;
  #wiki?: Wiki;
  #pinnedLocation?: WikiLocation;
  #checkout?: Promise<Checkout | undefined>;
  #personalWiki?: Promise<Wiki>;

  constructor(readonly args: string[], flags: FlagValues) {
    super(flags);
  }

  /** Validates the argument count and `-repo`, then calls `run`. Throws `UsageError` if either is invalid. */
  async runCommand({ args: usage = "", run }: Command): Promise<void> {
    const argumentNames = usage.split(" ").filter(Boolean);
    const missingName = argumentNames.filter((name) => !name.startsWith("["))[this.args.length];
    if (missingName) throw new UsageError(`${missingName.replace("...", "")} is missing`);
    if (this.args.length > argumentNames.length && !usage.includes("...")) {
      throw new UsageError(`unexpected argument ${quoteValue(this.args[argumentNames.length])}`);
    }
    const repo = this.getString("repo");
    if (repo && !tryStat(repo)?.isDirectory) {
      throw new UsageError(`-repo must be an existing directory, got ${quoteValue(repo)}`);
    }
    const gitRoot = findGitRoot(repo || ".");
    if (gitRoot) {
      // The data directory may be read-only, as in a sandbox.
      await linkRepositoryDirectory(getUserDirectories(), gitRoot).catch((error) => logMessage("debug", error.message));
    }
    this.#selectStoreOfPrefix(this.getString("prefix") ?? this.getString("target-prefix") ?? "");
    await run(this);
  }

  /** The location of the wiki. It follows the flags until the wiki is opened or `pinLocation` is called. */
  get location(): WikiLocation {
    return this.#pinnedLocation ?? resolveWikiLocation({
      dataDirectory: this.getString("data") || this.getLlmWikiVariable("MCP_LLM_WIKI_ROOT"),
      isExplicit: ["db", "revisions", "remote"].some((name) => this.getString(name)),
      directory: this.getString("repo") || ".",
      userDirectories: getUserDirectories(),
    });
  }

  /** Resolves `location` once, so that later reads ignore the flags and access no file. */
  pinLocation(): WikiLocation {
    return this.#pinnedLocation = this.location;
  }

  /** The URL of the server that has the wiki, from `-remote` or from setup. */
  get remote(): string | undefined {
    return this.getString("remote") || this.location.remote;
  }

  /** Whether `personal/` is the user's own store. In a data directory that the user chose, it is an ordinary section. */
  get hasPersonalSection(): boolean {
    return this.location.mode !== "server" || Boolean(this.remote);
  }

  /** Returns a context for the store at `location`, whatever the flags select. The caller must dispose of it. */
  withLocation(location: WikiLocation, flags: FlagValues = {}): CommandContext {
    const context = new CommandContext([], flags);
    context.#pinnedLocation = location;
    context.isLongRunning = this.isLongRunning;
    return context;
  }

  /** Opens the store in `dataDirectory`, without a checkout, until the result is disposed. */
  async openOtherStore(dataDirectory: string): Promise<{ wiki: Wiki } & AsyncDisposable> {
    await using cleanup = new AsyncDisposableStack();
    const wiki = await cleanup.use(this.withLocation({ mode: "server", dataDirectory })).openWiki();
    return Object.assign(cleanup.move(), { wiki });
  }

  /** Selects the personal store if `prefix` is under `personal/`, for a command that works on a store directly. */
  #selectStoreOfPrefix(prefix: string): void {
    if (!isPersonalPath(prefix) || !this.hasPersonalSection) return;
    this.#pinnedLocation = getPersonalLocation(getUserDirectories());
    delete this.flags.remote;
  }

  /** Whether the wiki exists. In repository mode its store is built on first use. */
  get hasWiki(): boolean {
    return this.hasPersonalSection || tryStat(this.databaseFile) !== undefined;
  }

  get dataDirectory(): string {
    return this.location.dataDirectory;
  }

  get databaseFile(): string {
    return this.getString("db") || this.location.db || join(this.dataDirectory, "wiki.db");
  }

  get revisionsDirectory(): string {
    return this.getString("revisions") || this.location.revisions || join(this.dataDirectory, "revisions");
  }

  get defaultTokenFile(): string {
    return join(this.dataDirectory, "tokens");
  }

  get clonesDirectory(): string {
    return join(this.dataDirectory, "git");
  }

  get policy(): OperationPolicy {
    const tools = this.getString("tools") ?? "all";
    if (tools !== "all" && tools !== "core" && tools !== "llm-wiki") {
      throw new UsageError(`-tools must be all, core or llm-wiki, got ${quoteValue(tools)}`);
    }
    const { git } = this;
    return {
      git,
      readOnlySections: parseGitBindings(this).sections.filter(({ readOnly }) => readOnly).map(({ section }) =>
        section
      ),
      requireBaseRev: this.flags["require-base-rev"] === true,
      sanitize: this.flags.sanitize === true,
      tools,
      userDirectories: getUserDirectories(),
      agentDirectories: getAgentDirectories(),
      openCheckout: () => this.#checkout ??= this.#openCheckout(),
      ...this.hasPersonalSection && {
        routeOperation: routePersonalOperation,
        openPersonalWiki: (options) => this.#openPersonalWiki(options),
      },
    };
  }

  /** The wiki, or undefined before `openWiki` has opened it. */
  get openedWiki(): Wiki | undefined {
    return this.#wiki;
  }

  /**
   * Opens the wiki once, for a command that uses its features directly, and updates it from its source.
   * @param isReadOnly Whether the command only reads, so that a temporary copy of a read-only store is sufficient.
   * @throws `UsageError` if `-remote` is set.
   */
  async openWiki({ isReadOnly = false } = {}): Promise<Wiki> {
    const wiki = await this.#openStore();
    if (wiki.source?.isReadOnly && !isReadOnly) {
      throw new WikiError("storage", `cannot open ${this.databaseFile}: its directory is read-only for this user`);
    }
    await wiki.source?.refresh();
    return wiki;
  }

  async #openStore(): Promise<Wiki> {
    if (this.#wiki) return this.#wiki;
    if (this.remote) {
      const origin = this.getString("remote") ? "" : ", which setup has remembered for this repository";
      throw new UsageError(`this command needs the data directory, so it cannot be used with -remote${origin}`);
    }
    const languages = this.#parseLanguages();
    embeddingEnvironment.key = Deno.env.get("WIKI_EMBEDDINGS_KEY");
    if (Deno.build.standalone) embeddingEnvironment.cacheDirectory = getUserDirectories().cache;
    const { checkoutRoot, templatesDirectory } = this.pinLocation();
    await assertStoreNotCommitted(this.location);
    const [database, isOneShot] = [this.databaseFile, !this.isLongRunning];
    const mountSource = (wiki: Wiki) => {
      if (checkoutRoot) {
        mountCheckout(wiki, checkoutRoot, { getAuthor: getSystemUserName, isOneShot, templatesDirectory });
      }
    };
    try {
      this.#wiki = await openWiki({ database, revisions: this.revisionsDirectory });
    } catch (error) {
      const { isStoreWritable, openStoreCopy } = await import("../repository/store_copy.ts");
      if (!checkoutRoot && !tryStat(database) || isStoreWritable(database)) throw error;
      return this.#wiki = await openStoreCopy(database, { openWiki, mountSource, isOneShot });
    }
    await using progressBar = createProgressBar("Rebuilding the index");
    await refreshIndexes(this.#wiki, { languages, onProgress: progressBar.update });
    mountSource(this.#wiki);
    return this.#wiki;
  }

  /**
   * Creates the context for an operation on the local or the `-remote` wiki. Without `identity` the caller is the
   * operator: it has every permission, and its default author is the OS user name.
   */
  async createOperationContext(
    identity?: Pick<Caller, "name" | "via">,
    policy: OperationPolicy = this.policy,
  ): Promise<OperationContext> {
    const { remote } = this;
    const callerIdentity = identity ?? { via: "cli", defaultAuthor: getSystemUserName(), isOperator: !remote };
    const caller: Caller = { role: "write", scope: AccessScope.ALL, run: createRunId(), ...callerIdentity };
    if (!remote) return createStoreContext(await this.#openStore(), policy, caller);
    return (await import("./remote_context.ts")).createRemoteContext(
      remote,
      Deno.env.get("WIKI_TOKEN"),
      policy,
      caller,
    );
  }

  /** Prints `result` as JSON if `-json` is set, or else the output of `formatText`. Control characters are escaped. */
  printResult(result: unknown, formatText: () => string | string[]): void {
    const text = escapeControlCharacters(this.flags.json ? JSON.stringify(result) : [formatText()].flat().join("\n"));
    if (text) writeStdout(`${text}\n`);
  }

  async closeWiki(): Promise<void> {
    await Promise.all([this.#wiki?.close(), this.#personalWiki?.then((wiki) => wiki.close(), () => {})]);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.closeWiki();
  }

  /** Opens the personal store once. Returns undefined if it does not exist and `create` is false. */
  async #openPersonalWiki({ create }: { create: boolean }): Promise<Wiki | undefined> {
    if (this.#personalWiki) return await this.#personalWiki;
    const context = this.withLocation(getPersonalLocation(getUserDirectories()));
    return create || context.hasWiki ? await (this.#personalWiki = context.#openStore()) : undefined;
  }

  async #openCheckout(): Promise<Checkout | undefined> {
    const { Checkout } = await import("../citations/checkout.ts");
    const selectedDirectory = this.getString("repo") ?? findGitRoot(".");
    // Hooks and editors pass the root of the working tree, to which the remembered checkout is relative.
    const isWorkTreeRoot = selectedDirectory && resolve(selectedDirectory) === findGitRoot(selectedDirectory);
    const directory = isWorkTreeRoot && this.location.repo || selectedDirectory;
    // These paths contain data outside a caller's scope, and closing a handle to the database would release SQLite's
    // locks.
    const excludedPaths = [
      ...listDatabaseFiles(this.databaseFile),
      this.revisionsDirectory,
      this.defaultTokenFile,
      this.clonesDirectory,
    ];
    const tokenFile = this.getString("auth-tokens");
    if (tokenFile) excludedPaths.push(tokenFile);
    if (!directory) return undefined;
    // Pages are not code.
    excludedPaths.push(join(findGitRoot(directory) ?? directory, PAGES_DIRECTORY));
    const checkout = new Checkout(directory, excludedPaths);
    // A server loads each grammar once, while every command would load it again.
    if (!this.isLongRunning) checkout.setSymbolCacheDirectory(join(getUserDirectories().cache, "symbols"));
    return checkout;
  }

  #parseLanguages(): string[] | undefined {
    const languages = this.getList("languages")?.map((language) => language.toLowerCase());
    const unknownLanguage = languages?.find((language) => !STEMMER_LANGUAGES.includes(language));
    if (unknownLanguage) {
      throw new UsageError(`-languages accepts ${STEMMER_LANGUAGES.join(", ")}; got ${quoteValue(unknownLanguage)}`);
    }
    return languages && [...new Set(languages)].filter((language) => language !== "english" && language !== "russian");
  }
}

const routePersonalOperation: typeof routeOperation = async (...args) =>
  (await import("../operations/personal/route_operation.ts")).routeOperation(...args);

function getSystemUserName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's UID often has no passwd entry.
    return "";
  }
}
