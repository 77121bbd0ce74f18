import type { ReaderHistory } from "../citations/mod.ts";
import { ignoreWikiError } from "../core/mod.ts";
import type { WriteOrigin } from "../store/mod.ts";
import type { OperationContext } from "./operation_context.ts";

// Apart from `origins.ts`, since every process loads this file and must not load the citation code with it.

/** Returns undefined if the caller has no checkout, or one that is not in a git repository. */
export async function openReaderHistory({ policy }: OperationContext): Promise<ReaderHistory | undefined> {
  return (await policy.openCheckout?.())?.openReaderHistory();
}

/** Returns the caller's checkout as the origin of a write. A git failure omits only the branch and the commit. */
export async function readWriteOrigin(context: OperationContext): Promise<WriteOrigin | undefined> {
  const history = await openReaderHistory(context).catch(ignoreWikiError);
  return history && (await history.readOrigin().catch(ignoreWikiError) ?? { repo: history.name });
}
