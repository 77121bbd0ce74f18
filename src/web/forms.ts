import { LIMITS } from "../core/mod.ts";
import { getDominantLineEnding } from "../markdown/source_text.ts";
import { assertCanPerformOperation, type StoreContext } from "../operations/mod.ts";
import { runTask } from "../workers/mod.ts";
import { escapeHtmlText, type Html, type HtmlContent, renderHtml } from "./html.ts";
import { type FormFields, readForm, type RequestContext } from "./request_context.ts";

/** Matches the empty string after each LF, CRLF or CR. */
const LINE_BOUNDARY = /(?<=\n|\r(?!\n))/;

/** Renders a labeled `<input>`. `attributes` is inserted into the tag as HTML. */
export function renderInputField(label: string, name: string, value = "", attributes?: Html): Html {
  return renderHtml`<label class="field"><span>${label}</span><input name="${name}" value="${value}" ${attributes}></label>`;
}

export function renderSelectField(
  label: string,
  name: string,
  options: [value: string, label: string][],
  selectedValue = "",
): Html {
  const optionElements = options.map(([value, text]) =>
    renderHtml`<option value="${value}"${value === selectedValue && " selected"}>${text}</option>`
  );
  return renderHtml`<label class="field"><span>${label}</span><select name="${name}">${optionElements}</select></label>`;
}

/** Renders a hidden `<input>`, or nothing if `value` is undefined. */
export function renderHiddenField(name: string, value: string | number | undefined): HtmlContent {
  return value !== undefined && renderHtml`<input type="hidden" name="${name}" value="${value}">`;
}

/**
 * Renders the author input, or nothing if the caller has an authenticated name. Every form that writes includes it. The
 * `inline` layout is for a form that is otherwise only a button, and is omitted once the caller has entered a name.
 */
export function renderAuthorField(
  { operationContext: { caller } }: RequestContext,
  layout: "labeled" | "inline" = "labeled",
): HtmlContent {
  if (caller.name !== undefined) return undefined;
  const attributes = renderHtml`maxlength="${LIMITS.authorChars}" autocomplete="nickname"`;
  if (layout === "labeled") return renderInputField("Your name", "author", caller.defaultAuthor, attributes);
  // The disabled default button keeps Enter in the input from activating the form's first button.
  return !caller.defaultAuthor && renderHtml`<button hidden disabled></button>
    <input class="inline-author" name="author" aria-label="Your name" placeholder="Your name" ${attributes}>`;
}

export function renderErrorNotice(message: string | undefined): HtmlContent {
  return message &&
    renderHtml`<p class="notice danger" role="alert"><span class="sentence">${escapeHtmlText(message)}</span></p>`;
}

/** Throws `forbidden` unless the caller has the write role. */
export function assertWriteRole({ operationContext }: RequestContext): void {
  assertCanPerformOperation(operationContext.caller, { name: "changing the wiki", role: "write" });
}

/**
 * Asserts the write role and parses the form body. The `author` field becomes the caller's default author, which
 * `redirectWithFlashMessage` stores in a cookie after a successful write.
 */
export async function parseAuthorizedWriteForm(context: RequestContext): Promise<FormFields> {
  assertWriteRole(context);
  const form = await readForm(context.request);
  if (form.author !== undefined) setDefaultAuthor(context.operationContext, form.author);
  return form;
}

/**
 * Sets the author that is recorded when the caller has no authenticated name. Replaces control characters in `name`
 * with spaces and truncates it to `LIMITS.authorChars`.
 */
export function setDefaultAuthor({ caller }: StoreContext, name: string | undefined): void {
  caller.defaultAuthor = name?.replace(/\p{Cc}/gu, " ").trim().slice(0, LIMITS.authorChars).toWellFormed();
}

/** Normalizes `text` as a textarea does: line endings become LF, and NUL becomes U+FFFD. */
export function toTextareaValue(text: string): string {
  return text.replace(/\r\n?/g, "\n").replaceAll("\0", "\ufffd");
}

/**
 * Reverses the textarea normalization of `submitted`. An unedited line is restored byte for byte from `original`; an
 * edited or new line uses the dominant line ending of `original`.
 */
export async function restoreOriginalBytes(submitted: string, original: string): Promise<string> {
  const editedText = toTextareaValue(submitted);
  const normalizedOriginal = toTextareaValue(original);
  if (normalizedOriginal === original) return editedText;
  const [originalLineIndexes, originalLines, lineEnding] = [
    await runTask("traceLines", editedText, normalizedOriginal),
    original.split(LINE_BOUNDARY),
    getDominantLineEnding(original),
  ];
  return editedText.split(LINE_BOUNDARY).map((line, index) => {
    const originalLine = originalLines[originalLineIndexes[index]];
    return originalLine !== undefined && toTextareaValue(originalLine) === line
      ? originalLine
      : line.replace("\n", lineEnding);
  }).join("");
}
