import { getPathKey, parsePathPrefix, quoteValue, WikiError } from "../../core/mod.ts";
import { performOperation, restoreRevision } from "../../operations/mod.ts";
import { listOrphanedStores, type OrphanedStore } from "../../repository/orphaned_stores.ts";
import type { RecoverableItem } from "../../repository/store_recovery.ts";
import { type Command, type CommandContext, UsageError } from "../command.ts";
import { createOperatorWriter } from "../operation_flags.ts";
import { openStoreRecovery } from "../store_cleanup.ts";
import { getUserDirectories } from "../user_directories.ts";

export const recoverCommand: Command = {
  summary: "List or restore uncommitted pages that a removed worktree, clone or file took away",
  args: "[PATH...]",
  flags: {
    all: { description: "Select everything that is listed" },
    discard: { description: "Stop listing the selected pages of removed checkouts, instead of restoring them" },
  },
  examples: ["wiki recover", "wiki recover decisions/queue", "wiki recover -all", "wiki recover -all -discard"],
  async run(context) {
    const { checkoutRoot } = context.location;
    if (!checkoutRoot) throw new UsageError("recover needs a checkout in repository mode");
    const { all, discard } = context.flags;
    if (all && context.args.length) throw new UsageError("-all contradicts PATH");
    if (discard && !all && !context.args.length) throw new UsageError("-discard needs PATH or -all");

    const recovery = await openStoreRecovery(context, checkoutRoot);
    // This checkout's own pages have no store.
    const groups: { store?: OrphanedStore; items: RecoverableItem[] }[] = discard
      ? []
      : [{ items: await recovery.listRemovedPages() }];
    for (const store of listOrphanedStores(getUserDirectories(), checkoutRoot).filter(({ isOwn }) => isOwn)) {
      groups.push({ store, items: await recovery.checkStore(store) });
    }
    const allItems = groups.flatMap(({ items }) => items);
    if (!all && !context.args.length) return printList(context, allItems);

    const selectedItems = all ? allItems : context.args.flatMap((path) => selectItems(allItems, path));
    const conflicts: string[] = [];
    for (const group of groups) {
      const { store } = group;
      const items = group.items.filter((item) => selectedItems.includes(item));
      if (!items.length) continue;
      if (!store) await restoreOwnPages(context, items);
      else if (discard) recovery.dismissItems(store, items);
      else conflicts.push(...await recovery.restoreItems(store, items, await createOperatorWriter(context, "cli")));
    }
    const paths = [...new Set(selectedItems.map(({ path }) => path))];
    context.printResult(discard ? { discarded: paths } : { restored: paths, conflicts }, () => [
      ...paths.map((path) => `${discard ? "Discarded" : "Restored"} ${path}`),
      ...conflicts.map((path) => `This checkout has another version, so the restored one is ${path}; merge it.`),
      ...paths.length ? [] : ["Nothing to recover."],
    ]);
  },
};

/** Returns the items at `path`. Throws `not_found` if there is none. */
function selectItems(items: RecoverableItem[], path: string): RecoverableItem[] {
  const toKey = (path: string) => getPathKey(parsePathPrefix(path));
  const selectedItems = items.filter((item) => toKey(item.path) === toKey(path));
  if (selectedItems.length) return selectedItems;
  throw new WikiError(
    "not_found",
    `there is nothing to recover at ${quoteValue(path)}; \`wiki recover\` lists the paths`,
  );
}

async function restoreOwnPages(context: CommandContext, items: RecoverableItem[]): Promise<void> {
  const operationContext = await context.createOperationContext();
  for (const { path, rev } of items) await performOperation(restoreRevision, operationContext, { path, rev });
}

function printList(context: CommandContext, items: RecoverableItem[]): void {
  context.printResult({ pages: items }, () => [
    ...[...Map.groupBy(items, ({ checkout }) => checkout)].flatMap(([checkout, checkoutItems]) => [
      `From ${checkout}:`,
      ...checkoutItems.map(({ path, title, author, updated_at }) =>
        `  ${path}${updated_at ? `  ${title} (${author && `${author}, `}${updated_at.slice(0, 10)})` : ""}`
      ),
    ]),
    items.length ? "Restore them with `wiki recover PATH` or `wiki recover -all`." : "Nothing to recover.",
  ]);
}
