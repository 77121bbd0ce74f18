import { readFile, stat } from "node:fs/promises";
import { unescape } from "node:querystring";
import { pathToFileURL } from "node:url";
import { getEncoding } from "encoding-sniffer/sniffer";
import { getBaseName, LIMITS, quoteValue, WikiError } from "../../core/mod.ts";
import { assertFileSize } from "../../store/mod.ts";
import { type HttpResponse, parseHttpUrl, sendHttpRequest } from "../http.ts";
import { type ConvertedDocument, truncateToSingleLine } from "../imported_text.ts";

export interface ClippedDocument extends ConvertedDocument {
  sourceUrl: string;
}

export interface ReadClipOptions {
  /** Overrides the encoding that the document declares. */
  encoding?: string;
  /** Converts the whole HTML page, not only its main content. */
  whole?: boolean;
}

const HTML_EXTENSION_PATTERN = /\.x?html?$/i;
const TEXT_EXTENSION_PATTERN = /\.(?:md|markdown|txt)$/i;

/** Reads `source`, a URL or a file path, and converts it to Markdown. Throws `bad_request` if it contains no text. */
export async function readClip(source: string, options: ReadClipOptions = {}): Promise<ClippedDocument> {
  const requestedUrl = /^[a-z][a-z\d+.-]*:\/\//i.test(source) ? parseHttpUrl(source) : undefined;
  const document = requestedUrl ? await sendHttpRequest(requestedUrl) : await readLocalFile(source);
  const url = stripCredentialsAndFragment(requestedUrl ?? document.url);
  const sourceName = quoteValue(requestedUrl ? url.href : source);
  const converted = await convertDocument(
    { ...document, url: stripCredentialsAndFragment(document.url) },
    sourceName,
    options,
  );
  const markdown = converted.markdown.toWellFormed().replace(/^\s*\n/, "").trimEnd();
  if (!markdown) {
    const hint = "a scan needs OCR first, and a script-rendered page must be saved from a browser";
    throw new WikiError("bad_request", `found no text in ${sourceName}; ${hint}`);
  }
  const stem = unescape(getBaseName(url.pathname.replace(/\/$/, ""))).replace(/\.[a-z]+$/i, "");
  const title = truncateToSingleLine(converted.title.replace(/\s+/g, " "), LIMITS.titleChars) ||
    truncateToSingleLine(stem, LIMITS.titleChars) ||
    url.host;
  return { ...converted, title, markdown, sourceUrl: url.href };
}

async function readLocalFile(path: string): Promise<HttpResponse> {
  try {
    assertFileSize(path, (await stat(path)).size);
    return { url: pathToFileURL(path), contentType: "", bytes: new Uint8Array(await readFile(path)) };
  } catch (error) {
    if (error instanceof WikiError) throw error;
    const isMissing = (error as { code?: string }).code === "ENOENT";
    const reason = isMissing ? "there is no such file, and a URL starts with https://" : (error as Error).message;
    throw new WikiError("bad_request", `cannot read ${quoteValue(path)}: ${reason}`);
  }
}

async function convertDocument(
  document: HttpResponse,
  sourceName: string,
  { encoding, whole }: ReadClipOptions,
): Promise<ConvertedDocument> {
  const { url, contentType, bytes } = document;
  const leadingText = new TextDecoder().decode(bytes.subarray(0, 1024)).trimStart();
  if (leadingText.startsWith("%PDF-")) return await (await import("./convert_pdf.ts")).convertPdf(bytes, sourceName);
  const mediaType = contentType.split(";")[0].trim().toLowerCase();
  const isUntyped = !mediaType || mediaType === "application/octet-stream";
  if (isUntyped ? TEXT_EXTENSION_PATTERN.test(url.pathname) : /^text\/(?:plain|(?:x-)?markdown)$/.test(mediaType)) {
    const markdown = decodeDocument(document, sourceName, encoding);
    const { headings, title } = (await import("../../markdown/mod.ts")).parsePage(markdown);
    return { markdown, title: title || (headings.find(({ level }) => level === 1)?.text ?? "") };
  }
  if (
    isUntyped ? HTML_EXTENSION_PATTERN.test(url.pathname) || leadingText.startsWith("<") : mediaType.includes("html")
  ) {
    return await (await import("./convert_html.ts")).convertHtml(
      decodeDocument(document, sourceName, encoding),
      url,
      sourceName,
      whole,
    );
  }
  throw new WikiError(
    "bad_request",
    `cannot clip ${sourceName}${mediaType && ` (${mediaType})`}: it is not HTML, a PDF or text`,
  );
}

function decodeDocument({ bytes, contentType }: HttpResponse, sourceName: string, encodingOverride?: string): string {
  const transportLayerEncodingLabel = /charset="?([\w-]+)/i.exec(contentType)?.[1];
  const encoding = encodingOverride ?? getEncoding(bytes, { transportLayerEncodingLabel, defaultEncoding: "utf-8" });
  try {
    return new TextDecoder(encoding, { fatal: !encodingOverride }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    const hint = "set its encoding with -encoding, such as windows-1252";
    throw new WikiError("bad_request", `cannot read ${sourceName} as ${encoding}; ${hint}`);
  }
}

function stripCredentialsAndFragment(url: URL): URL {
  return Object.assign(new URL(url), { username: "", password: "", hash: "" });
}
