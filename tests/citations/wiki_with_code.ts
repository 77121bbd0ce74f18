import { openTestWiki } from "../support/wiki.ts";
import { createCodeRepository } from "./repository.ts";

/** Long enough that the load on the machine does not affect a result. */
const HISTORY_TIMEOUT_MS = 600_000;

/** Creates a repository with `files`, and a wiki whose checkout it is. */
export async function openWikiWithCode(files, options = {}) {
  const repo = createCodeRepository(files);
  const policy = { openCheckout: () => Promise.resolve(repo.checkout), contextHistoryTimeoutMs: HISTORY_TIMEOUT_MS };
  const wiki = await openTestWiki({ ...options, policy });
  return {
    repo,
    wiki,
    /** Commits `changes` with `message`, and returns the commit's id. */
    commit(message, changes = {}) {
      repo.write(changes);
      repo.git("add", "-A");
      repo.git("commit", "-q", "--allow-empty", "-m", message);
      return repo.git("rev-parse", "HEAD");
    },
    getContext: (file, fields = {}) => wiki.rest(`GET /context?${new URLSearchParams({ file, ...fields })}`),
    async [Symbol.asyncDispose]() {
      await wiki[Symbol.asyncDispose]();
      repo[Symbol.dispose]();
    },
  };
}

/** Returns a four-line TypeScript function, and a blank line. */
export const formatFunction = (name, value) =>
  `export function ${name}(input) {\n  const limit = ${value};\n  return Math.min(input.length, limit);\n}\n\n`;

export const getSubjects = (commits) => commits.map(({ subject }) => subject);
