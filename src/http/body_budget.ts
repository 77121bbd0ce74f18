import type { MiddlewareHandler } from "hono";
import { LIMITS, WikiError } from "../core/mod.ts";

export interface BodyLimits {
  /** A body up to this size needs no reservation: it uses about as much memory as its connection's buffers. */
  unreservedBytes: number;
  /** A body with a declared length up to this size uses a separate pool, which large uploads cannot exhaust. */
  smallBodyBytes: number;
  smallPoolBytes: number;
  /** The capacity of the pool for large bodies, which is also the maximum body size. */
  largePoolBytes: number;
  /**
   * The maximum total size of received bodies being processed. Processing allocates a multiple of that size. A larger
   * body is handled exclusively.
   */
  processingPoolBytes: number;
  /** The timeout for acquiring a reservation. Also limits the upload time while other requests are queued. */
  queueTimeoutMs: number;
  /** The timeout for receiving each `unreservedBytes` of a body. */
  stallTimeoutMs: number;
}

const DEFAULT_LIMITS: BodyLimits = {
  unreservedBytes: 64 * 1024,
  smallBodyBytes: 1024 * 1024,
  smallPoolBytes: LIMITS.smallBodyPoolBytes,
  largePoolBytes: LIMITS.requestBytes,
  processingPoolBytes: 8 * 1024 * 1024,
  queueTimeoutMs: LIMITS.bodyQueueTimeoutMs,
  stallTimeoutMs: LIMITS.bodyStallTimeoutMs,
};

/**
 * Creates middleware that bounds the size of each request body, and the total size of those in memory. Hono's
 * `bodyLimit` would buffer a chunked body before authentication and outside the budget.
 */
export function createBodyLimitMiddleware(limits?: Partial<BodyLimits>): MiddlewareHandler {
  const budget = new BodyBudget(limits);
  return ({ req }, next) =>
    budget.runWithReservation(req.raw, (request) => {
      req.raw = request;
      return next();
    });
}

class BodyBudget {
  readonly #limits: BodyLimits;
  readonly #smallPool: BytePool;
  readonly #largePool: BytePool;
  readonly #processingPool: BytePool;

  constructor(limits: Partial<BodyLimits> = {}) {
    this.#limits = { ...DEFAULT_LIMITS, ...limits };
    this.#smallPool = new BytePool(this.#limits.smallPoolBytes);
    this.#largePool = new BytePool(this.#limits.largePoolBytes);
    this.#processingPool = new BytePool(this.#limits.processingPoolBytes);
  }

  /**
   * Calls `handleRequest`, reserving memory for the body from its first read until `handleRequest` settles. An unread
   * body reserves nothing. Reading throws `too_large` above the size limit, and `busy` on a timeout.
   */
  async runWithReservation(request: Request, handleRequest: (request: Request) => Promise<void>): Promise<void> {
    const maxBytes = this.#limits.largePoolBytes;
    if (request.method === "GET" || request.method === "HEAD") return await handleRequest(request);
    const declaredBytes = getDeclaredLength(request);
    if (declaredBytes !== undefined && declaredBytes > maxBytes) throw createTooLargeError(maxBytes);
    const isUnreserved = declaredBytes !== undefined && declaredBytes <= this.#limits.unreservedBytes;
    if (isUnreserved || !request.body) return await handleRequest(request);

    using cleanup = new DisposableStack();
    // Reserve `maxBytes` if the length is unknown, because incremental reservations could deadlock.
    const chunks = this.#readChunks(request.body, declaredBytes ?? maxBytes, cleanup);
    return await handleRequest(new Request(request, { body: ReadableStream.from(chunks) }));
  }

  async *#readChunks(
    body: ReadableStream<Uint8Array>,
    expectedBytes: number,
    cleanup: DisposableStack,
  ): AsyncGenerator<Uint8Array> {
    const { unreservedBytes, smallBodyBytes, processingPoolBytes, queueTimeoutMs } = this.#limits;
    const pool = expectedBytes <= smallBodyBytes ? this.#smallPool : this.#largePool;
    const reader = new TimedReader(body, expectedBytes, this.#limits);
    let reservedBytes = 0;
    let deadline = Infinity;
    cleanup.defer(() => pool.release(reservedBytes));

    for (let chunk; (chunk = await reader.readChunk());) {
      if (reservedBytes === 0 && reader.receivedBytes > unreservedBytes) {
        if (!await pool.acquire(expectedBytes, queueTimeoutMs)) {
          // Drain the body: closing a socket with unread data resets it, and the client would not receive the response.
          while (await reader.readChunk());
          throw createOverloadError();
        }
        reservedBytes = expectedBytes;
        deadline = performance.now() + queueTimeoutMs;
      }
      if (pool.hasWaiters && performance.now() > deadline) {
        throw new WikiError("busy", `the upload took over ${queueTimeoutMs / 1000} s while others waited; retry it`);
      }
      yield chunk;
    }
    if (reservedBytes === 0) return;
    pool.release(reservedBytes - reader.receivedBytes);
    reservedBytes = reader.receivedBytes;

    // Acquire processing capacity before ending the stream, which blocks the handler until capacity is available.
    const processingBytes = Math.min(reservedBytes, processingPoolBytes);
    if (!await this.#processingPool.acquire(processingBytes, queueTimeoutMs)) throw createOverloadError();
    cleanup.defer(() => this.#processingPool.release(processingBytes));
  }
}

/** Reads a request body. Throws if it exceeds `maxBytes` or a read times out. */
class TimedReader {
  receivedBytes = 0;
  readonly #reader: ReadableStreamDefaultReader<Uint8Array>;
  /** Time spent waiting for the client since `receivedBytes` was `#checkpointBytes`. */
  #waitedMs = 0;
  #checkpointBytes = 0;

  constructor(
    body: ReadableStream<Uint8Array>,
    private readonly maxBytes: number,
    private readonly limits: BodyLimits,
  ) {
    this.#reader = body.getReader();
  }

  /** Returns undefined at the end of the body. */
  async readChunk(): Promise<Uint8Array | undefined> {
    const { stallTimeoutMs, unreservedBytes } = this.limits;
    const start = performance.now();
    const { promise, resolve, reject } = Promise.withResolvers<ReadableStreamReadResult<Uint8Array>>();
    const timer = setTimeout(() => {
      reject(new WikiError("busy", `the request body stalled for ${stallTimeoutMs / 1000} s; retry the request`));
    }, Math.max(0, stallTimeoutMs - this.#waitedMs));
    this.#reader.read().then(resolve, () => reject(new WikiError("bad_request", "the request body is incomplete")));
    const { value: chunk } = await promise.finally(() => clearTimeout(timer));

    this.receivedBytes += chunk?.length ?? 0;
    if (this.receivedBytes > this.maxBytes) throw createTooLargeError(this.maxBytes);
    this.#waitedMs += performance.now() - start;
    if (this.receivedBytes - this.#checkpointBytes >= unreservedBytes) {
      this.#checkpointBytes = this.receivedBytes;
      this.#waitedMs = 0;
    }
    return chunk;
  }
}

/** A weighted semaphore. It grants in FIFO order, so that small acquisitions cannot starve a large one. */
class BytePool {
  readonly #waiters = new Set<{ byteCount: number; grant(): void }>();

  constructor(private freeBytes: number) {}

  get hasWaiters(): boolean {
    return this.#waiters.size > 0;
  }

  /** Resolves to false, with nothing acquired, after `timeoutMs`. */
  acquire(byteCount: number, timeoutMs: number): Promise<boolean> {
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const waiter = { byteCount, grant: () => resolve(true) };
    const timer = setTimeout(() => {
      this.#waiters.delete(waiter);
      resolve(false);
      this.#grantWaiters();
    }, timeoutMs);
    this.#waiters.add(waiter);
    this.#grantWaiters();
    return promise.finally(() => clearTimeout(timer));
  }

  release(byteCount: number): void {
    this.freeBytes += byteCount;
    this.#grantWaiters();
  }

  #grantWaiters(): void {
    for (const waiter of this.#waiters) {
      if (waiter.byteCount > this.freeBytes) break;
      this.freeBytes -= waiter.byteCount;
      this.#waiters.delete(waiter);
      waiter.grant();
    }
  }
}

/** `Transfer-Encoding` overrides `Content-Length` (RFC 9112, section 6.3). */
function getDeclaredLength({ headers }: Request): number | undefined {
  const value = headers.get("content-length") ?? "";
  return /^\d+$/.test(value) && !headers.has("transfer-encoding") ? Number(value) : undefined;
}

function createOverloadError(): WikiError {
  return new WikiError("busy", "too many request bodies are in flight; retry the request");
}

function createTooLargeError(maxBytes: number): WikiError {
  return new WikiError("too_large", `the request body is over the limit of ${maxBytes} bytes`);
}
