import { LIMITS } from "../core/mod.ts";
import { findRelevantRecords, type RelevantRecords, TranscriptStore } from "../recall/mod.ts";
import type { OperationContext } from "./operation.ts";
import { resolveRecallAccess } from "./recall_access.ts";
import { type ContextPage, selectPages } from "./select_pages.ts";

export type { ConversationRecord, RelevantRecord } from "../recall/mod.ts";
export { truncateRange } from "./truncate_range.ts";

export interface RecalledSources extends RelevantRecords {
  /** Best first, with checked citations and `updated_at`. */
  pages: ContextPage[];
}

const MAX_PAGES = 3;
const MAX_EXCERPT_CHARS = 1500;
/** Enough for the conversation that has just ended. A server imports any larger backlog. */
const TRANSCRIPT_IMPORT_BUDGET_MS = 100;

/**
 * Returns the pages, commits and conversations that clearly bear on a user's `prompt`, which is usually none.
 * @param conversation The client's id of the conversation that `prompt` is in, which is never returned.
 */
export async function recallSources(
  context: OperationContext,
  prompt: string,
  conversation?: string,
): Promise<RecalledSources> {
  const query = shortenPrompt(prompt);
  // In sequence, so that the analyzer never requires a stemmer synchronously while a dynamic import is pending.
  const { pages } = await selectPages(context, {
    anchors: [],
    query,
    isPrompt: true,
    limit: MAX_PAGES,
    maxChars: MAX_EXCERPT_CHARS,
  });
  return { pages, ...await recallRecords(context, query, conversation) };
}

async function recallRecords(
  context: OperationContext,
  prompt: string,
  conversation?: string,
): Promise<RelevantRecords> {
  const { scope, corpora } = await resolveRecallAccess(context, ["commits", "transcripts"]);
  if (!scope) return { records: [], isComplete: true };
  const includeTranscripts = corpora.includes("transcripts") && TranscriptStore.exists(scope);
  if (includeTranscripts) {
    const { catchUpTranscripts } = await import("../recall/transcripts/import_transcripts.ts");
    await catchUpTranscripts(scope, context.policy.agentDirectories!, { budgetMs: TRANSCRIPT_IMPORT_BUDGET_MS });
  }
  return await findRelevantRecords(scope, prompt, { includeTranscripts, excludedConversation: conversation });
}

/** Keeps the start and the end of a long prompt, since the request is before or after any pasted text. */
function shortenPrompt(prompt: string): string {
  if (prompt.length <= LIMITS.queryChars) return prompt;
  const partChars = LIMITS.queryChars / 8;
  return `${prompt.slice(0, partChars)}\n${prompt.slice(-partChars)}`.toWellFormed();
}
