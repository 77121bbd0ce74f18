import { resolve } from "node:path";
import { WikiError } from "../../core/mod.ts";

/** A parsed git URL or path, with the credentials removed from `url`. */
export interface GitRemote {
  /** Contains no password, so it can be logged and stored. */
  url: string;
  branch?: string;
  credentials?: { username: string; password: string };
}

/**
 * Parses a git URL or path with an optional `#branch` suffix. Errors omit `address`, since it may contain a password.
 */
export function parseRemote(address: string): GitRemote {
  const createAddressError = (reason: string) => new WikiError("bad_request", `the repository's address ${reason}`);
  const [, location, branch] = /^(.*?)(?:#([\w][\w./+-]*))?$/s.exec(address)!;
  if (!location || /^-|\p{Cc}/u.test(location)) {
    throw createAddressError("is empty, starts with a dash or has a control character");
  }
  if (/^[\w+.-]+::/.test(location)) throw createAddressError("names a remote helper; use https, ssh or a path");
  if (!location.includes("://")) {
    if (/^[^/@]*:[^/@]*@/.test(location)) throw createAddressError("has a password but does not start with https://");
    const isScpLike = /^[^/\\]{2,}:/.test(location);
    return { url: isScpLike ? location : resolve(location), branch };
  }
  const url = URL.parse(location);
  const isHttp = /^https?:$/.test(url?.protocol ?? "");
  // An unescaped delimiter in a password terminates the host name, so the rest of the password is parsed as the path.
  if (!url || url.search || url.hash || (isHttp && url.pathname.includes("@"))) {
    throw createAddressError("is not a plain URL; write /, ?, # and @ in a password as %2F, %3F, %23 and %40");
  }
  if (!isHttp) {
    if (url.password) throw createAddressError("has a password, which only http and https can use");
    return { url: location, branch };
  }
  let username: string, password: string;
  try {
    [username, password] = [url.username, url.password].map(decodeURIComponent);
  } catch {
    throw createAddressError("has a % in its credentials that is not an escape; write it as %25");
  }
  if (/\p{Cc}/u.test(username + password)) throw createAddressError("has a control character in its credentials");
  url.username = url.password = "";
  return { url: url.href, branch, credentials: username || password ? { username, password } : undefined };
}
