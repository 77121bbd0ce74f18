import { extractText, getDocumentProxy, getMeta } from "unpdf";
import { WikiError } from "../../core/mod.ts";
import type { ConvertedDocument } from "../imported_text.ts";

/**
 * Converts the text layer. A heading precedes each page of a multi-page PDF, so that it can be cited or read as a
 * section.
 */
export async function convertPdf(bytes: Uint8Array, sourceName: string): Promise<ConvertedDocument> {
  const { title, pages } = await readPdf(bytes, sourceName);
  const blankPageNumbers = pages.flatMap((text, index) => text ? [] : index + 1);
  const sections = pages.map((text, index) => text && pages.length > 1 ? `## Page ${index + 1}\n\n${text}` : text);
  return {
    title,
    markdown: sections.filter(Boolean).join("\n\n"),
    warnings: blankPageNumbers.length
      ? [`these pages have no text, and may be scans: ${blankPageNumbers.join(", ")}`]
      : [],
  };
}

async function readPdf(bytes: Uint8Array, sourceName: string): Promise<{ title: string; pages: string[] }> {
  try {
    // pdf.js logs to stdout at any verbosity above 0.
    const pdf = await getDocumentProxy(bytes, { verbosity: 0 });
    const [{ info }, { text }] = await Promise.all([getMeta(pdf), extractText(pdf)]);
    return { title: String(info.Title ?? ""), pages: text.map((page) => escapeBlockSyntax(page.trim())) };
  } catch (error) {
    const { name: errorName, message } = error as Error;
    const reason = errorName === "PasswordException" ? "it needs a password" : message;
    throw new WikiError("bad_request", `cannot read the PDF ${sourceName}: ${reason}`);
  }
}

/**
 * Escapes lines that Markdown would parse as a heading or a code fence; an unclosed fence would include later pages.
 */
function escapeBlockSyntax(text: string): string {
  return text.replace(/^( {0,3})(#{1,6}(?=\s|$)|```|~~~|[-=]+ *$)/gm, "$1\\$2");
}
