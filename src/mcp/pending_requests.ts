import type { JSONRPCMessage, RequestId } from "./sdk.ts";

/**
 * The requests of one connection that await a response. The SDK's abort signals are insufficient: it ignores the
 * cancellation of id 0, and does not report a cancellation to the transport.
 */
export class PendingRequests {
  readonly #controllers = new Map<RequestId, AbortController>();

  /** `onCancel` is called with the id of each pending request that is cancelled. */
  constructor(private readonly onCancel: (id: RequestId) => void) {}

  get size(): number {
    return this.#controllers.size;
  }

  add(id: RequestId): void {
    this.#controllers.getOrInsertComputed(id, () => new AbortController());
  }

  /** Returns the abort signal of request `id`. It is already aborted if the request is no longer pending. */
  getSignal(id: RequestId): AbortSignal {
    return this.#controllers.get(id)?.signal ?? AbortSignal.abort();
  }

  delete(id: RequestId): void {
    this.#controllers.delete(id);
  }

  /** A no-op if `id` is unknown or its response has been sent, as the protocol specifies. */
  cancel(id: RequestId): void {
    const controller = this.#controllers.get(id);
    if (!controller) return;
    this.#controllers.delete(id);
    controller.abort();
    this.onCancel(id);
  }

  cancelAll(): void {
    for (const id of this.#controllers.keys()) this.cancel(id);
  }
}

/** Returns the id of the request that `message` cancels, if it is a cancellation. */
export function getCancelledRequestId(message: JSONRPCMessage): RequestId | undefined {
  const isCancellation = "method" in message && !("id" in message) && message.method === "notifications/cancelled";
  return isCancellation ? message.params?.requestId as RequestId | undefined : undefined;
}
