import {
  getPathKey,
  joinPath,
  parseFilePath,
  parsePath,
  quoteValue,
  WikiError,
  yieldToEventLoop,
} from "../../core/mod.ts";
import {
  getPage,
  getTree,
  listPages,
  type OperationContext,
  type OperationOutput,
  performOperation,
} from "../../operations/mod.ts";

/** An error with one of mcp-llm-wiki's error codes. */
export class LlmWikiError extends WikiError {
  constructor(readonly wireCode: string, message: string) {
    super("bad_request", message);
  }
}

type ListedPage = OperationOutput<typeof listPages>["pages"][number];

/** One wiki in mcp-llm-wiki's model: a repository whose pages are the files below `wiki/`. */
export class LlmWiki {
  private constructor(readonly context: OperationContext, readonly name: string) {}

  /** Opens the top-level section `requestedName` ("." for the root). It must exist or be bound to a repository. */
  static async open(context: OperationContext, requestedName: string, isWrite = false): Promise<LlmWiki> {
    const name = requestedName === "." ? "" : parsePath(requestedName);
    const { git, readOnlySections = [] } = context.policy;
    const isListed = (names: readonly string[]) =>
      names.some((listedName) => getPathKey(listedName) === getPathKey(name));
    const isBound = context.caller.scope.includesPath(name) && isListed(git?.sections ?? []);
    if (isBound) await git!.pullIfStale(name);
    else if (
      name.includes("/") || !await ignoreNotFound(performOperation(getTree, context, { path: name, limit: 1 }))
    ) {
      throw new LlmWikiError("unknown_wiki", `there is no wiki ${quoteValue(requestedName)}`);
    }
    if (isWrite && isListed(readOnlySections)) {
      throw new LlmWikiError("read_only", `wiki ${quoteValue(requestedName)} is read-only`);
    }
    return new LlmWiki(context, name);
  }

  get pagesPrefix(): string {
    return joinPath(this.name, "wiki");
  }

  /** Converts a page path to the file path that results use, such as `wiki/a/x.md`. */
  toFilePath(path: string): string {
    return `${path.split("/").slice(this.name ? 1 : 0).join("/")}.md`;
  }

  /**
   * `page` is relative to `wiki/`. A path from `toFilePath` is also accepted, unless a `wiki/wiki/` directory exists.
   */
  async resolvePagePath(page: string): Promise<string> {
    const relativePath = parseFilePath(page);
    const hasPagesPrefix = relativePath.startsWith("wiki/") &&
      !await ignoreNotFound(performOperation(getTree, this.context, { path: `${this.pagesPrefix}/wiki`, limit: 1 }));
    return parsePath(joinPath(hasPagesPrefix ? this.name : this.pagesPrefix, parsePath(relativePath)));
  }

  /** Returns the page's full text and revision. Throws `not_found` if it does not exist. */
  async readPage(path: string): Promise<{ rev: number; content: string }> {
    return await performOperation(getPage, this.context, { path }) as { rev: number; content: string };
  }

  async *iteratePages(): AsyncGenerator<ListedPage> {
    for (let offset: number | undefined = 0; offset !== undefined;) {
      const listing: OperationOutput<typeof listPages> = await performOperation(listPages, this.context, {
        prefix: this.pagesPrefix,
        offset,
      });
      yield* listing.pages;
      offset = listing.next_offset;
      if (offset) await yieldToEventLoop();
    }
  }

  /** Commits and pushes a change if the wiki is bound to a repository. Otherwise `committed` refers to the database. */
  async commitChange(hasChanged: boolean): Promise<{ committed: boolean; commit_sha: string | null; pushed: boolean }> {
    const { git } = this.context.policy;
    const isBound = git?.sections.some((section) => getPathKey(section) === getPathKey(this.name));
    return hasChanged && isBound
      ? await git!.commitNow(this.name)
      : { committed: hasChanged, commit_sha: null, pushed: false };
  }
}

/** Returns the result of `promise`, or undefined if it rejects with `not_found`. */
export async function ignoreNotFound<Result>(promise: Promise<Result>): Promise<Result | undefined> {
  try {
    return await promise;
  } catch (error) {
    if (error instanceof WikiError && error.code === "not_found") return undefined;
    throw error;
  }
}
