import { convertFileUrlToPath, logMessage, WikiError } from "../core/mod.ts";
import type { Server } from "./sdk.ts";

const ROOTS_TIMEOUT_MS = 5000;

/**
 * The directories that a client works in. They are requested for every call, because Claude Code sends no
 * `roots/list_changed` when it enters a worktree.
 */
export class ClientRoots {
  #state: "unknown" | "supported" | "unsupported" = "unknown";

  constructor(private readonly server: Server) {}

  /**
   * Returns the client's local directories, or none if it does not report them.
   * @throws `busy` if a client that has reported them before does not respond, since its worktree is then unknown.
   */
  async listDirectories(): Promise<string[]> {
    if (this.#state === "unsupported" || !this.server.getClientCapabilities()?.roots) return [];
    try {
      const { roots } = await this.server.listRoots(undefined, { timeout: ROOTS_TIMEOUT_MS });
      const directories = roots.filter(({ uri }) => URL.parse(uri)?.host === "").map(({ uri }) =>
        convertFileUrlToPath(uri)
      );
      this.#state = "supported";
      return directories;
    } catch (error) {
      const message = `the client did not report its directory (roots/list: ${(error as Error).message})`;
      if (this.#state === "supported") throw new WikiError("busy", message);
      this.#state = "unsupported";
      logMessage("warn", message);
      return [];
    }
  }
}
