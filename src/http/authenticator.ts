import { Buffer } from "node:buffer";
import { BlockList, isIP } from "node:net";
import { LRUCache } from "lru-cache";
import { computeSha256, decodeText, LIMITS, logMessage, quoteValue, WikiError } from "../core/mod.ts";
import type { Caller, CallerRole, StoreContext } from "../operations/mod.ts";
import { AccessScope } from "../store/mod.ts";
import type { TokenEntry, TokenFile } from "./token_file.ts";

export interface RequestIdentity extends Pick<Caller, "name" | "role" | "scope"> {
  /** Identifies the request's credential and permissions. It differs if either differs. */
  principal: string;
  /** The request has no credential and is sent over loopback by the server's OS user. */
  isLocalUser?: boolean;
  /** Throws `unauthorized` once the token is revoked or its permissions have changed. */
  assertActive?(): void;
}

/** The remote endpoint of a request's socket. */
export interface SocketPeer {
  address: string;
  /**
   * For a loopback peer, returns the reason that verification as the server's OS user failed, or undefined on success.
   */
  getUserDenialReason(): Promise<string | undefined>;
}

/** Hono's environment for a request. The authentication middleware sets the variables. */
export interface AppEnv {
  Bindings: SocketPeer;
  Variables: { context: StoreContext; principal: RequestIdentity["principal"] };
}

export interface AccessConfig {
  tokens: TokenFile;
  /** The callers that are served without a token or a proxy header. */
  anonymous: "nobody" | "local" | "everyone";
  proxy?: { header: string; role: CallerRole };
  /** The addresses and CIDR ranges whose proxy headers are trusted. Default: loopback. */
  trustedProxies?: string[];
  /** Whether every caller has access to the policy's checkout. By default access is restricted to the local user. */
  sharesCheckout?: boolean;
}

const TOKEN_REQUIRED_MESSAGE = "this request needs a token, in `Authorization: Bearer` or `X-Api-Token`";
const LOOPBACK_RANGES = ["127.0.0.0/8", "::1"];
const LOOPBACK_PEER = /^(::1|(::ffff:)?127\.\d+\.\d+\.\d+)$/;
const LOOPBACK_HOST = /^(([a-z0-9-]+\.)*localhost\.?|127\.\d+\.\d+\.\d+|\[::1\])(:\d+)?$/i;
/** Headers that identify a proxied request. A local proxy connects over loopback and may also rewrite `Host`. */
const PROXY_HEADERS = ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip"];

/** Authenticates requests and rejects cross-site ones. */
export class Authenticator {
  readonly #trustedProxies: BlockList;
  readonly #signInLimiter = new SignInRateLimiter();

  constructor(private readonly access: AccessConfig) {
    this.#trustedProxies = parseAddressRanges(access.trustedProxies ?? LOOPBACK_RANGES);
  }

  /** Throws `forbidden` for a cross-site request, except a top-level GET navigation. */
  assertSameOrigin({ headers, method }: Request, peer: string): void {
    const origin = headers.get("origin");
    const site = headers.get("sec-fetch-site");
    const isNavigation = method === "GET" && headers.get("sec-fetch-dest") === "document";
    if (site !== null && site !== "same-origin" && site !== "none" && !isNavigation) {
      throw new WikiError("forbidden", "cross-site requests are not allowed");
    }
    if (origin === null) return;
    const host = URL.parse(origin)?.host;
    if (host && host === headers.get("host")?.toLowerCase()) return;
    if (host && host === headers.get("x-forwarded-host") && this.#isTrustedProxy(peer)) return;
    throw new WikiError("forbidden", `requests from the origin ${quoteValue(origin)} are not allowed`);
  }

  /**
   * Throws `unauthorized` if the request has no valid identity. An unknown token never falls back to another identity.
   */
  async authenticateRequest({ headers }: Request, peer: SocketPeer, cookieToken?: string): Promise<RequestIdentity> {
    const token = decodeHeader(headers, "authorization")?.match(/^Bearer\s*(.*)$/i)?.[1] ??
      decodeHeader(headers, "x-api-token") ?? cookieToken;
    if (token !== undefined) return this.authenticateToken(token, peer.address);

    const { proxy, anonymous } = this.access;
    const proxyUser = proxy && this.#isTrustedProxy(peer.address) && decodeHeader(headers, proxy.header);
    if (proxyUser) {
      const name = proxyUser.slice(0, LIMITS.authorChars).toWellFormed();
      return { name, role: proxy.role, scope: AccessScope.ALL, principal: `proxy ${name}` };
    }
    const isLoopback = anonymous !== "nobody" && isDirectLoopbackRequest(headers, peer.address);
    const reason = isLoopback ? await peer.getUserDenialReason() : undefined;
    if (isLoopback && !reason) return { role: "write", scope: AccessScope.ALL, principal: "local", isLocalUser: true };
    if (anonymous === "everyone") return { role: "write", scope: AccessScope.ALL, principal: "anonymous" };
    if (!reason) throw new WikiError("unauthorized", TOKEN_REQUIRED_MESSAGE);
    throw new WikiError("unauthorized", `${reason}; ${TOKEN_REQUIRED_MESSAGE}. \`wiki token add NAME\` creates one`, {
      reason,
    });
  }

  authenticateToken(token: string, peer: string): RequestIdentity {
    const { tokens } = this.access;
    const entry = this.#signInLimiter.attemptSignIn(peer, token, () => tokens.findByToken(token));
    if (!entry) throw new WikiError("unauthorized", "the token is not recognized");
    const principal = getTokenPrincipal(entry);
    const assertActive = () => {
      const current = tokens.findByHash(entry.sha256);
      if (current === entry || (current && getTokenPrincipal(current) === principal)) return;
      throw new WikiError("unauthorized", "the token was revoked or changed during the request");
    };
    return { name: entry.author, role: entry.role, scope: new AccessScope(entry.sections), principal, assertActive };
  }

  #isTrustedProxy(peer: string): boolean {
    return this.#trustedProxies.check(peer, isIP(peer) === 6 ? "ipv6" : "ipv4");
  }
}

function getTokenPrincipal({ sha256, author, role, sections }: TokenEntry): string {
  return JSON.stringify(["token", sha256, author, role, sections]);
}

/** `Host` is checked to prevent DNS rebinding, in which another site's name resolves to 127.0.0.1. */
function isDirectLoopbackRequest(headers: Headers, peer: string): boolean {
  return LOOPBACK_PEER.test(peer) && LOOPBACK_HOST.test(headers.get("host") ?? "") &&
    !PROXY_HEADERS.some((name) => headers.has(name));
}

/** `Headers` decodes values as Latin-1, but clients send user names as UTF-8. */
function decodeHeader(headers: Headers, name: string): string | undefined {
  const value = headers.get(name);
  return value === null ? undefined : decodeText(Buffer.from(value, "latin1"), `the ${name} header`);
}

function parseAddressRanges(ranges: string[]): BlockList {
  const list = new BlockList();
  for (const range of ranges) {
    const [, address = "", prefixLength] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
    const maxPrefixLength = isIP(address) === 6 ? 128 : 32;
    if (!isIP(address) || Number(prefixLength) > maxPrefixLength) {
      throw new WikiError(
        "bad_request",
        `a trusted proxy must be an address or a CIDR range, got ${quoteValue(range)}`,
      );
    }
    list.addSubnet(address, Number(prefixLength ?? maxPrefixLength), maxPrefixLength === 128 ? "ipv6" : "ipv4");
  }
  return list;
}

/**
 * Limits failed sign-ins per peer address. All clients behind one proxy share an address, so a token that has succeeded
 * from an address remains usable while that address is blocked.
 */
class SignInRateLimiter {
  readonly #failureCounts = new LRUCache<string, number>({ max: 10_000, ttl: 60_000, noUpdateTTL: true });
  readonly #knownGoodPairs = new LRUCache<string, true>({ max: 10_000 });

  /**
   * Returns the result of `findEntry`, which is undefined for an invalid token.
   *
   * @throws {WikiError} `too_many_requests` once `peer` has reached `LIMITS.failedSignInsPerMinute`.
   */
  attemptSignIn<Entry>(peer: string, token: string, findEntry: () => Entry | undefined): Entry | undefined {
    const failureCount = this.#failureCounts.get(peer) ?? 0;
    const pairKey = `${peer} ${computeSha256(token)}`;
    if (failureCount >= LIMITS.failedSignInsPerMinute && !this.#knownGoodPairs.has(pairKey)) {
      throw new WikiError("too_many_requests", "too many invalid tokens from this address; wait a minute");
    }
    const entry = findEntry();
    if (entry) this.#knownGoodPairs.set(pairKey, true);
    else {
      this.#failureCounts.set(peer, failureCount + 1);
      if (failureCount < LIMITS.failedSignInsPerMinute) logMessage("warn", "a token was not recognized", { peer });
    }
    return entry;
  }
}
