import { isPersonalPath, PERSONAL_SECTION, quoteValue, WikiError } from "../../core/mod.ts";
import { createStoreContext, type Operation, type OperationContext } from "../operation.ts";
import { parseInput } from "../parse_input.ts";
import { type OperationInput, RESULT_MERGERS, type StoreCall } from "./merge_results.ts";

// `personal/` is a store of its own, so that no export, sync, backup or server of a project's wiki can contain it.

/** The input fields that name a page, a file or a section. */
const PATH_FIELDS = ["path", "from", "to", "prefix", "wiki"];

/**
 * Runs the store step of `operation` on the personal store if `input` names paths under `personal/`, on the project's
 * if it names others, and on both if it spans the wiki. `runOnProject` runs it on the project's store or server.
 * @throws `bad_request` if `input` names paths in both stores, `forbidden` if the caller is not the store's owner.
 */
export async function routeOperation(
  operation: Operation,
  context: OperationContext,
  input: object,
  runOnProject: StoreCall<unknown>,
): Promise<unknown> {
  const parsedInput = parseInput(operation.input, input);
  const paths = listPaths(parsedInput);
  const personalPath = paths.find(isPersonalPath);
  if (personalPath) {
    assertSingleStore(personalPath, paths);
    const runOnPersonal = await openPersonalStore(operation, context, { create: true });
    if (runOnPersonal) return await runOnPersonal({ ...input });
    throw new WikiError(
      "forbidden",
      `${PERSONAL_SECTION}/ is only for the OS user who runs this server, without a token`,
    );
  }
  const mergeResults = paths.length ? undefined : RESULT_MERGERS[operation.name];
  if (!mergeResults) return await runOnProject(input as OperationInput);
  const personal = await openPersonalStore(operation, context, { create: false });
  return await mergeResults({ project: runOnProject, personal }, { ...input }, parsedInput);
}

function listPaths(input: OperationInput): string[] {
  const inputs = [input, ...input.writes as OperationInput[] ?? []];
  return inputs.flatMap((fields) => PATH_FIELDS.map((field) => fields[field]))
    .filter((value): value is string => typeof value === "string" && value !== "");
}

/** A transaction cannot span two stores, and a move out of `personal/` would publish the page's history. */
function assertSingleStore(personalPath: string, paths: string[]): void {
  const projectPath = paths.find((path) => !isPersonalPath(path));
  if (!projectPath) return;
  throw new WikiError(
    "bad_request",
    `${quoteValue(personalPath)} is personal and ${quoteValue(projectPath)} is not, so one request cannot name both; ` +
      "to move a page between them, create it at the new path and delete the old one",
  );
}

/** Returns undefined if the caller has no personal store, or if it does not exist and `create` is false. */
async function openPersonalStore(
  operation: Operation,
  { policy, caller, signal, assertActive }: OperationContext,
  options: { create: boolean },
): Promise<StoreCall<unknown> | undefined> {
  const wiki = await policy.openPersonalWiki?.(options);
  if (!wiki) return undefined;
  await wiki.source?.refresh();
  const { requireBaseRev, sanitize, tools, openCheckout, userDirectories } = policy;
  const personalPolicy = { requireBaseRev, sanitize, tools, openCheckout, userDirectories };
  const context = { ...createStoreContext(wiki, personalPolicy, caller), signal, assertActive };
  // The command's purge operation is bound to the project's data directory.
  const { run }: Operation = operation.name === "purge" ? (await import("../purge.ts")).purgeContent : operation;
  return async (input) => await run(context, parseInput(operation.input, input));
}
