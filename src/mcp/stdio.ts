import { Buffer } from "node:buffer";
import { ErrorCode, type JSONRPCMessage, JSONRPCMessageSchema, type RequestId, type Transport } from "./sdk.ts";
import { decodeJson, encodeText, LIMITS, WikiError } from "../core/mod.ts";
import type { OperationContext } from "../operations/mod.ts";
import { type ContextSelector, createEmptyMcpServer, createMcpServer } from "./server.ts";
import { getCancelledRequestId, PendingRequests } from "./pending_requests.ts";

const NEWLINE_BYTE = 10;

/** Serves one client until it closes stdin and every request has a response. Without `context` it has no tools. */
export async function serveStdio(context?: OperationContext, selectContext?: ContextSelector): Promise<void> {
  const transport = new StdioTransport();
  const server = context ? createMcpServer(context, transport.pendingRequests, selectContext) : createEmptyMcpServer();
  await server.connect(transport);
  await transport.serveRequests();
}

/**
 * Replaces the SDK's transport, which disconnects on an oversized message, ignores a malformed one, replaces invalid
 * UTF-8, and does not report when the last response has been written.
 */
class StdioTransport implements Transport {
  onmessage?: Transport["onmessage"];
  /** No response is sent for a cancelled request, so cancellation settles it. */
  readonly pendingRequests = new PendingRequests((id) => this.#settleRequest(id));
  #onAllSettled?: () => void;
  readonly #failure = Promise.withResolvers<never>();

  async start(): Promise<void> {}
  async close(): Promise<void> {}

  /** Rejects if a write to stdout fails. */
  serveRequests(): Promise<void> {
    return Promise.race([this.#readToEnd(), this.#failure.promise]);
  }

  async #readToEnd(): Promise<void> {
    let chunks: Uint8Array[] = [];
    let lineByteCount = 0;
    const bufferChunk = (chunk: Uint8Array) =>
      (lineByteCount += chunk.length) > LIMITS.requestBytes ? chunks = [] : chunks.push(chunk);
    const endLine = () => {
      if (lineByteCount <= LIMITS.requestBytes) {
        this.#receiveLine(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks));
      } else this.#sendError(ErrorCode.InvalidRequest, `the message is over the limit of ${LIMITS.requestBytes} bytes`);
      [chunks, lineByteCount] = [[], 0];
    };
    const buffer = new Uint8Array(1 << 16);
    for (let byteCount; (byteCount = await Deno.stdin.read(buffer)) !== null;) {
      let remaining = buffer.subarray(0, byteCount);
      for (let end; (end = remaining.indexOf(NEWLINE_BYTE)) >= 0; remaining = remaining.subarray(end + 1)) {
        bufferChunk(remaining.subarray(0, end));
        endLine();
      }
      if (remaining.length) bufferChunk(remaining.slice());
    }
    endLine();
    if (this.pendingRequests.size) await new Promise<void>((resolve) => this.#onAllSettled = resolve);
  }

  send(message: JSONRPCMessage): Promise<void> {
    this.#writeLine(JSON.stringify(message));
    if (!("method" in message)) this.#settleRequest(message.id);
    return Promise.resolve();
  }

  #receiveLine(line: Uint8Array): void {
    if (line.every((byte) => byte <= 32)) return;
    let json: unknown;
    try {
      json = decodeJson(line, "the message");
    } catch (error) {
      return this.#sendError(ErrorCode.ParseError, (error as Error).message);
    }
    const { data: message } = JSONRPCMessageSchema.safeParse(json, { jitless: true });
    if (!message) return this.#sendError(ErrorCode.InvalidRequest, "the message is not JSON-RPC 2.0", Object(json).id);
    if ("method" in message && "id" in message) this.pendingRequests.add(message.id);
    const cancelledId = getCancelledRequestId(message);
    if (cancelledId !== undefined) this.pendingRequests.cancel(cancelledId);
    this.onmessage?.(message);
  }

  #settleRequest(id: unknown): void {
    this.pendingRequests.delete(id as RequestId);
    if (this.pendingRequests.size === 0) this.#onAllSettled?.();
  }

  #sendError(code: ErrorCode, message: string, id: unknown = null): void {
    this.#writeLine(JSON.stringify({ jsonrpc: "2.0", id, error: { code, message } }));
  }

  #writeLine(json: string): void {
    try {
      for (let remaining = encodeText(`${json}\n`); remaining.length;) {
        remaining = remaining.subarray(Deno.stdout.writeSync(remaining));
      }
    } catch (error) {
      // The client has exited, so EOF on stdin follows.
      if (error instanceof Deno.errors.BrokenPipe) return;
      this.#failure.reject(new WikiError("storage", `cannot write to stdout: ${(error as Error).message}`));
    }
  }
}
