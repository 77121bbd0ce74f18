const OPERATIONS = ["renameSync", "linkSync", "removeSync"];

/**
 * Calls `onOperation(operation, ...paths)` before each rename, link and unlink under `root`, until it is disposed. The
 * operation itself is real, so a test can run another program's action between any two steps of a sync.
 */
export function interceptFileOperations(root, onOperation) {
  const originals = Object.fromEntries(OPERATIONS.map((operation) => [operation, Deno[operation]]));
  let isInCallback = false;
  for (const operation of OPERATIONS) {
    Deno[operation] = (...args) => {
      if (!isInCallback && String(args[0]).startsWith(`${root}/`)) {
        isInCallback = true;
        try {
          onOperation(operation, ...args);
        } finally {
          isInCallback = false;
        }
      }
      return originals[operation](...args);
    };
  }
  return { [Symbol.dispose]: () => void Object.assign(Deno, originals) };
}

/** Throws for a link operation, as FAT and exFAT do. */
export function rejectHardLink(operation) {
  if (operation === "linkSync") throw Object.assign(new Error("Operation not permitted"), { code: "EPERM" });
}
