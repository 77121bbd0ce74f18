import { setTimeout as sleep } from "node:timers/promises";
import { streamSSE } from "hono/streaming";
import { LIMITS, WikiError } from "../../core/mod.ts";
import { coerceInput, listChanges, type OperationOutput, performOperation } from "../../operations/mod.ts";
import type { RestRequest } from "./route.ts";

type ChangeFeed = OperationOutput<typeof listChanges>;

/** The change feed is polled because other processes also write to the database. */
const POLL_INTERVAL_MS = 200;
const HEARTBEAT_INTERVAL_MS = 20_000;
/** After this time a stream ends and its client reconnects, so that a proxy authenticates the user again. */
const STREAM_LIFETIME_MS = 5 * 60_000;

let openStreamCount = 0;

/**
 * Reads the initial changes before the headers are sent, so that invalid input returns a 4xx. Returns no changes if
 * neither `since` nor `Last-Event-ID` is set.
 */
export async function readInitialChanges({ hono, context, input }: RestRequest): Promise<ChangeFeed> {
  if (openStreamCount >= LIMITS.eventStreams) {
    throw new WikiError("too_many_requests", `${openStreamCount} event streams are already open`);
  }
  const resumeInput = coerceInput(listChanges.input, { since: hono.req.header("last-event-id") });
  const since = resumeInput.since ?? input.since;
  if (since !== undefined) return await performOperation(listChanges, context, { ...input, since, newest: false });
  const { next } = await performOperation(listChanges, context, { ...input, newest: true, limit: 1 });
  return { changes: [], next, more: false };
}

/** Streams one server-sent event for each change, with the change's `seq` as its id. */
export function streamChanges(initialFeed: ChangeFeed, request: RestRequest): Response {
  const response = streamSSE(request.hono, async (stream) => {
    openStreamCount++;
    using cleanup = new DisposableStack();
    cleanup.defer(() => openStreamCount--);
    stream.onAbort(() => cleanup.dispose());
    try {
      for await (const events of pollEvents(initialFeed, request, () => stream.aborted)) {
        // The token may have been revoked since these changes were read.
        request.context.assertActive?.();
        await stream.write(events);
      }
    } catch {
      // End the stream. If the error persists, the client receives it as an HTTP status when it reconnects.
    }
  });
  response.headers.set("cache-control", "no-store");
  response.headers.set("x-accel-buffering", "no");
  return response;
}

/** Yields the stream's text. `writeSSE` always writes a `data` field, so a heartbeat would dispatch an empty event. */
async function* pollEvents(
  initialFeed: ChangeFeed,
  { context, input }: RestRequest,
  isAborted: () => boolean,
): AsyncGenerator<string> {
  const deadline = Date.now() + STREAM_LIFETIME_MS;
  let lastSentAt = Date.now();
  yield "retry: 1000\n\n";
  for (let feed = initialFeed;;) {
    if (feed.changes.length || Date.now() - lastSentAt > HEARTBEAT_INTERVAL_MS) {
      yield feed.changes.map((change) => `id: ${change.seq}\ndata: ${JSON.stringify(change)}\n\n`).join("") || ":\n\n";
      lastSentAt = Date.now();
    }
    if (Date.now() > deadline) return yield `id: ${feed.next}\n\n`;
    if (!feed.more) await sleep(POLL_INTERVAL_MS);
    if (isAborted() || context.wiki.isClosing) return;
    feed = await performOperation(listChanges, context, { ...input, since: feed.next, newest: false });
  }
}
