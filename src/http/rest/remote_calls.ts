import { LRUCache } from "lru-cache";
import * as z from "zod";
import { LIMITS, quoteValue, WikiError } from "../../core/mod.ts";
import { listOperations } from "../../operations/list_operations.ts";
import * as ops from "../../operations/mod.ts";
import { parseJsonObject } from "./route.ts";

const REMOTE_CALL_SCHEMA = z.strictObject({
  input: z.record(z.string(), z.unknown()),
  name: ops.fields.authorSchema,
  defaultAuthor: ops.fields.authorSchema,
  via: z.enum(["mcp", "cli"]),
  run: z.string(),
  origin: z.strictObject({
    repo: z.string().min(1).max(LIMITS.pathBytes),
    branch: z.string().max(LIMITS.pathBytes).optional(),
    commit: z.string().regex(/^[0-9a-f]{40,64}$/).optional(),
  }).optional(),
  /** True for an MCP connection, whose writes are checked against the revisions that it has read. */
  remember: z.boolean(),
  sanitize: z.boolean().optional(),
});

const readTrackersByWiki = new WeakMap<object, LRUCache<string, ops.SessionReadTracker>>();

/** Runs the database part of the operation `name` for a `wiki -remote` client, which runs the checkout part locally. */
export async function handleRemoteCall(
  request: Request,
  name: string,
  baseContext: ops.StoreContext,
): Promise<Response> {
  const operation = listOperations().find((candidate) => candidate.name === name);
  if (!operation) {
    throw new WikiError(
      "not_found",
      `this server has no operation ${quoteValue(name)}; it may be older than the client`,
    );
  }
  ops.assertCanPerformOperation(baseContext.caller, operation);
  const body = ops.parseInput(REMOTE_CALL_SCHEMA, parseJsonObject(await request.bytes()));
  const run = ops.parseRunId(body.run, "run");
  const caller = {
    ...baseContext.caller,
    name: baseContext.caller.name ?? body.name,
    defaultAuthor: body.defaultAuthor,
    via: body.via,
    run,
    origin: body.origin,
    readTracker: body.remember ? getReadTracker(baseContext, run) : undefined,
  };
  const policy = { ...baseContext.policy, sanitize: baseContext.policy.sanitize || body.sanitize };
  // The client cancels a call by closing its connection.
  const context = { ...baseContext, policy, caller, signal: request.signal };
  return Response.json({
    output: await ops.performOperation({ ...operation, runLocally: undefined }, context, body.input) ?? null,
  });
}

function getReadTracker({ wiki, caller }: ops.StoreContext, run: string): ops.SessionReadTracker {
  if (!readTrackersByWiki.has(wiki)) {
    readTrackersByWiki.set(
      wiki,
      new LRUCache({ max: LIMITS.mcpConnections, memoMethod: () => new ops.SessionReadTracker() }),
    );
  }
  return readTrackersByWiki.get(wiki)!.memo(JSON.stringify([caller.name, caller.scope.sections, run]));
}
