import { LRUCache } from "lru-cache";
import { LIMITS } from "../core/mod.ts";
import type { StoreContext } from "../operations/mod.ts";
import { createMcpServer } from "./server.ts";
import {
  createRpcErrorResponse,
  createSessionNotFoundResponse,
  createSessionRequiredResponse,
  McpHttpSession,
} from "./http_session.ts";
import { ErrorCode } from "./sdk.ts";

/** The interval at which the token of a pending POST is revalidated. */
const TOKEN_POLL_INTERVAL_MS = 200;

export interface McpHttpOptions {
  /** Monotonic clock in milliseconds for the idle timeout. Defaults to `performance`. */
  clock?: { now(): number };
}

/**
 * The Streamable HTTP endpoint. A session is closed after `LIMITS.mcpIdleMs` without a request. Above
 * `LIMITS.mcpConnections`, the least recently used session is evicted.
 */
export class McpHttpEndpoint {
  readonly #sessions: LRUCache<string, McpHttpSession>;

  constructor({ clock }: McpHttpOptions = {}) {
    this.#sessions = new LRUCache({
      max: LIMITS.mcpConnections,
      ttl: LIMITS.mcpIdleTimeoutMs,
      ttlResolution: 0,
      perf: clock,
      updateAgeOnGet: true,
      dispose: (session) => void session.close(),
    });
  }

  /**
   * `principal` identifies the caller's credential and permissions. A session serves only the principal that opened it.
   */
  async handleRequest(request: Request, context: StoreContext, principal: string): Promise<Response> {
    // The server initiates no messages, and the protocol allows such a server to reject the GET stream with 405.
    if (request.method !== "POST" && request.method !== "DELETE") {
      return createRpcErrorResponse(405, ErrorCode.InvalidRequest, "/mcp takes POST and DELETE", {
        allow: "POST, DELETE",
      });
    }
    const sessionId = request.headers.get("mcp-session-id");
    if (!sessionId && request.method === "DELETE") return createSessionRequiredResponse();
    if (!sessionId) return await this.#initializeSession(request, context, principal);
    const session = this.#sessions.get(sessionId);
    if (session?.principal !== principal) return createSessionNotFoundResponse();
    if (request.method === "DELETE") {
      this.#sessions.delete(sessionId);
      return new Response();
    }

    const closeIfRevoked = () => {
      try {
        context.assertActive?.();
      } catch {
        this.#sessions.delete(sessionId);
      }
    };
    const timer = context.assertActive && setInterval(closeIfRevoked, TOKEN_POLL_INTERVAL_MS);
    const response = await session.handlePost(request).finally(() => clearInterval(timer));
    context.assertActive?.();
    return response;
  }

  async #initializeSession(request: Request, context: StoreContext, principal: string): Promise<Response> {
    const session = new McpHttpSession(principal);
    await createMcpServer(context, session.pendingRequests).connect(session);
    const response = await session.handlePost(request);
    if (response.status !== 200) return response;
    const sessionId = crypto.randomUUID();
    this.#sessions.purgeStale();
    this.#sessions.set(sessionId, session);
    response.headers.set("mcp-session-id", sessionId);
    return response;
  }
}
