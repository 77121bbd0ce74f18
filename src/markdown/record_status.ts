import { parseMarkdown } from "./grammar/mod.ts";
import { formatRecordId } from "./record_id.ts";

/** The status of a decision record, or of an Open Knowledge Format concept, that is not in force. */
export interface RecordStatus {
  status: "draft" | "proposed" | "rejected" | "deprecated" | "superseded";
  /** The name of the record that replaces it. */
  successor?: string;
}

/** A record states its status near its start. */
const MAX_HEADER_CHARS = 4000;
/** adr-tools writes "Superceded", and MADR 2 had "superseeded". */
const SUPERSEDED = /^super(?:s|c)ee?ded\b(?:.{0,40}?\bby\b:?(.*))?/i;
/** The word must not start a sentence about something else, such as "Rejected requests are retried". */
const OTHER_STATUS = /^(accepted|draft|proposed|rejected|deprecated)(?=\s*(?:$|[^\s\p{L}]|(?:by|on|in|since|as)\b))/iu;
const STATUS_FIELD = /^(?:[*+-] +|\| *)?[*_]{0,2}status[*_]{0,2} *[:|][*_]{0,2}(.*)/im;
/** Matches a superset of the lines that can be a status field or heading. */
const STATUS_PREFILTER = /^[\ufeff \t#*_|+-]{0,40}status/im;
const STATUS_HEADING = /^[*_]{0,2}status[*_]{0,2}[ \t]*(?::|\r?\n|$)/i;

/**
 * Reads the status from the front matter's `status:` value (MADR 3 and later), or else from `body`: a `Status:` line
 * before the first section (MADR 2), or a `Status` section that is the first or second one (adr-tools).
 */
export function readRecordStatus(declaredStatus: string | undefined, body: string): RecordStatus | undefined {
  const lines = (declaredStatus ?? findStatusText(body)).split("\n")
    .map((line) => line.replace(/<!--.*?-->|~~.*?~~|\*/g, "").replace(/^[^\p{L}]+/u, "").trim());
  for (const line of lines) {
    const match = SUPERSEDED.exec(line.replace(/^(accepted|deprecated)[\s,;.(-]+/i, ""));
    if (match) return { status: "superseded", successor: parseSuccessor(match[1] ?? "") };
  }
  const status = lines.map((line) => OTHER_STATUS.exec(line)?.[1].toLowerCase()).findLast(Boolean);
  return status && status !== "accepted" ? { status: status as RecordStatus["status"] } : undefined;
}

function findStatusText(body: string): string {
  const header = body.slice(0, MAX_HEADER_CHARS);
  if (!STATUS_PREFILTER.test(header)) return "";
  const blocks = parseMarkdown(header).children;
  const end = blocks.find((block) => block.type === "CodeBlock" && block.fenced)?.start ?? header.length;
  const headings = blocks.filter((block) => block.type === "Heading").filter(({ level, start }) =>
    level > 1 && start < end
  );
  const preamble = header.slice(0, headings[0]?.start ?? end);
  const sections = headings.map(({ sourceStart }, index) =>
    header.slice(sourceStart, headings[index + 1]?.start ?? end)
  );
  const section = sections.slice(0, 2).find((text) => STATUS_HEADING.test(text));
  return section?.replace(STATUS_HEADING, "") ?? STATUS_FIELD.exec(preamble)?.[1] ?? "";
}

/** Returns the page name in a wikilink, a link or a file name, or an identifier such as `ADR-0123`. */
function parseSuccessor(text: string): string | undefined {
  const target = /\[\[([^|#\]]+)/.exec(text)?.[1] ?? /([^\s/()<>[\]]+)\.md\b/i.exec(text)?.[1];
  const number = /\bADR[ -]?(\d+)/i.exec(text)?.[1];
  return target?.replaceAll("%20", " ").trim() ?? (number && formatRecordId(number));
}
