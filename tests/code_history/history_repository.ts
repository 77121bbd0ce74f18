import { getCodeHistory } from "../../src/code_history/mod.ts";
import { createCodeRepository } from "../citations/repository.ts";

/** Creates a repository on the branch `main` and commits each of `changesBySubject` in order. */
export function createHistoryRepository(changesBySubject, options = {}) {
  const repository = createCodeRepository({}, { initArgs: ["-b", "main"], ...options });
  function commitAll(changes) {
    for (const [message, files] of Object.entries(changes)) {
      repository.write(files);
      repository.git("add", "-A");
      repository.git("commit", "-q", "--allow-empty", "-m", message);
    }
  }
  commitAll(changesBySubject);
  return {
    ...repository,
    commitAll,
    getHistory: (anchor, options?) => getCodeHistory(repository.checkout, anchor, options),
    listChanges: async (anchor, options?) => formatChanges(await getCodeHistory(repository.checkout, anchor, options)),
  };
}

export const formatChanges = ({ commits }) => commits.map(({ subject, change }) => `${subject}: ${change}`);

/** Returns a TypeScript function that is long enough to be recognised under another name. */
export function createRetryFunction({ name = "retry", attempts = 3, delay = 100, parameters = "task" } = {}) {
  return `export async function ${name}(${parameters}) {
  for (let attempt = 0; attempt < ${attempts}; attempt++) {
    const result = await task(attempt);
    if (result.isDone) return result.value;
    await sleep(${delay} * attempt);
  }
  throw new Error("too many attempts");
}
`;
}
