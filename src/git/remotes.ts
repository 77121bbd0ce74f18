import { isAbsolute, join, resolve } from "node:path";
import { convertFileUrlToPath, resolveRealPath, tryStat } from "../core/mod.ts";
import { findMainRepositoryPath, getCommonGitDirectory, resolveGitDirectory } from "./repository.ts";

/** The number of local clones of clones that `readRemoteNames` follows. It also ends cycles. */
const MAX_CLONE_DEPTH = 4;

/** Hosts that serve the same repositories as another, over SSH or under an older name. */
const CANONICAL_HOSTS = new Map([
  ["ssh.github.com", "github.com"],
  ["altssh.gitlab.com", "gitlab.com"],
  ["altssh.bitbucket.org", "bitbucket.org"],
  ["ssh.dev.azure.com", "dev.azure.com"],
]);

/**
 * Returns the name that all URL forms of a repository share, such as `github.com/acme/shop`: lowercase, and without
 * the scheme, credentials, port and `.git` suffix. A name is returned unchanged. The forms are those of git-clone(1).
 */
export function normalizeRepositoryUrl(url: string): string {
  const [, host = "", path = ""] = /^[a-z][a-z0-9+.-]*:\/\/(?:[^/]*@)?(\[[^\]]*\]|[^/:]*)(?::\d*)?(.*)$/is.exec(url) ??
    /^(?:[^/]*@)?([^/:]+):(.*)$/s.exec(url) ?? /^([^/]*)(.*)$/s.exec(url)!;
  const canonicalHost = CANONICAL_HOSTS.get(host.toLowerCase()) ?? host;
  // Azure DevOps has `/_git/` in HTTPS paths and `v3/` in SSH paths. Bitbucket Data Center has `scm/` in HTTPS paths.
  const segments = path.replace(/\.git\/*$/i, "").split("/")
    .filter((segment, index, all) => segment && segment !== "_git" && !isTransportPrefix(all, index));
  return [canonicalHost, ...segments].join("/").toLowerCase();
}

function isTransportPrefix(segments: string[], index: number): boolean {
  return (segments[index] === "v3" || segments[index] === "scm") && index === segments.findIndex(Boolean) &&
    segments.length - index > 2;
}

/**
 * Returns whether two normalized names refer to one repository. A host without a dot is an alias from `ssh_config` or
 * `url.*.insteadOf`, such as `github-work`, and matches any host.
 */
export function isSameRepository(name: string, otherName: string): boolean {
  const [[host, ...path], [otherHost, ...otherPath]] = [name.split("/"), otherName.split("/")];
  const isAlias = (candidate: string) =>
    candidate !== "" && (!candidate.includes(".") || /\.com-[^.]*$/.test(candidate));
  return path.join("/") === otherPath.join("/") &&
    (host === otherHost || path.length > 0 && host !== "" && otherHost !== "" && (isAlias(host) || isAlias(otherHost)));
}

/**
 * Returns the normalized names of the remotes of the repository at `root`, with `origin` first. A remote on this machine
 * stands for its own remotes, or for its real path if it has none. Starts no process, because every hook calls it.
 */
export function readRemoteNames(root: string, depth = 0): string[] {
  const names = readRemoteUrls(root).flatMap((url) => {
    const localPath = parseLocalPath(url);
    if (localPath === undefined) return normalizeRepositoryUrl(url);
    const path = resolveRealPath(resolve(root, localPath));
    const upstreamNames = depth < MAX_CLONE_DEPTH ? readRemoteNames(path, depth + 1) : [];
    if (upstreamNames.length > 0) return upstreamNames;
    return resolveGitDirectory(path) ? findMainRepositoryPath(path)! : path.replace(/[\\/]\.git$/, "");
  });
  return [...new Set(names)];
}

function parseLocalPath(url: string): string | undefined {
  if (url.startsWith("file://")) {
    return URL.canParse(url) ? convertFileUrlToPath(url.replace(/^file:\/\/[^/]*/, "file://")) : url;
  }
  return isAbsolute(url) || !/^[^/]+:/.test(url) ? url : undefined;
}

/** Reads `remote.*.url` from the config file of a working tree or a bare repository. */
function readRemoteUrls(root: string): string[] {
  const configFile = join(getCommonGitDirectory(resolveGitDirectory(root) ?? root), "config");
  if (!tryStat(configFile)?.isFile) return [];
  const sections = Deno.readTextFileSync(configFile).matchAll(/^\s*\[remote\s+"(.*)"\]([^]*?)(?=^\s*\[|(?![^]))/gim);
  return [...sections].sort((a, b) => Number(b[1] === "origin") - Number(a[1] === "origin")).flatMap(([, , body]) => {
    const [, quotedUrl, bareUrl] = /^\s*url\s*=\s*(?:"(.*)"|([^#;\r\n]*))/im.exec(body) ?? [];
    return (quotedUrl ?? bareUrl?.trim())?.replace(/\\([\\"])/g, "$1") || [];
  });
}
