import { resolveRealPath } from "../core/mod.ts";
import { findGitRoot, findMainRepositoryPath } from "../git/mod.ts";
import type { OperationContext } from "../operations/mod.ts";
import { CommandContext } from "./command.ts";

/** Selects the worktree that a stdio client is in, among those of the repository in which the server started. */
export class ClientWorktree implements AsyncDisposable {
  readonly #initialRoot = resolveRealPath(findGitRoot(".") ?? ".");
  readonly #repository = findMainRepositoryPath(".");
  /** Set while the client is in another worktree than the initial one. */
  #current?: { root: string; command: CommandContext; context: OperationContext };

  constructor(private readonly initialCommand: CommandContext, private readonly initialContext: OperationContext) {}

  /** Whether there are worktrees to select from. An explicit `-repo` is never overridden. */
  get isSelectable(): boolean {
    return this.#repository !== undefined && !this.initialCommand.getString("repo");
  }

  /** Returns the context for the first of `directories` in the repository. The previous result becomes invalid. */
  async selectContext(directories: string[]): Promise<OperationContext> {
    const directory = directories.find((directory) => findMainRepositoryPath(directory) === this.#repository);
    const root = directory ? resolveRealPath(findGitRoot(directory)!) : this.#initialRoot;
    if (root === this.#current?.root) return this.#current.context;
    await this[Symbol.asyncDispose]();
    if (root === this.#initialRoot) return this.initialContext;

    const { initialCommand, initialContext } = this;
    const command = new CommandContext([], { ...initialCommand.flags, repo: root });
    command.isLongRunning = true;
    command.git = initialCommand.git;
    // Only in repository mode can a worktree have its own pages.
    const { checkoutRoot } = command.location;
    const context = checkoutRoot && checkoutRoot !== initialCommand.location.checkoutRoot
      ? await command.createOperationContext(initialContext.caller)
      : { ...initialContext, policy: { ...initialContext.policy, openCheckout: command.policy.openCheckout } };
    this.#current = { root, command, context };
    return context;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const command = this.#current?.command;
    this.#current = undefined;
    await command?.closeWiki();
  }
}
