import { runTask } from "../workers/mod.ts";

/** A document converted to Markdown. */
export interface ConvertedDocument {
  /** Empty if the document has no title. */
  title: string;
  markdown: string;
  warnings?: string[];
}

/** Truncates `text` to `maxChars`, and replaces control characters and line separators with spaces. */
export function truncateToSingleLine(text: string, maxChars: number): string {
  return text.slice(0, maxChars).toWellFormed().replace(/[\p{Cc}\u2028\u2029]+/gu, " ").trim();
}

/** Returns a warning for each credential that is in `text` and not in `previousText`. */
export async function listSecretWarnings(text: string, previousText = ""): Promise<string[]> {
  // Markdown converters escape underscores, which many tokens contain.
  const secrets = await runTask("findSecrets", text.replaceAll("\\_", "_"), previousText.replaceAll("\\_", "_"));
  return secrets.map(({ line, rule }) => `line ${line} contains a credential (${rule}); \`wiki purge\` removes it`);
}
