import { encodeText } from "../core/mod.ts";
import type { ContextPage } from "../operations/get_context.ts";
import {
  type ConversationRecord,
  type RecalledSources,
  type RelevantRecord,
  truncateRange,
} from "../operations/recall_sources.ts";
import { formatBranchNotice, formatCitationStatus, formatRecordState } from "./format_context.ts";
import { formatQuotedSources } from "./quoted_sources.ts";

/** A text that shares a character budget with others, in proportion to `weight`. */
interface BudgetItem {
  length: number;
  weight: number;
}

interface RecalledSource extends BudgetItem {
  origin: string;
  at: string;
  formatText(maxChars: number): string;
}

/** The byte limit keeps text in any script within Codex's 2,500 tokens. */
const MAX_OUTPUT = { chars: 4500, bytes: 9000 };
const MAX_SOURCES = 4;
const MAX_RECORDS = 3;
const MAX_COMMIT_CHARS = 2000;
const MAX_ORIGIN_CHARS = 300;
/** A shorter excerpt of a message says nothing. */
const MIN_EXCERPT_CHARS = 80;
/** The user states the requirements and the last reply sums them up. An earlier reply may be a rejected proposal. */
const MESSAGE_WEIGHTS = { lastReply: 12, prompt: 3, matchingReply: 1, reply: 0.5 };
const MESSAGE_BOUNDARY = /\n\n(?=(?:User|Parent agent|Assistant): )/;
const INTRODUCTION = "whywiki recalled these for this task, newest first; a later one may amend an earlier one. " +
  "wiki_get_page (path) and wiki_search (id) have the full texts.";

/**
 * Formats the best of `sources`, newest first, within `MAX_OUTPUT`.
 * @param markSent Called for each source before it is included. It returns false to leave the source out.
 */
export function formatRecalledSources(
  { pages, records }: RecalledSources,
  markSent: (id: string, page?: ContextPage) => boolean,
): string {
  const topRecords = records.slice(0, Math.min(MAX_RECORDS, MAX_SOURCES - Math.min(pages.length, MAX_SOURCES / 2)));
  const topPages = pages.slice(0, MAX_SOURCES - topRecords.length);
  const sources = [
    ...topPages.filter((page) => markSent(`page ${page.path}@${page.rev}`, page))
      .map((page, rank) => toPageSource(page, rank, pages)),
    ...topRecords.filter((record) => markSent(record.corpus === "commits" ? record.sha : record.id))
      .map((record) => toRecordSource(record, (record.score / records[0].score) ** 2)),
  ].sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
  for (let budget = MAX_OUTPUT.chars;;) {
    const limits = allocateBudget(sources, budget);
    const text = formatQuotedSources(
      INTRODUCTION,
      sources.map(({ origin, formatText }, index) => ({
        origin: truncateWithEllipsis(origin, MAX_ORIGIN_CHARS),
        text: formatText(limits[index]),
      })),
    );
    const ratio = Math.min(MAX_OUTPUT.chars / text.length, MAX_OUTPUT.bytes / encodeText(text).length);
    if (ratio >= 1) return text;
    budget = Math.floor(limits.reduce((sum, limit) => sum + limit) * ratio) - 20;
  }
}

function toPageSource(page: ContextPage, rank: number, pages: ContextPage[]): RecalledSource {
  const { path, rev, title, excerpt, code, from_branch, updated_at } = page;
  const text = [
    `# ${title}`,
    from_branch && formatBranchNotice(from_branch),
    ...code.filter(({ state }) => state !== "fresh").map((citation) => `Cites ${formatCitationStatus(citation)}`),
    excerpt,
  ].filter(Boolean).join("\n");
  // Marking a page as superseded updates it, so it is ordered just before its successor's time instead.
  const successor = pages.find((other) => other.path === page.superseded_by);
  return {
    origin: `page ${path}@${rev}, ${formatDate(updated_at!)}${formatRecordState(page)}`,
    at: successor ? new Date(Date.parse(successor.updated_at!) - 1).toISOString() : updated_at!,
    length: text.length,
    weight: 1 / (rank + 1),
    formatText: (maxChars) => truncateWithEllipsis(text, maxChars),
  };
}

function toRecordSource(record: RelevantRecord, weight: number): RecalledSource {
  const { at } = record;
  if (record.corpus === "commits") {
    return {
      origin: `commit ${record.sha.slice(0, 10)}, ${formatDate(at)}, ${record.author}`,
      at,
      length: Math.min(record.text.length, MAX_COMMIT_CHARS),
      weight,
      formatText: (maxChars) => truncateWithEllipsis(record.text, maxChars),
    };
  }
  const messages = listMessages(record);
  return {
    origin: `earlier ${record.client} conversation ${record.id}, ${formatDate(at)}`,
    at,
    length: messages.reduce((sum, { length }) => sum + length, 0),
    weight,
    formatText: (maxChars) => formatMessages(messages, maxChars),
  };
}

/** Returns each turn's prompt and last reply, and any other reply that matches. */
function listMessages({ turns }: ConversationRecord): (BudgetItem & { text: string })[] {
  const messages = turns.flatMap(({ text, passage }) => {
    const turnMessages = text.split(MESSAGE_BOUNDARY);
    const isSplit = passage !== undefined && passage.length < text.trim().length;
    return turnMessages.flatMap((message, index) => {
      if (!message.startsWith("Assistant: ")) return { text: message, weight: MESSAGE_WEIGHTS.prompt };
      const matchingText = passage && findOverlap(message, passage);
      if (matchingText) {
        return { text: matchingText, weight: isSplit ? MESSAGE_WEIGHTS.prompt : MESSAGE_WEIGHTS.matchingReply };
      }
      return index === turnMessages.length - 1 ? { text: message, weight: MESSAGE_WEIGHTS.reply } : [];
    });
  });
  const lastReply = messages.findLast(({ text }) => text.startsWith("Assistant: "));
  if (lastReply) lastReply.weight = MESSAGE_WEIGHTS.lastReply;
  return messages.map((message) => ({ ...message, length: message.text.length }));
}

/** Returns `reply` from the point at which it overlaps `passage`, or undefined if it does not. */
function findOverlap(reply: string, passage: string): string | undefined {
  if (passage.includes(reply.slice(0, MIN_EXCERPT_CHARS))) return reply;
  const passageStart = passage.split("\n\n… ")[1]?.slice(0, MIN_EXCERPT_CHARS);
  const offset = passageStart ? reply.indexOf(passageStart) : -1;
  return offset < 0 ? undefined : `Assistant: … ${reply.slice(offset)}`;
}

/** Shortens `messages` to `maxChars` in total. It drops the lowest-weighted ones until each has a useful length. */
function formatMessages(messages: (BudgetItem & { text: string })[], maxChars: number): string {
  const limits = allocateBudget(messages, maxChars);
  const tooShort = messages.filter(({ length }, index) => limits[index] < Math.min(length, MIN_EXCERPT_CHARS));
  if (!tooShort.length) return messages.map(({ text }, index) => truncateWithEllipsis(text, limits[index])).join("\n");
  const dropped = tooShort.reduce((a, b) => b.weight < a.weight ? b : a);
  return formatMessages(messages.filter((message) => message !== dropped), maxChars);
}

/** Returns the characters of `budget` for each of `items`. What a short item does not need goes to the others. */
function allocateBudget(items: readonly BudgetItem[], budget: number): number[] {
  const limits = new Map<BudgetItem, number>();
  let remainingWeight = items.reduce((sum, { weight }) => sum + weight, 0);
  for (const item of items.toSorted((a, b) => a.length / a.weight - b.length / b.weight)) {
    const limit = Math.max(0, Math.min(item.length, Math.round(budget * item.weight / remainingWeight)));
    limits.set(item, limit);
    budget -= limit;
    remainingWeight -= item.weight;
  }
  return items.map((item) => limits.get(item)!);
}

function truncateWithEllipsis(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  return maxChars > 1 ? `${text.slice(...truncateRange(text, 0, text.length, maxChars - 1)).trimEnd()}…` : "";
}

function formatDate(timestamp: string): string {
  return timestamp.slice(0, 10);
}
