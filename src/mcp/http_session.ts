// @ts-types="@modelcontextprotocol/sdk/server/webStandardStreamableHttp"
import { WebStandardStreamableHTTPServerTransport as HttpTransport } from "@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js";
import { decodeJson } from "../core/mod.ts";
import { getCancelledRequestId, PendingRequests } from "./pending_requests.ts";
import { ErrorCode, type JSONRPCMessage, type RequestId, type Transport } from "./sdk.ts";

/** The SDK's codes for a missing and an unknown session id. On a 404, the client must reinitialize. */
const SESSION_REQUIRED = -32000;
const SESSION_NOT_FOUND = -32001;

/** A POST in progress. */
interface PendingPost {
  transport: HttpTransport;
  requestIds: RequestId[];
  /** The ids cancelled since the POST began. A cancellation can arrive before the body of its request. */
  cancelledIds: Set<RequestId>;
}

/**
 * The transport of one Streamable HTTP session. Each POST uses a separate stateless SDK transport: with JSON
 * responses, a shared one retains every request's messages until it closes, and never ends a cancelled request's POST.
 */
export class McpHttpSession implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: Transport["onclose"];
  readonly pendingRequests = new PendingRequests((id) => this.#sendPlaceholder(id));
  readonly #posts = new Set<PendingPost>();
  readonly #postsByRequestId = new Map<RequestId, PendingPost>();
  #isInitialized = false;
  #isClosed = false;

  constructor(readonly principal: string) {}

  async start(): Promise<void> {}

  /** Cancels the pending requests. Their POSTs return 404. */
  close(): Promise<void> {
    this.#isClosed = true;
    this.pendingRequests.cancelAll();
    this.onclose?.();
    return Promise.resolve();
  }

  /** Sends a response. Other messages are dropped, since there is no stream for them. */
  async send(message: JSONRPCMessage): Promise<void> {
    if ("method" in message || message.id === undefined) return;
    const post = this.#postsByRequestId.get(message.id);
    this.#postsByRequestId.delete(message.id);
    this.pendingRequests.delete(message.id);
    await post?.transport.send(message);
  }

  async handlePost(request: Request): Promise<Response> {
    const transport = new HttpTransport({ enableJsonResponse: true });
    const post: PendingPost = { transport, requestIds: [], cancelledIds: new Set() };
    transport.onmessage = (message) => this.#receiveMessage(message, post);
    this.#posts.add(post);
    const response = await this.#dispatchPost(request, transport).finally(() => this.#posts.delete(post));
    if (this.#isClosed) return createSessionNotFoundResponse();
    const hasCancelledRequest = post.requestIds.some((id) => post.cancelledIds.has(id));
    return hasCancelledRequest ? await omitResponses(response, post.cancelledIds) : response;
  }

  async #dispatchPost(request: Request, transport: HttpTransport): Promise<Response> {
    const bytes = await request.arrayBuffer();
    if (this.#isClosed) return createSessionNotFoundResponse();
    let parsedBody: unknown;
    try {
      parsedBody = decodeJson(bytes, "the request body");
    } catch (error) {
      return createRpcErrorResponse(400, ErrorCode.ParseError, (error as Error).message);
    }
    // Frees up to `LIMITS.requestBytes` immediately instead of at a later garbage collection.
    bytes.transfer(0);
    const isInitialize = [parsedBody].flat().some((message) => Object(message).method === "initialize");
    if (isInitialize && this.#isInitialized) {
      return createRpcErrorResponse(400, ErrorCode.InvalidRequest, "this session is already initialized");
    }
    if (!isInitialize && !this.#isInitialized) return createSessionRequiredResponse();
    this.#isInitialized = true;
    return await transport.handleRequest(request, { parsedBody });
  }

  #receiveMessage(message: JSONRPCMessage, post: PendingPost): void {
    const cancelledId = getCancelledRequestId(message);
    if (cancelledId !== undefined) {
      for (const { cancelledIds } of this.#posts) cancelledIds.add(cancelledId);
      this.pendingRequests.cancel(cancelledId);
    } else if ("method" in message && "id" in message) {
      const { id } = message;
      if (this.#postsByRequestId.has(id)) return sendError(post, id, "a request with this id is in progress");
      post.requestIds.push(id);
      this.#postsByRequestId.set(id, post);
      this.pendingRequests.add(id);
      if (post.cancelledIds.has(id)) return this.pendingRequests.cancel(id);
    }
    this.onmessage?.(message);
  }

  /**
   * Sends a placeholder response for the cancelled request `id`, because the SDK ends a POST only when all its requests
   * have responses. `handlePost` removes the placeholder.
   */
  #sendPlaceholder(id: RequestId): void {
    sendError(this.#postsByRequestId.get(id)!, id, "the request was cancelled");
    this.#postsByRequestId.delete(id);
  }
}

function sendError({ transport }: PendingPost, id: RequestId, message: string): void {
  // `send` rejects if a batch repeats an id that already has a response.
  transport.send({ jsonrpc: "2.0", id, error: { code: ErrorCode.InvalidRequest, message } }).catch(() => {});
}

/** Removes the responses for `cancelledIds`. An empty result is sent as SSE, because a JSON body cannot be empty. */
async function omitResponses(response: Response, cancelledIds: Set<RequestId>): Promise<Response> {
  const messages: (JSONRPCMessage & { id: RequestId })[] = [await response.json()].flat();
  const events = messages.filter(({ id }) => !cancelledIds.has(id))
    .map((message) => `event: message\ndata: ${JSON.stringify(message)}\n\n`);
  return new Response(events.join(""), { headers: { "content-type": "text/event-stream" } });
}

export function createSessionRequiredResponse(): Response {
  return createRpcErrorResponse(400, SESSION_REQUIRED, "the Mcp-Session-Id header is required; send initialize first");
}

export function createSessionNotFoundResponse(): Response {
  return createRpcErrorResponse(404, SESSION_NOT_FOUND, "this session is unknown or has expired; initialize again");
}

export function createRpcErrorResponse(status: number, code: number, message: string, headers?: HeadersInit): Response {
  return Response.json({ jsonrpc: "2.0", id: null, error: { code, message } }, { status, headers });
}
