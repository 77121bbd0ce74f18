import { logMessage } from "../core/mod.ts";
import { formatRecoveryNotice, listOrphanedStores, needsCheck } from "../repository/orphaned_stores.ts";
import type { StoreRecovery } from "../repository/store_recovery.ts";
import type { CommandContext } from "./command.ts";
import { getUserDirectories } from "./user_directories.ts";

/**
 * In repository mode, deletes the stores of removed checkouts that hold nothing unique, and reports on stderr if others
 * have uncommitted pages. It never rejects, since the command's own result does not depend on it.
 */
export async function cleanUpStores(context: CommandContext): Promise<void> {
  try {
    const { checkoutRoot } = context.location;
    if (!checkoutRoot) return;
    const stores = listOrphanedStores(getUserDirectories(), checkoutRoot);
    let recovery: StoreRecovery | undefined;
    for (const store of stores.filter((store) => needsCheck(store, Date.now()))) {
      recovery ??= await openStoreRecovery(context, checkoutRoot);
      await recovery.checkStore(store).catch(logFailure);
    }
    const notice = formatRecoveryNotice(stores);
    if (notice) console.error(`wiki: ${notice}`);
  } catch (error) {
    logFailure(error as Error);
  }
}

export async function openStoreRecovery(context: CommandContext, checkoutRoot: string): Promise<StoreRecovery> {
  const { StoreRecovery } = await import("../repository/store_recovery.ts");
  const wiki = await context.openWiki();
  return new StoreRecovery(wiki, checkoutRoot, (directory) => context.openOtherStore(directory));
}

function logFailure({ message }: Error): void {
  logMessage("debug", `cannot check the store of a removed checkout: ${message}`);
}
