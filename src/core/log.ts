export const LOG_LEVELS = ["debug", "info", "warn", "error"] as const;
export type LogLevel = typeof LOG_LEVELS[number];

/** The minimum level and the output format. The CLI sets them once at start-up. */
export const logConfig: { level: LogLevel; json: boolean } = { level: "info", json: false };

/** Writes one line to stderr. `fields` may contain names, paths and counts, but never tokens, queries or page text. */
export function logMessage(level: LogLevel, message: string, fields: Record<string, unknown> = {}): void {
  if (LOG_LEVELS.indexOf(level) < LOG_LEVELS.indexOf(logConfig.level)) return;
  const definedFields = Object.entries(fields).filter(([, value]) => value !== undefined);
  const line = logConfig.json
    ? JSON.stringify({ time: new Date().toISOString(), level, message, ...fields })
    : [level === "info" ? message : `wiki: ${message}`, ...definedFields.map(([name, value]) => `${name}=${value}`)]
      .join(" ");
  console.error("%s", escapeControlCharacters(line));
}

/**
 * Replaces the control characters in `text`, except tabs and line endings, with JSON-compatible `\uXXXX` escapes, so
 * that a terminal does not interpret them.
 */
export function escapeControlCharacters(text: string): string {
  return text.replace(
    /(?![\n\t]|\r\n)\p{Cc}/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
