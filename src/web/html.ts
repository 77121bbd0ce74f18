import { html, raw } from "hono/html";
import type { HtmlEscapedString } from "hono/utils/html";
import { escapeHtmlAndInvisibleCharacters } from "../markdown/render/mod.ts";

/** A string of HTML that templates interpolate without escaping. */
export type Html = HtmlEscapedString;
/** A value that `renderHtml` can interpolate. Strings are escaped; booleans, null and undefined are omitted. */
export type HtmlContent = Html | string | number | boolean | null | undefined | HtmlContent[];

/**
 * Hono's escaping template tag, typed as synchronous. It is aliased because `deno fmt` changes the whitespace in
 * templates that are tagged `html`.
 */
export const renderHtml = html as (strings: TemplateStringsArray, ...values: HtmlContent[]) => Html;

/** Marks `markup` as safe to interpolate unescaped. Use it only for output of the Markdown renderer. */
export const toTrustedHtml: (markup: string) => Html = raw;

/** Escapes user-supplied `text` for element content and displays invisible characters as code points. */
export function escapeHtmlText(text: string): Html {
  return raw(escapeHtmlAndInvisibleCharacters(text));
}

/** Formats `count` with thousands separators, followed by `noun`, which is pluralized unless `count` is 1. */
export function formatQuantity(count: number, noun: string): string {
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ",")} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatByteSize(bytes: number): string {
  return bytes < 1000
    ? `${bytes} B`
    : bytes < 1e6
    ? `${(bytes / 1e3).toFixed(1)} KB`
    : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** Renders an ISO 8601 `timestamp` as a relative time, with the UTC time as its tooltip. */
export function renderTimestamp(timestamp: string): Html {
  return renderHtml`<time datetime="${timestamp}" title="${timestamp.slice(0, 19).replace("T", " ")} UTC">${
    formatRelativeTime(timestamp)
  }</time>`;
}

export function renderAuthor(author: string): Html {
  return renderHtml`<bdi class="author">${author ? escapeHtmlText(author) : "anonymous"}</bdi>`;
}

function formatRelativeTime(timestamp: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(timestamp)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${formatQuantity(minutes, "minute")} ago`;
  if (minutes < 24 * 60) return `${formatQuantity(Math.floor(minutes / 60), "hour")} ago`;
  return minutes < 14 * 24 * 60
    ? `${formatQuantity(Math.floor(minutes / 24 / 60), "day")} ago`
    : timestamp.slice(0, 10);
}
