import { resolve } from "node:path";
import { parse, serialize } from "hono/utils/cookie";
import { computeSha256 } from "../core/mod.ts";

/** Max-Age of each cookie. */
const COOKIE_MAX_AGE_SECONDS = {
  token: 30 * 86_400,
  /** Author name for the writes of a caller who has no authenticated name. */
  author: 365 * 86_400,
  /** Sequence number of the latest change at the previous request for `/review`. */
  reviewed: 365 * 86_400,
  /** Flash message, displayed once by the page that follows a form submission. */
  outcome: 60,
};

type CookieName = keyof typeof COOKIE_MAX_AGE_SECONDS;

/**
 * The cookies of one request that belong to one wiki and one user. Browsers share cookies between the ports of a host,
 * and one port can serve different wikis in turn, so each cookie name contains a hash of the database path and the host.
 */
export class CookieJar {
  /** @param userName The authenticated name. The `token` cookie does not depend on it. */
  constructor(
    private readonly request: Request,
    private readonly databaseFile: string,
    private readonly userName?: string,
  ) {}

  /** Identifies the wiki and the user. The client scripts include it in their storage keys. */
  get ownerId(): string {
    return this.userName === undefined ? this.#wikiId : `${this.#wikiId}_${computeSha256(this.userName).slice(0, 12)}`;
  }

  get #wikiId(): string {
    const { headers } = this.request;
    const host = headers.get("x-forwarded-host") ?? headers.get("host");
    return computeSha256(JSON.stringify([resolve(this.databaseFile), host])).slice(0, 12);
  }

  /** Returns the jar of the same request for the user `userName`. */
  withUser(userName: string | undefined): CookieJar {
    return new CookieJar(this.request, this.databaseFile, userName);
  }

  readCookie(name: CookieName): string | undefined {
    const header = this.request.headers.get("cookie");
    if (!header) return undefined;
    const scopedName = this.#getScopedName(name);
    return parse(header, scopedName)[scopedName];
  }

  /** Formats the value of a Set-Cookie header. An empty `value` deletes the cookie. */
  formatSetCookie(name: CookieName, value: string): string {
    return this.#serializeCookie(this.#getScopedName(name), value, value ? COOKIE_MAX_AGE_SECONDS[name] : 0);
  }

  /** Formats the Set-Cookie values that delete the wiki's cookies of every user. */
  formatDeletions(): string[] {
    const prefix = `wiki_${this.#wikiId}_`;
    return Object.keys(parse(this.request.headers.get("cookie") ?? ""))
      .filter((name) => name.startsWith(prefix))
      .map((name) => this.#serializeCookie(name, "", 0));
  }

  #getScopedName(name: CookieName): string {
    return `wiki_${name === "token" ? this.#wikiId : this.ownerId}_${name}`;
  }

  #serializeCookie(scopedName: string, value: string, maxAge: number): string {
    const { headers } = this.request;
    // The server speaks only HTTP, so these headers are the only indication that a proxy terminates TLS.
    const secure = headers.get("origin")?.startsWith("https:") || headers.get("x-forwarded-proto") === "https";
    return serialize(scopedName, value, { path: "/", httpOnly: true, sameSite: "Lax", secure, maxAge });
  }
}
