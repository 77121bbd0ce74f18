/** Splits `text` after each LF. The lines include their endings, so they join to `text`. An empty text has no lines. */
export function splitLines(text: string): string[] {
  const lines: string[] = [];
  for (let start = 0; start < text.length;) {
    const end = text.indexOf("\n", start) + 1 || text.length;
    lines.push(text.slice(start, end));
    start = end;
  }
  return lines;
}

/** Returns the ending of `line`: LF, CRLF, or "" if it is unterminated. */
function getLineEnding(line: string): string {
  if (!line.endsWith("\n")) return "";
  return line.endsWith("\r\n") ? "\r\n" : "\n";
}

export function trimLineEnding(line: string): string {
  return line.slice(0, line.length - getLineEnding(line).length);
}
