import * as exported from "./mod.ts";
import type { Operation } from "./operation.ts";

/** Lists the operations that mod.ts exports. The list is derived from the exports, so it is always complete. */
export function listOperations(): Operation[] {
  return Object.values<unknown>(exported).filter((value): value is Operation =>
    "run" in Object(value) && "role" in Object(value)
  );
}
