import type * as z from "zod";
import { logMessage, WikiError } from "../core/mod.ts";
import { runIdempotentWrite, type Transaction } from "../store/mod.ts";
import { runOnDatabaseWorker } from "./database_worker_client.ts";
import {
  assertRequestActive,
  type Caller,
  type CallerRole,
  type OperationContext,
  type StoreContext,
} from "./operation_context.ts";
import { parseInput } from "./parse_input.ts";
import { readWriteOrigin } from "./write_origin.ts";

export * from "./operation_context.ts";

/** A use case, defined once and exposed through REST, MCP, the browser and the CLI. */
export interface Operation<Input extends z.ZodObject = z.ZodObject, Output = unknown> {
  readonly name: string;
  readonly role: CallerRole | "operator";
  readonly description: string;
  readonly input: Input;
  /** Builds the schema of the result. A function, since building every schema would add about 15 ms to start-up. */
  readonly createOutputSchema: () => z.ZodType<Output>;
  /** Neither validates `input` nor checks the role. Adapters must call `performOperation` instead. */
  run(context: StoreContext, input: z.output<Input>): NoInfer<Output> | Promise<NoInfer<Output>>;
  /**
   * Whether `run` would block the event loop significantly. A multi-client server then calls it on the database worker,
   * where the context has no `policy.git` or `policy.openCheckout`.
   */
  isLongRunning?(context: StoreContext, input: z.output<Input>): boolean;
  /**
   * The step that needs the caller's checkout. Under `-remote` it runs in the client, and `run` on the server.
   * `runOnStore` calls `run` with `input` and any `overrides`. The step may also call `performOperation`.
   */
  runLocally?(
    context: OperationContext,
    input: z.output<Input>,
    runOnStore: (overrides?: object) => Promise<NoInfer<Output>>,
  ): Promise<NoInfer<Output>>;
}

export type OperationOutput<Definition> = Definition extends Operation<z.ZodObject, infer Output> ? Output : never;

export const HISTOGRAM_BOUNDS_SECONDS: readonly number[] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5];

/** Duration histograms by Prometheus label string. Each bucket counts the durations up to and including its bound. */
export const operationHistograms: Map<string, { buckets: number[]; sum: number; count: number }> = new Map();

/** Infers an operation's types from its definition. */
export function defineOperation<Input extends z.ZodObject, Output>(
  definition: Operation<Input, Output>,
): Operation<Input, Output> {
  return definition;
}

/** Defines an operation that only calls other operations, and therefore runs in the caller's process. */
export function defineCompositeOperation<Input extends z.ZodObject, Output>(
  definition: Omit<Operation<Input, Output>, "run" | "runLocally" | "isLongRunning"> & {
    run(context: OperationContext, input: z.output<Input>): NoInfer<Output> | Promise<NoInfer<Output>>;
  },
): Operation<Input, Output> {
  return { ...definition, runLocally: async (context, input) => await definition.run(context, input) };
}

export function canPerformOperation({ role, isOperator = false }: Caller, operation: Pick<Operation, "role">): boolean {
  return operation.role === "operator" ? isOperator : role === "write" || operation.role === "read";
}

export function assertCanPerformOperation(caller: Caller, operation: Pick<Operation, "name" | "role">): void {
  if (canPerformOperation(caller, operation)) return;
  const requirement = operation.role === "operator"
    ? "is only for the wiki command, on the data directory"
    : "needs the write role";
  throw new WikiError("forbidden", `${operation.name} ${requirement}`);
}

/**
 * The entry point of every operation: checks the caller's role, validates `input`, runs it and records its duration.
 */
export async function performOperation<Input extends z.ZodObject, Output>(
  operation: Operation<Input, Output>,
  context: OperationContext,
  input: Record<string, unknown> = {},
): Promise<Output> {
  const startTime = performance.now();
  let outcome = "ok";
  try {
    assertCanPerformOperation(context.caller, operation);
    assertRequestActive(context);
    const origin = needsOrigin(operation, context, input) ? await readWriteOrigin(context) : undefined;
    return await dispatchOperation(
      operation,
      origin ? { ...context, caller: { ...context.caller, origin } } : context,
      input,
    );
  } catch (error) {
    outcome = error instanceof WikiError ? error.code : "internal";
    throw error;
  } finally {
    recordTiming(operation.name, context.caller, outcome, performance.now() - startTime);
  }
}

/** Whether the operation writes from the caller's checkout. An HTTP server's checkout is the caller's only for pinning. */
function needsOrigin(
  { role, runLocally }: Operation<z.ZodObject, unknown>,
  { caller, policy }: OperationContext,
  { code }: Record<string, unknown>,
): boolean {
  return role === "write" && !caller.origin && (!policy.hasManyClients || Boolean(runLocally && code));
}

function dispatchOperation<Output>(
  operation: Operation<z.ZodObject, Output>,
  context: OperationContext,
  input: object,
): Promise<Output> {
  const parsedInput = parseInput(operation.input, input);
  const runOnProjectStore = async (storeInput: object): Promise<Output> =>
    "runRemotely" in context
      ? await context.runRemotely(context, operation.name, storeInput) as Output
      : await runOnLocalStore(
        operation,
        context,
        storeInput === input ? parsedInput : parseInput(operation.input, storeInput),
      );
  const runOnStore = (overrides?: object): Promise<Output> => {
    const storeInput = overrides ? { ...input, ...overrides } : input;
    return context.policy.routeOperation?.(operation, context, storeInput, runOnProjectStore) as Promise<Output> ??
      runOnProjectStore(storeInput);
  };
  return operation.runLocally?.(context, parsedInput, runOnStore) ?? runOnStore();
}

async function runOnLocalStore<Output>(
  operation: Operation<z.ZodObject, Output>,
  context: StoreContext,
  input: Record<string, unknown>,
): Promise<Output> {
  const { source } = context.wiki;
  // A worker's connection has no source, so it may only read.
  const canUseWorker = context.policy.hasManyClients && (!source || operation.role === "read");
  if (source) await source.refresh();
  const shouldUseWorker = canUseWorker && operation.isLongRunning?.(context, input);
  return await (shouldUseWorker
    ? runOnDatabaseWorker(operation, context, input) as Promise<Output>
    : operation.run(context, input));
}

/**
 * Runs `body` in one write transaction that is attributed to the caller. See `Wiki.write`.
 * @param inputAuthor The `author` input field, which applies if the caller has no authenticated name.
 */
export function runWriteTransaction<Result>(
  context: StoreContext,
  inputAuthor: string | undefined,
  body: (tx: Transaction) => Result,
): Promise<Result> {
  const { wiki, policy, caller } = context;
  const { via, run, origin, scope, idempotencyRecord } = caller;
  const author = caller.name ?? (inputAuthor || caller.defaultAuthor) ?? "";
  const writer = {
    author,
    via,
    run,
    // The pages of a source follow its branches, so they need no origin.
    origin: wiki.source ? undefined : origin,
    scope,
    mayChangeSources: caller.isOperator,
    readOnlySections: policy.readOnlySections,
  };
  return wiki.write(writer, (tx) => {
    // Checked before and after `body`, since both `body` and lock acquisition can be slow.
    assertRequestActive(context);
    const result = idempotencyRecord ? runIdempotentWrite(tx, idempotencyRecord, () => body(tx)) : body(tx);
    assertRequestActive(context);
    return result;
  });
}

function recordTiming(operation: string, { via, name, run }: Caller, outcome: string, durationMs: number): void {
  const labels = `operation="${operation}",via="${via}",outcome="${outcome}"`;
  let histogram = operationHistograms.get(labels);
  if (!histogram) {
    operationHistograms.set(labels, histogram = { buckets: HISTOGRAM_BOUNDS_SECONDS.map(() => 0), sum: 0, count: 0 });
  }
  HISTOGRAM_BOUNDS_SECONDS.forEach((bound, index) => durationMs <= bound * 1000 && histogram.buckets[index]++);
  histogram.sum += durationMs / 1000;
  histogram.count++;
  logMessage("debug", operation, {
    via,
    caller: name,
    run: run || undefined,
    outcome,
    ms: Math.round(durationMs * 10) / 10,
  });
}
