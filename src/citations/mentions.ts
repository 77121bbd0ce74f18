import { LIMITS } from "../core/mod.ts";
import { type ScopedDatabase, sql, toSqlList } from "../store/mod.ts";
import { computeTextHash } from "./text_hash.ts";

/** A code span that has the form of a file path or a symbol name. */
export interface CodeMention {
  /** A path or a qualified name, without a line number or an argument list. */
  name: string;
  wordHash: number;
  line: number;
}

export const WORD_PATTERN = /[\p{L}\p{N}_$]+/gu;
const MIN_NAME_CHARS = 3;
const MAX_SPAN_CHARS = 300;
/** Captures a path or a name, and the symbol of `path#symbol`. A line number or an argument list may follow. */
const MENTION_PATTERN =
  /^(?:\.\/)?([\p{L}_$.@][\p{L}\p{N}_$.@/[\]+-]*)(?:#L\d[\dL-]*|:\d[\d:-]*|#([\p{L}\p{N}_$.]+))?(?:\(.*\))?$/u;

/** Lists the first `LIMITS.citations` distinct names in `codeSpans`. */
export function findCodeMentions(codeSpans: readonly { text: string; line: number }[]): CodeMention[] {
  const mentions = new Map<string, CodeMention>();
  const seenTexts = new Set<string>();
  for (const { text, line } of codeSpans) {
    if (text.length > MAX_SPAN_CHARS || seenTexts.has(text)) continue;
    seenTexts.add(text);
    for (const name of parseMention(text)) {
      if (!mentions.has(name)) mentions.set(name, { name, wordHash: computeMentionHash(name), line });
      if (mentions.size === LIMITS.citations) return [...mentions.values()];
    }
  }
  return [...mentions.values()];
}

function parseMention(codeSpan: string): string[] {
  const [, name = "", symbol] = MENTION_PATTERN.exec(codeSpan.trim().normalize().replaceAll("::", ".")) ?? [];
  // Java and Ruby documentation writes a method as `Pool#acquire`.
  const names = !symbol ? [name] : /[./]/.test(name) ? [name, symbol] : [`${name}.${symbol}`];
  return names.filter((name) => name.length >= MIN_NAME_CHARS && !name.endsWith("/"));
}

/** Hashes the first word after the last slash of `name`. That word occurs in the name or the text of the named file. */
export function computeMentionHash(name: string): number {
  return computeTextHash(name.slice(name.lastIndexOf("/") + 1).match(WORD_PATTERN)?.[0] ?? "");
}

/** Lists the distinct names with one of `wordHashes` that visible pages mention. */
export function listMentionedNames({ db, scope }: ScopedDatabase, wordHashes: number[]): string[] {
  const isVisible = scope.sections
    ? sql`(SELECT ${scope.toSqlCondition(sql`key`)} FROM pages WHERE id = page_id)`
    : sql`1`;
  return JSON.parse(
    db.getValue<string>(sql`
      SELECT json_group_array(name) FROM (
        SELECT DISTINCT word_hash, name FROM code_mentions WHERE word_hash IN ${toSqlList(wordHashes)} AND ${isVisible}
      )`)!,
  );
}

/** Lists one name that a visible page mentions, or none if there is no such page. */
export function listFirstMentionedName({ db, scope }: ScopedDatabase): string[] {
  return db.all<{ name: string }>(sql`
    SELECT m.name FROM code_mentions m CROSS JOIN pages p ON p.id = m.page_id
    WHERE ${scope.toSqlCondition(sql`p.key`)} LIMIT 1`).map(({ name }) => name);
}
