import { escapeUTF8 } from "entities/escape";
import { findHiddenSpanCandidates } from "../hidden_text.ts";

const INVISIBLE_PREFILTER = /[\p{Cf}\p{Variation_Selector}]/u;
const CONTROL_CHARACTERS = /[^\P{Cc}\t\n\r]/gu;
/** Limits the invisible characters shown per text, as each expands to dozens of characters. The rest become U+FFFD. */
const MAX_REVEALED_CHARS = 5000;
/** A longer run of invisible characters is collapsed into a marker. */
const MAX_EXPANDED_CODE_POINTS = 2;

/** Escapes `text` for HTML, and replaces each invisible character with its visible code point, such as `U+200B`. */
export function escapeHtmlAndInvisibleCharacters(text: string): string {
  let remainingChars = MAX_REVEALED_CHARS;
  const revealCharacters = (characters: string) =>
    (remainingChars -= characters.length) < 0 ? "\ufffd" : renderCodePoints(characters);
  const escapePart = (part: string) => escapeUTF8(part).replace(CONTROL_CHARACTERS, revealCharacters);
  if (!INVISIBLE_PREFILTER.test(text)) return escapePart(text);
  // The leading space prevents `findHiddenSpanCandidates` from skipping an initial byte order mark.
  const padded = ` ${text}`;
  let html = "";
  let offset = 1;
  for (const { start, end } of findHiddenSpanCandidates(padded, padded.length, [])) {
    html += escapePart(padded.slice(offset, start)) + revealCharacters(padded.slice(start, end));
    offset = end;
  }
  return html + escapePart(padded.slice(offset));
}

/** Escapes `text` for a quoted HTML attribute. Control characters become U+FFFD. */
export function escapeAttribute(text: string): string {
  return escapeUTF8(text).replace(CONTROL_CHARACTERS, "\ufffd");
}

/**
 * Renders a small marker with the text `label`, which expands to `sourceHtml`. It is a checkbox, because that needs no
 * script and `<details>` is not allowed in a paragraph.
 */
export function renderMarker(label: string, sourceHtml: string): string {
  const escapedLabel = escapeAttribute(label);
  return `<span class="marker"><label data-label="${escapedLabel}"><input type="checkbox" ` +
    `aria-label="Show ${escapedLabel}"></label><span class="raw">${sourceHtml}</span></span>`;
}

function renderCodePoints(characters: string): string {
  const codePoints = Array.from(characters, (character) => character.codePointAt(0)!.toString(16).padStart(4, "0"));
  const html = `<span class="invisible" title="Invisible text">U+${codePoints.join(" U+").toUpperCase()}</span>`;
  return codePoints.length > MAX_EXPANDED_CODE_POINTS
    ? renderMarker(`${codePoints.length} invisible characters`, html)
    : html;
}
