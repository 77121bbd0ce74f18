import { encodePath } from "../core/mod.ts";

export type QueryParameters = Record<string, string | number | undefined>;

/** Formats `query` with a leading `?`, without its empty and undefined values. Returns "" if none remains. */
export function formatQueryString(query: QueryParameters): string {
  const entries = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return entries.length ? `?${new URLSearchParams(entries.map(([name, value]) => [name, String(value)]))}` : "";
}

/** Formats a URL such as `/history/a/b?offset=50`. */
export function formatRouteUrl(route: string, path = "", query: QueryParameters = {}): string {
  return `/${route}${path && `/${encodePath(path)}`}${formatQueryString(query)}`;
}

/** Formats the URL of the view that explains the code at `anchor`. */
export function formatWhyUrl(anchor: string): string {
  return formatRouteUrl("why", "", { anchor });
}

/** Formats the URL of the page at `path`, or of the home page if `path` is empty. */
export function formatPageUrl(path: string, query?: QueryParameters): string {
  return path ? formatRouteUrl("w", path, query) : "/";
}

/** Returns `url` if it is the root-relative URL of Health or of a stale page, which the editor may return to. */
export function parseQueueUrl(url: string | undefined): string | undefined {
  return url?.match(/^\/(?:health|stale)(?:[/?][!-~]*)?$/)?.[0];
}
